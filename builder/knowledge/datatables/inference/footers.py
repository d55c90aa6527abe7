"""Finds where the notes under a table start."""

import re
from collections.abc import Sequence
from itertools import pairwise

from builder.knowledge.datatables.inference import dates, labels, number_forms
from builder.knowledge.datatables.inference.blocks import TableBlock
from builder.knowledge.datatables.inference.figures import (
    SAMPLE_ROWS,
    ColumnKinds,
    cell_at,
    filled,
    follows_gap,
    is_figure,
    text_of,
)
from builder.knowledge.table_detection import MERGED, StoredNumber, TableRow, count_filled

MAX_FOOTER_ROWS = 50
# A text of this many words is a sentence, and no name.
SENTENCE_WORDS = 7
COUNT_OR_CAPTION = re.compile(r"[\d:：]|大写")


def start_of(block: TableBlock, kinds: ColumnKinds) -> int:
    """The index of the first row of the notes under a table."""
    body = block.body
    width = block.width
    start = _closing_rule(body)
    while start > max(1, len(body) - MAX_FOOTER_ROWS) and (
        _may_be_note(body[start - 1], width, kinds) or _is_signature(body[start - 1], body, kinds)
    ):
        start -= 1
    is_spaced = len(body) > 2 and all(follows_gap(b, a) for a, b in pairwise(body[:SAMPLE_ROWS]))
    for index in range(start, len(body)):
        row, above = body[index], body[index - 1]
        text = text_of(row)
        is_set_off = follows_gap(row, above) and not is_spaced
        if width == 1:
            if labels.is_note(text) and (is_set_off or kinds.figures):
                return index
            continue
        is_remark = labels.is_note(text) or MERGED in row.cells or _is_sentence(row, body[:start])
        is_foreign = ":" in text or "：" in text or _is_out_of_place(row, body[:index])
        follows_total = labels.says_total(above.cells) and not labels.says_total(row.cells)
        is_signed = _is_signature(row, body, kinds) and _asks_for_names(row)
        if is_remark or is_signed or (is_set_off and is_foreign) or follows_total:
            return index
    return len(body)


def _closing_rule(body: list[TableRow]) -> int:
    """The index of a line of dashes with only remarks under it, or else the number of rows."""
    start = len(body)
    for index in range(len(body) - 1, max(0, len(body) - MAX_FOOTER_ROWS), -1):
        if labels.RULE.fullmatch(text_of(body[index]).replace(" ", "")):
            start = index
        elif not _is_captioned(body[index], body[0]):
            break
    return start


def _is_captioned(row: TableRow, first: TableRow) -> bool:
    """Whether a row starts as a remark or "Signed: Ann" does, and the table's first does not."""
    column = filled(row.cells)[0]
    text = row.cells[column]
    usual = cell_at(first, column)
    if labels.label_of(text) or labels.CAPTION.match(usual) or labels.SIGNATURE.match(usual):
        return False
    return labels.is_note(text) or bool(labels.CAPTION.match(text) or labels.SIGNATURE.match(text))


def _asks_for_names(row: TableRow) -> bool:
    """Whether a row is more than one with a colon in its first cell, as "Re: lunch" is."""
    first = row.cells[filled(row.cells)[0]]
    return bool(labels.SIGNATURE.match(first)) or _count_captions(row) > 1


def _count_captions(row: TableRow) -> int:
    return sum(bool(labels.CAPTION.match(cell)) for cell in row.cells)


def _is_signature(row: TableRow, body: list[TableRow], kinds: ColumnKinds) -> bool:
    """Whether a row of any width is a remark: it has no amount or date where the data has."""
    if not _is_captioned(row, body[0]):
        return False
    if not kinds.figures:
        return _count_captions(row) > 1
    for column in kinds.figures:
        usual = next(filter(is_figure, (cell_at(other, column) for other in body)), "")
        cell = cell_at(row, column)
        # Whoever signed it may have written the day under the table's dates.
        is_signed = _is_date(cell) and labels.is_note(text_of(row)) and len(kinds.figures) > 1
        if is_figure(cell) and _is_date(cell) == _is_date(usual) and not is_signed:
            return False
    return True


def _is_date(cell: str) -> bool:
    if isinstance(cell, StoredNumber):
        return not isinstance(cell.value, int | float)
    return bool(dates.written(cell))


def _may_be_note(row: TableRow, width: int, kinds: ColumnKinds) -> bool:
    columns = filled(row.cells)
    first = row.cells[columns[0]]
    figures = [cell for column in kinds.figures if is_figure(cell := cell_at(row, column))]
    if labels.is_note(first) and not labels.says_total(row.cells):
        # "Printed T-shirt" with a price is a product.
        if not all(map(_is_date, figures)) and not COUNT_OR_CAPTION.search(first):
            return False
        return len(columns) < width or width == 1 or first.endswith((":", "："))
    return not figures and len(columns) <= max(1, width / 2)


def _is_out_of_place(row: TableRow, data: Sequence[TableRow]) -> bool:
    """Whether a row has one cell, which is not written as the data above it is."""
    column, *others = filled(row.cells)
    shape = number_forms.shape_of(row.cells[column])
    above = [number_forms.shape_of(cell_at(other, column)) for other in data[-SAMPLE_ROWS:]]
    is_sparse = (
        sum(count_filled(other.cells) == 1 for other in data[-SAMPLE_ROWS:]) > len(above) / 2
    )
    is_longer = len(shape.split()) > max(len(text.split()) for text in above)
    return not others and shape not in above and (is_longer or not is_sparse)


def _is_sentence(row: TableRow, data: Sequence[TableRow]) -> bool:
    """Whether a row's one text is a sentence, where its column has none."""
    column, *others = filled(row.cells)
    text = row.cells[column]
    longest = max((len(cell_at(other, column)) for other in data[-SAMPLE_ROWS:]), default=0)
    is_long = len(text.split()) >= SENTENCE_WORDS or text.endswith("。")
    return not others and is_long and len(text) > 1.5 * longest
