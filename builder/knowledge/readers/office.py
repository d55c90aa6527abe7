"""Word, OpenDocument, RTF and EPUB. anydoc's own Markdown would put escapes inside words."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

import anydoc
from PIL import Image

from builder.knowledge import ocr, table_detection, tables
from builder.knowledge.parts import DocumentPart, File
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.readers import package, superscripts
from builder.knowledge.readers.markdown import sections

SMALLEST_PICTURE = 100


def read(file: File) -> Iterator[DocumentPart]:
    data = package.prepared(file.path.read_bytes())
    document = parse(data, anydoc.format_from_extension(file.suffix))
    writer = MarkdownWriter(document)
    if margins := package.margins(data):
        yield DocumentPart(margins, done=0)
    yield from sections(writer.write(document.blocks))
    yield from writer.scans()


def parse(data: bytes, named: anydoc.Format | None) -> anydoc.Document:
    try:
        return anydoc.to_document(data, anydoc.format_from_bytes(data) or named)
    except anydoc.EncryptedError:
        raise UnreadableFile("password") from None
    except anydoc.ResourceLimitError as error:
        raise UnreadableFile("unpacks", error.limit) from None


class MarkdownWriter:
    """Writes blocks as text, with Markdown for headings, lists and tables alone."""

    def __init__(self, document: anydoc.Document) -> None:
        self._assets = document.assets
        self._notes = {note.id: note for note in document.notes}
        self._cited: list[anydoc.Note] = []
        self._pictures: list[int] = []
        self._length = 0

    def write(self, blocks: list[anydoc.Block], between: str = "\n\n") -> str:
        return superscripts.marked(between.join(filter(str.strip, map(self._block, blocks))))

    def scans(self) -> Iterator[DocumentPart]:
        """What OCR reads in the pictures since the last call, if there was little else."""
        pictures, length = dict.fromkeys(self._pictures), self._length
        self._pictures, self._length = [], 0
        for number in pictures if length < ocr.LITTLE_TEXT else []:
            # Some are drawings, in formats that only Windows can paint.
            with suppress(OSError, Image.DecompressionBombError):
                image = Image.open(BytesIO(self._assets[number].data), formats=ocr.FORMATS)
                if min(image.size) >= SMALLEST_PICTURE:
                    yield ocr.read(image)

    def _block(self, block: anydoc.Block) -> str:
        match block.kind:
            case "heading":
                title = " ".join(self._inline(block.content).split())
                return title and f"{'#' * (block.level or 1)} {title}"
            case "paragraph":
                text, notes, self._cited = self._inline(block.content), self._cited, []
                return "\n".join([text, *(f"({self.write(note.blocks, ' ')})" for note in notes)])
            case "list" if block.list:
                return self._list(block.list)
            case "table" if block.table:
                return self._table(block.table)
            case "code_block":
                return f"````\n{block.text}\n````"
        return block.text or self.write(block.blocks or [])

    def _inline(self, content: list[anydoc.Inline] | None) -> str:
        return "".join(map(self._piece, content or []))

    def _piece(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "line_break":
                return "\n"
            case "checkbox":
                return "☑ " if inline.checked else "☐ "
            case "image":
                if inline.source and inline.source.asset_id is not None:
                    self._pictures.append(inline.source.asset_id)
                return f" {inline.alt} " if inline.alt else ""
            case "note_ref" if note := self._notes.pop(inline.note_id or "", None):
                self._cited.append(note)
        text = inline.text or ""
        self._length += len(text)
        # Struck out, an old price must not read as the price.
        struck = inline.style and inline.style.strike and text.strip()
        return f"~~{text}~~" if struck else text or self._inline(inline.content)

    def _list(self, items: anydoc.List) -> str:
        lines = []
        for number, item in enumerate(items.items, items.start):
            marker = {"bullet": "-", "lower_alpha": f"{chr(97 + (number - 1) % 26)}."}
            label = item.marker_label or marker.get(items.marker, f"{number}.")
            lines.append(f"{label} " + self.write(item.blocks, "\n").replace("\n", "\n  "))
        return "\n".join(lines)

    def _table(self, table: anydoc.Table) -> str:
        slots = [[slot.cell for slot in row] for row in table.grid]
        if table.kind == "layout" or len(slots) == 1 or len(slots[0]) == 1:
            return "\n\n".join(self.write(cell.blocks) for row in slots for cell in row if cell)
        rows = [[_flat(self.write(cell.blocks)) if cell else "" for cell in row] for row in slots]
        for top, row in enumerate(slots):
            for left, cell in enumerate(row):
                if cell and cell.row_span * cell.col_span > 1:
                    table_detection.merge(
                        rows, top, left, top + cell.row_span - 1, left + cell.col_span - 1
                    )
        return tables.markdown(rows)


def _flat(text: str) -> str:
    """A cell's text on one line. A table inside it becomes a list."""
    lines = (line.strip("| ").replace(" | ", ", ") for line in text.split("\n"))
    return " ".join(" ".join(line for line in lines if line.strip("-, ")).split()) or text.strip()
