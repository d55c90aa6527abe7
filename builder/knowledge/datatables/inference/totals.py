"""Finds the rows of a table that sum up its other rows.

A word such as "Total" is not enough, as it is a company's name too. The evidence is a row's label,
its empty cells, its formulas, and whether its numbers add up.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from builder.knowledge.datatables.inference import labels
from builder.knowledge.datatables.inference.columns import TypedColumn
from builder.knowledge.datatables.inference.figures import is_figure, is_placeholder
from builder.knowledge.datatables.inference.labels import RowLabel
from builder.knowledge.datatables.inference.sums import Amounts, RunningSums
from builder.knowledge.datatables.types import ColumnType

# A grand total is found once its subtotals are known.
PASSES = 3
# How many earlier totals a run of rows may start after.
MAX_NESTING = 8
# The lines under an invoice's subtotal.
MAX_TAIL_ROWS = 8
# A row with no label and no empty cell is a total if this many digits of it add up.
MIN_DIGITS = 4
MAX_EMPTY_SHARE = 0.4


class LabelledCell(NamedTuple):
    label: RowLabel
    column: int
    text: str


class TotalsFinder:
    """Looks for totals in one table. Rows are named by their index in its columns."""

    def __init__(
        self,
        cells: Sequence[Sequence[str]],
        columns: list[TypedColumn],
        starts: list[int],
        formulas: dict[int, int],
    ) -> None:
        """`starts` are the rows after gaps. `formulas` counts the summing formulas of each row."""
        self.cells = cells
        self.height = len(cells[0])
        self.starts = starts
        self.formulas = formulas if len(formulas) <= self.height * 0.6 else {}
        self.amounts = [cast(Amounts, column.values) for column in columns if column.is_numeric]
        self.labelled = _labelled(cells, columns)
        # The columns that nearly every row of data fills, and those of them that are no amounts.
        self.usual = self._usual(columns)
        self.keys = [index for index in self.usual if not columns[index].is_numeric]
        self.unlabelled = self._lacking_keys() - self.labelled.keys()
        self.candidates = sorted({*self.labelled, *self.unlabelled, *self.formulas})
        self.named = sorted(self.labelled)
        self.complete_counts = Counter(
            cell.text for index, cell in self.labelled.items() if self._other_keys(index)
        )
        self.totals: list[int] = []

    def find(self) -> list[int]:
        if self.height < 2:
            return []
        skipped = {*self.labelled, *self.formulas}
        for number in range(PASSES):
            if number:
                skipped = set(self.totals)
            self.sums = RunningSums(self.amounts, skipped, self.height)
            known = set(self.totals)
            for index in sorted({0, *self.candidates, self.height - 1} - known):
                if self._is_total(index):
                    insort(self.totals, index)
            if skipped == set(self.totals):
                break
        found = self._consistent(set(self.totals))
        found |= self._tail(found)
        if len(found) == self.height:
            return []
        self.totals = sorted(found)
        if found != skipped:
            self.sums = RunningSums(self.amounts, found, self.height)
        return self.totals

    def doubtful(self) -> list[int]:
        """The rows that stay although they are called "Total"."""
        sure = (RowLabel.SURE, RowLabel.PLAIN)
        named = {index for index, cell in self.labelled.items() if cell.label in sure}
        return sorted(named - set(self.totals))

    def is_off(self, index: int) -> bool:
        """Whether a row that is called a total is the sum of no rows."""
        cell = self.labelled.get(index)
        if not cell or cell.label not in (RowLabel.SURE, RowLabel.PLAIN):
            return False
        return bool(self._count_amounts(index)) and not self._adds_up(index, 1)

    def _is_total(self, index: int) -> bool:
        cell = self.labelled.get(index)
        summing = self.formulas.get(index, 0)
        if summing and (cell or not self._other_keys(index) or index in self.unlabelled):
            return True
        if summing and summing * 2 >= self._count_amounts(index) and len(self.keys) < 2:
            return True
        if not cell:
            return self._is_unlabelled_total(index)
        if cell.label in (RowLabel.MEAN, RowLabel.STATISTIC):
            return self._is_statistic(index, cell)
        return self._is_labelled_total(index, cell)

    def _is_labelled_total(self, index: int, cell: LabelledCell) -> bool:
        others, lacking = self._other_keys(index), self._lacking(index)
        is_complete = not lacking and (others or cell.label == RowLabel.OPENING)
        if self._adds_up(index, 2 if is_complete else 1, in_most_columns=bool(is_complete)):
            return True
        if cell.label == RowLabel.OPENING and self._closes_one_row(index, cell):
            return True
        if cell.label == RowLabel.SURE:
            return others < 2 or bool(lacking)
        # Where the same name has whole rows too, this one only has something missing.
        is_bare = lacking and not others and not self.complete_counts[cell.text]
        if cell.label == RowLabel.OPENING:
            return bool(is_bare) and lacking > 1
        if is_bare or (lacking and cell.label == RowLabel.ENDING):
            return True
        is_last = index == self.height - 1 or self._is_set_off(index)
        return is_last and not others and (self._is_set_off(index) or self._is_large(index))

    def _closes_one_row(self, index: int, cell: LabelledCell) -> bool:
        """Whether "Total taxes" repeats the only row of its part of a statement."""
        is_alone = index - 1 in self.starts or self._is_found(index - 2) or index == 1
        is_first_word = cell.text.lower().startswith("total")
        has_peers = bool(self.totals) and not self._other_keys(index)
        return is_alone and is_first_word and has_peers and self._adds_up(index, 1, True)

    def _is_statistic(self, index: int, cell: LabelledCell) -> bool:
        if self._other_keys(index):
            return False
        if self._is_found(index - 1) or self._is_found(index + 1):
            return index >= self.height - MAX_TAIL_ROWS or cell.label == RowLabel.MEAN
        lacking = self._lacking(index)
        if cell.label == RowLabel.STATISTIC:
            return index in self.starts and index >= self.height - MAX_TAIL_ROWS and lacking > 0
        ends_run = index + 1 in (self.height, *self._near(self.starts, index, 1))
        ends_run = ends_run or index + 1 in self.labelled
        if lacking and not self.complete_counts[cell.text]:
            return ends_run or lacking > 1
        return ends_run and any(
            self.sums.matches(index, run, False, self.sums.length(run))
            for run in self._runs(index)
            if self.sums.length(run) > 1
        )

    def _is_unlabelled_total(self, index: int) -> bool:
        count = self._count_amounts(index)
        if not count:
            return False
        is_sparse = index in self.unlabelled
        runs = self._runs(index) if is_sparse else [range(self.height - 1), range(1, self.height)]
        # A group of one row has a subtotal too, where the others have.
        is_like_others = not self._other_keys(index) and not self.unlabelled.isdisjoint(self.totals)
        min_length = 3
        if is_sparse:
            min_length = 1 if is_like_others else 2
        for run in runs:
            if index in run or self.sums.length(run) < min_length:
                continue
            found = self.sums.matches(index, run, is_exact=True)
            if not found or len(found) * 2 < count:
                continue
            digits = list(map(_digits, found))
            if not is_sparse:
                return sum(len(text.rstrip("0")) for text in digits) >= MIN_DIGITS
            # The more rows lack a label, the more of them add up by chance.
            is_whole = self.sums.length(run) == self.sums.length(range(self.height)) - 1
            ends_group = is_like_others and self._near(self.starts, index, 1) == [index + 1]
            if is_whole or ends_group or _is_beyond_chance(found, len(self.unlabelled)):
                return True
        return self._is_difference(index)

    def _is_difference(self, index: int) -> bool:
        """Whether a row is the one total above it less the other, as a net income is."""
        earlier = self.totals[: bisect_left(self.totals, index)][-2:]
        if len(earlier) < 2 or earlier[1] != index - 1:
            return False
        triples = [[column[row] or 0 for row in (*earlier, index)] for column in self.amounts]
        return all(math.isclose(first - abs(second), own) for first, second, own in triples)

    def _adds_up(self, index: int, min_length: int, in_most_columns: bool = False) -> bool:
        needed = max(self._count_amounts(index) / 2 if in_most_columns else 1, 1)
        return any(
            len(self.sums.matches(index, run, is_exact=False)) >= needed
            for run in self._runs(index)
            if self.sums.length(run) >= min_length
        )

    def _runs(self, index: int) -> Iterator[range]:
        """The runs of rows that a row could sum: those above it, and then those below."""
        after = {0, *self._near(self.starts, index + 1, -2)}
        after.update(row + 1 for row in self._near(self.totals, index, -MAX_NESTING))
        after.update(row + 1 for row in self._near(self.named, index, -1))
        for start in sorted(after, reverse=True):
            yield range(start, index)
        before = {self.height, *self._near(self.starts, index + 1, 1)}
        if index in self.labelled:
            before.update(self._near(self.named, index, 1))
        for stop in sorted(before):
            yield range(index + 1, stop)

    @staticmethod
    def _near(rows: list[int], index: int, count: int) -> list[int]:
        """Of some sorted rows, the few after this one, or before it if `count` is negative."""
        if count > 0:
            place = bisect_right(rows, index)
            return rows[place : place + count]
        place = bisect_left(rows, index)
        return rows[max(place + count, 0) : place]

    def _consistent(self, found: set[int]) -> set[int]:
        """The totals, where the rows with one label count as most of them do."""
        groups: dict[LabelledCell, list[int]] = {}
        for index, cell in self.labelled.items():
            if index not in self.formulas:
                groups.setdefault(cell, []).append(index)
        for cell, indexes in groups.items():
            if len(indexes) < 3:
                continue
            shapes = Counter(self._lacking(index) for index in indexes if index in found)
            if shapes.total() > len(indexes) * 0.6:
                found.update(index for index in indexes if self._lacking(index) in shapes)
            elif cell.label != RowLabel.SURE:
                chances = len(indexes)
                found -= {i for i in found.intersection(indexes) if not self._is_sure(i, chances)}
        return found

    def _is_sure(self, index: int, chances: int) -> bool:
        """Whether a row is a total, although most of the rows with its label are none."""
        if index == self.height - 1 and self._lacking(index) and self._is_large(index):
            return True
        return any(
            _is_beyond_chance(self.sums.matches(index, run, is_exact=True), chances)
            for run in self._runs(index)
        )

    def _tail(self, found: set[int]) -> set[int]:
        """The thin rows among a table's last totals, such as an invoice's tax and shipping."""
        tail: list[int] = []
        for index in range(self.height - 1, max(self.height - 1 - MAX_TAIL_ROWS, 0), -1):
            lacking = sum(not self.cells[column][index] for column in self._first_rows_columns())
            if index not in found and (lacking < 2 or self._count_texts(index) > 2):
                break
            tail.insert(0, index)
        first = next((index for index in tail if index in found), self.height)
        return {index for index in tail if index > first}

    def _first_rows_columns(self) -> list[int]:
        return [index for index, column in enumerate(self.cells) if all(column[:2])]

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

    def _lacking_keys(self) -> set[int]:
        """The rows with an empty cell where the others have a name."""
        return {
            index
            for column in self.keys or self.usual[:1]
            if "" in self.cells[column]
            for index, cell in enumerate(self.cells[column])
            if not cell
        }

    def _other_keys(self, index: int) -> int:
        """How many names and dates a row has, besides its label."""
        cell = self.labelled.get(index)
        texts = [self.cells[key][index] for key in self.keys if not cell or key != cell.column]
        return sum(not is_placeholder(text) and not text.isdecimal() for text in texts)

    def _lacking(self, index: int) -> int:
        """How many of the cells that say what a row is about are empty."""
        columns = {*self.keys, *self.usual[:1]}
        return sum(self.cells[column][index] in ("", "-", "—") for column in columns)

    def _count_amounts(self, index: int) -> int:
        return sum(bool(column[index]) for column in self.amounts)

    def _count_texts(self, index: int) -> int:
        return sum(bool(column[index]) and not is_figure(column[index]) for column in self.cells)

    def _is_found(self, index: int) -> bool:
        return self._near(self.totals, index - 1, 1) == [index]

    def _is_set_off(self, index: int) -> bool:
        """Whether a row is alone between gaps, or after the last gap of few."""
        if self._near(self.starts, index - 1, 1) != [index] or len(self.starts) > self.height / 2:
            return False
        return index + 1 in (self.height, *self._near(self.starts, index, 1))

    def _is_large(self, index: int) -> bool:
        """Whether a row is about the size of a total that is out of date, or counts hidden rows."""
        for column, sums in zip(self.amounts, self.sums.sums, strict=True):
            amount = abs(column[index] or 0)
            largest = max((abs(other or 0) for other in column[:index]), default=0)
            if amount >= largest > 0 and amount >= abs(sums[index]) * 0.7:
                return True
        return False


def _digits(amount: float) -> str:
    return f"{abs(amount):.10g}".replace(".", "").lstrip("0")


def _is_beyond_chance(amounts: list[float], chances: int) -> bool:
    """Whether enough digits add up. The more rows are tried, the more of them do so by chance."""
    return sum(len(_digits(amount)) for amount in amounts) >= 1 + 1.5 * math.log10(chances)


def _labelled(
    cells: Sequence[Sequence[str]], columns: list[TypedColumn]
) -> dict[int, LabelledCell]:
    """The rows that have a label, each with its most certain one."""
    found: dict[int, LabelledCell] = {}
    for number, (texts, column) in enumerate(zip(cells, columns, strict=True)):
        if column.type == ColumnType.TEXT:
            words = set(texts)
        elif None in column.values:
            words = {
                text for text, value in zip(texts, column.values, strict=True) if value is None
            }
        else:
            continue
        if known := labels.labels_among(words):
            for index, text in enumerate(texts):
                label = known.get(text)
                if label and (index not in found or label.value < found[index].label.value):
                    found[index] = LabelledCell(label, number, text)
    return found
