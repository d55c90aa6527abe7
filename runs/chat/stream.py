"""A run as server-sent events. Each holds fragments that HTMX swaps into the page by id.

The first event draws everything so far, so reloading or reconnecting loses and doubles nothing.
"""

import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from functools import partial

from django.template.loader import render_to_string
from django.utils import translation
from django.utils.html import escape

from builder.lib import sse
from builder.lib.database import in_thread
from builder.lib.text import storable, unescape_json
from builder.providers.deltas import Reset, TextDelta, ThinkingDelta, ToolArgumentsDelta
from builder.providers.types import Phase
from runs.chat import markdown, markdown_blocks
from runs.chat.display import RunView
from runs.chat.step_display import PHASE_TITLES
from runs.engine import citations, live
from runs.engine.live.events import LiveEvent, PhaseBegan, ToolOutput
from runs.engine.live.recheck import Recheck
from runs.engine.models import Step
from runs.tools.builtin import interpreter

# The least time between two drawings of an answer's words.
MIN_REDRAW_SECONDS = 0.04
# A long tail is drawn less often, which keeps the work in line with the answer's length.
TAIL_CHARACTERS_A_SECOND = 10_000

# A shorter text is drawn on the event loop, and a longer one on a thread.
QUICK_LENGTH = 5000
# Code and formulas are typeset by a child process, which must be waited for.
TYPESET_MARKS = ("```", "~~~", "$", "\\")

# Of code that the model is still writing, the page shows only the end.
CODE_TAIL_LENGTH = 1500
# The JSON around the code in a call to the interpreter.
CODE_FRAME = re.compile(r'^\s*\{\s*"code"\s*:\s*"|"\s*\}\s*$')


class StreamedPage:
    """What one browser has been sent of one run, so that it is sent only what has changed."""

    def __init__(self, run: RunView, language: str) -> None:
        self._run_id = run.id
        self._shows_trace = run.shows_trace
        self._language = language
        self.has_ended = False
        # By step, the HTML of its card. None until the first are sent.
        self._cards: dict[str, str] | None = None
        self._source_numbers = frozenset[int]()
        # The answer's last blocks of Markdown, which may still grow and so are drawn again.
        self._tail = ""
        # Whether the next words replace what the page has, as at first and after a `Reset`.
        self._starts_over = True
        # The code that the model is writing.
        self._code = ""
        # What each step has printed since it was last sent, and the steps that can still print.
        self._printed: defaultdict[str, str] = defaultdict(str)
        self._printing_steps: set[str] = set()
        # The phase of each step that the page does not show yet, and the model's steps at work.
        self._phases: dict[str, Phase] = {}
        self._model_steps: set[str] = set()

    def draw_run(self, run: RunView | None) -> str:
        """The cards that have changed or, once the run has ended or waits, the whole of it."""
        with translation.override(self._language):
            if run and run.working:
                return self._draw_cards(run)
            self.has_ended = True
            if not run:
                return _swap("delete", self._run_id, "")
            return render_to_string("chat/run.html", {"run": run, "out_of_band": True})

    def can_draw_quickly(self, events: list[LiveEvent]) -> bool:
        """Whether these events' words can be drawn on the event loop, which serves everyone."""
        text = self._tail + "".join(event.text for event in events if isinstance(event, TextDelta))
        return len(text) < QUICK_LENGTH and not any(mark in text for mark in TYPESET_MARKS)

    def draw_words(self, events: list[LiveEvent]) -> str:
        """What these events add to the thinking and to the answer."""
        text: list[str] = []
        thinking: list[str] = []
        for event in events:
            if isinstance(event, TextDelta):
                text.append(event.text)
            elif isinstance(event, ThinkingDelta):
                thinking.append(event.text)
            elif isinstance(event, Reset):
                text.clear()
                thinking.clear()
                self._tail = ""
                self._starts_over = True
        how = "innerHTML" if self._starts_over else "beforeend"
        swaps = []
        if self._shows_trace and (self._starts_over or thinking):
            swaps.append(self._swap_part(how, "thinking", escape(storable("".join(thinking)))))
        if self._starts_over or text:
            unsettled = self._tail + "".join(text)
            cut = markdown_blocks.settled_length(unsettled)
            self._tail = unsettled[cut:]
            if self._starts_over or cut:
                swaps.append(self._swap_part(how, "settled", self._render(unsettled[:cut])))
            swaps.append(self._swap_part("innerHTML", "tail", self._render(self._tail)))
        self._starts_over = False
        return "".join(swaps)

    def draw_python(self, events: list[LiveEvent]) -> str:
        """The code that the model is writing, and what running code prints."""
        code_before = self._code
        for event in events:
            if isinstance(event, Reset):
                self._code = ""
            elif isinstance(event, ToolArgumentsDelta) and event.tool == interpreter.NAME:
                self._code = (self._code + event.text)[-CODE_TAIL_LENGTH:]
            elif isinstance(event, ToolOutput):
                self._printed[event.step_id] += event.text
        swaps = []
        if self._code != code_before:
            code = unescape_json(CODE_FRAME.sub("", self._code), ascii_too=True)
            swaps.append(self._swap_part("innerHTML", "code", escape(storable(code))))
        for step_id in self._printing_steps & self._printed.keys():
            printed = escape(storable(self._printed.pop(step_id)))
            swaps.append(_swap("beforeend", f"output-{step_id}", printed))
        return "".join(swaps)

    def draw_phases(self, events: list[LiveEvent]) -> str:
        """The titles of the model's steps, which say what each is waiting for."""
        for event in events:
            if isinstance(event, PhaseBegan):
                self._phases[event.step_id] = event.phase
        swaps = []
        for step_id in self._model_steps & self._phases.keys():
            with translation.override(self._language):
                title = escape(PHASE_TITLES[self._phases.pop(step_id)])
            swaps.append(_swap("innerHTML", f"title-{step_id}", title))
        return "".join(swaps)

    def seconds_to_next_drawing(self) -> float:
        seconds = len(self._tail) / TAIL_CHARACTERS_A_SECOND
        return seconds if seconds > MIN_REDRAW_SECONDS else 0

    def _draw_cards(self, run: RunView) -> str:
        sent = self._cards
        self._cards = {
            step.id: render_to_string("chat/step.html", {"run": run, "step": step})
            for step in run.steps
        }
        self._source_numbers = run.source_numbers
        self._printing_steps = {
            step.id
            for step in run.steps
            if step.status == Step.Status.STARTED and "code" in step.body.values
        }
        self._model_steps = {
            step.id
            for step in run.steps
            if step.status == Step.Status.STARTED and step.kind == Step.Kind.MODEL
        }
        if sent is None:
            every_card = "".join(_in_holder(pk, card) for pk, card in self._cards.items())
            return self._swap_part("innerHTML", "steps", every_card)
        swaps = []
        for step_id, card in self._cards.items():
            if step_id not in sent:
                swaps.append(self._swap_part("beforeend", "steps", _in_holder(step_id, card)))
            elif card != sent[step_id]:
                swaps.append(_swap("innerHTML", step_id, card))
        return "".join(swaps)

    def _render(self, text: str) -> str:
        if self._source_numbers:
            text = citations.normalize_marks(text, self._source_numbers)
        # Citations open nothing until the run has ended.
        return markdown.answer(text, dict.fromkeys(self._source_numbers, ""))

    def _swap_part(self, how: str, part: str, html: str) -> str:
        return _swap(how, f"{part}-{self._run_id}", html)


async def events(
    first: RunView, read_again: Callable[[], RunView | None], language: str
) -> AsyncIterator[str]:
    """The stream of one run. `read_again` gives None once the asker may no longer see the run."""
    page = StreamedPage(first, language)
    needs_typesetting = any(step.body.values or step.remark for step in first.steps)
    if first.working and not needs_typesetting:
        html = page.draw_run(first)
    else:
        html = await in_thread(partial(page.draw_run, first))
    yield f"retry: 1000\n\n{_as_event(html)}"
    if page.has_ended:
        return
    undrawn: list[LiveEvent] = []
    next_drawing = 0.0
    recheck = Recheck()
    async with aclosing(live.follow(first.id, MIN_REDRAW_SECONDS)) as batches:
        async for batch in batches:
            html = ""
            if recheck.is_due(batch):
                html = await in_thread(lambda: page.draw_run(read_again()))
            if page.has_ended:
                yield _as_event(html)
                return
            undrawn += batch
            if not html and time.monotonic() < next_drawing:
                continue
            if page.can_draw_quickly(undrawn):
                html += page.draw_words(undrawn)
            else:
                html += await in_thread(partial(page.draw_words, undrawn))
            yield _as_event(html + page.draw_python(undrawn) + page.draw_phases(undrawn))
            undrawn = []
            next_drawing = time.monotonic() + page.seconds_to_next_drawing()


def _swap(how: str, element_id: str, html: str) -> str:
    return f'<div hx-swap-oob="{how}:#{element_id}">{html}</div>'


def _in_holder(step_id: str, card: str) -> str:
    return f'<div id="{step_id}">{card}</div>'


def _as_event(html: str) -> str:
    return sse.event(html) if html else sse.comment("still working")
