"""Turns a column of dates, times or durations into values that SQL can compare."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from builder.knowledge.datatables.inference import dates, wording
from builder.knowledge.datatables.inference.dates import DAY_FIRST, MONTH_FIRST, YEAR_FIRST
from builder.knowledge.datatables.inference.figures import is_placeholder
from builder.knowledge.datatables.types import ColumnType, Value
from builder.knowledge.spreadsheets.formulas import LIKELY_DATES
from builder.knowledge.table_detection import StoredNumber

DATE_NAME = re.compile(
    r"(?i)(?:^|[ _])(?:date|datum|fecha|dob)$|^date[ _]|^day$|(?-i:[a-z]Date$)|日期$"
)
BIRTH_NAME = re.compile(r"(?i)birth|born|\bdob\b|geburt|出生|生日")
ORDER_IN_NAME = {
    DAY_FIRST: re.compile(r"(?i)\b(?:dd?|tt|jj)[-/.]mm?[-/.][yja]"),
    MONTH_FIRST: re.compile(r"(?i)\bmm?[-/.]dd?[-/.]y"),
    YEAR_FIRST: re.compile(r"(?i)\byy[-/.]mm?[-/.]d|[\u4e00-\u9fff]"),
}
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d", re.ASCII)
COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
# What databases and formulas write for no date.
NO_DATE = re.compile(r"[-0/.: ]+")
DURATION = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d))?")
MIDNIGHT = time()
HOUR = timedelta(hours=1)

Moment = datetime | time | timedelta


class FileHabits(NamedTuple):
    """What the rest of a table says about how its author writes."""

    # Of a CSV file.
    separator: str
    # These two are empty if no column proves one.
    decimal_mark: str
    date_order: str
    # Whether there are signs of a country where the day comes first.
    is_european: bool


class DateCells:
    """The cells of a column, as far as they are dates or times."""

    def __init__(self, name: str, cells: Sequence[str], epoch: datetime) -> None:
        self.name = name
        self.cells = cells
        self.epoch = epoch
        self.written: dict[str, dates.WrittenDate] = {}
        self.durations: dict[str, timedelta] = {}
        # The texts that are bare numbers, and were taken for dates.
        self.numbers: list[str] = []
        # The values that need no working out.
        self.given = _timestamps(cells) or list(map(_stored, cells))
        texts = Counter(cell for cell, own in zip(cells, self.given, strict=True) if own is None)
        # How many cells are dates or times, and how many are neither that nor a placeholder.
        self.count = len(cells) - texts.total()
        self.others = 0
        for text, count in texts.items():
            if self._add(text):
                self.count += count
            elif not is_placeholder(text) and not NO_DATE.fullmatch(text):
                self.others += count
                if self.others > len(cells) / 4:
                    break
        self.orders = dates.possible_orders(list(self.written.values()))

    @staticmethod
    def may_be_numbers(name: str) -> bool:
        """Whether a column of this name may write its dates as bare numbers."""
        return bool(DATE_NAME.search(name))

    def read(self, habits: FileHabits) -> tuple[ColumnType, list[Value], str, list[str]]:
        """The column's type, its values, its unit and the notes on it."""
        notes: list[str] = []
        order = self._order(habits, notes)
        known: dict[str, Moment] = {
            text: dates.moment_of(found, order) for text, found in self.written.items()
        }
        self._settle_centuries(known, notes)
        self._settle_zones(known, notes)
        known |= self.durations
        if self.numbers:
            text = self.numbers[0]
            notes.append(f'In "{self.name}", {text} was read as {known[text]:%Y-%m-%d}.')
        pairs = zip(self.cells, self.given, strict=True)
        moments = [known.get(cell) if own is None else own for cell, own in pairs]
        kinds = Counter(map(type, moments))
        if kinds[datetime] >= kinds[time] + kinds[timedelta]:
            has_clock = any(isinstance(day, datetime) and day.time() != MIDNIGHT for day in moments)
            end = None if has_clock else len("2025-03-01")
            days: list[Value] = [
                day.isoformat(" ")[:end] if isinstance(day, datetime) else None for day in moments
            ]
            return ColumnType.DATETIME if has_clock else ColumnType.DATE, days, "", notes
        if kinds[timedelta]:
            if self.durations:
                notes.append(f'"{self.name}" was read as hours and minutes.')
            return ColumnType.NUMBER, list(map(_hours, moments)), "hours", notes
        clocks: list[Value] = [str(clock) if isinstance(clock, time) else None for clock in moments]
        return ColumnType.TIME, clocks, "", notes

    def _add(self, text: str) -> bool:
        if found := dates.written(text):
            self.written[text] = found
        elif match := DURATION.fullmatch(text) if len(text) < 12 else None:
            hours, minutes, seconds = map(int, match.groups("0"))
            self.durations[text] = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        elif found := self._from_number(text):
            self.written[text] = found
            self.numbers.append(text)
        else:
            return False
        return True

    def _from_number(self, text: str) -> dates.WrittenDate | None:
        """The date of 20250301, or of a workbook's count of days that has lost its format."""
        if not self.may_be_numbers(self.name):
            return None
        if match := COMPACT.fullmatch(text):
            return dates.written("-".join(match.groups()))
        earliest, latest = LIKELY_DATES
        if re.fullmatch(r"\d{5}(?:\.\d+)?", text) and earliest < float(text) < latest:
            moment = self.epoch + timedelta(seconds=round(float(text) * 86_400))
            return dates.WrittenDate({dates.FIXED: moment.date()}, moment.time())
        return None

    def _order(self, habits: FileHabits, notes: list[str]) -> str:
        if not self.orders:
            return dates.FIXED
        named = [order for order, pattern in ORDER_IN_NAME.items() if pattern.search(self.name)]
        likely = [*named, habits.date_order]
        if habits.is_european or any("." in text[:3] for text in self.written):
            likely.append(DAY_FIRST)
        likely += [order for order in self.orders if self._are_first_days(order)]
        order = next(order for order in [*likely, *self.orders] if order in self.orders)
        open_ones = {t: found for t, found in self.written.items() if dates.FIXED not in found.days}
        odd = [text for text, found in open_ones.items() if found.days and order not in found.days]
        if odd:
            notes.append(
                f'"{self.name}" was read as {order}, except {wording.examples(odd)}, which cannot '
                "be. Others may be the wrong way round too."
            )
        elif len(self.orders) > 1:
            for text, found in open_ones.items():
                if len({found.days.get(other) for other in self.orders}) > 1:
                    notes.append(
                        f'The dates in "{self.name}" are ambiguous. {order.capitalize()} was '
                        f"assumed, so {wording.quoted(text)} is {found.days[order]}."
                    )
                    break
        return order

    def _are_first_days(self, order: str) -> bool:
        """Whether, in this order, the dates are the first of each month over several years."""
        days = [found.days[order] for found in self.written.values() if order in found.days]
        return all(day.day == 1 for day in days) and len({day.year for day in days}) > 1

    def _settle_centuries(self, known: dict[str, Moment], notes: list[str]) -> None:
        years = set()
        is_birth = BIRTH_NAME.search(self.name)
        for text, found in self.written.items():
            moment = known[text]
            if found.has_short_year and isinstance(moment, datetime):
                if is_birth and moment.date() > date.today():
                    known[text] = moment = moment.replace(year=moment.year - 100)
                years.add(moment.year)
        if years:
            span = "–".join(map(str, sorted({min(years), max(years)})))
            notes.append(f'The two-digit years in "{self.name}" were read as {span}.')

    def _settle_zones(self, known: dict[str, Moment], notes: list[str]) -> None:
        """Takes the zones off. Times in several are moved to UTC first."""
        zoned = {
            text: moment
            for text, moment in known.items()
            if not isinstance(moment, timedelta) and moment.tzinfo
        }
        zones = {moment.tzinfo for moment in zoned.values()}
        for text, moment in zoned.items():
            if len(zones) > 1 and isinstance(moment, datetime):
                moment = dates.in_utc(moment)
            known[text] = moment.replace(tzinfo=None)
        if len(zones) > 1:
            notes.append(f'"{self.name}" has several time zones. Its dates were moved to UTC.')
        elif zones:
            notes.append(f'The times in "{self.name}" are in {zones.pop()}.')


def _timestamps(cells: Sequence[str]) -> list[Moment | None]:
    """A column that is all in ISO's plainest form, read quickly. Otherwise nothing."""
    if not all(TIMESTAMP.fullmatch(cell) for cell in cells if cell):
        return []
    try:
        return [
            datetime.fromisoformat(cell) if cell and type(cell) is str else _stored(cell)
            for cell in cells
        ]
    except ValueError:
        return []


def _stored(cell: str) -> Moment | None:
    if isinstance(cell, StoredNumber) and not isinstance(cell.value, int | float):
        return cell.value
    return None


def _hours(moment: Moment | None) -> float | None:
    if isinstance(moment, time):
        moment = datetime.combine(date.min, moment) - datetime.min
    return moment / HOUR if isinstance(moment, timedelta) else None
