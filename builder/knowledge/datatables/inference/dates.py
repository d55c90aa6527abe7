"""Reads a column of dates or times, with one order of day and month for all of it."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from builder.knowledge.datatables.inference.number_forms import narrow

# In English, German, French, Spanish, Italian, Portuguese and Dutch.
MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)
MONTHS = {
    spelling: number
    for number, names in enumerate(MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:3], name[:4])
    if spelling != "jui"
}
# In hours. CST and IST are left out, as each names several zones.
ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "jst": 9, "hkt": 8, "sgt": 8}
ZONES |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
WEEKDAY = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |,? \(?(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\)?$"
    r"| ?\(?(?:星期|周|週)[一二三四五六日天]\)?| ?\([月火水木金土日]\)"
)
CLOCK = re.compile(
    r"(?:(?P<half>上午|下午|晚上) ?)?(?<![\d:+])(?P<hour>\d\d?)"
    r"(?:[:时点時](?P<minute>\d\d)(?:[:分](?:(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?秒?)?)?"
    r"|(?= ?[ap]\.?m\b))(?: ?(?P<meridiem>[ap])\.?m\.?)?"
    r"(?: ?(?P<zone>z|utc|[a-z]{1,3}t)?(?P<offset>[-+]\d\d?(?::?\d\d)?)?)$"
)
BEFORE_CLOCK = re.compile(r"(?:(?<=\d)t|,? at |,? ?)$")
NUMERIC = re.compile(r"(\d{4}|\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4}|\d\d?)\.?")
EAST_ASIAN = re.compile(r"(\d{4}|\d\d) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日号號일]?")
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
MONTH = r"(?P<month>[^\W\d]{3,10})"
GAP = r"(?:[-/., ]{0,2}| de | of )"
WITH_MONTH_NAME = [
    re.compile(rf"{DAY}{GAP}{MONTH}{GAP}'?(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"{MONTH}{GAP}{DAY}[-/., ]{{1,2}}'?(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"(?P<year>\d{{4}}){GAP}{MONTH}{GAP}{DAY}"),
]
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?")
# The first two-digit year that is in the 1900s, as POSIX has it.
CENTURY_PIVOT = 69
MAX_LENGTH = 60
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day/month/year", "month/day/year", "year/month/day"
# The order of a date that can be read in only one way, whatever its column's is.
FIXED = ""


class WrittenDate(NamedTuple):
    """A date or a time as a text has it."""

    # The day that it is in each order that gives one. Empty for a time alone.
    days: dict[str, date]
    clock: time | None = None
    has_short_year: bool = False


def written(text: str) -> WrittenDate | None:
    """How a text can be read as a date, a time or both."""
    if len(text) > MAX_LENGTH:
        return None
    if ISO.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return WrittenDate({FIXED: moment.date()}, moment.timetz() if text[10:] else None)
    text = narrow(text).lower()
    match = CLOCK.search(text)
    if not match:
        return _day(text)
    clock = _clock(match)
    if clock is None:
        return None
    if not match.start():
        return WrittenDate({}, clock)
    day = _day(text[: match.start()], True)
    return WrittenDate(day.days, clock, day.has_short_year) if day else None


def possible_orders(dates: Sequence[WrittenDate]) -> list[str]:
    """The orders that read the most dates of a column. Empty if the order makes no difference."""
    counts = Counter(order for found in dates for order in found.days if order != FIXED)
    most = max(counts.values(), default=0)
    return [order for order in (MONTH_FIRST, DAY_FIRST, YEAR_FIRST) if counts[order] == most > 0]


def moment_of(found: WrittenDate, order: str) -> datetime | time:
    """A date in this order, or else in the one that it has."""
    if not found.days:
        return found.clock or time()
    day = found.days.get(order) or next(iter(found.days.values()))
    return datetime.combine(day, found.clock or time())


def in_utc(moment: datetime) -> datetime:
    with suppress(OverflowError):
        return moment.astimezone(UTC) if moment.tzinfo else moment
    return moment


@lru_cache(8192)
def _day(text: str, is_before_clock: bool = False) -> WrittenDate | None:
    if is_before_clock:
        text = BEFORE_CLOCK.sub("", text, 1)
    text = WEEKDAY.sub("", text)
    readings: dict[str, tuple[str, str | int, str]] = {}
    if match := NUMERIC.fullmatch(text):
        first, sign, second, third = match.groups()
        # 1.2.10 is a version.
        if sign == "." and len(match[0]) < len("01.02.10"):
            return None
        if len(first) == 4:
            readings = {FIXED: (first, second, third)}
        else:
            readings = {DAY_FIRST: (third, second, first), MONTH_FIRST: (third, first, second)}
            if len(third) < 4:
                readings[YEAR_FIRST] = first, second, third
    elif match := EAST_ASIAN.fullmatch(text):
        readings = {FIXED: (match[1], match[2], match[3])}
    for pattern in WITH_MONTH_NAME:
        if (match := pattern.fullmatch(text)) and match["month"] in MONTHS:
            readings = {FIXED: (match["year"], MONTHS[match["month"]], match["day"])}
    days = {}
    for order, (year, month, day) in readings.items():
        if len(year) > 1:
            with suppress(ValueError):
                days[order] = date(_full_year(year), int(month), int(day))
    if not days:
        return None
    return WrittenDate(days, None, all(len(year) < 4 for year, _, _ in readings.values()))


def _full_year(year: str) -> int:
    if len(year) == 4:
        return int(year)
    return int(year) + (1900 if int(year) >= CENTURY_PIVOT else 2000)


def _clock(match: re.Match[str]) -> time | None:
    half, hours, minutes, seconds, fraction, meridiem, zone, offset = match.groups("")
    hour = int(hours)
    if hour <= 12 and (meridiem or half):
        hour = hour % 12 + (0 if meridiem == "a" or half == "上午" else 12)
    microseconds = int(fraction[:6].ljust(6, "0"))
    try:
        return time(hour, int(minutes or 0), int(seconds or 0), microseconds, _zone(zone, offset))
    except ValueError:
        return None


def _zone(name: str, offset: str) -> timezone | None:
    if not offset:
        return timezone(timedelta(hours=ZONES[name])) if name in ZONES else None
    digits = offset[1:].replace(":", "")
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    difference = timedelta(hours=int(hours), minutes=int(minutes))
    return timezone(-difference if offset[0] == "-" else difference)
