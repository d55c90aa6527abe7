"""A child process that reads files. A parser that hangs or crashes takes nothing with it."""

import logging
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import accumulate, pairwise
from pathlib import Path

import anydoc

from builder.knowledge import formats, tables
from builder.knowledge.normalize import mend, skeleton
from builder.knowledge.parts import BoundingBox, DocumentPart, File
from builder.knowledge.problems import UnreadableFile
from builder.knowledge.search_terms import indexed
from builder.lib import child_process

NOTHING_FOUND = {"pdf": "picture", "image": "picture", "workbook": "no_cells"}


def parts(file: File) -> Iterator[DocumentPart]:
    file.kind = _kind(file)
    count, found = 0, False
    for part in import_module(f"builder.knowledge.readers.{file.kind}").read(file):
        part.text, part.heading, part.label = map(mend, (part.text, part.heading, part.label))
        part.text = part.text.strip()
        pieces = [part.text] if part.rows and "\n|" in part.text else tables.passages(part.text)
        for text, boxes in zip(pieces, _boxes(pieces, part.seen), strict=True):
            part.passages.append((text, indexed(part.heading, text), boxes))
        if (count := count + len(pieces)) > formats.MAX_PASSAGES:
            raise UnreadableFile("too_much_text", f"{formats.MAX_PASSAGES:,}")
        found = found or any(map(str.isalnum, part.text))
        yield part
    if not found:
        raise UnreadableFile(NOTHING_FOUND.get(file.kind, "no_text"))


def _kind(file: File) -> str:
    """Its bytes count for more than its name: many an .xls file is a web page or a CSV."""
    named = formats.READERS.get(file.suffix, "plain")
    with file.path.open("rb") as stream:
        start = stream.read(2048)
    if start.startswith(b"%PDF-"):
        return "pdf"
    if start.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        return "image"
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file.path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > formats.MAX_UNPACKED_BYTES:
                raise UnreadableFile("unpacks", f"> {formats.MAX_UNPACKED_BYTES // 2**20:,} MB")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")):
        data = file.path.read_bytes()
        if found := anydoc.format_from_bytes(data):
            return formats.READERS[f".{found}"]
        if named not in ("office", "slides", "workbook"):
            raise UnreadableFile("unsupported")
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableFile("password")
    elif file.suffix in (".xls", ".doc"):
        return _disguised(start.replace(b"\0", b"").lower(), file.suffix)
    return named


def _disguised(start: bytes, suffix: str) -> str:
    if re.search(rb"(?m)^content-type:\s*multipart/|^mime-version:", start):
        return "mhtml"
    if b"<html" not in start and re.search(rb"<\?mso-app|office:spreadsheet|/wordml", start):
        raise UnreadableFile("office_xml")
    if b"<html" in start or b"<table" in start:
        return "html"
    return "delimited" if suffix == ".xls" else "plain"


def _boxes(pieces: list[str], seen: list[tuple[str, BoundingBox]]) -> Iterator[list[BoundingBox]]:
    """Hands the lines that OCR found to the passages that they ended up in."""
    edges = [0, *accumulate(len(skeleton(text)) for text, _ in seen)]
    lines = list(zip(pairwise(edges), seen, strict=True))
    cuts = [0, *accumulate(len(skeleton(piece)) if seen else 0 for piece in pieces)]
    for start, end in pairwise(cuts):
        yield [box for (first, last), (_, box) in lines if first < end and last > start]


def main() -> None:
    orders, send = child_process.begin()
    child_process.limit_memory(formats.MAX_GIGABYTES)
    # Old web pages leave thousands of tags unclosed.
    sys.setrecursionlimit(20_000)
    if hasattr(os, "nice"):
        os.nice(10)
    for order in orders:
        file = File(Path(order["path"]), order["suffix"], order["encoding"])
        ending = _read(file, send)
        send(file=vars(file) | {"path": ""}, **ending)


def _read(file: File, send: Callable[..., None]) -> dict[str, object]:
    try:
        for part in parts(file):
            send(part=vars(part))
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
