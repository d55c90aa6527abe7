"""Takes typed tables from a CSV file or a workbook."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from builder.knowledge import table_detection
from builder.knowledge.datatables.types import ColumnType, DataTable, TableColumn, Value
from builder.knowledge.parts import FileToRead
from builder.knowledge.readers import delimited, workbook
from builder.knowledge.readers.plain import decode
from builder.knowledge.table_detection import TableRow

INTEGER = re.compile(r"0|-?[1-9]\d{0,14}")
NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


def tables_in(file: FileToRead) -> Iterator[DataTable]:
    """The tables of a file whose kind is "delimited" or "workbook". Raises UnreadableFile."""
    if file.kind == "delimited":
        yield from _tables("", delimited.rows(decode(file)))
        return
    book = workbook.Spreadsheet(file)
    for name in book.visible_sheets:
        for rows in table_detection.side_by_side(book.visible_rows(name)):
            yield from _tables(name, rows)


def _tables(sheet: str, rows: Iterable[TableRow]) -> Iterator[DataTable]:
    for header, pairs in groupby(table_detection.under_headers(rows), key=lambda pair: pair[0]):
        if not header:
            continue
        body = [row.cells for _, row in pairs]
        columns: list[TableColumn] = []
        values = []
        for index, name in enumerate(header):
            if not name or name.lower() in (column.name.lower() for column in columns):
                name = f"{name or 'column'} {index + 1}"
            kind, cells = _typed([cells[index] for cells in body])
            columns.append(TableColumn(name, kind))
            values.append(cells)
        yield DataTable(sheet, "", columns, list(zip(*values, strict=True)))


def _typed(cells: list[str]) -> tuple[ColumnType, list[Value]]:
    if all(INTEGER.fullmatch(cell) for cell in cells if cell):
        return ColumnType.INTEGER, [int(cell) if cell else None for cell in cells]
    if all(NUMBER.fullmatch(cell) for cell in cells if cell):
        return ColumnType.NUMBER, [float(cell) if cell else None for cell in cells]
    return ColumnType.TEXT, [cell or None for cell in cells]
