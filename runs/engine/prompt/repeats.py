"""Refers to the text of a file that a prompt already has, in place of repeating it.

Steps store their sources whole. Which of them are repeats is worked out for each prompt, from what
that prompt holds, so a reference never leads to another branch or to text that was cut.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from builder.knowledge.text_blocks import is_row
from runs.engine.models import Source, Step
from runs.engine.prompt import tool_results

# A part of a source that is shorter than this is repeated, as a reference would be as long.
MIN_PART_LENGTH = 80
REFERENCE = re.compile(r"\(Already given above, in .*\)")
# After this many attempts, each further one gives up half of the texts that are still referred to.
EXACT_ATTEMPTS = 3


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
        # Nothing in the texts before this position is referred to.
        self._first_usable = 0
        self._text_count = 0
        self._attempts = 0

    def shorten(self, texts: Sequence[str]) -> list[str]:
        """A prompt's texts in order, with references in those that are results of the steps."""
        self._referred_to = []
        self._text_count = len(texts)
        earlier: dict[Hashable, list[Quoted]] = defaultdict(list)
        shortened = []
        for position, text in enumerate(texts):
            step = self._steps.get(text)
            if not step:
                shortened.append(text)
                continue
            source_texts = []
            for source in step.source_list:
                key = (position, source.number or 0)
                overlapping = {each.key: each for part in _parts(source) for each in earlier[part]}
                originals = [overlapping[each] for each in sorted(overlapping)]
                quoted = Quoted(key, source, self._without_repeats(source, originals))
                source_texts.append(quoted.text)
                is_usable = position >= self._first_usable and key not in self._lost
                if is_usable and not REFERENCE.fullmatch(quoted.text):
                    for part in _parts(source):
                        earlier[part].append(quoted)
            shortened.append(tool_results.for_model(step, source_texts))
        return shortened

    def hold(self, fitted: Sequence[str]) -> bool:
        """Whether the fitted texts have all that is referred to. Notes what they have lost."""
        prompt = "\n".join(fitted)
        referred_to = {quoted.key: quoted for quoted in self._referred_to}
        lost = [
            key
            for key, quoted in referred_to.items()
            if tool_results.quoted(quoted.source, quoted.text) not in prompt
        ]
        self._lost.update(lost)
        self._attempts += 1
        # A source that a long conversation found again and again would take an attempt each time.
        if lost and self._attempts >= EXACT_ATTEMPTS:
            last_position, _number = max(lost)
            self._first_usable = (last_position + self._text_count + 1) // 2
        return not lost

    def _without_repeats(self, source: Source, overlapping: list[Quoted]) -> str:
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


def _parts(source: Source) -> list[Hashable]:
    """What a source has in common with its repeats. Equal words elsewhere in a file are none."""
    if not (source.document_id and source.number):
        return []
    return [source.number, *((source.document_id, pk) for pk in source.passages)]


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
