"""The tables that SQL is given of a CSV file or a workbook."""

import csv
import io
import tempfile
from pathlib import Path

import openpyxl

from builder.knowledge.datatables.extraction import tables_in
from builder.knowledge.formats import READERS
from builder.knowledge.parts import FileToRead


def tables_of(data, suffix=".csv"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return list(tables_in(FileToRead(path, suffix, kind=READERS[suffix])))


def table_of(data, suffix=".csv"):
    [table] = tables_of(data, suffix)
    return table


def as_csv(rows, separator=","):
    output = io.StringIO()
    csv.writer(output, delimiter=separator).writerows(rows)
    return output.getvalue()


def as_xlsx(rows, edit=lambda sheet: None):
    """A workbook with one sheet. A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    for number, cells in enumerate(rows, 1):
        for place, cell in enumerate(cells, 1):
            value, code = cell if isinstance(cell, tuple) else (cell, None)
            if value not in (None, ""):
                written = book.active.cell(number, place, value)
                written.number_format = code or written.number_format
    edit(book.active)
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()


def column_of(cells, name="Value", separator=","):
    """The table of a CSV file with these cells in its second column."""
    rows = [("Item", name), *((f"item {number}", cell) for number, cell in enumerate(cells))]
    return table_of(as_csv(rows, separator))


def names(table):
    return [column.name for column in table.columns]


def values(table, name="Value"):
    index = names(table).index(name)
    return [row[index] for row in table.rows]


def notes(table):
    return " ".join(table.notes)
