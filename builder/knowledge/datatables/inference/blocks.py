"""Cuts a sheet into its tables, each with what stands above and below it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from builder.knowledge.datatables.inference import (
    dates,
    headers,
    labels,
    lists,
    number_forms,
    sides,
)
from builder.knowledge.datatables.inference.figures import (
    ColumnKinds,
    cell_at,
    filled,
    follows_gap,
    is_figure,
    is_placeholder,
    is_word,
    rows_under,
    text_of,
)
from builder.knowledge.spreadsheets.grid import DIGIT
from builder.knowledge.table_detection import TableRow, count_filled

# Of labels beside their values, as at the top of a bank's statement.
MAX_ASIDE_ROWS = 20
# More short lines than this above a table are a list of their own.
MAX_TITLE_ROWS = 12
MAX_LIST_ITEM_LENGTH = 30
COLONS = (":", "：")


@dataclass
class TableBlock:
    """The rows of one table. None is empty."""

    above: list[TableRow]
    header: list[TableRow]
    body: list[TableRow]
    below: list[TableRow] = field(default_factory=list)
    # How many visible columns are to the left of its rows' first cells.
    left: int = 0

    @property
    def rows(self) -> list[TableRow]:
        return [*self.above, *self.header, *self.body, *self.below]

    @property
    def width(self) -> int:
        """The most cells that one of its first rows fills."""
        return max(count_filled(row.cells) for row in [*self.header, *self.body[:MAX_ASIDE_ROWS]])


def find(rows: list[TableRow], left: int = 0, depth: int = 2) -> Iterator[TableBlock]:
    """The tables in some rows, of which none is empty."""
    for start, side in sides.split(rows):
        blocks = _without_asides(list(_stacked(side)))
        for block in blocks:
            # Two tables may stand side by side under a wide one.
            if depth and len(blocks) > 1 and len(sides.split(block.rows)) > 1:
                yield from find(block.rows, left + start, depth - 1)
            else:
                block.left = left + start
                yield block


def _stacked(rows: list[TableRow]) -> Iterator[TableBlock]:
    counts = [count_filled(row.cells) for row in rows]
    start = next((index for index, count in enumerate(counts) if count > 1), len(rows))
    title_start = 0
    if start == len(rows) or _is_list(rows[:start]):
        title_start = start if start == len(rows) else _title_start(rows, counts, 0, start)
        if title_start:
            yield _single_column(rows[:title_start])
    while start < len(rows):
        start = _after_labels(rows, counts, start)
        height = headers.height(rows, start)
        end = TableEnd(rows, counts, start, height).find()
        stop = end if end == len(rows) else _title_start(rows, counts, start, end)
        body_start = min(start + height, stop)
        block = TableBlock(rows[title_start:start], rows[start:body_start], rows[body_start:stop])
        if block.above and _belongs_to_header(block):
            block.header.insert(0, block.above.pop())
        yield block
        title_start, start = stop, end


def _after_labels(rows: list[TableRow], counts: list[int], start: int) -> int:
    """The index of a table's first row, past any lines such as "Owner:" beside "Ann"."""
    for index in range(start, min(start + MAX_ASIDE_ROWS, len(rows) - 1)):
        key = headers.key_of(rows[index])
        is_labelled = key[0].endswith(COLONS) and not key[-1].endswith(COLONS)
        if counts[index] > 1 and not is_labelled:
            return index if index == start or headers.height(rows, index) else start
    return start


class TableEnd:
    """Looks down a table for the row that starts the next."""

    def __init__(self, rows: list[TableRow], counts: list[int], start: int, height: int) -> None:
        self.rows = rows
        self.counts = counts
        self.start = start
        self.header = rows[start : start + height]
        self.keys = {headers.key_of(row) for row in self.header}
        self.names = {name for key in self.keys for name in key}
        self.first = start + max(height, 1)
        sample = rows_under(rows, self.first - 1)
        self.kinds = ColumnKinds(sample if height else [rows[start], *sample])
        self.columns = {column for row in rows[start : self.first] for column in filled(row.cells)}

    def find(self) -> int:
        """The index of the next table's first row, or the number of rows."""
        rows, counts = self.rows, self.counts
        probe = max(self.kinds.figures, default=None)
        for index in range(self.first, len(rows)):
            row = rows[index]
            if counts[index] < 2:
                continue
            is_break = counts[index - 1] < 2 or follows_gap(row, rows[index - 1])
            is_early = index < self.start + MAX_ASIDE_ROWS
            has_no_figure = probe is not None and not DIGIT.search(cell_at(row, probe))
            if (is_break or is_early or has_no_figure) and self._starts_table(index, is_break):
                return index
            if is_early:
                self.columns.update(filled(row.cells))
        return len(rows)

    def _starts_table(self, index: int, is_break: bool) -> bool:
        row = self.rows[index]
        # This spares the rows of a long table all that follows.
        if self._has_usual_figure(row) and not (is_break and self._may_differ(index)):
            return False
        if headers.key_of(row) in self.keys or index + 1 == len(self.rows):
            return False
        below = rows_under(self.rows, index)
        above = self.rows[max(index - MAX_ASIDE_ROWS, self.first) : index]
        if not headers.could_be_names(row, below) or _continues_dates(row, above):
            return is_break and self._is_other_kind(row) and self._is_other_kind(below[0])
        if labels.is_note(text_of(row)) or _recurs(row, [self.rows[index - 1], *below]):
            return False
        return self._is_new_header(index, below, is_break)

    def _is_new_header(self, index: int, below: list[TableRow], is_break: bool) -> bool:
        """Whether a row that could be names is more than a row of the table with words in it."""
        row = self.rows[index]
        own = ColumnKinds(below)
        columns, used = set(filled(row.cells)), own.figures | own.words
        has_figures = any(map(is_figure, row.cells))
        has_contrast = has_figures or own.words_over_figures(row) > 0
        is_wider = len(columns) > len(self.columns) and not used <= self.columns
        if is_wider and (has_contrast or is_break or len(columns) >= 2 * len(self.columns)):
            return True
        if labels.says_total(row.cells) and not has_contrast:
            return False
        shares_name = not self.names.isdisjoint(headers.key_of(row))
        over_figures = self.kinds.words_over_figures(row)
        is_different = own.figures != self.kinds.figures
        if not is_break and not labels.says_total(self.rows[index - 1].cells):
            above = ColumnKinds(self.rows[max(index - MAX_ASIDE_ROWS, self.first) : index])
            has_changed = own.figures != above.figures and above.words_over_figures(row) > 0
            return has_contrast and (has_changed or (shares_name and over_figures > 0))
        # Some files have an empty line after every row.
        is_doubtful = follows_gap(below[0], row) or not self._is_written_as_names(row)
        if is_doubtful and not shares_name and not is_different:
            return False
        if has_contrast:
            return has_figures or over_figures > 0 or is_different or shares_name
        if shares_name or over_figures > 0:
            return True
        is_narrower = columns != self.columns and used == columns and len(below) > 1
        gaps = (follows_gap(self.rows[i], self.rows[i - 1]) for i in (index, index - 1))
        was_full = self.counts[index - 1] in (1, len(self.columns))
        return is_narrower and was_full and any(gaps) and headers.height(self.rows, index) > 0

    def _is_written_as_names(self, row: TableRow) -> bool:
        """Whether a row's words start alike. "on request" beside "Desk lamp" is a value."""
        starts = [cell[0] for cell in row.cells if cell]
        return not (starts[0].isupper() and any(map(str.islower, starts)))

    def _has_usual_figure(self, row: TableRow) -> bool:
        return any(is_figure(cell_at(row, column)) for column in self.kinds.figures)

    def _may_differ(self, index: int) -> bool:
        """Whether a row with figures, after a gap, can be other than more of the same."""
        following = self.rows[index + 1 : index + 2]
        return bool(following) and not follows_gap(following[0], self.rows[index])

    def _is_other_kind(self, row: TableRow) -> bool:
        """Whether a row is too narrow for the table, and has a figure where that has words."""
        columns = filled(row.cells)
        if len(columns) > len(self.columns) * 2 / 3 or labels.says_total(row.cells):
            return False
        return any(
            column in self.kinds.words and is_figure(row.cells[column]) for column in columns
        )


def _continues_dates(row: TableRow, above: Sequence[TableRow]) -> bool:
    """Whether a row's only figure is written as one above it is, and so is no column's name."""
    columns = [column for column in filled(row.cells) if is_figure(row.cells[column])]
    if len(columns) != 1:
        return False
    shape = number_forms.shape_of(row.cells[columns[0]])
    return any(number_forms.shape_of(cell_at(other, columns[0])) == shape for other in above)


def _recurs(row: TableRow, others: Sequence[TableRow]) -> bool:
    """Whether one of a row's words comes again in its column, as a column's name does not."""
    columns = [column for column in filled(row.cells) if is_word(row.cells[column])]
    # The header of a later table may share a name with it.
    others = [other for other in others if any(map(is_figure, other.cells))] or others[:3]
    return any(
        cell_at(other, column) == row.cells[column] for other in others for column in columns
    )


def _title_start(rows: list[TableRow], counts: list[int], start: int, end: int) -> int:
    """Where the lines begin that are the title of the table at `end`."""
    index = end
    while index > start + 1 and counts[index - 1] < 2:
        if labels.is_note(text_of(rows[index - 1])) and not follows_gap(
            rows[index - 1], rows[index - 2]
        ):
            return index
        index -= 1
        if follows_gap(rows[index], rows[index - 1]):
            is_footer = index + 1 == end and labels.is_note(text_of(rows[index]))
            return end if is_footer else index
    if index < end and follows_gap(rows[end], rows[end - 1]):
        return end
    return max(index, end - 1)


def _is_list(rows: list[TableRow]) -> bool:
    short = sum(len(text_of(row)) <= MAX_LIST_ITEM_LENGTH for row in rows)
    return short > MAX_TITLE_ROWS


def _single_column(rows: list[TableRow]) -> TableBlock:
    header = lists.header_of(rows)
    return TableBlock(rows[: header.start], rows[header.start : header.stop], rows[header.stop :])


def _belongs_to_header(block: TableBlock) -> bool:
    """Whether the last line above a table is a header, or a level of one, with a single name."""
    line = block.above[-1]
    if block.header:
        return headers.is_upper_level(line, block.header[0])
    first = block.body[0]
    is_adjacent = not follows_gap(first, line)
    return is_adjacent and block.width == 2 and filled(line.cells) == filled(first.cells)[1:]


def _without_asides(blocks: list[TableBlock]) -> list[TableBlock]:
    """The tables, with the labels and values that stand between them as titles and footers."""
    widest = max((block.width for block in blocks), default=0)
    asides = [_is_aside(block, widest) for block in blocks]
    if all(asides):
        longest = max(blocks, key=lambda block: len(block.body), default=None)
        asides = [block is not longest for block in blocks]
    tables: list[TableBlock] = []
    waiting: list[TableRow] = []
    for block, is_aside in zip(blocks, asides, strict=True):
        if is_aside:
            waiting += block.rows
        else:
            block.above = waiting + block.above
            waiting = []
            tables.append(block)
    if tables:
        tables[-1].below = waiting
    return tables


def _is_aside(block: TableBlock, widest: int) -> bool:
    if len(block.body) > MAX_ASIDE_ROWS:
        return False
    rows = [row for row in [*block.header, *block.body] if count_filled(row.cells) > 1]
    if len(rows) < 2:
        return block.width > 1 and not (block.header and len(block.body) > 2)
    pairs = [[row.cells[column] for column in filled(row.cells)] for row in rows]
    if sum(cells[0].endswith(COLONS) for cells in pairs) > len(rows) / 2:
        return True
    if block.width == widest or block.width > max(2, widest / 2):
        return False
    if block.width > 2:
        return not block.header and len(rows) < 4
    # The values of a table are all of one kind.
    values = [cells[1] for cells in pairs[1:] if not is_placeholder(cells[1])]
    kinds = {(is_figure(value), bool(dates.written(value))) for value in values}
    if kinds == {(True, False)}:
        return len(rows) < 3 and not block.header
    return len(block.body) < 3 or len(kinds) > 1
