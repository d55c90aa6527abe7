"""Prefers the current edition, among files whose names differ only in a year or a version."""

import re
from collections import defaultdict
from collections.abc import Iterable

from builder.knowledge import identity
from builder.knowledge.ranking.file_names import YEAR

# A year with any month, day or quarter after it, or a version's number.
EDITION = re.compile(
    rf"(?i)(?<!\d)({YEAR})((?:[-_. 年月]?q?\d\d?){{0,2}})(?!\d)"
    r"|(?<![a-z])(?:v|version|rev)[-_. ]?(\d+(?:\.\d+)*)"
)
# What people add to a name, as in "Handbook v3 FINAL (2)".
STATUS = re.compile(
    r"(?i)(?<![a-z])(?:final|draft|old|new|copy|updated|signed)(?![a-z])|\(\d\)"
    r"|最[终終]|修[订訂]|[版年月日]"
)
NOW = re.compile(
    r"(?i)\b(?:current(?:ly)?(?! (?:assets?|liabilit|ratio|portion))|latest|newest|most recent|now"
    r"|today|this year)\b|最新|[现現][在行]|目前|今年|[当當]前"
)
LAST_YEAR = re.compile(r"(?i)(?<!since )(?<!than )\b(?:last|previous) year\b|去年")
# What the oldest editions lose. The one before the current loses half.
PENALTY = 0.4
# Where the query says which edition it wants.
STATED_FACTOR = 2

Edition = tuple[int, ...]


def series_in(names: Iterable[str]) -> list[dict[int, Edition]]:
    """For each set of editions, the numbers in their names, by the files' places in `names`."""
    series: dict[str, dict[int, Edition]] = defaultdict(dict)
    for file, name in enumerate(names):
        stem = identity.stem(name)
        if found := EDITION.search(stem):
            rest = re.sub(r"[\W_]+", "", STATUS.sub("", EDITION.sub(" ", stem)).casefold())
            year, date, version = found.groups("")
            numbers = re.findall(r"\d\d?", date) if year else version.split(".")
            series[rest][file] = (int(year or 0), *map(int, numbers))
    return [editions for editions in series.values() if len(set(editions.values())) > 1]


def penalties(series: list[dict[int, Edition]], query: str, this_year: int) -> dict[int, float]:
    """What each file loses for not being the edition that a query with no year means."""
    if EDITION.search(query):
        return {}
    year = this_year - 1 if LAST_YEAR.search(query) else this_year
    most = PENALTY * (STATED_FACTOR if year < this_year or NOW.search(query) else 1)
    lost = {}
    for editions in series:
        newest_first = sorted(set(editions.values()), reverse=True)
        # Next year's edition is not in force yet.
        ranked = sorted(newest_first, key=lambda edition: edition[0] > year)
        ranks = {edition: rank for rank, edition in enumerate(ranked)}
        for file, edition in editions.items():
            lost[file] = most * (1 - 0.5 ** ranks[edition])
    return lost
