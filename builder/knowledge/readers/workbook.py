import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import python_calamine as calamine

from builder.knowledge import table_detection, tables
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.table_detection import TableRow

# In a workbook's styles: a percentage, or leading zeros as in a postcode.
TELLING_FORMAT = re.compile(rb'numFmtId="(9|10)"|formatCode="([^"]*%[^"]*|00+)"')


def read(file: File) -> Iterator[DocumentPart]:
    try:
        with file.path.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
    except calamine.PasswordError:
        raise UnreadableFile("password") from None
    shown = _formatted(file)
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    for number, about in enumerate(sheets):
        # What its author hid should not be quoted to strangers.
        if about.visible != calamine.SheetVisibleEnum.Visible:
            file.hidden_sheets.append(about.name)
            continue
        rows = _rows(book, about.name, shown.get(about.name, {}))
        for table in table_detection.side_by_side(rows):
            for part in tables.sheet(table, about.name):
                reached = int(part.rows.partition("–")[0] or 0) / len(rows)
                part.done = (number + reached) / len(sheets)
                yield part


def _rows(
    book: calamine.CalamineWorkbook, name: str, shown: dict[tuple[int, int], str]
) -> list[TableRow]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    cells = [[_text(value) for value in row] for row in values]
    for (row, column), text in shown.items():
        cells[row][column] = text
    for (top, left), (bottom, right) in merged:
        if top < len(cells) and left < len(cells[top]):
            table_detection.merge(cells, top, left, bottom, right)
    return [TableRow(number, row) for number, row in enumerate(cells, 1)]


def _text(value: Any) -> str:
    match value:
        case str():
            return " ".join(value.replace("\0", "").split())
        case bool():
            return str(value).upper()
        case float():
            # Excel keeps 15 digits; the rest is the noise of binary fractions.
            return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
        case datetime():
            return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case calamine.CellError():
            return value.value
    return str(value)


def _formatted(file: File) -> dict[str, dict[tuple[int, int], str]]:
    """By sheet, the cells whose value means little without their format. calamine reads no
    formats, and openpyxl is ten times as slow and refuses more files, so it is asked only this."""
    shown: dict[str, dict[tuple[int, int], str]] = {}
    with suppress(Exception), file.path.open("rb") as stream:
        if not TELLING_FORMAT.search(zipfile.ZipFile(stream).read("xl/styles.xml")):
            return shown
        import openpyxl

        for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            cells: Iterator[Any] = (cell for row in sheet.iter_rows() for cell in row)
            for cell in cells:
                if type(cell.value) in (int, float) and (text := _as_shown(cell)):
                    shown.setdefault(sheet.title, {})[cell.row - 1, cell.column - 1] = text
    return shown


def _as_shown(cell: Any) -> str:
    pattern = re.sub(r'"[^"]*"|[\\_].', "", cell.number_format)
    if "%" in pattern:
        return f"{cell.value * 100:.12g}%"
    return _text(cell.value).zfill(len(pattern)) if re.fullmatch("00+", pattern) else ""
