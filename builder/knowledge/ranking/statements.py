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

# A query that only asks for a figure may want the commentary on it as much.
IMPLIED_STRENGTH = 0.8
# A longer file is no report.
MAX_FILE_PASSAGES = 20_000
MAX_STATEMENT_PASSAGES = 8
MIN_ROWS = 6
MAX_TITLE_LENGTH = 130
QUALIFIERS = r"(?:(?:consolidated|condensed|combined|interim|unaudited|group) )*"
AMOUNT_ROW = re.compile(r"(?m)^\|[^|\n]*(?:(?:\|[^|\d\n]*+)++\d[^|\n]*+){2}")
IS_OF_GROUP = re.compile("(?i)consolidated|合并|合併|综合|綜合")
# What ends a statement: the next one, or the notes.
NEXT_TITLE = re.compile(
    r"(?m)^[^|\n]{0,60}\b(?:Statements? of|STATEMENTS? OF|Notes to|NOTES TO)\b[^.\n]{0,60}$"
    r"|^.{0,6}(?:母公司|合并|合併)\w{2,8}表$"
)


@dataclass(frozen=True)
class Statement:
    """One of the three statements that every financial report has."""

    # These are all patterns: what it is called, a row that it always has, and what is in it or
    # is worked out from it.
    names: str
    row: str
    figures: str

    def title(self, text: str) -> str:
        """The line of a text that is this statement's title, or an empty string."""
        pattern = rf"(?i){QUALIFIERS}(?:{self.names})(?: and (?:other )?comprehensive \w+)?"
        for line in text.split("\n"):
            # A title that stands close above the columns may be read as a part of their names.
            if line.startswith("|") and re.search(
                rf"Consolidated (?i:{self.names}).*\d{{4}}", line
            ):
                return line
            if len(line) > MAX_TITLE_LENGTH:
                continue
            bare = re.sub(r"[(（][^()（）]*[)）]", "", line).strip("#|*: ")
            found = re.search(rf"{pattern}(?:\W+(?:unaudited|continued))?$", " ".join(bare.split()))
            # Only a company's name or a number may come before it, and no sentence.
            if found and not re.search(r"\b[a-z]{2,}\b(?<!plc)(?<!and)", bare[: found.start()]):
                return line
        return ""


@dataclass(frozen=True)
class TitledTable:
    """A table under a statement's title, which may be the statement or a summary of it."""

    positions: range
    row_count: int
    is_of_group: bool


STATEMENTS = [
    Statement(
        names=r"statements? of (?:consolidated )?(?:income|operations|earnings|profit (?:or|and) loss)"
        r"|(?<!comprehensive )(?:income|earnings) statements?|profit (?:and|&) loss(?: account| statement)?"
        r"|\bP&L\b|利[润潤]表|[损損]益表",
        row=r"revenue|sales|turnover|income|收入|收益",
        figures=r"\b(?:revenues?|net sales|top ?line|turnover|COGS|cost of (?:goods|sales)|SG&A|EPS"
        r"|(?:gross|operating|net|profit) (?:profit|income|earnings|margins?)|EBIT(?:DAR?)?"
        r"|earnings per share|(?:effective )?tax rate|interest coverage|RO[AE]|return on (?:assets|equity)"
        r"|D[SIP]O|days \w+ outstanding|cash conversion cycle|(?:payout|retention) ratio"
        r"|capital.intens\w+)\b|[营營][业業](?:总|總)?(?:收入|成本|利[润潤])|[营營]收|[净淨]利|毛利"
        r"|每股收益|周[转轉]率|收益率",
    ),
    Statement(
        names=r"balance sheets?|statements? of (?:consolidated )?financial (?:position|condition)"
        r"|[资資][产產][负負][债債]表|[财財][务務][状狀][况況]表",
        row=r"assets|[资資][产產]",
        figures=r"\b(?:(?:total|current|net|fixed) (?:assets?|liabilit\w+)|working capital|PP&?N?E"
        r"|(?:quick|current|cash|acid.test) ratio|liquidity|inventor(?:y|ies)|receivables?|payables?"
        r"|(?:share|stock)holders.? equity|debt|RO[AE]|return on (?:assets|equity)|D[SIP]O"
        r"|property,? plant|cash conversion cycle|cash (?:and|&) (?:cash )?equivalents"
        r"|capital.intens\w+)\b|[总總净淨][资資][产產]|[负負][债債]|存[货貨]|[应應][收付][账賬帳]款"
        r"|[流速][动動]比率|[货貨][币幣][资資]金",
    ),
    Statement(
        names=r"statements? of (?:consolidated )?cash ?flows?|cash ?flows? statements?"
        r"|[现現]金流量表",
        row=r"operating|operations|[经經][营營]活[动動]|[营營][业業]活[动動]",
        figures=r"\b(?:cash ?flows?|FCF|capex|capital (?:expenditures?|spending)|capital.intens\w+"
        r"|cash (?:from|provided|generated|used)|(?:operating|investing|financing) activities"
        r"|depreciation|D&A|EBITDA|dividends? (?:paid|payout)|(?:cash|paid|pay) dividends?"
        r"|(?:payout|retention) ratio)\b|[现現]金流|[资資]本(?:性)?(?:支出|[开開]支)",
    ),
]


def asked_for(query: str) -> dict[Statement, float]:
    """The statements that a query names, or else those that hold its figures, with strengths."""
    named = [each for each in STATEMENTS if re.search(each.names, query, re.IGNORECASE)]
    implied = [each for each in STATEMENTS if re.search(each.figures, query, re.I | re.ASCII)]
    strength = IMPLIED_STRENGTH / 2 if named else IMPLIED_STRENGTH
    return dict.fromkeys(implied, strength) | dict.fromkeys(named, 1.0)


def passages_of(scope: Scope, file: int, statement: Statement) -> list[int]:
    """The positions of a statement's passages, in a file that has it."""
    key = (file, statement.names)
    if key not in scope.statements:
        scope.statements[key] = _find(scope, file, statement)
    return scope.statements[key]


def _find(scope: Scope, file: int, statement: Statement) -> list[int]:
    positions = scope.positions_in(file)
    if len(positions) > MAX_FILE_PASSAGES:
        return []
    first_id, last_id = scope.ids[[positions[0], positions[-1]]].tolist()
    passages = Passage.objects.filter(pk__range=(first_id, last_id)).order_by("pk")
    hints = [Q(text__icontains=word) for word in ("statement", "balance sheet", "and loss", "表")]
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
    found = [each for each in found if each.is_of_group] or found
    # Summaries come before the statement and are shorter. Restatements come after it.
    most_rows = max((each.row_count for each in found), default=0)
    for each in found:
        if each.row_count >= 0.7 * most_rows:
            return list(each.positions)
    return []


def _extent(statement: Statement, first: str, following: Iterable[str]) -> list[str]:
    """The texts of a statement's passages: from its title for as long as its table goes on."""
    texts = [first]
    for text in following:
        others = [each for each in STATEMENTS if each is not statement]
        is_next = NEXT_TITLE.search(text) and not statement.title(text)
        if is_next or not AMOUNT_ROW.search(text) or any(each.title(text) for each in others):
            break
        texts.append(text)
    return texts
