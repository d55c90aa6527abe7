"""Steps that call tools: each call is checked, perhaps held for a person, and then run."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from builder.functions import arguments
from builder.lib import database, disk, event_loop
from builder.providers.types import ToolCall, Usage
from runs.architectures.context import StepOrigin
from runs.engine import citations, live
from runs.engine.errors import RunPaused
from runs.engine.journal import Journal
from runs.engine.live.events import ToolOutput
from runs.engine.metering import Meter
from runs.engine.models import Step
from runs.tools.base import Tool, ToolKind, ToolResult, progress
from runs.tools.toolbox import Toolbox

logger = logging.getLogger(__name__)

MAX_CALLS_AT_ONCE = 32
NAMES_SUGGESTED = 20


def call_tools(
    journal: Journal,
    place: str,
    calls: list[ToolCall],
    toolbox: Toolbox,
    origin: StepOrigin,
    call_gpt: Callable[[Step, str], ToolResult],
) -> list[Step]:
    """Takes one step for each call, and returns them ended. Raises RunPaused if any must wait."""
    steps = []
    to_run = []
    to_other_gpts = []
    for number, call in enumerate(calls):
        tool = toolbox.find(call.name, in_flow=origin.is_in_flow)
        step = _step_for(journal, f"{place}/{number}", call, tool, origin)
        steps.append(step)
        if step.is_new:
            _check_call(journal, step, call, tool, toolbox.tools, number)
        if not (step.is_new or step.status in (Step.Status.STARTED, Step.Status.ALLOWED)):
            continue
        if not tool:
            gone = ToolResult(text="The tool is gone.", failed=True)
            journal.record(step, Step.Status.FAILED, gone)
        elif step.status == Step.Status.STARTED and not tool.idempotent:
            # A worker died during the call, so only a person may decide to send it again.
            journal.record(step, Step.Status.UNKNOWN, ToolResult(text="", unknown=True))
        elif tool.kind == ToolKind.GPT:
            to_other_gpts.append((step, tool))
        elif tool.run is None:
            journal.record(step, Step.Status.NEEDS_RESULT)
        else:
            to_run.append((step, tool))
    if to_run:
        _run_together(journal, to_run)
    for step, tool in to_other_gpts:
        journal.start(step)
        with suppress(RunPaused):
            result = call_gpt(step, tool.gpt_id)
            journal.record(step, _status_after(result), result)
    if any(step.status in Step.OPEN for step in steps):
        raise RunPaused
    return steps


def _step_for(
    journal: Journal, place: str, call: ToolCall, tool: Tool | None, origin: StepOrigin
) -> Step:
    # A name that no tool has is shown as the model wrote it.
    fields: dict[str, Any] = {"name": call.name[:100], "tool_kind": ToolKind.BUILT_IN}
    if tool:
        fields = {
            "name": tool.name,
            "tool_kind": tool.kind,
            "target": tool.target,
            "function": tool.function,
            "permit": tool.permit,
            "is_simulated_in_checks": tool.is_simulated_in_checks,
        }
    return journal.find_or_add(
        place, kind=Step.Kind.TOOL, label=origin.label, by_model=origin.by_model, **fields
    )


def _check_call(
    journal: Journal,
    step: Step,
    call: ToolCall,
    tool: Tool | None,
    tool_names: Iterable[str],
    number: int,
) -> None:
    """Gives a new step its arguments, and holds it back if it is wrong or needs approval."""
    try:
        if number >= MAX_CALLS_AT_ONCE:
            raise ValueError(f"Make at most {MAX_CALLS_AT_ONCE} calls at a time.")
        if not tool:
            nearest = get_close_matches(call.name[:100], tool_names, NAMES_SUGGESTED, cutoff=0)
            raise ValueError(f"There is no such tool. The nearest are: {', '.join(nearest)}.")
        _set_arguments(step, call, tool)
    except ValueError as error:
        refusal = ToolResult(text=f"Not called. {error}", failed=True)
        journal.record(step, Step.Status.FAILED, refusal)
        return
    if tool.asks_first:
        journal.record(step, Step.Status.NEEDS_APPROVAL)


def _set_arguments(step: Step, call: ToolCall, tool: Tool) -> None:
    """Raises a ValueError that tells the model what is wrong with the call's arguments."""
    try:
        step.arguments = call.parsed_arguments()
    except ValueError as error:
        raise ValueError(
            f"The arguments must be one JSON object ({error}). They were: {call.arguments[:500]}"
        ) from None
    step.arguments = arguments.prune(step.arguments, tool.definition.parameters)
    # No server of the builder's gets a client's arguments, so its schema alone rules.
    allows_others = tool.kind == ToolKind.CLIENT
    declared = tool.original_parameters or tool.definition.parameters
    schema = {"unevaluatedProperties": allows_others} | declared
    mistakes = arguments.errors_in(step.arguments, schema)
    if mistakes and tool.original_parameters:
        # A null may stand for an argument of another alternative, which does take nulls.
        given = {name: value for name, value in step.arguments.items() if value is not None}
        if given != step.arguments and not arguments.errors_in(given, schema):
            step.arguments = given
            return
    if mistakes:
        raise ValueError(f"Correct the arguments and call again: {'; '.join(mistakes)}")


def _run_together(journal: Journal, to_run: list[tuple[Step, Tool]]) -> None:
    run = journal.lease.run
    tokens = sum(tool.tokens for _step, tool in to_run)

    def reserve() -> Meter | None:
        return Meter(run, model="", prompt_tokens=tokens) if tokens else None

    meter = journal.start_within_budget([step for step, _tool in to_run], reserve)
    # This also makes sure that the disk has the steps as started.
    database.release_connection()
    renewing = event_loop.submit(meter.keep_alive()) if meter else None
    running = {event_loop.submit(_run_tool(step, tool)): (step, tool) for step, tool in to_run}
    try:
        for call in journal.lease.watch(running):
            step, tool = running[call]
            result = _result_of(call, tool)
            if result.failed:
                tokens -= tool.tokens
            with journal.recording(step, _status_after(result), result):
                citations.save_sources(step, result.sources)
                step.file_list = [
                    step.files.create(conversation=run.conversation, **file.model_dump())
                    for file in result.files
                ]
    finally:
        if meter and renewing:
            renewing.cancel()
            meter.settle(Usage(prompt=tokens))


async def _run_tool(step: Step, tool: Tool) -> ToolResult:
    progress.set(lambda text: live.publish(step.run_id, ToolOutput(step.pk, text)))
    assert tool.run
    return await tool.run(step.arguments or {})


def _result_of(call: Future[ToolResult], tool: Tool) -> ToolResult:
    try:
        result = call.result()
    except Exception as error:
        if disk.handle_if_full(error) or (
            isinstance(error, database.OUTAGE_ERRORS) and tool.idempotent
        ):
            raise
        logger.exception("A tool failed")
        result = ToolResult(text="The tool failed unexpectedly.", failed=True, unknown=True)
    if tool.idempotent:
        # It does not matter whether such a call was carried out.
        result.unknown = False
    return result


def _status_after(result: ToolResult) -> Step.Status:
    if result.sign_in:
        return Step.Status.NEEDS_SIGN_IN
    if result.unknown:
        return Step.Status.UNKNOWN
    if result.failed:
        return Step.Status.FAILED
    return Step.Status.DONE
