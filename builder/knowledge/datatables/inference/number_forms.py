"""How one number is written: its sign, its digits and its unit.

A text's shape is the text with a 9 for each digit. A long column has few shapes, so each is taken
apart once.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from builder.knowledge import table_detection

# Each of these is one character for one, so that a place in a shape is a place in its text.
NARROW = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **{zero + digit: ord("0") + digit for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
    **str.maketrans("−–‐‑’٫٬￥￡", "----'.,¥£"),
}
NINES = str.maketrans("012345678", "9" * 9)
# The spellings of one currency. Those that several share come first.
CURRENCY_SPELLINGS = [
    {"$", "US$", "USD", "美元", "dollars"},
    {"¥", "元", "RMB", "CNY", "CN¥", "人民币"},
    {"円", "JPY", "日元"},
    {"€", "EUR", "Euro", "euro", "euros", "欧元"},
    {"£", "GBP", "英镑"},
    {"₹", "Rs", "Rs.", "INR"},
    {"HK$", "HKD", "港元", "港币"},
    {"₩", "KRW", "원"},
]
OTHER_CURRENCIES = (
    "AED ARS AUD BRL CAD CLP COP CZK DKK EGP HUF IDR ILS KES MXN MYR NGN NOK NZD PHP PKR PLN RON "
    "RUB SAR SEK SGD THB TRY TWD UAH VND ZAR Fr. Ft Kč lei RM Rp TL руб. руб ฿"
)
CURRENCY_WORDS = set(OTHER_CURRENCIES.split()).union(*CURRENCY_SPELLINGS)
CURRENCY = re.compile(table_detection.CURRENCY)
# Other letters after a number make it a code or an address, as in "12A" and "5 Elm".
UNIT = re.compile(
    r"[%‰℃℉°㎡]|°[CF]|[mk]?g|t|lbs?|oz|[mck]?m[²³]?|ft|mi|sq ?ft|m?[lL]|[kM]Wh?|[KMGT]B|km/h|mph"
    r"|(?i:kgs?|pcs?|units?|items?|h|hrs?|hours?|mins?|minutes?|secs?|ms|days?|weeks?|months?"
    r"|years?|yrs?|miles?|tons?|tonnes?|pts|points?|bps|cr|dr"
    r"|(?:kilo)?grams?|kilos?|lit(?:re|er)s?)"
    r"|[个件台人次天年岁吨克斤米升箱套张只份瓶盒本辆分]|公斤|千克|公里|小时|分钟|平方米|个月|毫升"
)
RATE = re.compile(r" ?/ ?[^\W\d]+$")
POWERS = {
    **dict.fromkeys(("k", "K", "thousand", "千"), 3),
    **dict.fromkeys(("万", "萬"), 4),
    **dict.fromkeys(("lakh", "十万"), 5),
    **dict.fromkeys(("M", "mn", "million", "Mio", "Mio.", "百万"), 6),
    **dict.fromkeys(("crore", "千万"), 7),
    **dict.fromkeys(("亿", "億"), 8),
    **dict.fromkeys(("bn", "billion", "Mrd", "Mrd."), 9),
    **dict.fromkeys(("trillion", "万亿"), 12),
}
# With no currency, these are metres and the letter of a flat.
POWERS_OF_MONEY = {"m": 6, "MM": 6, "B": 9, "b": 9}
POWER = re.compile(
    "|".join(map(re.escape, sorted(POWERS | POWERS_OF_MONEY, key=len, reverse=True)))
)
PARTS = re.compile(
    r"(?P<before>[^9]*?)(?P<digits>(?:(?<![^\W\d])[.,])?9(?:[9.,' ]*9)?)"
    r"(?P<exponent>[eE][-+]9{1,3}|(?<=\.9)[eE]9{1,2})?(?P<after>[^9]*)"
)
# Groups of three, India's groups of two before the last, and China's groups of four.
GROUPED = r"9*|9{1,3}(?P<by>[G' ])999(?:(?P=by)999)*|9{1,2}(?:G99)+G999"
BY_DECIMAL_MARK = {
    ".": re.compile(rf"(?:{GROUPED.replace('G', ',')}|9{{1,4}}(?:,9999){{2,}})(?:\.9+)?"),
    ",": re.compile(rf"(?:{GROUPED.replace('G', '.')})(?:,9+)?"),
}
# As in "12,-" for twelve euros and no cents, and the star of a footnote.
ORNAMENT = re.compile(r"^[.,]-{1,2}|^\.(?= |$)|\*+$")
PLACES = {"百": 100, "千": 1000, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
# As in 3万5 and 1亿2000万.
COMPOUND = re.compile(r"(?<![\d.,])(?:\d{1,4}[百千万萬亿億]{1,2}零?){1,6}\d{0,4}(?![\d.,])")
MAX_LENGTH = 60


class NumberForm(NamedTuple):
    """What all the numbers of one shape have in common."""

    # Where its digits are, and where they end with their exponent.
    start: int
    end: int
    # The decimal marks with which it can be read: ".", "," or both.
    marks: str
    # Its digits and separators, without the exponent.
    digits: str
    is_negative: bool
    # The power of ten that a word such as 万 multiplies it by.
    power: int
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        """Whether its value depends on the decimal mark, as that of 1,200 does."""
        return len(self.marks) == 2 and ("," in self.digits or "." in self.digits)


def narrow(text: str) -> str:
    """A text with ASCII's digits and signs in place of those of other scripts."""
    return text if text.isascii() else text.translate(NARROW)


def in_digits(text: str) -> str:
    """A text with 35000 for 3万5 and 3万5千."""
    return text if text.isascii() else COMPOUND.sub(_compound, text)


def _compound(match: re.Match[str]) -> str:
    groups = re.findall(r"(零?)(\d+)([百千万萬亿億]*)", match[0])
    if len(groups) < 2:
        return match[0]
    terms: list[int] = []
    place = 1
    for zero, digits, signs in groups:
        # A last digit alone is of the next place down.
        is_short = not signs and not zero and len(digits) == 1
        terms.append(int(digits) * (place // 10 if is_short else 1))
        for sign in signs:
            place = PLACES[sign]
            smaller = sum(term for term in terms if term < place)
            if not smaller:
                return match[0]
            terms = [*(term for term in terms if term >= place), smaller * place]
    return str(sum(terms))


def shape_of(text: str) -> str:
    return narrow(text).translate(NINES)


def is_currency(unit: str) -> bool:
    return unit in CURRENCY_WORDS or bool(CURRENCY.fullmatch(unit))


@lru_cache(4096)
def form_of(shape: str) -> NumberForm | None:
    """How a shape is read as a number, if it is one."""
    match = PARTS.fullmatch(shape) if len(shape) <= MAX_LENGTH else None
    if not match:
        return None
    digits = match["digits"]
    marks = "".join(mark for mark, pattern in BY_DECIMAL_MARK.items() if pattern.fullmatch(digits))
    is_negative, before, after = unsigned(match["before"], ORNAMENT.sub("", match["after"]))
    power_and_unit = _power_and_unit(before, after)
    if not marks or not power_and_unit:
        return None
    start, end = match.start("digits"), match.start("after")
    return NumberForm(start, end, marks, digits, is_negative, *power_and_unit)


def unsigned(before: str, after: str) -> tuple[bool, str, str]:
    """Whether what stands around some digits makes them negative, and what else it says."""
    is_negative = True
    if "(" in before and ")" in after:
        before, after = before.replace("(", "", 1).replace("-", "", 1), after.replace(")", "", 1)
    elif "-" in before:
        before = before.replace("-", "", 1)
    elif after.startswith("-") or after.endswith("-"):
        after = after.replace("-", "", 1)
    else:
        is_negative = False
        before = before.replace("+", "", 1)
    return is_negative, before.strip(), after.strip()


def _power_and_unit(before: str, after: str) -> tuple[int, str] | None:
    """What the words around a number mean. None if they make it something else."""
    if before and before != "%" and not is_currency(before):
        return None
    rate = ""
    if match := RATE.search(after):
        rate, after = match[0].replace(" ", ""), after[: match.start()]
    power = 0
    is_unit = is_currency(after) or (not before and UNIT.fullmatch(after))
    if not is_unit and (match := POWER.match(after)):
        after = after[match.end() :].strip()
        if match[0] in POWERS_OF_MONEY and not (before or is_currency(after)):
            return None
        power = (POWERS | POWERS_OF_MONEY)[match[0]]
    if after and not is_currency(after) and (before or not UNIT.fullmatch(after)):
        return None
    if rate and not (before or after):
        return None
    # In "$5 CAD" the code says more than the sign.
    return power, (after or before) + rate
