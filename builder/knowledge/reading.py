"""A child process that reads one file. A parser that hangs or crashes takes nothing with it."""

import logging
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from builder import child, text
from builder.knowledge import formats
from builder.knowledge.parts import Part
from builder.knowledge.problems import Unreadable
from builder.knowledge.split import split
from builder.knowledge.terms import terms

CONTROLS = re.compile("[\x01-\x08\x0b-\x1f]")


def parts(path: Path, suffix: str) -> Iterator[Part]:
    reader = import_module(f"builder.knowledge.readers.{formats.READERS[suffix]}")
    found = False
    for part in reader.read(path):
        part.text = CONTROLS.sub(" ", text.storable(part.text)).strip()
        part.heading = text.storable(part.heading)
        part.passages = [(p, " ".join(terms(f"{part.heading}.\n{p}"))) for p in split(part.text)]
        found = found or any(indexed for _, indexed in part.passages)
        yield part
    if not found:
        raise Unreadable("no_text")


def main() -> None:
    order, send = child.begin()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (formats.MAX_GIGABYTES * 2**30,) * 2)
    try:
        for part in parts(Path(order["path"]), order["suffix"]):
            send(part=asdict(part))
        send(end=True)
    except Unreadable as error:
        send(problem=error.problem, detail=error.detail)
    except MemoryError:
        send(problem="memory", detail=formats.MAX_GIGABYTES)
    except Exception as error:
        logging.warning("A %s file could not be read: %r", order["suffix"], error)
        send(problem="damaged", detail="")


if __name__ == "__main__":
    main()
