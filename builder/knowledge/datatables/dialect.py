"""Mends what models write for other databases, and refuses what SQLite would silently get wrong.

Nothing here is a guard. `engine_process` lets a query do no harm, whatever it says.
"""

import re

from builder.knowledge.datatables.aggregates import AGGREGATES
from builder.knowledge.datatables.numbers import BY_NUMBER
from builder.knowledge.datatables.refusals import QueryRefused
from builder.knowledge.datatables.tokens import SqlToken, SqlTokens, literal

MAX_QUERY_LENGTH = 20_000
CODE_FENCE = re.compile(r"\A\s*```(?:[A-Za-z]*[ \t]*\n|sql(?:ite)?\b)?(.*?)```\s*\Z", re.DOTALL)
# It binds as "/" does, and keeps SQLite from rounding a quotient of whole numbers down.
TIMES_ONE = " * 1.0 "
EXACT = "exact_"
EXACT_CALL = re.compile(rf"(?i){EXACT}(?=(?:sum|total|avg) ?\()")
SUMS = ("SUM", "TOTAL", "AVG")
# SQLite takes a cast to any of these for a cast to a number, so that 2025-03-01 becomes 2025.
CAST_FUNCTIONS = {"DATE": "date", "DATETIME": "datetime", "TIMESTAMP": "datetime", "TIME": "time"}
# Functions whose first argument is a bare word in some dialect.
UNIT_FUNCTIONS = ("DATEPART", "DATE_PART", "DATE_TRUNC", "DATETRUNC")
UNITS = ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND")

DAYS_BETWEEN = "For the days between two dates, write julianday(a) - julianday(b)."
SHIFT_DATE = "To move a date, write date(a, '-30 days') or date(a, '+1 month')."
FORMAT_DATE = "To format a date, write strftime('%Y-%m', a)."
# By a word that only another dialect has, what to write instead.
ADVICE = {
    "::": "Write CAST(a AS REAL), or date(a).",
    "TOP": "End the query with LIMIT 10.",
    "FETCH": "End the query with LIMIT 10.",
    "QUALIFY": "Filter a window function in an outer query.",
    "ROLLUP": "Add the total with UNION ALL.",
    "SEPARATOR": "Write group_concat(a, ', ').",
    "WITHIN": "Write median(a), or percentile_cont(a, 0.9).",
    "INFORMATION_SCHEMA": "SHOW TABLES lists the tables.",
    "INTERVAL": SHIFT_DATE,
    **dict.fromkeys(["DATEADD", "DATE_ADD", "DATE_SUB", "ADD_MONTHS"], SHIFT_DATE),
    **dict.fromkeys(["DATEDIFF", "DATE_DIFF", "TIMESTAMPDIFF", "AGE"], DAYS_BETWEEN),
    **dict.fromkeys(["DATE_FORMAT", "TO_CHAR", "FORMAT_DATE", "DATENAME"], FORMAT_DATE),
    **dict.fromkeys(["TO_DATE", "STR_TO_DATE", "STRPTIME"], "Dates are text, as '2025-03-01'."),
}


def statement(sql: str) -> SqlTokens:
    """The tokens of one statement, without a code fence or a semicolon."""
    if len(sql) > MAX_QUERY_LENGTH:
        raise QueryRefused(f"A query may have at most {MAX_QUERY_LENGTH:,} characters.")
    fenced = CODE_FENCE.match(sql)
    tokens = SqlTokens.of(fenced[1] if fenced else sql)
    while tokens and tokens[-1].keyword == ";":
        tokens.pop()
    if any(token.keyword == ";" for token in tokens):
        raise QueryRefused("Send one statement in each call.")
    return tokens


def mend(tokens: SqlTokens) -> None:
    """Changes the tokens to what their writer meant."""
    for position, token in enumerate(tokens):
        following = tokens.at(position + 1)
        is_call = following.keyword == "("
        if token.keyword == "/":
            token.before = TIMES_ONE
        elif is_call and (token.keyword in SUMS or token.keyword.lower() in AGGREGATES):
            _mend_aggregate(tokens, position)
        elif token.keyword == "ILIKE":
            token.text = "LIKE"
        elif token.keyword in ("LEFT", "RIGHT") and is_call:
            tokens[position] = SqlToken("quoted", f"`{token.text}`", token.is_spaced)
        elif token.keyword == "EXTRACT" and is_call and tokens.at(position + 3).keyword == "FROM":
            token.text = "date_part"
            _make_text(tokens[position + 2])
            tokens[position + 3] = SqlToken("sign", ",")
        elif token.keyword in UNIT_FUNCTIONS and is_call:
            if tokens.at(position + 2).keyword in UNITS:
                _make_text(tokens[position + 2])
        elif token.keyword == "CAST" and is_call:
            _mend_cast(tokens, position)
        elif token.keyword in CAST_FUNCTIONS and _is_dated(following):
            token.text = ""
    tokens[:] = [token for token in tokens if token.text]


def advice_on(tokens: SqlTokens) -> str:
    """What to write instead of the words of other dialects, in a query that has failed."""
    return " ".join(dict.fromkeys(ADVICE[t.keyword] for t in tokens if t.keyword in ADVICE))


def as_written(heading: str) -> str:
    """The heading that SQLite made of a mended expression, more as the model wrote it."""
    heading = heading.replace(f" {TIMES_ONE}", " ").replace(TIMES_ONE, "")
    heading = heading.replace(f" COLLATE {BY_NUMBER}", "")
    return EXACT_CALL.sub("", heading).replace("`", '"')


def _is_dated(token: SqlToken) -> bool:
    return token.kind == "text" and token.value[:2].isdigit()


def _make_text(token: SqlToken) -> None:
    token.text = literal(token.value.lower())
    token.kind = "text"


def _mend_aggregate(tokens: SqlTokens, position: int) -> None:
    """Has sums be exact, but over a window that can start empty: Python crashes on that."""
    token = tokens[position]
    end = tokens.partner(position + 1)
    if not _has_empty_window(tokens, end):
        if token.keyword in SUMS:
            token.before = EXACT
    elif token.keyword in SUMS:
        tokens[position + 1].after = "to_number("
        tokens[end].before = ")"
    else:
        raise QueryRefused(f"The window of {token.text} must hold the current row.")


def _has_empty_window(tokens: SqlTokens, end: int) -> bool:
    """Whether the call that ends at this position is over a window that can lack its own row."""
    is_filtered = (tokens.at(end + 1).keyword, tokens.at(end + 2).keyword) == ("FILTER", "(")
    if is_filtered:
        end = tokens.partner(end + 2)
    if tokens.at(end + 1).keyword != "OVER":
        return False
    # A window may have a name and stand elsewhere, so all of the query's are looked at.
    words = " ".join(token.keyword or "0" for token in tokens)
    return is_filtered or bool(re.search(r"AND \S+ PRECEDING|FOLLOWING AND|EXCLUDE", words))


def _mend_cast(tokens: SqlTokens, position: int) -> None:
    end = tokens.partner(position + 1)
    target = tokens[end - 1]
    if tokens[end - 2].keyword != "AS":
        return
    if target.keyword in CAST_FUNCTIONS:
        tokens[position].text = CAST_FUNCTIONS[target.keyword]
        tokens[end - 2].text = target.text = ""
    elif target.keyword == "STRING":
        target.text = "TEXT"
