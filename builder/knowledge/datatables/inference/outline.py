"""Takes out of a table's rows what only lays it out: headings, repeated headers and footers."""

from dataclasses import dataclass, field

from builder.knowledge.datatables.inference import footers, headers, labels, number_forms, wording
from builder.knowledge.datatables.inference.blocks import TableBlock
from builder.knowledge.datatables.inference.figures import (
    SAMPLE_ROWS,
    ColumnKinds,
    cell_at,
    filled,
    follows_gap,
    is_word,
    text_of,
)
from builder.knowledge.parts import heading_path
from builder.knowledge.table_detection import MERGED, TableRow, count_filled

MAX_FOOTER_LENGTH = 300


@dataclass
class TableOutline:
    """A table's rows of data and its totals."""

    rows: list[TableRow] = field(default_factory=list)
    # The heading that each row stands under. Empty if the table has none.
    sections: list[str] = field(default_factory=list)
    # The indexes of the rows that come after a gap or a heading.
    starts: list[int] = field(default_factory=list)
    title: list[TableRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def of(block: TableBlock) -> TableOutline:
    outline = TableOutline(title=list(block.above))
    kinds = ColumnKinds(block.body[:SAMPLE_ROWS])
    end = footers.start_of(block, kinds)
    body, footer = block.body[:end], [*block.body[end:], *block.below]
    repeats = _repeated_headers(block, body)
    lone = []
    if block.width > 1:
        lone = [index for index, row in enumerate(body) if count_filled(row.cells) == 1]
    lone = [index for index in lone if index not in repeats]
    titles = {text_of(row) for row in block.above}
    notes = {index for index in lone if _is_note(body[index], titles, repeats, index)}
    lone = [index for index in lone if index not in notes and is_word(text_of(body[index]))]
    headings = _headings(block, body, lone, repeats, kinds)

    path: list[str] = []
    if headings and repeats and block.above and min(headings) > 0:
        # The first part's heading stands above the header, as the others' do.
        path = [text_of(outline.title.pop())]
    _collect(outline, body, headings, repeats | notes, path)

    if repeats:
        where = wording.rows(body[index].number for index in sorted(repeats))
        outline.notes.append(f"The header comes again in {where}, left out.")
    if remarks := [*(body[index] for index in sorted(notes)), *footer]:
        where = wording.rows(row.number for row in remarks)
        text = " | ".join(dict.fromkeys(map(text_of, remarks)))
        outline.notes.append(
            f"Left out as notes: {where}: {wording.quoted(text, MAX_FOOTER_LENGTH)}."
        )
    return outline


def _collect(
    outline: TableOutline,
    body: list[TableRow],
    headings: set[int],
    skipped: set[int],
    path: list[str],
) -> None:
    """Adds the rows that are left to an outline, each under its heading."""
    run: list[str] = []
    section = heading_path(path)
    previous = None
    for index, row in enumerate(body):
        if index in headings:
            run.append(text_of(row).rstrip(":："))
        elif index not in skipped:
            if run:
                # Fewer headings in a row than before replace only the inner ones.
                path = path[: max(len(path) - len(run), 0)] + run
                section = heading_path(path)
                run = []
            elif headings and previous and _closes_section(previous, row, path):
                section = heading_path(path[:-1])
            if previous and follows_gap(row, previous):
                outline.starts.append(len(outline.rows))
            outline.rows.append(row)
            if headings:
                outline.sections.append(section)
            previous = row


def _closes_section(previous: TableRow, row: TableRow, path: list[str]) -> bool:
    if not path or not labels.says_total(previous.cells):
        return False
    return follows_gap(row, previous) or labels.is_total_of(path[-1], previous.cells)


def _repeated_headers(block: TableBlock, body: list[TableRow]) -> set[int]:
    repeats = set()
    for header in block.header:
        key = headers.key_of(header)
        column = filled(header.cells)[0]
        for index, row in enumerate(body):
            if cell_at(row, column).casefold() == key[0] and headers.key_of(row) == key:
                repeats.add(index)
    return repeats


def _is_note(row: TableRow, titles: set[str], repeats: set[int], index: int) -> bool:
    """Whether a row with one cell is a remark, or what a report prints on each page."""
    text = text_of(row)
    return labels.is_note(text) or (
        text in titles and not repeats.isdisjoint(range(index, index + 5))
    )


def _headings(
    block: TableBlock, body: list[TableRow], lone: list[int], repeats: set[int], kinds: ColumnKinds
) -> set[int]:
    """Which of the rows with one word are headings. The others are rows with much missing."""
    lone = [index for index in lone if index + 1 < len(body)]
    if not lone:
        return set()
    if _are_like_data(body, lone):
        return {index for index in lone if MERGED in body[index].cells}
    left = min(kinds.figures | kinds.words, default=0)
    lone_set = set(lone)
    has_titled_parts = bool(block.above) and all(
        index - 1 in lone_set or index - 1 in repeats for index in repeats
    )
    sure: set[int] = set()
    likely = []
    for index in reversed(lone):
        row = body[index]
        [column] = filled(row.cells)
        if column > left and MERGED not in row.cells:
            continue
        is_foreign = column not in kinds.words and len(lone) < len(body) / 2
        opens = (has_titled_parts and index + 1 in repeats) or index + 1 in sure
        is_marked = MERGED in row.cells or text_of(row).endswith((":", "："))
        if is_marked or opens or (is_foreign and (column < left or lone[0] == 0)):
            sure.add(index)
        else:
            likely.append(index)
    if sure or not likely or lone[0] > 0:
        return sure | {index for index in likely if sure and _is_set_off(body, index, lone_set)}
    runs = [index for index in likely if index - 1 not in lone_set]
    if len(runs) > 1 and all(_is_set_off(body, index, lone_set) for index in runs):
        return set(likely)
    return set(likely) if _stand_out(block, body, lone_set, runs) else set()


def _are_like_data(body: list[TableRow], lone: list[int]) -> bool:
    """Whether rows with one cell are too many for headings, or hold what whole rows hold."""
    if len(lone) > len(body) * 0.6:
        return True
    column = filled(body[lone[0]].cells)[0]
    full = (row for row in body if count_filled(row.cells) > 1)
    shapes = {number_forms.shape_of(cell_at(row, column)) for row in full}
    alike = sum(number_forms.shape_of(text_of(body[index])) in shapes for index in lone)
    return alike * 2 >= len(lone)


def _is_set_off(body: list[TableRow], index: int, lone: set[int]) -> bool:
    if not index or index - 1 in lone:
        return True
    above = body[index - 1]
    return follows_gap(body[index], above) or labels.says_total(above.cells)


def _stand_out(block: TableBlock, body: list[TableRow], lone: set[int], runs: list[int]) -> bool:
    """Whether rows with one cell come regularly in a table whose other rows lack little."""
    others = [row for index, row in enumerate(body) if index not in lone]
    if any(
        labels.says_total(row.cells) and text_of(body[0]).lower() in text_of(row).lower()
        for row in others
    ):
        return True
    if block.width < 3 or len(runs) < 2 or len(lone) > len(others):
        return False
    return (
        sum(count_filled(row.cells) >= max(block.width - 1, 3) for row in others)
        >= len(others) * 0.8
    )
