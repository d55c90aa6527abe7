"""What readers are given, and what they give back."""

from dataclasses import dataclass, field
from pathlib import Path

# Left, top, right and bottom, as fractions of the page.
BoundingBox = tuple[float, float, float, float]


@dataclass
class File:
    """A file to read. Reading it fills in the rest."""

    path: Path
    suffix: str
    # Empty until someone has chosen one, or it has been guessed.
    encoding: str = ""
    # The module in `readers` that read it.
    kind: str = ""
    hidden_sheets: list[str] = field(default_factory=list)
    # Of a web page: each link's address as it is written, and its text.
    links: dict[str, str] = field(default_factory=dict)


@dataclass
class DocumentPart:
    """A page, a slide, a section or some rows of a file."""

    text: str
    # How much of the file has been read by the end of this part, from 0 to 1.
    done: float = 1
    page: int | None = None
    # What is printed on the page, where that is not its number.
    label: str = ""
    heading: str = ""
    sheet: str = ""
    rows: str = ""
    scanned: bool = False
    # Where OCR found each piece of the text.
    seen: list[tuple[str, BoundingBox]] = field(default_factory=list)
    # The text, the search terms and the boxes of each of its passages.
    passages: list[tuple[str, str, list[BoundingBox]]] = field(default_factory=list)
