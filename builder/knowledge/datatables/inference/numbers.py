"""Reads a column of numbers, with one convention for all of it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import cast

from builder.knowledge.datatables.inference import number_forms
from builder.knowledge.datatables.inference.figures import is_placeholder
from builder.knowledge.datatables.inference.number_forms import NumberForm, is_currency
from builder.knowledge.table_detection import StoredNumber

# These start the shape of a workbook's number, and are the shape of its date.
STORED = "\1"
STORED_DATE = "\2"
# What a double holds exactly.
MAX_DIGITS = 15
LEADING_ZERO = re.compile(r"(?m)^[^\d\n.,]*0\d")
# Nobody groups thousands after a zero.
ZERO_AND_MARK = re.compile(r"(?m)^[^\d\n]*0([.,])\d")
ENDS_IN_ZERO = re.compile(r"[.,]\d\d0(?!\d)")
PHONE_SHAPE = re.compile(r"\+9{10,}|\+9{1,3}(?: 9+){3,}")
# What a format makes of a number that is a code: 555-0100, (020) 7946 and INV-7.
CODE_SHAPE = re.compile(r"9(?:-|\) ?)9|99\.99+\.99(?!9)")
AROUND_DIGITS = re.compile(r"([^9]*)(?:9.*9|9)?([^9]*)")
FIRST_DIGITS = re.compile(r"\d+")
POINT_CURRENCIES = {"$", "US$", "£", "¥", "元", "₹", "円"}

NumberReader = Callable[[str, str], float]


class NumberCells:
    """The cells of a column, as far as they are numbers."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        self.text = number_forms.in_digits(number_forms.narrow("\n".join(cells)))
        self.shapes = self.text.translate(number_forms.NINES).split("\n")
        if StoredNumber in set(map(type, cells)):
            self.shapes = list(map(_marked, self.shapes, cells))
        self.counts = Counter(self.shapes)
        self.forms: dict[str, NumberForm] = {}
        # How many cells are numbers, and how many are neither that nor a placeholder.
        self.count = self.others = 0
        for shape, count in self.counts.items():
            if form := _form(shape):
                self.forms[shape] = form
                self.count += count
            elif not is_placeholder(shape):
                self.others += count
                if self.others > len(cells) / 2:
                    break
        self._drop_scales()

    def _drop_scales(self) -> None:
        """Takes the M off the unit where a format shows 1,500,000 as 1.5M."""
        scaled = {
            shape: shown
            for shape in self.forms
            if shape.startswith(STORED) and (shown := number_forms.form_of(shape[1:]))
            if shown.power
        }
        if not scaled:
            return
        for shape, text, cell in zip(self.shapes, self.text.split("\n"), self.cells, strict=True):
            if shape in scaled:
                digits = _text_reader(scaled[shape]._replace(power=0), ".")(text, cell)
                if digits and abs(_number(cell) / digits) > 100:
                    for name, shown in scaled.items():
                        self.forms[name] = self.forms[name]._replace(unit=shown.unit)
                    return

    @property
    def are_codes(self) -> bool:
        """Whether reading them as numbers would lose a leading zero, a plus or a last digit."""
        for shape, form in self.forms.items():
            whole = form.digits.partition(form.marks[0])[0]
            if whole.count("9") > MAX_DIGITS or PHONE_SHAPE.fullmatch(shape):
                return True
        if any(form.unit or form.is_negative for form in self.forms.values()):
            return False
        padded = len(LEADING_ZERO.findall(self.text))
        if padded and self.others:
            pairs = zip(self.text.split("\n"), self.shapes, strict=True)
            padded = sum(shape in self.forms for text, shape in pairs if LEADING_ZERO.match(text))
        return padded > (0 if self.are_bare else self.count / 5)

    @property
    def are_bare(self) -> bool:
        """Whether all are digits and nothing else."""
        return all(shape.lstrip(STORED).isdigit() for shape in self.forms)

    @property
    def ambiguous_shapes(self) -> list[str]:
        return [shape for shape, form in self.forms.items() if form.is_ambiguous]

    @property
    def has_point_currency(self) -> bool:
        """Whether it has amounts such as $1,200, whose comma is no decimal mark."""
        forms = map(self.forms.__getitem__, self.ambiguous_shapes)
        return any("," in form.digits and form.unit in POINT_CURRENCIES for form in forms)

    def votes(self) -> Counter[str]:
        """For each decimal mark, how many cells can be read with no other."""
        votes: Counter[str] = Counter()
        for shape, form in self.forms.items():
            if len(form.marks) == 1 and not shape.startswith(STORED):
                votes[form.marks] += self.counts[shape]
        if not votes and self.ambiguous_shapes:
            votes.update(ZERO_AND_MARK.findall(self.text))
        if not votes and self.has_point_currency:
            votes["."] = 1
        return votes

    def likely_mark(self, elsewhere: str, separator: str) -> str:
        """The decimal mark of a column that proves none. `elsewhere` is that of its neighbours."""
        forms = [self.forms[shape] for shape in self.ambiguous_shapes]
        has_comma = any("," in form.digits for form in forms)
        if elsewhere:
            return elsewhere
        # Whoever writes 950 with no decimals would not write 1.2 as 1.200.
        has_whole = any(form.digits.isdigit() for form in self.forms.values())
        if has_whole and ENDS_IN_ZERO.search(self.text):
            if has_comma:
                return "."
            if separator != "," or any(form.unit == "€" for form in forms):
                return ","
        return "," if separator == ";" else "."

    def values(self, mark: str) -> list[float | None]:
        """Each cell's number. One that cannot be read with this decimal mark has the other."""
        units = self.unit_counts()
        # Among percentages, a workbook's 0.15 with no format is one too.
        are_fractions = units.keys() == {"%", ""} and units["%"] > units[""]
        are_fractions = are_fractions and all(
            abs(_number(cell)) <= 1
            for cell, shape in zip(self.cells, self.shapes, strict=True)
            if shape.startswith(STORED) and shape in self.forms and not self.forms[shape].unit
        )
        readers = {
            shape: _stored_reader(form, are_fractions)
            if shape.startswith(STORED)
            else _text_reader(form, mark)
            for shape, form in self.forms.items()
        }
        each = zip(map(readers.get, self.shapes), self.text.split("\n"), self.cells, strict=True)
        values = [read(text, cell) if read else None for read, text, cell in each]
        if math.inf in values or -math.inf in values:
            return [None if value in (math.inf, -math.inf) else value for value in values]
        return values

    def has_decimals(self, mark: str) -> bool:
        return any(
            _own_mark(form, mark) in form.digits and not form.power for form in self.forms.values()
        )

    def units(self) -> dict[str, str]:
        """Each shape's unit, with one spelling for each currency."""
        written: Counter[str] = Counter()
        for shape, form in self.forms.items():
            written[form.unit] += self.counts[shape]
        usual = {}
        for spellings in number_forms.CURRENCY_SPELLINGS:
            if found := [unit for unit, _ in written.most_common() if unit in spellings]:
                usual.update(dict.fromkeys(found, found[0]))
        # "1 day" and "2 days".
        usual.update({unit: f"{unit}s" for unit in written if unit and f"{unit}s" in written})
        return {shape: usual.get(form.unit, form.unit) for shape, form in self.forms.items()}

    def unit_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for shape, unit in self.units().items():
            counts[unit] += self.counts[shape]
        return counts


def _marked(shape: str, cell: str) -> str:
    """A cell's shape, marked if a workbook stores its value."""
    if not isinstance(cell, StoredNumber):
        return shape
    if not isinstance(cell.value, int | float):
        return STORED_DATE
    return STORED + shape


def _form(shape: str) -> NumberForm | None:
    if not shape.startswith(STORED):
        return number_forms.form_of(shape) if "9" in shape else None
    shape = shape.removeprefix(STORED)
    match = AROUND_DIGITS.fullmatch(shape)
    if not match or CODE_SHAPE.search(shape):
        return None
    is_negative, before, after = number_forms.unsigned(match[1], match[2])
    before = before.strip("▲△▼↑↓. ") if not is_currency(before) else before
    if before and not is_currency(before) and shape[match.end(1) :].isdigit():
        return None
    unit = before if is_currency(before) else ""
    digits = shape[match.end(1) : match.start(2)]
    return NumberForm(0, 0, ".", digits, is_negative, 0, unit + after.strip("-. "))


def _number(cell: str) -> float:
    """What a workbook stores for a cell whose shape is marked as stored."""
    return float(cast(float, cast(StoredNumber, cell).value))


def _own_mark(form: NumberForm, mark: str) -> str:
    return mark if mark in form.marks else form.marks


def _text_reader(form: NumberForm, mark: str) -> NumberReader:
    start, end = form.start, form.end
    mark = _own_mark(form, mark)
    grouping = next((sign for sign in form.digits if sign not in ("9", mark)), "")
    sign = -1 if form.is_negative else 1
    if not grouping and mark == "." and not form.power:
        return lambda text, _: sign * float(text[start:end])

    def read(text: str, _: str) -> float:
        number = sign * float(text[start:end].replace(grouping, "").replace(mark, "."))
        return _scaled(number, form.power) if form.power else number

    return read


def _stored_reader(form: NumberForm, are_fractions: bool) -> NumberReader:
    if "%" in form.unit:
        return _percentage
    if are_fractions:
        return lambda _, cell: _scaled(_number(cell), 2)
    return lambda _, cell: _number(cell)


def _percentage(text: str, cell: str) -> float:
    """12 for a cell that shows 12%. It stores 0.12, or 12 if its format only adds the sign."""
    value = _number(cell)
    digits = FIRST_DIGITS.search(text)
    shown = int(digits[0]) if digits else 0
    if abs(abs(value) - shown) < 1 <= abs(abs(value) * 100 - shown):
        return value
    return _scaled(value, 2)


def _scaled(number: float, power: int) -> float:
    """A number times a power of ten, without the noise that makes 7.000000000000001 of 0.07."""
    return float(f"{number * 10**power:.15g}")
