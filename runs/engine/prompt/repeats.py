"""Refers to the text of a file that a prompt already has, in place of repeating it.

Steps store their sources whole. Which of them are repeats is worked out for each prompt, from what
that prompt holds, so a reference never leads to another branch or to text that was cut.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from builder.knowledge.text_blocks import is_row
from runs.engine.models import Source, Step
from runs.engine.prompt import tool_results

# A part of a source that is shorter than this is repeated, as a reference would be as long.
MIN_PART_LENGTH = 80


@dataclass(frozen=True)
class Quoted:
    """A source as one of a prompt's texts has it."""

    # The position of that text, and the source's number.
    key: tuple[int, int]
    source: Source
    text: str


class Repeats:
    """The repeats in one prompt. Call `shorten`, fit the prompt, and start again unless `hold`."""

    def __init__(self, steps: Iterable[Step]) -> None:
        with_files = [
            step
            for step in steps
            if step.built_in_tool
            and step.status == Step.Status.DONE
            and any(source.document_id and source.number for source in step.source_list)
        ]
        self._steps = {tool_results.for_model(step): step for step in with_files}
        self._referred_to: list[Quoted] = []
        # The keys of the sources that fitting has cut or dropped.
        self._lost: set[tuple[int, int]] = set()

    def shorten(self, texts: Sequence[str]) -> list[str]:
        """A prompt's texts in order, with references in those that are results of the steps."""
        self._referred_to = []
        earlier: list[Quoted] = []
        shortened = []
        for position, text in enumerate(texts):
            step = self._steps.get(text)
            if not step:
                shortened.append(text)
                continue
            source_texts = []
            for source in step.source_list:
                key = (position, source.number or 0)
                quoted = Quoted(key, source, self._without_repeats(source, earlier))
                source_texts.append(quoted.text)
                if source.document_id and source.number and key not in self._lost:
                    earlier.append(quoted)
            shortened.append(tool_results.for_model(step, source_texts))
        return shortened

    def hold(self, fitted: Sequence[str]) -> bool:
        """Whether the fitted texts have all that is referred to. Notes what they have lost."""
        lost = set()
        for quoted in self._referred_to:
            block = tool_results.quoted(quoted.source, quoted.text)
            if not any(block in text for text in fitted):
                lost.add(quoted.key)
        self._lost |= lost
        return not lost

    def _without_repeats(self, source: Source, earlier: list[Quoted]) -> str:
        overlapping = [quoted for quoted in earlier if _overlap(quoted.source, source)]
        if not overlapping:
            return source.text
        for quoted in overlapping:
            if source.text in quoted.text:
                self._referred_to.append(quoted)
                return _reference([quoted])
        first_with: dict[str, Quoted] = {}
        for quoted in overlapping:
            for line in quoted.text.split("\n"):
                first_with.setdefault(line, quoted)
        lines = source.text.split("\n")
        pieces: list[str] = []
        for is_repeat, group in groupby(_marked(lines, first_with), lambda pair: pair[1]):
            run = [line for line, _is_repeat in group]
            text = "\n".join(run)
            if is_repeat and (len(text) >= MIN_PART_LENGTH or len(run) == len(lines)):
                originals = [first_with[line] for line in run if line]
                self._referred_to += originals
                text = _reference(originals)
            pieces.append(text)
        return "\n".join(pieces)


def _overlap(first: Source, second: Source) -> bool:
    """Whether two sources share a passage. Equal words elsewhere in a file are no repeat."""
    return first.number == second.number or (
        first.document_id == second.document_id
        and not set(first.passages).isdisjoint(second.passages)
    )


def _marked(lines: list[str], known: dict[str, Quoted]) -> list[tuple[str, bool]]:
    """Each line, and whether it can be left out. A table with new rows keeps its header."""
    marked: list[tuple[str, bool]] = []
    for is_table, group in groupby(lines, is_row):
        block = list(group)
        has_new_rows = is_table and not all(line in known for line in block)
        for position, line in enumerate(block):
            if not line:
                marked.append((line, bool(marked) and marked[-1][1]))
            else:
                marked.append((line, line in known and not (has_new_rows and position == 0)))
    return marked


def _reference(originals: list[Quoted]) -> str:
    numbers = dict.fromkeys(f"[{quoted.source.number}]" for quoted in originals)
    return f"(Already given above, in {' and '.join(numbers)}.)"
