"""Reads Excel and OpenDocument spreadsheets as they are shown."""

import logging
import zipfile
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from typing import Any

import python_calamine as calamine

from builder.knowledge import table_detection, tables
from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.spreadsheets import formulas, number_formats, ods, xls, xlsb, xlsx
from builder.knowledge.spreadsheets.drawings import DrawingReader
from builder.knowledge.spreadsheets.grid import SheetGrid
from builder.knowledge.spreadsheets.layout import SheetLayout
from builder.knowledge.table_detection import CellRange, TableRow


def read(file: FileToRead) -> Iterator[DocumentPart]:
    book = Spreadsheet(file)
    for index, name in enumerate(book.visible_sheets):
        rows = book.visible_rows(name)
        for table in table_detection.side_by_side(rows):
            for part in tables.sheet(table, name):
                done = index + part.first_row / rows[-1].number
                part.progress = done / len(book.visible_sheets)
                yield part
        for part in book.drawings(name):
            part.progress = (index + 1) / len(book.visible_sheets)
            yield part


class Spreadsheet:
    """An open workbook. What is left out of it is noted on its file."""

    def __init__(self, file: FileToRead) -> None:
        self.file = file
        data = file.path.read_bytes()
        try:
            self.book = calamine.CalamineWorkbook.from_filelike(BytesIO(data))
        except calamine.PasswordError:
            raise UnreadableFile("password") from None
        self.visible_sheets = []
        for sheet in self.book.sheets_metadata:
            if sheet.typ != calamine.SheetTypeEnum.WorkSheet:
                continue
            if sheet.visible == calamine.SheetVisibleEnum.Visible:
                self.visible_sheets.append(sheet.name)
            else:
                # What its author hid should not be quoted to strangers.
                file.omit("hidden_sheets", sheet.name)
        kind = _kind(data)
        self.layouts, self.epoch = _layouts(data, kind)
        self.drawing_reader = DrawingReader(file, data)
        source = data if kind == "xlsx" else None
        self.computed = formulas.compute(self.layouts, self.epoch, self._values, source)

    def visible_rows(self, name: str) -> list[TableRow]:
        """The rows that a sheet shows, under their own numbers and without hidden columns."""
        return self.grid(name).visible_rows()

    def grid(self, name: str, as_data: bool = False) -> SheetGrid:
        """A sheet's cells. `SheetGrid` says what `as_data` changes."""
        layout = self.layouts.get(name)
        if not layout:
            self.file.omit("cell_formats", name)
            layout = SheetLayout()
        for kind in layout.unread:
            self.file.omit(kind, name)
        try:
            sheet = self.book.get_sheet_by_name(name, load_merged_cells=True)
            layout.merged = [CellRange(*start, *end) for start, end in sheet.merged_cell_ranges]
        except calamine.MergedCellsNotSupported:
            sheet = self.book.get_sheet_by_name(name, load_merged_cells=False)
        values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        del sheet
        grid = SheetGrid(values, layout, self.computed[name], self.epoch, as_data)
        for kind, place in grid.omissions(name):
            self.file.omit(kind, place)
        return grid

    def drawings(self, name: str) -> Iterator[DocumentPart]:
        """What a sheet's text boxes, visible notes and pictures say."""
        return self.drawing_reader.parts(name, self.layouts.get(name, SheetLayout()))

    def _values(self, name: str) -> list[list[Any]]:
        sheet = self.book.get_sheet_by_name(name, load_merged_cells=False)
        return sheet.to_python(skip_empty_area=False, preserve_errors=True)


def _kind(data: bytes) -> str:
    if not data.startswith(b"PK"):
        return "xls"
    names = zipfile.ZipFile(BytesIO(data)).namelist()
    if "content.xml" in names:
        return "ods"
    if "xl/workbook.bin" in names:
        return "xlsb"
    return "xlsx"


def _layouts(data: bytes, kind: str) -> tuple[dict[str, SheetLayout], datetime]:
    """The layouts that can be read, by sheet, and the day from which dates are counted."""
    try:
        if kind == "xlsx":
            return xlsx.layouts(zipfile.ZipFile(BytesIO(data)))
        if kind == "xlsb":
            return xlsb.layouts(zipfile.ZipFile(BytesIO(data))), number_formats.EPOCH_1900
        if kind == "xls":
            return xls.layouts(data)
        if kind == "ods":
            return ods.layouts(zipfile.ZipFile(BytesIO(data))), number_formats.EPOCH_1900
    except MemoryError:
        raise
    except Exception as error:
        logging.warning("A workbook's formats could not be read: %r", error)
    return {}, number_formats.EPOCH_1900
