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
    r"all(?: \w+)?|overall|world|combined|全部|全国|全体|全年|q[1-4]|h[12]|full year"
)
MEAN = re.compile(
    r"(?:\w+ )?(?:average|avg|mean)(?: .*)?"
    r"|durchschnitt|mittelwert|moyenne|promedio|.{0,6}平均.{0,3}"
)
STATISTIC = re.compile(
    r"median|min(?:imum)?|max(?:imum)?|count|std\.? ?dev\w*|最[大小高低][值分]?|中位数|计数"
)
CARRIED = re.compile(
    r"(?:(?:balance|bal\.?|(?:sub)?totals?|amount) )?"
    r"(?:(?:carried|brought|carry)[- ]?(?:forward|fwd|over|down)|[bc]/(?:fwd|f|d))"
    r"(?: (?:from|to|balance|total)\b.*)?|balance forward"
    r"|(?:opening|closing|beginning|starting|ending|previous) balance(?: (?:as|at|on|\d).*)?"
    r"|(?:total )?(?:[ymq]td|(?:year|month|quarter)[- ]to[- ]date|cumulative)(?: total| \d{4})?"
    r"|running total|(?:saldo)?(?:über|ueber|vor)trag"
    r"(?:(?: von| auf| aus)?(?: dem| der)? (?:seite|blatt|vor(?:jahr|monat|seite)|folgeseite)\b.*)?"
    r"|(?:anfangs|end|schluss|eröffnungs)saldo|(?:anfangs|end)bestand|(?:alter|neuer) kontostand"
    r"|[àa] reporter|solde (?:initial|final)|saldo (?:inicial|final|anterior)|suma y sigue"
    r"|[过過转轉接][次下后後][页頁]|[承接][前上][页頁]|[期年月][初末](?:余额|餘額|结存|结余)"
    r"|上[年期月](?:结转|結轉|结余|余额)|[结結][转轉]下[年期月]|[前次][期月頁]?繰越"
    r"|.{0,6}累[计計](?:数|金额|发生额)?"
)
PART = re.compile(r"(?:of which|o/w|thereof|davon|darunter|в том числе)\b.*|(?:其中|うち).*")
RESULT = re.compile(
    r"(?:gross|net|operating|pre-?tax)(?: operating| ordinary| other)? "
    r"(?:profit|income|loss|earnings|margin|result|sales|revenues?)(?: ?(?:/|or) ?loss)?"
    r"|(?:net )?(?:profit|income|loss|earnings) (?:before|after|for the|from operations)\b.*"
    r"|profit|ebit(?:da)?|rohertrag|betriebsergebnis|jahresüberschuss"
    r"|(?:\w[、.] ?)?(?:毛利润?|(?:营业|營業|净|淨)利[润潤]?|利[润潤](?:总额|總額)?)"
)
# No payee or booking is called one of these, whatever else its row has.
NO_ENTRY = re.compile(
    r"(?:grand|sub|sous|overall)[- ]?totals?|zwischensumme|(?:tages|monats|jahres)summe"
    r"|(?:day|daily|week|weekly|month|monthly|year|yearly|annual|page|q[1-4]|january|february|march"
    r"|april|may|june|july|august|september|october|november|december)(?: \d{2,4})? (?:sub)?totals?"
    rf"|(?:[本当當]?[日周月季年期页頁]度?|[\d年月日 -]+)?(?:{EAST_ASIAN_WORDS})"
)
# A transfer to another account is an "Übertrag" too, and leave is "carried over".
CARRIED_OR_ENTRY = re.compile(r"(?:über|ueber|vor)trag|carr\w+[- ]?over|(?![本当當]).+累[计計]")
COMPANY = re.compile(r"\b(?:ltd|limited|inc|llc|plc|gmbh|corp|co|s\.?a|se|ag|b\.?v)\b|公司$")
# Around a label: brackets with a unit, stars, dashes and a colon.
TRIMMING = re.compile(r"(?<=\S) ?[(（][^()（）]*[)）]\W*$|^\W+|\W+$")
# Each label above holds one of these. Looking for them spares most columns the patterns.
STEMS = (
    "tot sum som topl razem gesamt ergebnis alt yhteen celkem итого всего 计 計 总 總 계 "
    "q1 q2 q3 q4 h1 h2 ytd full all world combined "
    "全 av mean schnitt mittel moyenne medi 平均 min max count std 最 中位 "
    "carr brought b/ c/ bal td date cumul trag saldo bestand kontostand reporter solde "
    "页 頁 余 餘 结 結 繰越 which o/w thereof davon darunter числе 其中 うち "
    "gross net operating tax profit income loss earnings ebit überschuss 利"
)
NOTE = re.compile(
    r"(?i)[*†‡©※]|\[?\(?\d\)|\(\d+ rows?\b|-{3}|={3}|(?:notes?|sources?|nb|n\.b\.|quelle|hinweis"
    r"|remarks?|totals?|rows|records|count) ?\d*[:：]"
    r"|(?:prepared|approved|checked|generated|exported|printed"
    r"|created|updated|compiled|downloaded) (?:by|on|at|from)\b|(?:generated|exported"
    r"|printed|last updated)\b|end of (?:report|file|list|data)|confidential$|copyright\b"
    r"|(?:all )?(?:figures|amounts|prices|values) (?:are|in|exclude|include)\b"
    r"|\d+ (?:rows?|records?)\b|(?:备注|備註|注|註|说明|單位|单位)\d?[:：]"
    r"|(?:数据|资料)?来源|制表|填表|(?:审核|复核|审批|经办|负责|制单)人?[:：]"
    r"|(?:人民币|金额)?[(（]?大写|共 ?\d+ ?[笔条行]|(?:导出|打印)(?:时间|日期|人)"
)
PAGE = re.compile(
    r"(?i)(?:page|seite) \d+(?: ?(?:of|von|/) ?\d+)?|第 ?\d+ ?页.{0,8}|[-=_ ]{3,}|```\w*"
)
RULE = re.compile(r"[-=_]{3,}")
SIGNATURE = re.compile(
    r"(?i)(?:prepared|reviewed|checked|approved|verified|authori[sz]ed|signed|received) by\b"
    r"|(?:\w+ )?signature\W*$|.*_{4}|(?:erstellt|geprüft|genehmigt)(?: von\b|:)|unterschrift"
    r"|.{0,6}(?:签字|签名|签章|盖章|簽名|簽章)\W*$|制表|製表|填表"
    r"|.{0,4}(?:审核|審核|复核|审批|批准|经办|负责|制单|出纳|会计|主管)人?[:：]"
)
# As in "Signed: Ann".
CAPTION = re.compile(r"[^\d:：]{1,30}[:：](?!//)")
MAX_LENGTH = 60


class RowLabel(Enum):
    """What a cell says of its row, from the most certain."""

    # "Brought forward", "Opening balance" and "本年累计".
    CARRIED = auto()
    # "Of which exports".
    PART = auto()
    # "Gross profit".
    RESULT = auto()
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


CALLED_TOTAL = (RowLabel.SURE, RowLabel.PLAIN)
PATTERNS = [
    (CARRIED, RowLabel.CARRIED),
    (PART, RowLabel.PART),
    (RESULT, RowLabel.RESULT),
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
    if COMPANY.search(text) and not PART.fullmatch(text):
        return None
    label = next((label for pattern, label in PATTERNS if pattern.fullmatch(text)), None)
    if label == RowLabel.PLAIN and cell.endswith((":", "：")):
        return RowLabel.SURE
    return label


def may_be_entry(cell: str) -> bool:
    """Whether a label could also be the payee or the text of a ledger's entry."""
    text = TRIMMING.sub("", cell.lower())
    if label_of(cell) == RowLabel.CARRIED:
        return bool(CARRIED_OR_ENTRY.fullmatch(text))
    return not NO_ENTRY.fullmatch(text) and not cell.endswith((":", "："))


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


def is_total_of(heading: str, cells: list[str]) -> bool:
    """Whether a row is called the total of a heading, as "Total income" is of "1. Income"."""
    name = re.sub(r"^\w{1,3}[、.]", "", heading).strip().lower()
    before, found, after = next(filter(None, cells), "").lower().partition(name or heading)
    rest = re.sub(r" (?:for|of) $", "", before) + after
    return bool(found) and label_of(rest) in CALLED_TOTAL


def is_note(text: str) -> bool:
    return bool(NOTE.match(text) or PAGE.fullmatch(text))
