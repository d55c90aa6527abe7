"""Finds the financial statement that holds what a query asks for.

A report names its statements, and the figures in them, in words that a question seldom uses:
nothing in a balance sheet says "quick ratio". Its notes and commentary do, and outrank it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q

from builder.knowledge.models import Passage
from builder.knowledge.scope import Scope

# For a query that names a figure and not its statement. It is halved where the query names another
# statement, or asks why: that is in the commentary.
IMPLIED_STRENGTH = 0.8
ASKS_WHY = re.compile(
    r"(?i)\bwhy (?:did|was|were|has|have)\b|\bdr(?:ove|ivers?)\b|[为為]什[么麼]|原因"
)
ASKS_FOR_PARENT = re.compile(
    r"(?i)\bparent(?: company| only|.s)\b|\bstand.?alone\b|(?<![于於属屬])母公司"
)
# A longer file is no report.
MAX_FILE_PASSAGES = 20_000
MAX_STATEMENT_PASSAGES = 8
MIN_ROWS = 6
MAX_TITLE_LENGTH = 130
# Every title has one of these, for the database to look for.
TITLE_HINTS = ("statement", "balance sheet", "loss account", "表")
QUALIFIERS = r"(?:(?:consolidated|condensed|combined|interim|unaudited|group) )*"
TITLE_ENDING = r"(?: and (?:other )?comprehensive \w+)?(?:\W+(?:unaudited|continued))?$"
# A row with two numbers, which one in a table of contents has not.
AMOUNT_ROW = re.compile(r"(?m)^\|[^|\n]*(?:(?:\|[^|\d\n]*+)++\d[^|\n]*+){2}")
IS_OF_GROUP = re.compile("(?i)consolidated|合[并併]|[综綜]合")
# What ends a statement: the next one, or the notes.
NEXT_TITLE = re.compile(
    r"(?m)^[^|\n]{0,60}\b(?:Statements? of|STATEMENTS? OF|Notes to|NOTES TO)\b[^.\n]{0,60}$"
    r"|^.{0,6}(?:母公司|合并|合併)\w{2,8}表$"
)


@dataclass(frozen=True)
class Statement:
    """One of the three statements that every financial report has. Its fields are patterns."""

    names: str
    # A word of a row that it always has.
    row: str
    # What is in it, or is worked out from it.
    figures: str

    def title(self, text: str) -> str:
        """The line of a text that is this statement's title, or an empty string."""
        return next(filter(self._is_title, text.split("\n")), "")

    def _is_title(self, line: str) -> bool:
        # A title that stands close above the columns may be read as a part of their names.
        if line.startswith("|") and re.search(rf"Consolidated (?i:{self.names}).*\d{{4}}", line):
            return True
        if len(line) > MAX_TITLE_LENGTH:
            return False
        bare = " ".join(re.sub(r"[(（][^()（）]*[)）]", "", line).strip("#|*: ").split())
        found = re.search(f"(?i){QUALIFIERS}{self.names}{TITLE_ENDING}", bare)
        if not found:
            return False
        # A company's name or a number may come before it, but no sentence.
        return not re.search(r"\b[a-z]{2,}\b(?<!plc)(?<!and)", bare[: found.start()])


@dataclass(frozen=True)
class TitledTable:
    """A table under a statement's title, which may be the statement or a summary of it."""

    positions: range
    row_count: int
    is_of_group: bool


def _any_of(english: str, chinese: str) -> str:
    """One pattern from two lists of patterns, which have commas between them."""
    words = "|".join(re.split(r",\s+", english))
    characters = "|".join(re.split(r",\s+", chinese))
    return rf"(?:(?<![A-Za-z])(?:{words})(?![A-Za-z])|{characters})"


# Ratios of an income to a balance.
RETURNS = """RO[AE], return on (?:assets|equity), D[SIP]O, days [a-z]+ outstanding,
    cash conversion cycle, (?:asset|inventory|receivables?) turnover, capital.intens[a-z]+"""

INCOME = Statement(
    names=_any_of(
        """statements? of (?:consolidated )?(?:income|operations|earnings|profit (?:or|and) loss),
        (?<!comprehensive )(?:income|earnings) statements?, P&L,
        profit (?:and|&) loss(?: account| statement)?""",
        "利[润潤]表, [损損]益表",
    ),
    row=_any_of("revenues?, sales, turnover, income", "收入, 收益"),
    figures=_any_of(
        f"""revenues?, net sales, top ?line, COGS, cost of (?:goods|sales), SG&A, EBIT(?:DAR?)?,
        (?:gross|operating|net|profit) (?:profit|income|earnings|margins?), EPS, earnings per share,
        tax rate, interest coverage, (?:payout|retention) ratio, {RETURNS}""",
        """[营營][业業][总總]?(?:收入|成本|利[润潤]), [营營]收, [净淨]利, 毛利, 每股收益,
        周[转轉]率, 收益率""",
    ),
)
BALANCE_SHEET = Statement(
    names=_any_of(
        "balance sheets?, statements? of (?:consolidated )?financial (?:position|condition)",
        "[资資][产產][负負][债債]表, [财財][务務][状狀][况況]表",
    ),
    row=_any_of("assets", "[资資][产產]"),
    figures=_any_of(
        f"""(?:total|current|net|fixed) (?:assets?|liabilit[a-z]+), working capital, liquidity,
        (?:quick|current|cash|acid.test) ratio, inventor(?:y|ies), receivables?, payables?, debt,
        (?:share|stock)holders.? equity, property.? plant, PP&?N?E,
        cash (?:and|&) (?:cash )?equivalents, {RETURNS}""",
        """[总總净淨][资資][产產], [负負][债債], 存[货貨], [应應][收付][账賬帳]款,
        [流速][动動]比率, [货貨][币幣][资資]金, 周[转轉]率""",
    ),
)
CASH_FLOWS = Statement(
    names=_any_of(
        "statements? of (?:consolidated )?cash ?flows?, cash ?flows? statements?", "[现現]金流量表"
    ),
    row=_any_of("operating, operations", "[经經][营營]活[动動], [营營][业業]活[动動]"),
    figures=_any_of(
        """cash ?flows?, FCF, capex, capital (?:expenditures?|spending), capital.intens[a-z]+,
        cash (?:from|provided|generated|used), (?:operating|investing|financing) activities,
        depreciation, D&A, EBITDA, dividends? (?:paid|payout), (?:cash|paid|pay) dividends?,
        (?:payout|retention) ratio""",
        "[现現]金流, [资資]本性?(?:支出|[开開]支)",
    ),
)
STATEMENTS = (INCOME, BALANCE_SHEET, CASH_FLOWS)


def asked_for(query: str) -> dict[Statement, float]:
    """The statements that a query names or that hold its figures, each with how sure that is."""
    named = [each for each in STATEMENTS if re.search(each.names, query, re.IGNORECASE)]
    implied = [each for each in STATEMENTS if re.search(each.figures, query, re.IGNORECASE)]
    strength = IMPLIED_STRENGTH
    if named or ASKS_WHY.search(query):
        strength /= 2
    return dict.fromkeys(implied, strength) | dict.fromkeys(named, 1.0)


def passages_of(scope: Scope, file: int, statement: Statement, query: str) -> list[int]:
    """The positions of a statement's passages: the group's, unless the parent's is asked for."""
    of_group = not ASKS_FOR_PARENT.search(query)
    key = (file, statement.names, of_group)
    if key not in scope.statements:
        scope.statements[key] = _find(scope, file, statement, of_group)
    return scope.statements[key]


def _find(scope: Scope, file: int, statement: Statement, of_group: bool) -> list[int]:
    positions = scope.positions_in(file)
    if len(positions) > MAX_FILE_PASSAGES:
        return []
    first_id, last_id = scope.ids[[positions[0], positions[-1]]].tolist()
    passages = Passage.objects.filter(pk__range=(first_id, last_id)).order_by("pk")
    hints = [Q(text__icontains=hint) for hint in TITLE_HINTS]
    possible = passages.filter(Q(*hints, _connector=Q.OR)).values_list("pk", "text")
    found = []
    for pk, text in possible:
        if title := statement.title(text):
            following = passages.filter(pk__gt=pk).values_list("text", flat=True)
            texts = _extent(statement, text.partition(title)[2], following[:MAX_STATEMENT_PASSAGES])
            row_count = len(AMOUNT_ROW.findall("\n".join(texts)))
            if row_count >= MIN_ROWS and re.search(statement.row, "\n".join(texts), re.IGNORECASE):
                start = scope.position_of(pk)
                span = range(start, start + len(texts))
                found.append(TitledTable(span, row_count, bool(IS_OF_GROUP.search(title))))
    found = [each for each in found if each.is_of_group == of_group] or found
    # Summaries come before the statement and are shorter. Restatements come after it.
    most_rows = max((each.row_count for each in found), default=0)
    for each in found:
        if each.row_count >= 0.7 * most_rows:
            return list(each.positions)
    return []


def _width(text: str) -> int:
    """The number of bars in the first row of a text's table, or 0 if it has none."""
    return next((line.count("|") for line in text.split("\n") if line.startswith("|")), 0)


def _extent(statement: Statement, first: str, following: Iterable[str]) -> list[str]:
    """The texts of a statement's passages: from its title for as long as its table goes on."""
    texts = [first]
    for text in following:
        # A table with other columns is another table.
        widths = [_width(each) for each in (texts[-1], text)]
        if all(widths) and widths[0] != widths[1]:
            break
        others = [each for each in STATEMENTS if each is not statement]
        is_next = NEXT_TITLE.search(text) and not statement.title(text)
        if is_next or not AMOUNT_ROW.search(text) or any(each.title(text) for each in others):
            break
        texts.append(text)
    return texts
