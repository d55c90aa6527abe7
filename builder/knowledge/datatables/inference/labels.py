"""The words that mark a row as a total, a statistic or a note."""

import re
from enum import Enum, auto
from functools import lru_cache

# These may be a company, or a value such as any other.
PLAIN_WORDS = "totals?|sum|totale|totaal|totalt|totaux|totales|suma|summa|soma|somme|toplam|razem"
SURE_WORDS = (
    "(?:grand|sub|sous|overall)[- ]?totals?|total g[eé]n[eé]ral|total geral|(?:zwischen|end)?summe"
    "|gesamt(?:summe|ergebnis|betrag)?|insgesamt|i alt|yhteensä|celkem|итого|всего"
)
EAST_ASIAN_WORDS = "[合小总總共総] ?[计計]|[汇彙][总總]|集計|[합소총] ?계"
SURE = re.compile(rf"{SURE_WORDS}|{EAST_ASIAN_WORDS}|总[数额和]")
PLAIN = re.compile(PLAIN_WORDS)
ENDING = re.compile(rf".*(?:\b(?:totals?|{SURE_WORDS}|ergebnis)|{EAST_ASIAN_WORDS})")
OPENING = re.compile(rf"(?:(?:{PLAIN_WORDS}|{SURE_WORDS})\b|gesamt|{EAST_ASIAN_WORDS}).*")
EVERYTHING = re.compile(
    r"all(?: \w+)?|overall|world|combined|全部|全国|全体|全年|q[1-4]|h[12]|ytd|full year"
)
MEAN = re.compile(
    r"(?:\w+ )?(?:average|avg|mean)(?: .*)?"
    r"|durchschnitt|mittelwert|moyenne|promedio|.{0,6}平均.{0,3}"
)
STATISTIC = re.compile(
    r"median|min(?:imum)?|max(?:imum)?|count|std\.? ?dev\w*|最[大小高低][值分]?|中位数|计数"
)
COMPANY = re.compile(r"\b(?:ltd|limited|inc|llc|plc|gmbh|corp|co|s\.?a|se|ag|b\.?v)\b|公司$")
# Around a label: brackets with a unit, stars, dashes and a colon.
TRIMMING = re.compile(r"(?<=\S) ?[(（][^()（）]*[)）]\W*$|^\W+|\W+$")
# Each label above holds one of these. Looking for them spares most columns the patterns.
STEMS = (
    "tot sum som topl razem gesamt ergebnis alt yhteen celkem итого всего 计 計 总 總 계 "
    "q1 q2 q3 q4 h1 h2 ytd full all world combined "
    "全 av mean schnitt mittel moyenne medi 平均 min max count std 最 中位"
)
NOTE = re.compile(
    r"(?i)[*†‡©※]|\[?\(?\d\)|\(\d+ rows?\b|-{3}|={3}|(?:notes?|sources?|nb|n\.b\.|quelle|hinweis"
    r"|remarks?|totals?|rows|records|count) ?\d*[:：]"
    r"|(?:prepared|approved|checked|generated|exported|printed"
    r"|created|updated|compiled|downloaded) (?:by|on|at|from)\b|(?:generated|exported"
    r"|printed|last updated)\b|end of (?:report|file|list|data)|confidential$|copyright\b"
    r"|(?:all )?(?:figures|amounts|prices|values) (?:are|in|exclude|include)\b"
    r"|\d+ (?:rows?|records?)\b|(?:备注|備註|注|註|说明|單位|单位)\d?[:：]"
    r"|(?:数据|资料)?来源|制表|填表|审核人?[:：]"
)
PAGE = re.compile(
    r"(?i)(?:page|seite) \d+(?: ?(?:of|von|/) ?\d+)?|第 ?\d+ ?页.{0,8}|[-=_ ]{3,}|```\w*"
)
MAX_LENGTH = 60


class RowLabel(Enum):
    """What a cell says of its row, from the most certain."""

    # "Grand total", "合计" and "Total:".
    SURE = auto()
    # "Total".
    PLAIN = auto()
    # "East Total".
    ENDING = auto()
    # "Total revenue" and "All regions", but also "Total Care".
    OPENING = auto()
    MEAN = auto()
    # "Median", but also "Max".
    STATISTIC = auto()


PATTERNS = [
    (SURE, RowLabel.SURE),
    (PLAIN, RowLabel.PLAIN),
    (ENDING, RowLabel.ENDING),
    (OPENING, RowLabel.OPENING),
    (EVERYTHING, RowLabel.OPENING),
    (MEAN, RowLabel.MEAN),
    (STATISTIC, RowLabel.STATISTIC),
]
ANY_STEM = re.compile("|".join(STEMS.split()))


@lru_cache(4096)
def label_of(cell: str) -> RowLabel | None:
    if len(cell) > MAX_LENGTH:
        return None
    text = TRIMMING.sub("", cell.lower())
    if COMPANY.search(text):
        return None
    label = next((label for pattern, label in PATTERNS if pattern.fullmatch(text)), None)
    if label == RowLabel.PLAIN and cell.endswith((":", "：")):
        return RowLabel.SURE
    return label


def labels_among(texts: set[str]) -> dict[str, RowLabel]:
    """Those of a column's texts that are labels."""
    short = [text for text in texts if len(text) <= MAX_LENGTH]
    joined = "\n".join(short).lower()
    if not any(stem in joined for stem in STEMS.split()):
        return {}
    likely = (text for text in short if ANY_STEM.search(text.lower()))
    return {text: label for text in likely if (label := label_of(text))}


def says_total(cells: list[str]) -> bool:
    """Whether a row's first text calls it a total."""
    first = next(filter(None, cells), "")
    return label_of(first) in (RowLabel.SURE, RowLabel.PLAIN, RowLabel.ENDING, RowLabel.OPENING)


def is_note(text: str) -> bool:
    return bool(NOTE.match(text) or PAGE.fullmatch(text))
