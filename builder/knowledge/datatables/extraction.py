"""Takes typed tables from a CSV file or a workbook. docs/sheets.md has the rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from builder.knowledge.datatables.inference import (
    blocks,
    cells,
    columns,
    groups,
    headers,
    lists,
    number_forms,
    outline,
    summaries,
    sums,
    wording,
)
from builder.knowledge.datatables.inference.blocks import TableBlock
from builder.knowledge.datatables.inference.cells import TableCells
from builder.knowledge.datatables.inference.columns import ColumnTyper, TypedColumn
from builder.knowledge.datatables.inference.figures import text_of
from builder.knowledge.datatables.inference.outline import TableOutline
from builder.knowledge.datatables.inference.row_facts import RowFacts
from builder.knowledge.datatables.inference.totals import TotalsFinder
from builder.knowledge.datatables.types import ColumnType, DataTable, TableColumn
from builder.knowledge.normalize import clean
from builder.knowledge.parts import FileToRead
from builder.knowledge.readers import delimited, workbook
from builder.knowledge.readers.plain import decode
from builder.knowledge.spreadsheets import addresses
from builder.knowledge.spreadsheets.number_formats import EPOCH_1900
from builder.knowledge.table_detection import TableRow, count_filled

MAX_TITLE_LENGTH = 300
# For a file with one column. No text holds it.
NO_SEPARATOR = "\0"


@dataclass
class SheetCells:
    """What is visible of a sheet or a CSV file."""

    name: str
    rows: list[TableRow]
    # The sheet's column for each cell of a row, counted from 0.
    places: Sequence[int]
    # Empty in a workbook.
    separator: str = ""
    epoch: datetime = EPOCH_1900
    # The numbers of the hidden rows that hold something, and the places of such columns.
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    # The row numbers and places of the cells that their format hides.
    hidden_cells: list[tuple[int, int]] = field(default_factory=list)
    # As `sums.summing_cells` gives them.
    summing: dict[int, set[int]] = field(default_factory=dict)
    has_formats: bool = True


def tables_in(file: FileToRead) -> Iterator[DataTable]:
    """The tables of a file whose kind is "delimited" or "workbook". Raises UnreadableFile."""
    sheets = [_csv_sheet(file)] if file.kind == "delimited" else _workbook_sheets(file)
    for sheet in sheets:
        for block in blocks.find([row for row in sheet.rows if count_filled(row.cells)]):
            # A lone line of text is no table.
            if (block.body or block.width > 1) and (table := _table(sheet, block)):
                yield table


def _csv_sheet(file: FileToRead) -> SheetCells:
    text = decode(file)
    separator = delimited.separator_of(text)
    rows = list(delimited.rows(text, separator))
    if _is_one_column(rows, separator) or (separator == "," and _is_list_with_commas(rows, text)):
        rows = list(delimited.rows(text, NO_SEPARATOR))
    width = max((len(row.cells) for row in rows), default=0)
    return SheetCells("", rows, range(width + 1), separator)


def _is_one_column(rows: list[TableRow], separator: str) -> bool:
    """Whether the commas of a file are in its values, as in a list of amounts such as 1,50."""
    first, *rest = list(islice((row.cells for row in rows if any(row.cells)), 1000)) or [[]]
    cut = [row for row in rest if len(row) > 1]
    if len(first) != 1 or not cut:
        return False
    is_rare = len(cut) < len(rest) / 4 and len(rest[-1]) == 1 and len(rest) > blocks.MAX_TITLE_ROWS
    shapes = (number_forms.shape_of(separator.join(row)) for row in cut)
    return is_rare or all(map(number_forms.form_of, shapes))


def _is_list_with_commas(rows: list[TableRow], text: str) -> bool:
    """Whether a file has one heading, over items such as "Lee, Ann" that are not in quotes."""
    if len(rows) < 2 or len(rows[0].cells) > 1 or not lists.is_column_name(rows[0]):
        return False
    return text.count(",") == text.count(", ") > 0 and '"' not in text


def _workbook_sheets(file: FileToRead) -> Iterator[SheetCells]:
    book = workbook.Spreadsheet(file)
    for name in book.visible_sheets:
        grid = book.grid(name, as_data=True)
        hidden_rows, hidden_columns = grid.hidden_with_values()
        yield SheetCells(
            clean(name),
            grid.visible_rows(),
            grid.columns,
            epoch=book.epoch,
            hidden_rows=sorted(row + 1 for row in hidden_rows),
            hidden_columns=sorted(hidden_columns),
            hidden_cells=sorted((row + 1, column) for row, column in grid.blanked),
            summing=sums.summing_cells(grid.layout.formulas),
            has_formats=name in book.layouts and "binary_sheets" not in grid.layout.unread,
        )


def _table(sheet: SheetCells, block: TableBlock) -> DataTable | None:
    layout = outline.of(block)
    places = sheet.places[block.left :]
    own = cells.of(block.header, layout.rows, places, is_csv=bool(sheet.separator))
    if not own.columns:
        return None
    title = wording.shortened(clean(" | ".join(map(text_of, layout.title))), MAX_TITLE_LENGTH)
    table = DataTable(sheet.name, title, [], [])
    rows = [*block.header, *block.body]
    corners = (rows[0].number - 1, own.places[0]), (rows[-1].number - 1, own.places[-1])
    table.cells = ":".join(map(addresses.cell_name, corners))
    if not block.header:
        table.notes.append("It has no header, so its columns are named by their letters.")
    elif len(own.columns) == 1 and lists.may_be_item(own.names[0], own.columns[0]):
        first = wording.quoted(own.names[0])
        table.notes.append(f"{first} was taken as the heading. If it is an item, count it too.")

    typer = ColumnTyper(own.names, own.columns, sheet.separator, sheet.epoch)
    kept = _set_totals_apart(table, sheet, layout, own, typer.columns)
    typed = _data_columns(typer, own, kept, layout.starts)
    table.notes += [*layout.notes, *own.notes, *_notes_on_hidden(sheet, block, own)]
    if not sheet.has_formats:
        table.notes.append("Its formats could not be read: units are missing, and 12% is 0.12.")
    table.notes += summaries.notes_on_total_columns(typed)

    typed += [extra for column in typed for extra in column.extras]
    typed += _layout_columns(layout, own, kept)
    names = headers.unique(column.name for column in typed)
    for name, column in zip(names, typed, strict=True):
        table.columns.append(TableColumn(name, column.type, column.unit))
        table.notes += [note.replace(columns.OWN_NAME, name) for note in column.notes]
    table.rows = list(zip(*(column.values for column in typed), strict=True))
    return table


def _set_totals_apart(
    table: DataTable,
    sheet: SheetCells,
    layout: TableOutline,
    own: TableCells,
    typed: list[TypedColumn],
) -> list[int]:
    """Gives a table its totals and the notes on them. Returns the indexes of the other rows."""
    numbers = [row.number for row in layout.rows]
    formulas = {
        index: count
        for index, number in enumerate(numbers)
        if number in sheet.summing
        and (count := len(sheet.summing[number].intersection(own.places)))
    }
    finder = TotalsFinder(RowFacts(own.columns, typed), layout.starts, formulas)
    indexes = finder.find()
    if finder.groups and not layout.sections and not typed[0].is_numeric:
        heads = {row: head for head, rows in finder.groups.items() for row in rows}
        names = own.columns[0]
        layout.sections = [names[heads[i]] if i in heads else "" for i in range(len(numbers))]
    if indexes:
        table.totals = summaries.totals_table(
            indexes, numbers, own.columns, typed, layout.sections, finder.parts
        )
        table.totals.sheet, table.totals.title = table.sheet, table.title
        table.totals.cells = table.cells
        table.notes.append(summaries.note_on_totals(table.totals))
    if off := [numbers[index] for index in indexes if finder.is_off(index)]:
        table.notes.append(f"The total in {wording.rows(off)} is not the sum of the rows here.")
    if doubtful := finder.doubtful():
        where = wording.rows(numbers[index] for index in doubtful)
        label = wording.quoted(finder.rows.labelled[doubtful[0]].text)
        table.notes.append(
            f"{label} in {where} was kept, as it is not clear that it repeats other rows. "
            "If it is a total, a balance or a part of another row, leave it out of sums."
        )
    if alike := sorted(finder.lookalikes.difference(indexes)):
        where = wording.rows(numbers[index] for index in alike)
        table.notes.append(f"Kept as data, though equal to the sum of the rows beside: {where}.")
    if finder.parts:
        where = wording.rows(numbers[index] for index in sorted(finder.parts))
        table.notes.append(
            f"Parts of the row above them are in the totals table too: {where}. "
            "Check by its name whether the row after them is a further part."
        )
    apart = set(indexes)
    return [index for index in range(len(numbers)) if index not in apart]


def _data_columns(
    typer: ColumnTyper, own: TableCells, kept: list[int], starts: list[int]
) -> list[TypedColumn]:
    """The columns with only these rows. A total's label or average has no say in their types."""
    typed = list(typer.columns)
    data = list(own.columns)
    if apart := set(range(len(data[0]))).difference(kept):
        for number, column in enumerate(own.columns):
            data[number] = [column[index] for index in kept]
            if any(column[index] for index in apart):
                typed[number] = typer.typed(own.names[number], data[number])
            else:
                typed[number] = typed[number].only(kept)
    name = own.names[0]
    if len(data) > 1 and all(data[1]) and (full := groups.filled_down(name, data[0])):
        after_breaks = {*starts, *(index + 1 for index in apart)}
        breaks = {place for place, index in enumerate(kept) if index in after_breaks}
        if groups.are_evident(name, data[0], data[1], breaks):
            typed[0] = typer.typed(name, full)
            typed[0].notes.append(f'Empty cells of "{name}" were given the value above them.')
        else:
            note = (
                f'"{name}" is NULL where the file is empty. Only if its values are the names of '
                f'groups of rows, use "{columns.OWN_NAME}", which repeats each in the rows below.'
            )
            extra = TypedColumn(f"{name} filled down", ColumnType.TEXT, full, notes=[note])
            typed[0].extras.append(extra)
    return typed


def _layout_columns(layout: TableOutline, own: TableCells, kept: list[int]) -> list[TypedColumn]:
    """The columns that say in values what the sheet says by its looks."""
    added = []
    if layout.sections:
        values = [clean(layout.sections[index]) or None for index in kept]
        note = f'The headings between the rows are not rows. They are in "{columns.OWN_NAME}".'
        added.append(TypedColumn("Section", ColumnType.TEXT, values, notes=[note]))
    if own.struck:
        values = [", ".join(own.struck.get(index, [])) or None for index in kept]
        note = f'Struck-out cells are included. "{columns.OWN_NAME}" names them in each row.'
        added.append(TypedColumn("Struck out", ColumnType.TEXT, values, notes=[note]))
    return added


def _notes_on_hidden(sheet: SheetCells, block: TableBlock, own: TableCells) -> list[str]:
    """What is left out of a table because it is hidden, in it or right at its end."""
    rows = [*block.header, *block.body]
    first, last = rows[0].number, rows[-1].number
    left, right = own.places[0], own.places[-1]
    notes = []
    if hidden := _reached(sheet.hidden_rows, first, last):
        count = wording.counted(len(hidden), "row")
        notes.append(f"Hidden or filtered rows are left out ({count}): {wording.rows(hidden)}.")
    if hidden := _reached(sheet.hidden_columns, left, right):
        names = wording.listed(addresses.spans(hidden, addresses.column_name))
        notes.append(f"Hidden columns are left out: {names}.")
    blanked = [
        addresses.cell_name((number - 1, place))
        for number, place in sheet.hidden_cells
        if first <= number <= last and left <= place <= right
    ]
    if blanked:
        notes.append(f"Cells that their format hides are NULL: {wording.listed(blanked)}.")
    return notes


def _reached(hidden: list[int], first: int, last: int) -> list[int]:
    """Those of some sorted numbers that are in a range, or go on from either end of it."""
    numbers = set(hidden)
    while first - 1 in numbers:
        first -= 1
    while last + 1 in numbers:
        last += 1
    return [number for number in hidden if first <= number <= last]
