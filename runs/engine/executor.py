"""The executor: works on a run until it ends or waits, and records how it ended."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from django.db import OperationalError, transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from builder.ledger.models import Entry
from builder.lib import database, disk, logs
from builder.providers.errors import ModelError
from builder.providers.types import ModelResponse
from runs.engine import budget, citations, live, queries
from runs.engine.context import RunContext
from runs.engine.errors import LeaseLost, LimitExceeded, PromptTooLong, RunPaused, RunStopped
from runs.engine.journal import Journal
from runs.engine.lease import Lease
from runs.engine.models import Run, Step
from runs.engine.prompt.tool_results import INTERRUPTED, NOT_RUN
from runs.tools.base import ToolKind, ToolResult

logger = logging.getLogger(__name__)

MAX_RECOVERIES = 3


@dataclass(frozen=True)
class Ending:
    """How a run ends."""

    status: Run.Status
    error_code: Run.ErrorCode | None = None
    error: str = ""
    # None for a run that was cut short. Its answer is then what the model had written so far.
    answer: str | None = None


STOPPED = Ending(Run.Status.STOPPED)


def execute(run_id: str) -> None:
    """Claims a run and works on it. It does nothing if another worker has the run."""
    with logs.tagged_with_run(run_id):
        try:
            lease = Lease.claim(run_id)
            if lease:
                with suppress(LeaseLost), lease.held(), translation.override(lease.run.language):
                    _work_despite_a_full_disk(lease)
        except database.OUTAGE_ERRORS as error:
            # If the disk was the cause, this makes the server refuse new work.
            disk.handle_if_full(error)
            logger.warning("The database failed, so the run will be taken up again: %s", error)


def end(lease: Lease, ending: Ending) -> None:
    """Ends a run: cancels its open steps, stores its answer, and wakes its followers."""
    run = lease.run
    with lease.writing(
        status=ending.status,
        error_code=ending.error_code or "",
        error=ending.error,
        due_at=None,
        ended_at=timezone.now(),
    ):
        steps = queries.steps_of(run)
        for step in steps:
            if step.status in Step.OPEN:
                _cancel(step)
        answer = ending.answer
        if answer is None:
            answer = _answer_so_far(steps)
        answer = citations.save_cited(run, answer, steps)
        queries.set_message_text(run.answer_id, answer)
        if ending.status in (Run.Status.FAILED, Run.Status.LIMITED):
            budget.post_event(run, Entry.Event.FAILURE)
    # Stop ends a run inside its own transaction, and followers must not look before it commits.
    transaction.on_commit(partial(live.bus().close, run.pk))
    seconds = (timezone.now() - run.created_at).total_seconds()
    with logs.tagged_with_run(run.pk):
        logger.info("%s after %.1f s", ending.status, seconds)


def _work_despite_a_full_disk(lease: Lease) -> None:
    try:
        _work(lease)
    except (OperationalError, OSError) as error:
        if not disk.handle_if_full(error):
            raise
        end(lease, Ending(Run.Status.LIMITED, Run.ErrorCode.DISK_FULL, str(disk.FULL_MESSAGE)))


def _work(lease: Lease) -> None:
    try:
        ending = _run_architecture(lease)
    except RunPaused:
        _pause(lease)
    else:
        end(lease, ending)


def _run_architecture(lease: Lease) -> Ending:
    if lease.run.recoveries > MAX_RECOVERIES:
        message = _("The server stopped here several times. Try again.")
        return Ending(Run.Status.FAILED, Run.ErrorCode.CRASHED, message)
    if lease.run.stop_requested:
        return STOPPED
    try:
        response = RunContext.for_journal(Journal(lease)).run_architecture()
    except (RunPaused, LeaseLost, *database.OUTAGE_ERRORS):
        raise
    except RunStopped:
        return STOPPED
    except LimitExceeded as error:
        return Ending(Run.Status.LIMITED, error.code, str(error))
    except PromptTooLong as error:
        return Ending(Run.Status.FAILED, Run.ErrorCode.PROMPT_TOO_LONG, str(error))
    except ModelError as error:
        return Ending(Run.Status.FAILED, Run.ErrorCode.MODEL_ERROR, str(error))
    except Exception as error:
        if disk.handle_if_full(error):
            raise
        logger.exception("The run failed")
        message = _("Something went wrong. The server's log says what.")
        return Ending(Run.Status.FAILED, Run.ErrorCode.OTHER, message)
    return _ending_with(response)


def _ending_with(response: ModelResponse) -> Ending:
    if response.looped:
        code = Run.ErrorCode.CUT_OFF
        message = _("The model began to repeat itself, so it was stopped there.")
    elif response.finish == "length":
        code = Run.ErrorCode.CUT_OFF
        message = _("The answer was cut off at the model's length limit. Ask it to go on.")
    elif response.finish == "content_filter":
        code = Run.ErrorCode.CONTENT_FILTER
        message = _("The model server's content filter stopped the answer.")
    elif not response.text.strip():
        code = Run.ErrorCode.EMPTY_ANSWER
        message = _("The model gave no answer. Try again.")
    else:
        return Ending(Run.Status.DONE, answer=response.text)
    return Ending(Run.Status.FAILED, code, message, answer=response.text)


def _pause(lease: Lease) -> None:
    try:
        # A Stop that came just now would otherwise wait, unseen, for the next answer.
        with lease.writing(unless_stopped=True, status=Run.Status.WAITING, due_at=None):
            pass
    except RunStopped:
        end(lease, STOPPED)
    else:
        live.bus().close(lease.run.pk)


def _answer_so_far(steps: list[Step]) -> str:
    if not (steps and steps[-1].speaks):
        return ""
    response = steps[-1].response
    if response.calls and steps[-1].status == Step.Status.DONE:
        # What the model wrote on its way to a call is shown on that step's card.
        return ""
    return response.text


def _cancel(step: Step) -> None:
    """Ends an open step. A call gets a result, as model servers refuse one that has none."""
    if step.kind == Step.Kind.TOOL:
        result = ToolResult(text=NOT_RUN)
        if step.status == Step.Status.STARTED or step.result.unknown:
            result = ToolResult(text=INTERRUPTED, unknown=step.tool_kind != ToolKind.BUILT_IN)
        step.output = result.model_dump()
    step.status = Step.Status.CANCELLED
    step.save()
