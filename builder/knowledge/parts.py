from dataclasses import dataclass, field


@dataclass
class Part:
    """A page or a section of a file."""

    text: str
    # How much of the file has been read by the end of this part, from 0 to 1.
    done: float = 1
    page: int | None = None
    heading: str = ""
    # The text and the search terms of each of its passages.
    passages: list[tuple[str, str]] = field(default_factory=list)
