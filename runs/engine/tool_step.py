"""Steps that call tools."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from typing import Any

from builder.functions import arguments
from builder.lib import database, disk, event_loop
from builder.providers.types import ToolCall, Usage
from runs.architectures.context import StepOrigin
from runs.engine import citations, live
from runs.engine.journal import Journal
from runs.engine.metering import Meter
from runs.engine.models import Step
from runs.tools.base import Tool, ToolResult, progress
from runs.tools.function import CLIENT
from runs.tools.toolbox import Toolbox

logger = logging.getLogger(__name__)

MAX_AT_ONCE = 32
NAMES_SUGGESTED = 20


class RunPaused(Exception):
    """A step waits for a person."""


def call_all(
    journal: Journal,
    place: str,
    calls: list[ToolCall],
    toolbox: Toolbox,
    origin: StepOrigin,
    nested: Callable[[Step, str], ToolResult],
) -> list[Step]:
    steps: list[Step] = []
    ready: list[tuple[Step, Tool]] = []
    gpts: list[tuple[Step, Tool]] = []
    for number, call in enumerate(calls):
        tool = toolbox.callable(call.name, in_flow=bool(origin.label))
        step = journal.step(
            f"{place}/{number}", kind=Step.Kind.TOOL, **_about(call, tool), **vars(origin)
        )
        steps.append(step)
        if not step.status:
            _admit(journal, step, call, tool, toolbox.tools, number)
        if step.status not in ("", Step.Status.STARTED, Step.Status.ALLOWED):
            continue
        if not tool:
            journal.mark(
                step, Step.Status.FAILED, ToolResult(text="The tool is gone.", failed=True)
            )
        elif step.status == Step.Status.STARTED and not tool.idempotent:
            journal.mark(step, Step.Status.UNKNOWN, ToolResult(text="", unknown=True))
        else:
            (gpts if tool.gpt else ready).append((step, tool))
    if ready:
        _run_together(journal, ready)
    for step, tool in gpts:
        with journal.starting(step):
            pass
        with suppress(RunPaused):
            result = nested(step, tool.gpt)
            journal.mark(step, _status(result), result)
    if any(step.status in Step.OPEN for step in steps):
        raise RunPaused
    return steps


def _about(call: ToolCall, tool: Tool | None) -> dict[str, str]:
    if not (tool and tool.title):
        return {"name": call.name[:100]}
    return {
        "name": tool.title,
        "target": tool.target,
        "function": tool.function,
        "permit": tool.permit,
    }


def _admit(
    journal: Journal,
    step: Step,
    call: ToolCall,
    tool: Tool | None,
    names: Iterable[str],
    number: int,
) -> None:
    """Gives a new step its arguments, and holds it back if it is wrong or must be allowed."""
    try:
        if number >= MAX_AT_ONCE:
            raise ValueError(f"Make at most {MAX_AT_ONCE} calls at a time.")
        if not tool:
            near = get_close_matches(call.name[:100], names, NAMES_SUGGESTED, 0)
            raise ValueError(f"There is no such tool. The nearest are: {', '.join(near)}.")
        step.arguments = _parsed(call)
        step.arguments = arguments.prune(step.arguments, tool.definition.parameters)
        # No server of the builder's gets a client's arguments, so its schema alone rules.
        schema = {"unevaluatedProperties": tool.target == CLIENT} | tool.definition.parameters
        if mistakes := arguments.mistakes(step.arguments, schema):
            raise ValueError(f"Correct the arguments and call again: {'; '.join(mistakes)}")
    except ValueError as error:
        journal.mark(step, Step.Status.FAILED, ToolResult(text=f"Not called. {error}", failed=True))
    else:
        if tool.asks_first:
            journal.mark(step, Step.Status.WAITING)
        elif not (tool.run or tool.gpt):
            journal.mark(step, Step.Status.ASKED)


def _parsed(call: ToolCall) -> dict[str, Any]:
    try:
        return call.parsed()
    except ValueError as error:
        raise ValueError(
            f"The arguments must be one JSON object ({error}). They were: {call.arguments[:500]}"
        ) from None


def _run_together(journal: Journal, ready: list[tuple[Step, Tool]]) -> None:
    run, price = journal.lease.run, sum(tool.tokens for _, tool in ready)
    meter = journal.start_within_budget(
        [step for step, _ in ready], lambda: Meter(run, "", price) if price else None
    )
    # This also makes sure that the disk has them as started.
    database.release()
    renewing = event_loop.submit(meter.keep_alive()) if meter else None
    running = {event_loop.submit(_run(step, tool)): (step, tool) for step, tool in ready}
    try:
        for call in journal.lease.watch(running):
            step, tool = running[call]
            result = _result_of(call, tool)
            if result.failed:
                price -= tool.tokens
            with journal.marking(step, _status(result), result):
                citations.record(step, result.found)
                for file in result.files:
                    step.files.create(conversation=run.conversation, **file.model_dump())
    finally:
        if meter and renewing:
            renewing.cancel()
            meter.settle(Usage(prompt=price))


def _result_of(call: Future[ToolResult], tool: Tool) -> ToolResult:
    try:
        result = call.result()
    except Exception as error:
        if disk.was_full(error) or (isinstance(error, database.OUTAGES) and tool.idempotent):
            raise
        logger.exception("A tool failed")
        result = ToolResult(text="The tool failed unexpectedly.", failed=True, unknown=True)
    result.unknown &= not tool.idempotent
    return result


async def _run(step: Step, tool: Tool) -> ToolResult:
    progress.set(partial(live.publish, step.run_id, f"output {step.pk}"))
    assert tool.run
    return await tool.run(step.arguments or {})


def _status(result: ToolResult) -> Step.Status:
    if result.sign_in or result.unknown:
        return Step.Status.SIGN_IN if result.sign_in else Step.Status.UNKNOWN
    return Step.Status.FAILED if result.failed else Step.Status.DONE
