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

from builder.lib.database import in_thread
from builder.lib.text import storable, unescape_json
from runs.chat import markdown, markdown_blocks
from runs.engine import capacity, citations, live
from runs.engine.live.events import Event
from runs.engine.visibility import RunView
from runs.tools.builtin import interpreter

PAUSE_SECONDS = 0.04
# A long tail is drawn less often, which keeps the work in line with the answer's length.
TAIL_CHARACTERS_A_SECOND = 10_000

QUICK_LENGTH = 5000
# Code and formulas are typeset by a child process, which must be waited for.
TYPESET_MARKS = ("```", "~~~", "$", "\\")

CODE_SHOWN = 1500
CODE_FRAME = re.compile(r'^\s*\{\s*"code"\s*:\s*"|"\s*\}\s*$')


class StreamedPage:
    """What one browser has been sent."""

    def __init__(self, run_id: str, whole: bool) -> None:
        self.id, self.whole = run_id, whole
        self.cards: dict[str, str] | None = None
        self.found = frozenset[int]()
        self.tail = ""
        self.fresh = True
        self.code = ""
        # What each step has printed since it was last sent, and those that still can.
        self.printed: defaultdict[str, str] = defaultdict(str)
        self.running: set[str] = set()

    def steps(self, run: RunView) -> str:
        cards: dict[str, str] = {
            s.id: render_to_string("chat/step.html", {"run": run, "step": s}) for s in run.steps
        }
        before, self.cards, self.found = self.cards, cards, run.found
        self.running = {step.id for step in run.steps if step.code and step.status == "started"}
        if before is None:
            return self._swap("innerHTML", "steps", "".join(map(_holder, cards, cards.values())))
        return "".join(
            f'<div hx-swap-oob="innerHTML:#{pk}">{card}</div>'
            if pk in before
            else self._swap("beforeend", "steps", _holder(pk, card))
            for pk, card in cards.items()
            if card != before.get(pk)
        )

    def is_quick(self, events: list[Event]) -> bool:
        """Whether these words can be drawn on the event loop, which serves everyone."""
        text = self.tail + "".join(event.text for event in events if event.kind == "text")
        return len(text) < QUICK_LENGTH and not any(mark in text for mark in TYPESET_MARKS)

    def words(self, events: list[Event]) -> str:
        written: dict[str, list[str]] = {"text": [], "thinking": []}
        for event in events:
            if event.kind == "reset":
                written, self.tail, self.fresh = {"text": [], "thinking": []}, "", True
            elif event.kind in written:
                written[event.kind].append(event.text)
        how, swaps = "innerHTML" if self.fresh else "beforeend", []
        if self.whole and (self.fresh or written["thinking"]):
            swaps.append(
                self._swap(how, "thinking", escape(storable("".join(written["thinking"]))))
            )
        if self.fresh or written["text"]:
            text = self.tail + "".join(written["text"])
            cut = markdown_blocks.settled(text)
            self.tail = text[cut:]
            if self.fresh or cut:
                swaps.append(self._swap(how, "settled", self._render(text[:cut])))
            swaps.append(self._swap("innerHTML", "tail", self._render(self.tail)))
        self.fresh = False
        return "".join(swaps)

    def python(self, events: list[Event]) -> str:
        """The code that the model is writing, and what running code prints."""
        before, swaps = self.code, []
        for event in events:
            kind, _, subject = event.kind.partition(" ")
            if event.kind in ("reset", f"call {interpreter.NAME}"):
                self.code = (self.code + event.text)[-CODE_SHOWN:] if event.text else ""
            elif kind == "output":
                self.printed[subject] += event.text
        if self.code != before:
            code = unescape_json(CODE_FRAME.sub("", self.code), ascii_too=True)
            swaps.append(self._swap("innerHTML", "code", escape(storable(code))))
        for pk in self.running & self.printed.keys():
            text = escape(storable(self.printed.pop(pk)))
            swaps.append(f'<div hx-swap-oob="beforeend:#output-{pk}">{text}</div>')
        return "".join(swaps)

    def _render(self, text: str) -> str:
        text = citations.clean(text, self.found) if self.found else text
        return markdown.answer(text, dict.fromkeys(self.found, ""))

    def _swap(self, how: str, part: str, html: str) -> str:
        return f'<div hx-swap-oob="{how}:#{part}-{self.id}">{html}</div>'


async def events(
    first: RunView, look: Callable[[], RunView | None], language: str
) -> AsyncIterator[str]:
    """`look` reads the run again, or gives None once this person may no longer see it."""
    page = StreamedPage(first.id, first.whole)

    def draw(run: RunView | None) -> tuple[str, bool]:
        with translation.override(language):
            if not run:
                return f'<div hx-swap-oob="delete:#{first.id}"></div>', True
            if run.working:
                return page.steps(run), False
            return render_to_string("chat/run.html", {"run": run, "replace": True}), True

    is_quick = first.working and not any(step.code or step.remark for step in first.steps)
    html, ended = draw(first) if is_quick else await in_thread(lambda: draw(first))
    yield f"retry: 1000\n\n{_event(html)}"
    if ended:
        return
    unsent: list[Event] = []
    due, recheck = 0.0, capacity.Recheck()
    async with aclosing(live.follow(first.id, PAUSE_SECONDS)) as batches:
        async for batch in batches:
            html, ended = "", False
            if recheck.is_due(batch):
                html, ended = await in_thread(lambda: draw(look()))
            if ended:
                yield _event(html)
                return
            unsent += batch
            if html or time.monotonic() >= due:
                words = partial(page.words, unsent)
                html += words() if page.is_quick(unsent) else await in_thread(words)
                yield _event(html + page.python(unsent))
                wait = len(page.tail) / TAIL_CHARACTERS_A_SECOND
                unsent, due = [], time.monotonic() + wait * (wait > PAUSE_SECONDS)


def _holder(pk: str, card: str) -> str:
    return f'<div id="{pk}">{card}</div>'


def _event(html: str) -> str:
    if not html:
        return ": still working\n\n"
    lines = html.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return "".join(f"data: {line}\n" for line in lines) + "\n"
