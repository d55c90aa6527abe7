"""Reads Word, OpenDocument, RTF and EPUB files."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from string import ascii_lowercase

import anydoc
from PIL import Image

from builder.knowledge import ocr, table_detection, tables
from builder.knowledge.parts import DocumentPart, FileToRead
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.readers import package, superscripts
from builder.knowledge.readers.markdown import sections
from builder.knowledge.table_detection import CellRange

MIN_PICTURE_PIXELS = 100


def read(file: FileToRead) -> Iterator[DocumentPart]:
    data = package.prepare(file.path.read_bytes())
    document = parse(data, anydoc.format_from_extension(file.suffix))
    writer = MarkdownWriter(document)
    margin_text = package.headers_and_footers(data)
    if margin_text:
        yield DocumentPart(margin_text, progress=0)
    yield from sections(writer.write(document.blocks))
    yield from writer.scans()


def parse(data: bytes, default_format: anydoc.Format | None) -> anydoc.Document:
    try:
        return anydoc.to_document(data, anydoc.format_from_bytes(data) or default_format)
    except anydoc.EncryptedError:
        raise UnreadableFile("password") from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableFile("unpacks", error.limit) from None


class MarkdownWriter:
    """Writes blocks as text, with Markdown for headings, lists and tables alone.

    anydoc's own Markdown would put escapes inside words.
    """

    def __init__(self, document: anydoc.Document) -> None:
        self._assets = document.assets
        self._uncited_notes = {note.id: note for note in document.notes}
        # These are written after the paragraph that cites them.
        self._cited_notes: list[anydoc.Note] = []
        # The pictures, and the amount of text, since the last call of `scans`.
        self._picture_ids: list[int] = []
        self._text_length = 0

    def write(self, blocks: list[anydoc.Block], separator: str = "\n\n") -> str:
        texts = [self._block(block) for block in blocks]
        return superscripts.resolve(separator.join(text for text in texts if text.strip()))

    def scans(self) -> Iterator[DocumentPart]:
        """What OCR reads in the pictures since the last call, if there was little else."""
        picture_ids = dict.fromkeys(self._picture_ids)
        has_little_text = self._text_length < ocr.LITTLE_TEXT
        self._picture_ids = []
        self._text_length = 0
        if not has_little_text:
            return
        for picture_id in picture_ids:
            # Some are drawings, in formats that only Windows can paint.
            with suppress(OSError, Image.DecompressionBombError):
                image = Image.open(BytesIO(self._assets[picture_id].data), formats=ocr.FORMATS)
                if min(image.size) >= MIN_PICTURE_PIXELS:
                    yield ocr.read(image)

    def _block(self, block: anydoc.Block) -> str:
        match block.kind:
            case "heading":
                return self._heading(block)
            case "paragraph":
                return self._paragraph(block)
            case "list" if block.list:
                return self._list(block.list)
            case "table" if block.table:
                return self._table(block.table)
            case "code_block":
                return f"````\n{block.text}\n````"
        return block.text or self.write(block.blocks or [])

    def _heading(self, block: anydoc.Block) -> str:
        title = " ".join(self._inlines(block.content).split())
        if not title:
            return ""
        return f"{'#' * (block.level or 1)} {title}"

    def _paragraph(self, block: anydoc.Block) -> str:
        lines = [self._inlines(block.content)]
        notes = self._cited_notes
        self._cited_notes = []
        for note in notes:
            lines.append(f"({self.write(note.blocks, ' ')})")
        return "\n".join(lines)

    def _inlines(self, content: list[anydoc.Inline] | None) -> str:
        return "".join(map(self._inline, content or []))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "line_break":
                return "\n"
            case "checkbox":
                return "☑ " if inline.checked else "☐ "
            case "image":
                if inline.source and inline.source.asset_id is not None:
                    self._picture_ids.append(inline.source.asset_id)
                return f" {inline.alt} " if inline.alt else ""
            case "note_ref":
                note = self._uncited_notes.pop(inline.note_id or "", None)
                if note:
                    self._cited_notes.append(note)
        text = inline.text or ""
        self._text_length += len(text)
        # Struck out, an old price must not read as the price.
        if inline.style and inline.style.strike and text.strip():
            return f"~~{text}~~"
        return text or self._inlines(inline.content)

    def _list(self, listing: anydoc.List) -> str:
        lines = []
        for number, item in enumerate(listing.items, listing.start):
            label = item.marker_label or _list_label(listing.marker, number)
            text = self.write(item.blocks, "\n").replace("\n", "\n  ")
            lines.append(f"{label} {text}")
        return "\n".join(lines)

    def _table(self, table: anydoc.Table) -> str:
        grid = [[slot.cell for slot in row] for row in table.grid]
        if table.kind == "layout" or len(grid) == 1 or len(grid[0]) == 1:
            return "\n\n".join(self.write(cell.blocks) for row in grid for cell in row if cell)
        rows = [[""] * len(row) for row in grid]
        merged_ranges = []
        for top, row in enumerate(grid):
            for left, cell in enumerate(row):
                if not cell:
                    continue
                rows[top][left] = _on_one_line(self.write(cell.blocks))
                if cell.row_span * cell.col_span > 1:
                    bottom = top + cell.row_span - 1
                    right = left + cell.col_span - 1
                    merged_ranges.append(CellRange(top, left, bottom, right))
        for merged_range in merged_ranges:
            table_detection.merge(rows, merged_range)
        return tables.markdown(rows)


def _list_label(marker: str, number: int) -> str:
    if marker == "bullet":
        return "-"
    if marker == "lower_alpha":
        return f"{ascii_lowercase[(number - 1) % 26]}."
    return f"{number}."


def _on_one_line(text: str) -> str:
    """A cell's text on one line. A table inside it becomes a list."""
    words = []
    for line in text.split("\n"):
        line = line.strip("| ").replace(" | ", ", ")
        if line.strip("-, "):
            words += line.split()
    return " ".join(words) or text.strip()
