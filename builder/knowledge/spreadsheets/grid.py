"""A sheet's cells as texts, with what is hidden taken out."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from python_calamine import CellError

from builder.knowledge import table_detection
from builder.knowledge.readers import links, symbols
from builder.knowledge.spreadsheets import addresses, icon_sets, number_formats
from builder.knowledge.spreadsheets.formulas import ComputedSheet
from builder.knowledge.spreadsheets.layout import (
    PLAIN,
    CellPosition,
    CellStyle,
    SheetLayout,
    struck,
)
from builder.knowledge.table_detection import CellRange, NumericText, StoredNumber, TableRow

# An empty cell would be taken for "nothing to pay".
NOT_COMPUTED = "(not computed)"
DIGIT = re.compile(r"\d")


class SheetGrid:
    """Turns a sheet's values into what it shows. The values are replaced, to spare memory.

    `as_data` is for computing with them. Each number and date that can be seen is then a
    `StoredNumber`, no address is added to a link, and a merged text is repeated whole.
    """

    def __init__(
        self,
        values: list[list[Any]],
        layout: SheetLayout,
        computed: ComputedSheet,
        epoch: datetime,
        as_data: bool = False,
    ) -> None:
        self.as_data = as_data
        self.cells = values
        self.layout = layout
        self.epoch = epoch
        self.uncomputed: list[CellPosition] = []
        # The cells whose format shows nothing of their value.
        self.blanked: list[CellPosition] = []
        self.has_unknown_symbols = False
        self.has_hidden_text = False
        self._extend(computed.results)
        self._extend(_last_texts(layout))
        for (row, column), number in layout.numbers.items():
            values[row][column] = number
        self._add_results(computed.results)
        self.height = len(values)
        self.width = max(map(len, values), default=0)
        self.hidden_rows = _indexes(layout.hidden_rows, self.height)
        self.hidden_columns = _indexes(layout.hidden_columns, self.width)
        self.rows = [row for row in range(self.height) if row not in self.hidden_rows]
        self.columns = [col for col in range(self.width) if col not in self.hidden_columns]
        icons = dict(icon_sets.shown(layout.icon_sets, values, self.width))
        for row in range(self.height):
            self._format_row(row, computed.number_formats.get(row))
        self._drop_faint_text()
        for (row, column), icon in icons.items():
            self.cells[row][column] = NumericText(icon)
        for row, column in computed.struck:
            if row < self.height and column < self.width:
                text = self.cells[row][column]
                self.cells[row][column] = _like(text, struck(text.replace("~~", "")))
        if not as_data:
            self._add_links(computed.links)
        self.merged = list(self._visible_merges())

    def visible_rows(self) -> list[TableRow]:
        cells = [self.cells[row] for row in self.rows]
        if self.hidden_columns:
            cells = [[row[column] for column in self.columns] for row in cells]
        for area in self.merged:
            table_detection.merge(cells, area, shortens=not self.as_data)
        return [TableRow(row + 1, cells[index], row - index) for index, row in enumerate(self.rows)]

    def hidden_with_values(self) -> tuple[list[int], list[int]]:
        """The hidden rows and the hidden columns that are not empty."""
        rows = [row for row in self.hidden_rows if any(self.cells[row])]
        columns = [col for col in self.hidden_columns if any(row[col] for row in self.cells)]
        return rows, columns

    def omissions(self, sheet: str) -> Iterator[tuple[str, str]]:
        """Each kind of thing that is left out, and its place. What is empty is not named."""
        rows, columns = self.hidden_with_values()
        names_by_kind = {
            "hidden_rows": addresses.spans(rows, addresses.row_name),
            "hidden_columns": addresses.spans(columns, addresses.column_name),
            "hidden_cells": self._visible_names(self.blanked),
            "formulas": self._visible_names(self.uncomputed),
        }
        for kind, names in names_by_kind.items():
            if names:
                yield kind, addresses.place(sheet, names)
        if self.has_unknown_symbols:
            yield "symbols", ""
        if self.has_hidden_text:
            yield "hidden_text", ""

    def _visible_names(self, positions: list[CellPosition]) -> list[str]:
        return [
            addresses.cell_name((row, column))
            for row, column in sorted(positions)
            if row not in self.hidden_rows and column not in self.hidden_columns
        ]

    def _extend(self, positions: Collection[CellPosition]) -> None:
        """Makes room for cells. calamine's rows and columns end with the last saved value."""
        if not positions:
            return
        height = max(row for row, _ in positions) + 1
        width = max([*(column + 1 for _, column in positions), *map(len, self.cells)])
        self.cells += [[] for _ in range(height - len(self.cells))]
        for cells in self.cells:
            cells += [""] * (width - len(cells))

    def _add_results(self, results: dict[CellPosition, Any]) -> None:
        for (row, column), result in results.items():
            self.layout.texts.get(row, {}).pop(column, None)
            if result is None:
                self.uncomputed.append((row, column))
            self.cells[row][column] = NOT_COMPUTED if result is None else result

    def _format_row(self, row: int, conditional_codes: dict[int, str] | None) -> None:
        cells = self.cells[row]
        styles = self.layout.styles.get(row, {})
        if conditional_codes:
            styles = styles | {
                column: styles.get(column, PLAIN)._replace(number_format=code)
                for column, code in conditional_codes.items()
            }
        texts = self.layout.texts.get(row, {})
        for column, value in enumerate(cells):
            if value == "" and column not in texts:
                continue
            if column in texts:
                text = texts[column]
            elif style := styles.get(column):
                text = self._styled(value, style)
            else:
                text = number_formats.general(value)
            # To show nothing for zero is tidiness, and hides nothing.
            if not text and number_formats.general(value) not in ("", "0", "00:00:00"):
                self.blanked.append((row, column))
            # A bare number is known for one by its looks.
            if column in styles or column in texts:
                if symbols.UNKNOWN in text:
                    self.has_unknown_symbols = True
                is_number = not isinstance(value, str | bool)
                if text and is_number:
                    text = NumericText(text)
            if self.as_data:
                text = self._with_value(text, value, styles.get(column, PLAIN))
            cells[column] = text

    def _with_value(self, text: str, value: Any, style: CellStyle) -> str:
        if isinstance(value, str):
            # OpenDocument's layout has a link's address in the text already.
            is_link = text.startswith(f"{value} (") and links.SCHEME.match(text, len(value) + 2)
            return value if is_link else text
        if isinstance(value, bool | CellError):
            return text
        # A format that shows a word in place of a number hides the number.
        if not DIGIT.search(text) and (value != 0 or any(map(str.isalpha, text))):
            return str(text)
        meant = number_formats.meant(value, style.number_format, self.epoch)
        if meant is None:
            return ""
        return StoredNumber.of(text, meant)

    def _styled(self, value: Any, style: CellStyle) -> str:
        if value == NOT_COMPUTED:
            return NOT_COMPUTED
        text = number_formats.shown(value, style.number_format, self.epoch)
        if style.font.symbol_font and not isinstance(value, CellError):
            text = symbols.shown(text, style.font.symbol_font)
        return struck(text) if style.font.is_struck else text

    def _drop_faint_text(self) -> None:
        """Takes out text in the colour of its fill, except where either may be another."""
        faint = dict(self.layout.faint)
        by_row = sorted(faint)
        for top, left, bottom, right in set(self.layout.recoloured):
            start, stop = bisect_left(by_row, (top, 0)), bisect_left(by_row, (bottom + 1, 0))
            for row, column in by_row[start:stop]:
                if left <= column <= right:
                    faint.pop((row, column), None)
        for (row, column), rest in faint.items():
            if row < self.height and column < self.width and self.cells[row][column]:
                self.cells[row][column] = rest
                if rest:
                    self.has_hidden_text = True
                else:
                    self.blanked.append((row, column))

    def _add_links(self, by_formula: dict[CellPosition, str]) -> None:
        by_cell = {}
        for area, address in self.layout.links:
            by_cell.update(dict.fromkeys(area.positions(self.height, self.width), address))
        for (row, column), address in (by_cell | by_formula).items():
            if row < self.height and column < self.width and (text := self.cells[row][column]):
                self.cells[row][column] = _like(text, links.with_address(text, address))

    def _visible_merges(self) -> Iterator[CellRange]:
        """Each merged cell's place among the visible rows and columns, with its text moved there.

        A merged cell shows its text for as long as any part of it is visible.
        """
        for area in self.layout.merged:
            top = bisect_left(self.rows, area.top)
            left = bisect_left(self.columns, area.left)
            bottom = bisect_right(self.rows, area.bottom) - 1
            right = bisect_right(self.columns, area.right) - 1
            if top > bottom or left > right:
                continue
            text = self.cells[area.top][area.left]
            for row, column in area.positions(self.height, self.width):
                self.cells[row][column] = ""
            self.cells[self.rows[top]][self.columns[left]] = text
            yield CellRange(top, left, bottom, right)


def _last_texts(layout: SheetLayout) -> list[CellPosition]:
    """The last cell with a text in each row. One that names no type has no value for calamine."""
    positions = []
    for row, texts in layout.texts.items():
        if columns := [column for column, text in texts.items() if text]:
            positions.append((row, max(columns)))
    return positions


def _indexes(ranges: list[range], count: int) -> set[int]:
    return {index for span in ranges for index in range(max(span.start, 0), min(span.stop, count))}


def _like(original: str, text: str) -> str:
    """A text that counts as a number if the one that it was made from does."""
    if isinstance(original, StoredNumber):
        return StoredNumber.of(text, original.value)
    return NumericText(text) if table_detection.is_number(original) else text
