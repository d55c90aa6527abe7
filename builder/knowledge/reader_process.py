"""A child process that reads files. A parser that hangs or crashes takes nothing with it.

`ingest.read` sends it a `FileToRead`. It answers with a `part` message for each part and a
`picture` message for each picture that goes to OCR. Then comes a `file` message, which has a
`problem` if the file could not be read.
"""

import gc
import logging
import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module

import chardet

from builder.knowledge import format_detection, formats, tables
from builder.knowledge.normalize import clean, skeleton
from builder.knowledge.parts import (
    BoundingBox,
    DocumentPart,
    ExtractedPassage,
    FileToRead,
    TextLine,
)
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.search_terms import passage_terms
from builder.lib import child_process

# The problem of a file with no text, by its reader, where there is a better one than "no_text".
NO_TEXT_PROBLEMS = {"pdf": "picture", "image": "picture", "workbook": "no_cells"}
# This many letters at either end of a line show which passage it is in.
LINE_END_LETTERS = 20


def parts(file: FileToRead) -> Iterator[DocumentPart]:
    """The parts of a file, cleaned and cut into passages. Raises UnreadableFile."""
    file.kind = format_detection.reader_name(file)
    if file.encoding_may_be_guess and file.encoding == _earlier_guess(file):
        file.encoding = ""
    file.encoding_may_be_guess = False
    file.encoding_is_chosen = bool(file.encoding)
    reader = import_module(f"builder.knowledge.readers.{file.kind}")
    passage_count = 0
    has_text = False
    for part in reader.read(file):
        part.text = clean(part.text).strip()
        part.heading = clean(part.heading)
        part.label = clean(part.label)
        part.passages = _passages(part)
        passage_count += len(part.passages)
        if passage_count > formats.MAX_PASSAGES:
            raise UnreadableFile("too_much_text", f"{formats.MAX_PASSAGES:,}")
        has_text = has_text or any(map(str.isalnum, part.text))
        yield part
    if not has_text and file.omissions.keys() & {"script", "script_in_pictures"}:
        raise UnreadableFile("script")
    if not has_text and "no_ocr" in file.omissions:
        raise UnreadableFile("no_ocr")
    if not has_text:
        raise UnreadableFile(NO_TEXT_PROBLEMS.get(file.kind, "no_text"))


def _earlier_guess(file: FileToRead) -> str | None:
    """The encoding that releases guessed before they recorded choices. Any other was chosen."""
    data = file.path.read_bytes()
    return chardet.detect(data, max_bytes=len(data) + 1, compat_names=False)["encoding"]


def _passages(part: DocumentPart) -> list[ExtractedPassage]:
    # `tables.sheet` has cut a spreadsheet's rows to size already.
    is_cut = part.rows and "\n|" in part.text
    texts = [part.text] if is_cut else tables.passages(part.text)
    return [
        ExtractedPassage(text, passage_terms(part.heading, text), _boxes(text, part.ocr_lines))
        for text in texts
    ]


def _boxes(text: str, lines: list[TextLine]) -> list[BoundingBox]:
    """The boxes of the OCR lines that ended up in a passage, in whole or in part."""
    if not lines:
        return []
    letters = skeleton(text)
    found = [
        (line, len(own) >= LINE_END_LETTERS / 2)
        for line in lines
        if (own := skeleton(line.text))
        and (own[:LINE_END_LETTERS] in letters or own[-LINE_END_LETTERS:] in letters)
    ]
    # A short line, such as a number, may stand elsewhere on the page too.
    long_boxes = [line.box for line, is_long in found if is_long]
    if len(long_boxes) < len(found) / 4:
        return [line.box for line, _ in found]
    top = min((box.top for box in long_boxes), default=0) - 0.05
    bottom = max((box.bottom for box in long_boxes), default=1) + 0.05
    return [line.box for line, _ in found if top <= line.middle <= bottom]


def main() -> None:
    orders, send = child_process.connect_to_parent()
    child_process.limit_memory(formats.MAX_GIGABYTES)
    # Old web pages leave thousands of tags unclosed.
    sys.setrecursionlimit(20_000)
    # A page makes thousands of small objects, and looking for cycles among them is slow.
    gc.set_threshold(50_000)
    # A thread that drives a parser needs Python only for a moment, and should not wait for it.
    sys.setswitchinterval(0.0005)
    _lower_priority()
    for order in orders:
        file = FileToRead.from_message(order)
        file.on_picture_read = lambda: send(picture=True)
        if file.is_low_priority:
            _lower_priority()
        failure = _send_parts(file, send)
        send(file=file.to_message(), **failure)


def _lower_priority() -> None:
    if hasattr(os, "nice"):
        os.nice(10)


def _send_parts(file: FileToRead, send: Callable[..., None]) -> dict[str, object]:
    """Sends a file's parts. Returns the problem that stopped it and its detail, if one did."""
    try:
        for part in parts(file):
            send(part=part.to_message())
    except UnreadableFile as error:
        return {"problem": error.problem, "detail": error.detail}
    except MemoryError:
        return {"problem": "memory", "detail": formats.MAX_GIGABYTES}
    except RecursionError:
        return {"problem": "unpacks", "detail": "depth"}
    except Exception as error:
        logging.warning("A %s file could not be read: %r", file.suffix, error)
        return {"problem": "damaged", "detail": ""}
    return {}


if __name__ == "__main__":
    main()
