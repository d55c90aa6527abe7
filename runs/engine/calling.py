"""Steps that call tools."""

import logging
from typing import Any

from builder import loop
from builder.functions import arguments
from builder.providers.turns import Call
from runs.engine import citations
from runs.engine.journal import Journal
from runs.engine.models import Step
from runs.tools.tool import Result, Tool

logger = logging.getLogger(__name__)

MOST_AT_ONCE = 32


class Paused(Exception):
    """A step waits for a person."""


def call_all(journal: Journal, place: str, calls: list[Call], tools: dict[str, Tool]) -> list[str]:
    steps, ready = [], []
    for number, call in enumerate(calls):
        tool = tools.get(call.name)
        name, target = (tool.title, tool.target) if tool and tool.title else (call.name[:100], "")
        step = journal.step(f"{place}/{number}", kind=Step.Kind.TOOL, name=name, target=target)
        steps.append(step)
        if not step.status:
            _admit(journal, step, call, tools, number)
        if tool and step.status == Step.Status.STARTED and not tool.repeatable:
            journal.mark(step, Step.Status.UNKNOWN)
        elif tool and step.status in ("", Step.Status.STARTED, Step.Status.ALLOWED):
            ready.append((step, tool))
    if ready:
        _run_together(journal, ready)
    if any(step.status in Step.ASKING for step in steps):
        raise Paused
    return [step.told for step in steps]


def _admit(journal: Journal, step: Step, call: Call, tools: dict[str, Tool], number: int) -> None:
    """Gives a new step its arguments, and holds it back if it is wrong or must be allowed."""
    try:
        if number >= MOST_AT_ONCE:
            raise ValueError(f"Make at most {MOST_AT_ONCE} calls at a time.")
        if call.name not in tools:
            raise ValueError(f"There is no such tool. The tools are: {', '.join(tools)}.")
        step.arguments = _parsed(call)
        schema = tools[call.name].offer.parameters
        step.arguments = arguments.prune(step.arguments, schema)
        if mistakes := arguments.mistakes(step.arguments, schema):
            raise ValueError(f"Correct the arguments and call again: {'; '.join(mistakes)}")
    except ValueError as error:
        journal.mark(step, Step.Status.FAILED, Result(text=f"Not called. {error}", failed=True))
    else:
        if tools[call.name].asks_first:
            journal.mark(step, Step.Status.WAITING)


def _parsed(call: Call) -> dict[str, Any]:
    try:
        return call.parsed()
    except ValueError as error:
        raise ValueError(
            f"The arguments must be one JSON object ({error}). They were: {call.arguments[:500]}"
        ) from None


def _run_together(journal: Journal, ready: list[tuple[Step, Tool]]) -> None:
    with journal.starting(*(step for step, _ in ready)):
        pass
    running = {loop.submit(tool.run(step.arguments or {})): (step, tool) for step, tool in ready}
    for call in journal.lease.watch(running):
        step, tool = running[call]
        try:
            result = call.result()
        except Exception:
            logger.exception("A tool failed in %s", step.run_id)
            result = Result(text="The tool failed unexpectedly.", failed=True, unknown=True)
        if result.unknown and not tool.repeatable:
            journal.mark(step, Step.Status.UNKNOWN, result)
        else:
            status = Step.Status.FAILED if result.failed else Step.Status.DONE
            with journal.marking(step, status, result):
                citations.record(step, result.found)
