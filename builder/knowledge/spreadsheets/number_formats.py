"""A value as its cell shows it, except that dates are written in ISO's order."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, lru_cache
from typing import Any, NamedTuple

from python_calamine import CellError
from xlfmt import format_value
from xlrd.formatting import std_format_strings

# The formats that a file names by number alone. Those from 27 on are East Asian dates and times.
BUILT_IN: dict[int, str] = {
    **std_format_strings,
    **dict.fromkeys((27, 36, 50, 52, 57), "yyyy-mm"),
    **dict.fromkeys((28, 29, 30, 31, 51, 53, 54, 58), "yyyy-mm-dd"),
    32: "h:mm",
    33: "h:mm:ss",
    # These are times in China, and dates in Japan and Korea.
    **dict.fromkeys((34, 35, 55, 56), "yyyy-mm-dd h:mm"),
}
# What in a format stands for itself, or for a colour, a condition or a locale.
LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|a[m]?/p[m]?', re.IGNORECASE)
# Spellings of Chinese Excel and WPS. Quoted and escaped text is matched so that it stays.
LOCAL_SPELLING = re.compile(r'"[^"]*"|\\.|!(.)|G/通用格式|上午/下午')
# A unit that a program wrote without quotes, as in `0.00 USD`, or else what has to stay.
BARE_WORD = re.compile(rf"{LITERAL.pattern}|e[-+](?=[0#])|([a-z]+)", re.IGNORECASE)
# Codes that xlfmt lacks, or else what has to stay.
CHINESE_DATE_CODE = re.compile(
    rf"{LITERAL.pattern}|(?P<year>e+)|(?P<weekday>a{{3,4}})", re.IGNORECASE
)
CONDITION = re.compile(r"\[(?!<0\])[<>=]")
SIGN = re.compile(r"[-−(（▲△▼↓]")
FIXED_POINT = re.compile(r"([^0#?,.%@/eE]*)(#,##0|0)(?:\.(0+))?(%?)([^0#?,.%@/eE]*)")
CHINESE_LOCALE = re.compile(r"\[\$-(?:0*(?:804|404|C04)|zh[^\]]*)\]", re.IGNORECASE)
CHINESE_WEEKDAYS = {
    "Mon": "一",
    "Tue": "二",
    "Wed": "三",
    "Thu": "四",
    "Fri": "五",
    "Sat": "六",
    "Sun": "日",
}
ELAPSED = re.compile(r"\[[hms]+\]", re.IGNORECASE)
DAY = timedelta(days=1)
# More than this, in a format that shows only the clock, is a moment whose day is not shown.
MAX_DURATION_DAYS = 10_000
EPOCH_1900 = datetime(1899, 12, 30)
EPOCH_1904 = datetime(1904, 1, 1)
ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


class DateParts(NamedTuple):
    """What a format shows of a moment."""

    year: bool
    month: bool
    day: bool
    weekday: bool
    clock: bool
    seconds: bool


def shown(value: Any, code: str, epoch: datetime) -> str:
    """The text of a cell with this value and this number format."""
    if code in ("General", "@") or isinstance(value, bool | CellError):
        return general(value)
    try:
        if isinstance(value, str):
            return general(_format_text(value, code))
        return _writer(code, epoch)(value)
    except (ArithmeticError, ValueError):
        # Such as a date after the year 9999, where Excel shows only ####.
        return general(value)


def general(value: Any) -> str:
    """The text of a cell that has no format."""
    match value:
        case str():
            return " ".join(value.replace("\0", "").split())
        case bool():
            return str(value).upper()
        case float() if value.is_integer() and abs(value) < 1e18:
            return str(int(value))
        case float() if abs(value) < 1e9 and float(f"{value:.10g}") == float(f"{value:.13g}"):
            # Excel shows about ten digits, so the 3 of 8.25000000000003 is never seen.
            return f"{value:.10g}"
        case float():
            # Excel keeps 15 digits; the rest is the noise of binary fractions.
            return f"{value:.15g}"
        case datetime():
            return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case timedelta():
            sign = "-" if value.days < 0 else ""
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case CellError():
            return value.value
    return str(value)


def as_text(value: float | str, code: str, epoch: datetime) -> str:
    """What the function TEXT gives, which keeps a date's order. May raise ValueError."""
    if isinstance(value, str):
        return _format_text(value, code)
    if not code:
        return ""
    # As in a cell, Chinese numerals are given as digits.
    code = re.sub(r"(?i)\[dbnum\d\](?:\[\$-\w+\])?", "", code) or "General"
    code = _standard(code)
    parts = _date_parts(code)
    if not any(parts):
        text = str(format_value(Decimal(f"{value:.15g}"), code))
        return with_sign(text) if value < 0 and CONDITION.search(code) else text
    if value < 0:
        raise ValueError("No date is negative.")
    if epoch == EPOCH_1904 and (parts.year or parts.month or parts.day or parts.weekday):
        value += (EPOCH_1904 - EPOCH_1900).days

    def spelled(match: re.Match[str]) -> str:
        if match["year"]:
            return "yyyy"
        if match["weekday"]:
            return f'"{_weekday(EPOCH_1900 + value * DAY, match[0])}"'.replace("周", "")
        return match[0]

    return str(format_value(value, CHINESE_DATE_CODE.sub(spelled, code)))


def serial(value: Any, epoch: datetime) -> Any:
    """A date or a time as the number of days that a sheet stores. Other values are unchanged."""
    match value:
        case datetime():
            return (value - epoch) / DAY
        case date():
            return float((value - epoch.date()).days)
        case time():
            return (datetime.combine(epoch, value) - epoch) / DAY
        case timedelta():
            return value / DAY
    return value


def meant(value: Any, code: str, epoch: datetime) -> float | datetime | time | timedelta | None:
    """A cell's number, or the moment, time or duration that its format makes of it.

    None if it is formatted as a date and is none.
    """
    days: float = serial(value, epoch)
    parts = _date_parts(_standard(code))
    has_calendar = parts.year or parts.month or parts.day or parts.weekday
    if not any(parts) and (code != "General" or isinstance(value, int | float)):
        return days
    try:
        since = timedelta(seconds=round(days * DAY.total_seconds()))
        if isinstance(value, date) and (has_calendar or days > MAX_DURATION_DAYS or not any(parts)):
            return epoch + since
        if has_calendar and (days >= 1 or not parts.clock):
            return epoch + since if days >= 1 else None
    except (OverflowError, ValueError):
        return None
    if timedelta() <= since < DAY and not ELAPSED.search(code):
        return (epoch + since).time()
    return since


@cache
def _standard(code: str) -> str:
    """A format as xlfmt understands it."""
    return quoted_units(LOCAL_SPELLING.sub(_standard_spelling, code))


def quoted_units(code: str) -> str:
    """A number's format, with quotes around letters that would be taken for parts of a date."""
    if not re.search("[0#?]", re.sub(r"s\]?[. ]0+", "", _placeholders(code))):
        return code
    return BARE_WORD.sub(lambda match: f'"{match[1]}"' if match[1] else match[0], code)


def with_sign(text: str) -> str:
    """The text of a negative number, with a minus if nothing else in it says so."""
    if SIGN.search(text) or not re.search("[1-9]", text):
        return text
    return f"-{text}"


@cache
def _placeholders(code: str) -> str:
    """A format with a space for each literal, which keeps "ddd" apart from a "d" after it."""
    return LITERAL.sub(" ", code).lower()


def _format_text(text: str, code: str) -> str:
    placeholders = _placeholders(code)
    if "@" not in placeholders and placeholders.count(";") < 3:
        return text
    return str(format_value(text, code))


@cache
def _writer(code: str, epoch: datetime) -> Callable[[Any], str]:
    """The function that writes numbers and dates in a format."""
    code = _standard(code)
    parts = _date_parts(code)
    if any(parts):
        # A long sheet has the same few hundred days again and again.
        return lru_cache(4096)(lambda value: _date(value, code, parts, epoch))
    quick = _fixed_point_writer(code)
    exact = lru_cache(4096)(lambda number: _number(number, code))

    def write(value: Any) -> str:
        number = serial(value, epoch)
        if quick and number > 0:
            return quick(number)
        return exact(number)

    return write


def _standard_spelling(match: re.Match[str]) -> str:
    if match[1]:
        return "\\" + match[1]
    return {"G/通用格式": "General", "上午/下午": ""}.get(match[0], match[0])


def _number(number: float, code: str) -> str:
    digits = Decimal(f"{number:.15g}")
    text = format_value(digits, code)
    if number < 0:
        is_only_red = text.color and text.split() == format_value(-digits, code).split()
        # Plain text has no colour, and xlfmt drops the sign in a format with conditions.
        if is_only_red or CONDITION.search(code):
            return with_sign(general(text))
    return general(text)


def _fixed_point_writer(code: str) -> Callable[[float], str] | None:
    """A quick way to write positive numbers in a format such as `$#,##0.00`, if it is one.

    xlfmt parses the format anew for each value, which would triple the time for a long price list.
    So it writes one sample, and what stands around that sample's digits is used for all.
    """
    match = FIXED_POINT.fullmatch(LITERAL.sub("\0", code).partition(";")[0])
    if not match or re.search(r"\[[<>=]|(?i:general)", code):
        return None
    _, whole, decimals, percent, _ = match.groups("")
    scale = 2 if percent else 0
    unit = Decimal(1).scaleb(-len(decimals))
    spec = ",f" if "," in whole else "f"

    def digits(number: float) -> str:
        return format(ROUNDING.quantize(Decimal(f"{number:.15g}").scaleb(scale), unit), spec)

    sample = 7654321.0
    before, found, after = _number(sample, code).partition(digits(sample))
    if not found:
        return None
    return lambda number: before + digits(number) + after


@cache
def _date_parts(code: str) -> DateParts:
    letters = _placeholders(code).partition(";")[0]
    clock = "h" in letters or "s" in letters or "[m" in letters
    # Next to hours or seconds, m is for minutes.
    calendar = re.sub(r"h[^a-z]*m{1,2}(?!m)|(?<!m)m{1,2}[^a-z]*s|\[m+\]", "", letters)
    return DateParts(
        year=bool(re.search(r"y|e(?![-+])", calendar)),
        month="m" in calendar,
        day=bool(re.search(r"(?<!d)dd?(?!d)", calendar)),
        weekday="ddd" in calendar or "aaa" in calendar,
        clock=clock,
        seconds="s" in letters,
    )


def _date(value: Any, code: str, parts: DateParts, epoch: datetime) -> str:
    days = serial(value, epoch)
    if not (parts.year or parts.month or parts.day or parts.weekday):
        sign = "-" if days < 0 else ""
        return sign + general(format_value(abs(days), code))
    if days < 1 and epoch == EPOCH_1900 and parts.clock:
        return general(format_value(days, "hh:mm:ss" if parts.seconds else "hh:mm"))
    if days == 0 and epoch == EPOCH_1900:
        # What a formula makes of an empty cell. It is no day, and many formats hide it.
        return "0" if format_value(0, code) else ""
    # Excel counts a 29 February 1900. That matters where WEEKDAY's 1 to 7 are shown as days.
    if 1 <= days < 60 and epoch == EPOCH_1900 and not isinstance(value, date):
        days += 1
    moment = epoch + timedelta(seconds=round(days * DAY.total_seconds()))
    if parts.month and parts.day:
        text = moment.date().isoformat()
    elif parts.month and parts.year:
        text = moment.date().isoformat()[:7]
    elif parts.weekday and not (parts.day or parts.clock):
        return _weekday(moment, code)
    else:
        return general(format_value(moment, code))
    if parts.clock and moment.time() != time():
        text += " " + moment.time().isoformat("seconds" if parts.seconds else "minutes")
    if parts.weekday:
        text += f" ({_weekday(moment, code)})"
    return text


def _weekday(moment: datetime, code: str) -> str:
    letters = _placeholders(code)
    is_long = "dddd" in letters or "aaaa" in letters
    if "aaa" in letters or CHINESE_LOCALE.search(code):
        return ("星期" if is_long else "周") + CHINESE_WEEKDAYS[format_value(moment, "ddd")]
    return str(format_value(moment, "dddd" if is_long else "ddd"))
