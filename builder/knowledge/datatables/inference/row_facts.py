"""What sets a row apart from the others in its table: its label and its empty cells."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, cast

from builder.knowledge.datatables.inference import labels
from builder.knowledge.datatables.inference.columns import CODE_NAME, TypedColumn
from builder.knowledge.datatables.inference.figures import is_figure, is_placeholder
from builder.knowledge.datatables.inference.labels import RowLabel
from builder.knowledge.datatables.inference.sums import Amounts
from builder.knowledge.datatables.types import ColumnType

# Of a column that says what its rows are about.
MAX_EMPTY_SHARE = 0.4
YEAR_NAME = re.compile(r"(?i)year|jahr|年份?|年度")


class LabelledCell(NamedTuple):
    label: RowLabel
    column: int
    text: str


class RowFacts:
    """The rows of one table, which are named by their index in its columns."""

    def __init__(self, cells: Sequence[Sequence[str]], columns: list[TypedColumn]) -> None:
        self.cells = cells
        self.height = len(cells[0])
        self.ids = _id_columns(columns)
        self.amounts = [
            cast(Amounts, column.values)
            for number, column in enumerate(columns)
            if column.is_numeric and number not in self.ids
        ]
        self.labelled: dict[int, LabelledCell] = {}
        for number, column in enumerate(columns):
            self._add_labels(number, column)
        self._by_label: dict[RowLabel, list[int]] = {}
        for index, cell in sorted(self.labelled.items()):
            self._by_label.setdefault(cell.label, []).append(index)
        # The columns that most rows of data fill, and those of them that are no amounts.
        self.usual = self._usual(columns)
        self.keys = [
            index for index in self.usual if not columns[index].is_numeric or index in self.ids
        ]
        # The columns of dates and of text that are not the same in all rows, as a currency is.
        varied = [index for index in self.keys if len(set(cells[index]) - {""}) > 1]
        dated = (ColumnType.DATE, ColumnType.DATETIME)
        self.dates = {index for index in varied if columns[index].type in dated}
        self.texts = {index for index in varied if columns[index].type == ColumnType.TEXT}
        self.unlabelled = self._without_keys() - self.labelled.keys()
        # The labels that whole rows have, as a company's name does.
        self.names = {cell.text for index, cell in self.labelled.items() if self.other_keys(index)}

    def other_keys(self, index: int) -> list[int]:
        """The columns in which a row has a name or a date, besides its label."""
        cell = self.labelled.get(index)
        return [
            key
            for key in self.keys
            if (not cell or key != cell.column)
            and not is_placeholder(text := self.cells[key][index])
            and (key in self.ids or not text.isdecimal())
        ]

    def has_own_keys(self, index: int) -> bool:
        """Whether a row has a name that is neither its group's nor a label."""
        return bool(self._own_keys(index))

    def has_own_name(self, index: int) -> bool:
        """Whether it has one that is a text, and no date or row number."""
        return not self.texts.isdisjoint(self._own_keys(index))

    def has_own_date(self, index: int) -> bool:
        return not self.dates.isdisjoint(self._own_keys(index))

    def is_dated(self, index: int) -> bool:
        return any(is_figure(self.cells[column][index]) for column in self.dates)

    def is_remark(self, index: int) -> bool:
        """Whether a row is complete without its label, which is in a column that few rows fill."""
        return self.labelled[index].column not in self.usual and not self.lacking(index)

    def _own_keys(self, index: int) -> list[int]:
        beside = [row for row in (index - 1, index + 1) if 0 <= row < self.height]
        return [
            key
            for key in self.other_keys(index)
            if all(self.cells[key][row] != self.cells[key][index] for row in beside)
            and not labels.label_of(self.cells[key][index])
        ]

    def called(self, label: RowLabel) -> list[int]:
        """The rows with a label of this kind, in their order."""
        return self._by_label.get(label, [])

    def lacking(self, index: int) -> int:
        """How many of the cells that say what a row is about are empty."""
        columns = {*self.keys, *self.usual[:1]}
        return sum(self.cells[column][index] in ("", "-", "—") for column in columns)

    def count_amounts(self, index: int) -> int:
        return sum(bool(column[index]) for column in self.amounts)

    def is_thin(self, index: int) -> bool:
        """Whether a row has little but a label and an amount, where the first rows have more."""
        empty = sum(not column[index] for column in self.cells if all(column[:2]))
        words = sum(bool(column[index]) and not is_figure(column[index]) for column in self.cells)
        return empty > 1 and words <= 2

    def _add_labels(self, number: int, column: TypedColumn) -> None:
        """Notes the labels in a column, where a row has no more certain one."""
        texts = self.cells[number]
        if column.type == ColumnType.TEXT:
            words = set(texts)
        elif None in column.values:
            pairs = zip(texts, column.values, strict=True)
            words = {text for text, value in pairs if value is None}
        else:
            return
        known = labels.labels_among(words)
        if not known:
            return
        found = {index: known[text] for index, text in enumerate(texts) if text in known}
        # In a list of quarters, or of figures such as "Total staff", these are the rows.
        counts = Counter(found.values())
        for kind in (RowLabel.OPENING, RowLabel.CARRIED):
            if counts[kind] > self.height / 2:
                found = {index: label for index, label in found.items() if label != kind}
        for index, label in found.items():
            if index not in self.labelled or label.value < self.labelled[index].label.value:
                self.labelled[index] = LabelledCell(label, number, texts[index])

    def _usual(self, columns: list[TypedColumn]) -> list[int]:
        texts = [own for own, kind in zip(self.cells, columns, strict=True) if not kind.is_numeric]
        ignored = set(self.labelled)
        if texts and all("" in own for own in texts):
            ignored.update(i for i, row in enumerate(zip(*texts, strict=True)) if not any(row))
        allowed = (self.height - len(ignored)) * MAX_EMPTY_SHARE
        return [
            number
            for number, own in enumerate(self.cells)
            if own.count("") - sum(not own[index] for index in ignored) <= allowed
        ]

    def _without_keys(self) -> set[int]:
        """The rows that are empty in at least half of the columns where the others have names."""
        keys = self.keys or self.usual[:1]
        counts = Counter(
            index
            for column in keys
            if "" in self.cells[column]
            for index, cell in enumerate(self.cells[column])
            if not cell
        )
        return {index for index, count in counts.items() if count * 2 >= len(keys)}


def _id_columns(columns: list[TypedColumn]) -> set[int]:
    """The columns of whole numbers that name rows, as ids and years do, and are no amounts."""
    numeric = {number for number, column in enumerate(columns) if column.is_numeric}
    ids = set()
    for number in numeric:
        column = columns[number]
        is_named = CODE_NAME.search(column.name) or YEAR_NAME.fullmatch(column.name)
        counts_rows = not number and list(column.values[:3]) in ([1, 2, 3], [0, 1, 2])
        if column.type == ColumnType.INTEGER and (is_named or counts_rows):
            ids.add(number)
    # "Number" may be all that a table counts.
    return ids if ids != numeric else ids & {0}
