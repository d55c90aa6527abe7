"""Gives each column of a table its type, from all of its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from builder.knowledge.datatables.inference import measures, number_forms, wording
from builder.knowledge.datatables.inference.date_columns import DateCells, FileHabits
from builder.knowledge.datatables.inference.figures import is_placeholder
from builder.knowledge.datatables.inference.numbers import (
    MAX_DIGITS,
    STORED,
    STORED_DATE,
    NumberCells,
)
from builder.knowledge.datatables.types import ColumnType, Value
from builder.knowledge.table_detection import YEAR, StoredNumber

BOOLEANS = {"true": 1, "false": 0, "wahr": 1, "falsch": 0, "vrai": 1, "faux": 0}
CODE_NAME = re.compile(
    r"(?i)(?:\b|_)(?:id|no|nr|number|code|sku|ref|version|section|isbn|account|#)\.?$|(?-i:[a-z]I[Dd]$)"
    r"|^#$|[号號码碼]$|版本"
)
PHONE_NAME = re.compile(
    r"(?i)phone|(?:\b|_)(?:tel|fax)(?:\b|_)|^mobile$|telefon|电话|電話|手机号?$"
)
POSTCODE_NAME = re.compile(
    r"(?i)(?:\b|_)(?:zip|post(?:al)?|plz)[ _]?(?:code)?$|邮编|邮政编码|郵便番号"
)
KEY_NAME = re.compile(
    r"(?i)^(?:order|invoice|group|week|month|quarter|day|floor|grade|class)$|[月周级]份?$"
)
VERSION_NAME = re.compile(
    r"(?i)(?:(?:\b|_)(?:ver|release|rev|revision|build|firmware|chapter|clause|wbs)|versions?)\.?$"
    r"|章节|条款"
)
# Of a column in which 12A is like 12.
LABEL_NAME = re.compile(
    r"(?i)^(?:order|invoice|ticket|room|flat|unit|seat|house|gate|part|model|size|class|route)$"
    r"|(?-i:[a-z](?:No|Code))$|房间|型号"
)
CURRENCY_NAME = re.compile(r"(?i)currency|^ccy$|währung|devise|moneda|币种|货币|幣別")
CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z]|.*\d-\d)[\w/-]+")
# The shape of a range or a date.
RANGE = re.compile(r"9+-9+|9999-99-99")
# A column is of numbers or dates if no more than this share of it is other text.
MAX_OTHER_SHARE = 0.25
# It is of codes if at least two cells, and this share of it, are such as 12A.
MIN_CODE_SHARE = 0.1
MIN_PHONE_DIGITS = 7
MIN_SERIAL_DIGITS = 4
# In the notes of a column that is added, its name. That is settled last, as it must be unique.
OWN_NAME = "\0"


@dataclass
class TypedColumn:
    """A column's values, with what has to be said about them."""

    name: str
    type: ColumnType
    values: Sequence[Value]
    unit: str = ""
    notes: list[str] = field(default_factory=list)
    # What does not fit into it, such as each row's currency. They go after the table's own columns.
    extras: list["TypedColumn"] = field(default_factory=list)

    @property
    def is_numeric(self) -> bool:
        return self.type in (ColumnType.INTEGER, ColumnType.NUMBER)

    def only(self, indexes: list[int]) -> "TypedColumn":
        """The column with only these rows."""
        values = [self.values[index] for index in indexes]
        return replace(self, values=values, extras=[extra.only(indexes) for extra in self.extras])


class ColumnTyper:
    """Types a table's columns. Where one is ambiguous, the others and the separator decide."""

    def __init__(
        self, names: list[str], columns: Sequence[Sequence[str]], separator: str, epoch: datetime
    ) -> None:
        self.epoch = epoch
        pairs = list(zip(names, columns, strict=True))
        readings = [_reading(name, cells, epoch) for name, cells in pairs]
        self.habits = _habits(readings, separator)
        self.columns = [
            self._column(name, cells, reading)
            for (name, cells), reading in zip(pairs, readings, strict=True)
        ]

    def typed(self, name: str, cells: Sequence[str]) -> TypedColumn:
        """A column of the same table, whose cells have changed."""
        return self._column(name, cells, _reading(name, cells, self.epoch))

    def _column(
        self, name: str, cells: Sequence[str], reading: NumberCells | DateCells | str
    ) -> TypedColumn:
        if isinstance(reading, str):
            return _text_column(name, cells, reading)
        if isinstance(reading, NumberCells):
            column = _number_column(name, reading, self.habits)
        else:
            column = TypedColumn(name, *reading.read(self.habits))
        _note_unread(column, cells)
        return column


def _reading(name: str, cells: Sequence[str], epoch: datetime) -> NumberCells | DateCells | str:
    """A column as numbers or as dates. For one of text, what there is to say about it."""
    numbers = NumberCells(cells)
    if (
        not numbers.count
        and "9" not in "".join(numbers.counts)
        and STORED_DATE not in numbers.counts
    ):
        return ""
    are_numbers = _mostly(numbers.count, numbers.others) or numbers.others == 1 < numbers.count
    if not are_numbers or DateCells.may_be_numbers(name):
        moments = DateCells(name, cells, epoch)
        if _mostly(moments.count, moments.others):
            return moments
    if numbers.count <= numbers.others or numbers.are_codes:
        return ""
    if _are_codes(name, numbers):
        if not numbers.others or CODE_NAME.search(name) or PHONE_NAME.search(name):
            return ""
    elif are_numbers:
        return numbers
    return f'"{name}" mixes numbers with other text, so it is text. Do not sum it as it is.'


def _mostly(count: int, others: int) -> bool:
    return count > 0 and others <= (count + others) * MAX_OTHER_SHARE


def _are_codes(name: str, numbers: NumberCells) -> bool:
    """Whether a column's name, or the cells that are no numbers, show that it holds codes."""
    forms = numbers.forms.values()
    if any(form.unit for form in forms):
        return False
    if PHONE_NAME.search(name):
        return all(form.digits.count("9") >= MIN_PHONE_DIGITS for form in forms)
    if POSTCODE_NAME.search(name):
        return numbers.are_bare
    if CODE_NAME.search(name) or VERSION_NAME.search(name):
        # 1.10 is not 1.1.
        is_dotted = any(
            re.fullmatch(r"9+\.99?", shape) and not shape.startswith(STORED)
            for shape in numbers.forms
        )
        loses_zero = is_dotted and bool(re.search(r"\.\d0\b", numbers.text))
        return bool(numbers.others) or loses_zero
    if not numbers.others or not numbers.are_bare:
        return False
    codes = sum(
        count
        for shape, count in numbers.counts.items()
        if shape not in numbers.forms and CODE.fullmatch(shape) and not RANGE.fullmatch(shape)
    )
    # As 1004A is among 1001 to 1004.
    digits, *other_lengths = {shape.lstrip(STORED) for shape in numbers.forms}
    is_serial = len(digits) >= MIN_SERIAL_DIGITS and not other_lengths
    is_serial = is_serial and any(re.fullmatch(f"{digits}[A-Z]", s) for s in numbers.counts)
    if is_serial or LABEL_NAME.search(name):
        return codes > 0
    return codes >= max(2, numbers.count * MIN_CODE_SHARE)


def _habits(readings: list[NumberCells | DateCells | str], separator: str) -> FileHabits:
    marks: Counter[str] = Counter()
    orders = set()
    units: set[str] = set()
    for reading in readings:
        if isinstance(reading, NumberCells):
            marks.update(mark for mark, _ in reading.votes().most_common(1))
            units.update(form.unit for form in reading.forms.values())
        elif isinstance(reading, DateCells) and len(reading.orders) == 1:
            orders.update(reading.orders)
    mark = max(marks, key=marks.__getitem__, default="")
    is_european = mark == "," or separator == ";" or bool(units & {"€", "£", "₹"})
    return FileHabits(separator, mark, orders.pop() if len(orders) == 1 else "", is_european)


def _number_column(name: str, numbers: NumberCells, habits: FileHabits) -> TypedColumn:
    votes = numbers.votes()
    if votes:
        mark = max(".,", key=votes.__getitem__)
    else:
        mark = numbers.likely_mark(habits.decimal_mark, habits.separator)
    values = numbers.values(mark)
    column = TypedColumn(name, ColumnType.NUMBER, values)
    if len(votes) > 1:
        column.notes.append(f'"{name}" has both decimal points and decimal commas. Both were read.')
    if len(votes) != 1 and (shapes := numbers.ambiguous_shapes):
        index = numbers.shapes.index(shapes[0])
        example = f"{wording.quoted(numbers.cells[index])} is {values[index]:.15g}"
        column.notes.append(f'In "{name}", it was assumed that {example}.')
    _count_merged_once(column, values, numbers)
    _convert_units(column, values, numbers)
    _keep_spellings(column, numbers)
    if not numbers.has_decimals(mark) and all(
        value.is_integer() and abs(value) < 10**MAX_DIGITS for value in values if value
    ):
        column.type = ColumnType.INTEGER
        column.values = [None if value is None else int(value) for value in values]
    if not column.unit:
        _add_unit(column, numbers)
    return column


def _count_merged_once(
    column: TypedColumn, values: list[float | None], numbers: NumberCells
) -> None:
    """Leaves an amount that is merged down several rows in the first. A year or an id is in all."""
    cells = numbers.cells
    if not any(shape.startswith(STORED) for shape in numbers.forms):
        return
    repeats = [
        index
        for index in range(1, len(cells))
        if cells[index] is cells[index - 1] and isinstance(cells[index], StoredNumber)
    ]
    is_key = CODE_NAME.search(column.name) or KEY_NAME.search(column.name)
    if not repeats or (numbers.are_bare and is_key) or all(YEAR.fullmatch(c) for c in cells if c):
        return
    for index in repeats:
        values[index] = None
    column.notes.append(f'A number merged over several rows of "{column.name}" is in the first.')


def _convert_units(column: TypedColumn, values: list[float | None], numbers: NumberCells) -> None:
    """Gives a column of grams and kilograms, or the like, its name's unit or else its smallest."""
    units = numbers.units()
    written = [unit for unit in numbers.unit_counts() if unit]
    named = measures.unit_in(column.name)
    factors = measures.factors(written, named)
    if not factors or ("" in units.values() and not named):
        return
    for index, (shape, value) in enumerate(zip(numbers.shapes, values, strict=True)):
        if value and units[shape]:
            values[index] = float(f"{value * factors[units[shape]]:.15g}")
    column.unit = named or min(factors, key=factors.__getitem__)
    column.notes.append(
        f'"{column.name}" has values in {wording.listed(written)}. All are now in {column.unit}.'
    )


def _keep_spellings(column: TypedColumn, numbers: NumberCells) -> None:
    """Adds the cells as written to a column with both 1.1 and 1.10, which may be versions."""
    if numbers.others or not all(re.fullmatch(r"9{1,2}(?:\.99?)?", s) for s in numbers.forms):
        return
    texts = set(numbers.cells)
    if short := min((t for t in texts if t[-2:-1] == "." and f"{t}0" in texts), default=""):
        note = f'{short} and {short}0 are equal in "{column.name}". "{OWN_NAME}" tells them apart.'
        written = [str(cell) or None for cell in numbers.cells]
        column.extras.append(
            TypedColumn(f"{column.name} text", ColumnType.TEXT, written, notes=[note])
        )


def _add_unit(column: TypedColumn, numbers: NumberCells) -> None:
    counts = numbers.unit_counts()
    units = [unit for unit, _ in counts.most_common() if unit]
    # One "500 g" among bare numbers does not make grams of them.
    may_differ = units == ["%"] or any(
        unit in measures.UNITS and unit != measures.unit_in(column.name) for unit in units
    )
    if len(units) == 1 and (not may_differ or counts[units[0]] > counts[""]):
        column.unit = units[0]
    elif units:
        noun = "currency" if all(map(number_forms.is_currency, units)) else "unit"
        by_shape = numbers.units()
        each = [by_shape.get(shape) or None for shape in numbers.shapes]
        extra = TypedColumn(f"{column.name} {noun}", ColumnType.TEXT, each)
        column.extras.append(extra)
        mixed = wording.listed(unit or "none" for unit in counts)
        extra.notes.append(
            f'"{column.name}" has more than one {noun} ({mixed}). '
            f'Never sum across them: group by "{OWN_NAME}".'
        )


def _note_unread(column: TypedColumn, cells: Sequence[str]) -> None:
    """Says which cells became NULL. Those that say something are kept in a column of their own."""
    if column.values.count(None) == cells.count(""):
        return
    unread = [
        cell if value is None and not _is_stored_amount(cell, column) else ""
        for cell, value in zip(cells, column.values, strict=True)
    ]
    counts = Counter(filter(None, unread))
    if not counts:
        return
    amount = wording.counted(counts.total(), "cell")
    note = f'"{column.name}" is NULL for {amount} with {wording.examples(counts)}.'
    if all(map(is_placeholder, counts)):
        column.notes.append(note)
        return
    texts = [str(cell) or None for cell in unread]
    note += f' Their text is in "{OWN_NAME}".'
    column.extras.append(TypedColumn(f"{column.name} text", ColumnType.TEXT, texts, notes=[note]))


def _is_stored_amount(cell: str, column: TypedColumn) -> bool:
    return column.is_numeric and isinstance(cell, StoredNumber) and isinstance(cell.value, float)


def _text_column(name: str, cells: Sequence[str], note: str) -> TypedColumn:
    texts = set(cells) - {""}
    if 0 < len(texts) < 20:
        words = {text.lower() for text in texts if not is_placeholder(text)}
        if words and words <= BOOLEANS.keys():
            values = [BOOLEANS.get(cell.lower()) for cell in cells]
            column = TypedColumn(name, ColumnType.INTEGER, values)
            column.notes.append(f'"{name}" is 1 for true and 0 for false.')
            _note_unread(column, cells)
            return column
    column = TypedColumn(name, ColumnType.TEXT, [str(cell) or None for cell in cells])
    if note:
        column.notes.append(note)
    is_unit = CURRENCY_NAME.search(name) or len(texts & measures.UNITS) > max(1, len(texts) / 2)
    if is_unit and 1 < len(texts) < len(cells):
        column.notes.append(f'"{name}" has several values. Do not sum amounts across them.')
    return column
