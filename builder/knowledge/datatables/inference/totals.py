"""Finds the rows of a table that sum up its other rows.

A word such as "Total" is not enough, as it is a company's name too. The evidence is a row's label,
its empty cells, its formulas, and whether its numbers add up.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator

from builder.knowledge.datatables.inference import labels, ledgers, pivots, restated
from builder.knowledge.datatables.inference.labels import CALLED_TOTAL, RowLabel
from builder.knowledge.datatables.inference.row_facts import LabelledCell, RowFacts
from builder.knowledge.datatables.inference.sums import (
    RunningSums,
    is_beyond_chance,
    significant_digits,
)

# A grand total is found once its subtotals are known.
PASSES = 3
# How many earlier totals a run of rows may start after.
MAX_NESTING = 8
# The lines under an invoice's subtotal.
MAX_TAIL_ROWS = 8
# A row that looks like any other is a total if this many digits of it add up: as the first or last
# row, and anywhere in a short table.
MIN_DIGITS_AT_END = 4
MIN_DIGITS = 6
SHORT_TABLE_ROWS = 300
# A row with a name is likelier to be data, so it counts as this many tries.
NAMED_CHANCES = 20
# A row with several names is a total only if this many different amounts of it add up.
MIN_AMOUNTS_OF_WHOLE_ROW = 3
# Where most rows have a summing formula, it is how the data is made.
MAX_FORMULA_SHARE = 0.6
PARTLY_TOTAL = (RowLabel.ENDING, RowLabel.OPENING)
RESTATING = (RowLabel.CARRIED, RowLabel.PART, RowLabel.RESULT)


class TotalsFinder:
    """Looks for totals in one table."""

    def __init__(self, rows: RowFacts, starts: list[int], formulas: dict[int, int]) -> None:
        """`starts` are the rows after gaps. `formulas` counts the summing formulas of each row."""
        self.rows = rows
        self.height = rows.height
        self.starts = starts
        self.formulas = formulas if len(formulas) <= self.height * MAX_FORMULA_SHARE else {}
        self.named = sorted(rows.labelled)
        self.totals: list[int] = []
        # The subtotals of a pivot table, each with its rows.
        self.groups: dict[int, list[int]] = {}
        # The "of which" rows, each with the row that it is a part of.
        self.parts = restated.parts(rows)
        # The rows that add up like totals, but have all that a row of data has.
        self.lookalikes: set[int] = set()
        self.has_unlabelled_total = False
        self.sums = RunningSums(
            rows.amounts, {*rows.labelled, *self.formulas, *self.parts}, self.height
        )

    def find(self) -> list[int]:
        if self.height < 2:
            return []
        candidates = {0, self.height - 1, *self.named, *self.rows.unlabelled, *self.formulas}
        if self.height <= SHORT_TABLE_ROWS:
            candidates.update(range(self.height))
        self.totals = sorted(self.parts)
        for _ in range(PASSES):
            for index in sorted(candidates.difference(self.totals)):
                if self._is_total(index):
                    insort(self.totals, index)
                    self.has_unlabelled_total |= index in self.rows.unlabelled
            if not self._count_without_totals():
                break
        found = self._consistent(set(self.totals))
        found |= self._tail(found)
        if self.height <= SHORT_TABLE_ROWS:
            found |= restated.results(self.rows, found)
        if len(found) == 1:
            others = [index for index in range(self.height) if index not in found]
            self.groups = pivots.groups(self.rows.amounts, others, *found)
            found.update(self.groups)
        self.totals = sorted(found) if len(found) < self.height else []
        self._count_without_totals()
        self._restore_counted()
        return self.totals

    def _restore_counted(self) -> None:
        """Takes back what was carried in from elsewhere, if the table's own total counts it."""
        found = self.totals
        carried = {i for i in self.rows.called(RowLabel.CARRIED) if not self._matches(i, 1)}
        if carried and any(map(self.is_off, found)):
            self.totals = [index for index in found if index not in carried]
            self._count_without_totals()
            if any(map(self.is_off, self.totals)):
                self.totals = found
                self._count_without_totals()

    def doubtful(self) -> list[int]:
        """The rows that stay although they are called "Total", "Net income" or the like."""
        return [
            index
            for index, cell in sorted(self.rows.labelled.items())
            if not self._is_found(index)
            and (
                cell.label in CALLED_TOTAL
                or (cell.label == RowLabel.ENDING and self.rows.lacking(index))
                or (cell.label in PARTLY_TOTAL and self._adds_up(index, 2))
                or (cell.label in RESTATING and self.rows.count_amounts(index))
            )
        ]

    def is_off(self, index: int) -> bool:
        """Whether a row that is called a total is the sum of no rows."""
        has_amounts = self._is_called_total(index) and self.rows.count_amounts(index) > 0
        return has_amounts and not self._matches(index, 1)

    def _count_without_totals(self) -> bool:
        """Makes the sums leave out just the totals found. Returns whether that changed them."""
        if self.sums.skipped == set(self.totals):
            return False
        self.sums = RunningSums(self.rows.amounts, set(self.totals), self.height)
        return True

    def _is_total(self, index: int) -> bool:
        cell = self.rows.labelled.get(index)
        if summing := self.formulas.get(index):
            is_all_sums = summing * 2 >= self.rows.count_amounts(index) and len(self.rows.keys) < 2
            if cell or is_all_sums or index in self.rows.unlabelled:
                return True
        if index in self.rows.unlabelled:
            return self._is_unlabelled_total(index) or self._is_difference(index)
        if not cell:
            return self._is_disguised_total(index) or self._is_difference(index)
        if cell.label == RowLabel.CARRIED:
            return ledgers.is_carried(self.rows, index, self._adds_up)
        if cell.label in RESTATING:
            return self._is_difference(index)
        if cell.label in (RowLabel.MEAN, RowLabel.STATISTIC):
            return self._is_statistic(index, cell)
        if self.rows.is_dated(index) and labels.may_be_entry(cell.text):
            is_stale = cell.label in CALLED_TOTAL and self._is_thin_and_last(index)
            is_stale = is_stale and self.rows.texts.isdisjoint(self.rows.other_keys(index))
            return is_stale or ledgers.is_dated_total(self.rows, index, self._adds_up)
        return self._adds_up_as_labelled(index, cell) or self._looks_like_total(index, cell)

    def _adds_up(self, index: int, min_length: int) -> bool:
        found = self._matches(index, min_length)
        return bool(found) and len(found) * 2 >= self.rows.count_amounts(index)

    def _adds_up_as_labelled(self, index: int, cell: LabelledCell) -> bool:
        rows = self.rows
        if rows.lacking(index) or (cell.label != RowLabel.OPENING and not rows.other_keys(index)):
            return bool(self._matches(index, 1))
        # "Total taxes" may repeat the only row of its part of a statement.
        opens_with_total = cell.text.lower().startswith("total") and not rows.other_keys(index)
        found = self._matches(index, 1 if opens_with_total and self.totals else 2)
        if not found or len(found) * 2 < rows.count_amounts(index):
            return False
        if rows.has_own_keys(index) and labels.may_be_entry(cell.text):
            return significant_digits(found) >= MIN_DIGITS_AT_END
        # 100, 200 and "Total Solutions" 300 are three customers.
        is_alone = opens_with_total and len(self.named) == 1 and cell.text.istitle()
        is_inside = 0 < index < self.height - 1 and not _has(self.starts, index + 1)
        return not (is_alone and is_inside) or significant_digits(found) > 2

    def _looks_like_total(self, index: int, cell: LabelledCell) -> bool:
        """Whether a labelled row is a total that is out of date, or counts hidden rows."""
        others, lacking = len(self.rows.other_keys(index)), self.rows.lacking(index)
        # A dated row that is asked this has a label such as 本月合计.
        if cell.label == RowLabel.SURE or self.rows.is_dated(index):
            return others < 2 or lacking > 0
        is_bare = lacking > 0 and not others and cell.text not in self.rows.names
        if cell.label == RowLabel.OPENING:
            return is_bare and lacking > 1
        if is_bare or (lacking and cell.label == RowLabel.ENDING):
            return True
        return not others and (self._is_set_off(index) or self._is_last_and_large(index))

    def _is_statistic(self, index: int, cell: LabelledCell) -> bool:
        if self.rows.other_keys(index):
            return False
        is_near_end = index >= self.height - MAX_TAIL_ROWS
        if self._is_found(index - 1) or (self._is_found(index + 1) and cell.label == RowLabel.MEAN):
            return is_near_end or cell.label == RowLabel.MEAN
        lacking = self.rows.lacking(index)
        if cell.label == RowLabel.STATISTIC:
            following = self.rows.labelled.get(index + 1, cell)
            return is_near_end and _has(self.starts, index) and following != cell
        after = index + 1
        ends_run = after == self.height or _has(self.starts, after) or after in self.rows.labelled
        if lacking and cell.text not in self.rows.names:
            return ends_run or lacking > 1
        return ends_run and any(
            self.sums.matches(index, run, is_exact=False, divisor=self.sums.length(run))
            for run in self._runs(index)
            if self.sums.length(run) > 1
        )

    def _is_unlabelled_total(self, index: int) -> bool:
        if self.rows.has_own_keys(index):
            return self._is_disguised_total(index)
        chances = len(self.rows.unlabelled)
        if self.rows.other_keys(index):
            # It has only its group's name.
            return any(
                is_beyond_chance(found, chances * NAMED_CHANCES)
                and not self._repeats(index, run, found)
                for run, found in self._exact_matches(index, 2)
            )
        # A group of one row has a subtotal too, where the others have.
        ends_group = self.has_unlabelled_total and _has(self.starts, index + 1)
        for run, found in self._exact_matches(index, 1 if self.has_unlabelled_total else 2):
            is_whole = self.sums.length(run) >= self.sums.length(range(self.height)) - 1
            if is_whole or ends_group or is_beyond_chance(found, chances):
                return True
        return False

    def _is_disguised_total(self, index: int) -> bool:
        """Whether a row with a name like any other, such as "Europe", adds up beyond doubt."""
        for run, found in self._exact_matches(index, 2):
            is_whole = len(run) == self.height - 1 and self.sums.length(run) > 2
            needed = MIN_DIGITS_AT_END if is_whole else MIN_DIGITS
            is_enough = significant_digits(found) >= needed
            if is_whole and index in self.rows.unlabelled:
                is_enough = is_beyond_chance(found, NAMED_CHANCES)
            if is_enough and not self._repeats(index, run, found):
                if not self._may_be_chance(index, found, is_whole):
                    return True
                self.lookalikes.add(index)
        return False

    def _may_be_chance(self, index: int, found: list[float], is_whole: bool) -> bool:
        """Whether a row that adds up may still be data, as a repayment of two bills is."""
        keys = self.rows.other_keys(index)
        if not self.rows.dates.isdisjoint(keys):
            return True
        if len(keys) > 1:
            return len(set(found)) < MIN_AMOUNTS_OF_WHOLE_ROW
        return not is_whole and not self.rows.lacking(index) and len(set(found)) < 2

    def _repeats(self, index: int, run: range, found: list[float]) -> bool:
        """Whether a row equals a sum only by being the same as one row, as after a refund."""
        columns = [column for column in self.rows.amounts if column[index] in found]
        return all(column[index] in column[run.start : run.stop] for column in columns)

    def _is_difference(self, index: int) -> bool:
        """Whether a row is the one total above it less the other, as a net income is."""
        earlier = _before(self.totals, index, 2)
        if len(earlier) < 2 or earlier[1] != index - 1 or self.height > SHORT_TABLE_ROWS:
            return False
        if self.rows.has_own_date(index) or earlier[1] in self.parts:
            return False
        triples = [[column[row] or 0 for row in (*earlier, index)] for column in self.rows.amounts]
        return any(own for _, _, own in triples) and all(
            math.isclose(first - abs(second), own) for first, second, own in triples
        )

    def _matches(self, index: int, min_length: int) -> list[float]:
        """The most amounts of a row that are the sums of one run of rows, give or take rounding."""
        runs = [run for run in self._runs(index) if self.sums.length(run) >= min_length]
        found = (self.sums.matches(index, run, is_exact=False) for run in runs)
        return max(found, key=len, default=[])

    def _exact_matches(self, index: int, min_length: int) -> Iterator[tuple[range, list[float]]]:
        """Each run of rows whose sums are at least half of a row's amounts, and those amounts."""
        count = self.rows.count_amounts(index)
        for run in self._runs(index):
            if self.sums.length(run) >= min_length:
                found = self.sums.matches(index, run, is_exact=True)
                if found and len(found) * 2 >= count:
                    yield run, found

    def _runs(self, index: int) -> Iterator[range]:
        """The runs of rows that a row could sum: those above it, and then those below."""
        earlier = [*_before(self.totals, index, MAX_NESTING), *_before(self.named, index, 1)]
        for start in {0, *_before(self.starts, index + 1, 2), *(row + 1 for row in earlier)}:
            yield range(start, index)
        stops = {self.height, *_after(self.starts, index + 1)}
        if index in self.rows.labelled:
            stops.update(_after(self.named, index))
        for stop in stops:
            yield range(index + 1, stop)

    def _consistent(self, found: set[int]) -> set[int]:
        """The totals, where the rows with one label count as most of them do."""
        groups: dict[LabelledCell, list[int]] = {}
        for index, cell in self.rows.labelled.items():
            if index not in self.formulas and index not in self.parts:
                groups.setdefault(cell, []).append(index)
        for cell, indexes in groups.items():
            if len(indexes) < 3:
                continue
            shapes = Counter(self.rows.lacking(index) for index in indexes if index in found)
            if shapes.total() > len(indexes) * 0.6:
                found.update(index for index in indexes if self.rows.lacking(index) in shapes)
            elif cell.label not in (RowLabel.SURE, RowLabel.CARRIED):
                chances = len(indexes)
                found -= {i for i in found.intersection(indexes) if not self._is_sure(i, chances)}
        return found

    def _is_sure(self, index: int, chances: int) -> bool:
        """Whether a row is a total, although most of the rows with its label are none."""
        if self._is_thin_and_last(index):
            return True
        return any(is_beyond_chance(found, chances) for _, found in self._exact_matches(index, 2))

    def _tail(self, found: set[int]) -> set[int]:
        """The thin rows among a table's last totals, such as an invoice's tax and shipping."""
        tail: list[int] = []
        for index in range(self.height - 1, max(self.height - 1 - MAX_TAIL_ROWS, 0), -1):
            if index not in found and (self.rows.is_dated(index) or not self.rows.is_thin(index)):
                break
            tail.insert(0, index)
        restating = {*self.parts, *self.rows.called(RowLabel.CARRIED)}
        first = min(found.intersection(tail) - restating, default=self.height)
        return {index for index in tail if index > first}

    def _is_called_total(self, index: int) -> bool:
        return index in self.rows.labelled and self.rows.labelled[index].label in CALLED_TOTAL

    def _is_found(self, index: int) -> bool:
        return _has(self.totals, index)

    def _is_set_off(self, index: int) -> bool:
        """Whether a row is alone between gaps, in a table that has few."""
        is_followed = index + 1 < self.height and not _has(self.starts, index + 1)
        return _has(self.starts, index) and not is_followed and len(self.starts) <= self.height / 2

    def _is_thin_and_last(self, index: int) -> bool:
        return self.rows.lacking(index) > 0 and self._is_last_and_large(index)

    def _is_last_and_large(self, index: int) -> bool:
        """Whether a row is the last, and about the size of all the others together."""
        if index != self.height - 1:
            return False
        for column, sums in zip(self.rows.amounts, self.sums.sums, strict=True):
            amount = abs(column[index] or 0)
            largest = max(abs(other or 0) for other in column[:index])
            if amount >= largest > 0 and amount >= abs(sums[index]) * 0.7:
                return True
        return False


def _before(rows: list[int], index: int, count: int) -> list[int]:
    """Of some sorted rows, the last few before this one."""
    place = bisect_left(rows, index)
    return rows[max(place - count, 0) : place]


def _after(rows: list[int], index: int) -> list[int]:
    """Of some sorted rows, the next after this one, if there is one."""
    place = bisect_right(rows, index)
    return rows[place : place + 1]


def _has(rows: list[int], index: int) -> bool:
    return _after(rows, index - 1) == [index]
