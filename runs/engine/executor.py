"""Works on a run until it ends or waits."""

import logging
from contextlib import suppress

from django.db import OperationalError
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from builder.ledger.models import Entry
from builder.lib import database, disk, logs, sql
from builder.providers.errors import ModelError
from builder.providers.types import ModelResponse
from runs.engine import budget, citations, live
from runs.engine.budget import LimitExceeded
from runs.engine.context import RunContext
from runs.engine.journal import Journal
from runs.engine.lease import Lease, LeaseLost, RunStopped
from runs.engine.models import Message, Run, Step
from runs.engine.prompt import NOT_RUN
from runs.engine.tool_step import RunPaused
from runs.tools.base import ToolResult

logger = logging.getLogger(__name__)

MAX_RECOVERIES = 3
INTERRUPTED = "Cancelled after it was sent: it may or may not have been carried out."


def execute(run_id: str) -> None:
    with logs.about(run_id):
        try:
            if lease := Lease.claim(run_id):
                with suppress(LeaseLost), lease.held(), translation.override(lease.run.language):
                    _work_despite_a_full_disk(lease)
        except database.OUTAGES as error:
            disk.was_full(error)
            logger.warning("The database failed, so the run will be taken up again: %s", error)


def _work_despite_a_full_disk(lease: Lease) -> None:
    try:
        _work(lease)
    except (OperationalError, OSError) as error:
        if not disk.was_full(error):
            raise
        end(lease, Run.Status.LIMITED, str(disk.FULL))


def _work(lease: Lease) -> None:
    run = lease.run
    if run.recoveries > MAX_RECOVERIES:
        return end(lease, Run.Status.FAILED, _("The server stopped here several times. Try again."))
    try:
        if run.stop_requested:
            raise RunStopped
        answer = RunContext.of(Journal(lease)).answer()
    except (LeaseLost, *database.OUTAGES):
        raise
    except RunPaused:
        return _pause(lease)
    except RunStopped:
        return end(lease, Run.Status.STOPPED)
    except LimitExceeded as error:
        return end(lease, Run.Status.LIMITED, str(error))
    except ModelError as error:
        return end(lease, Run.Status.FAILED, str(error))
    except Exception as error:
        if disk.was_full(error):
            raise
        logger.exception("The run failed")
        return end(lease, Run.Status.FAILED, _("Something went wrong. The server's log says what."))
    problem = _shortfall(answer)
    return end(lease, Run.Status.FAILED if problem else Run.Status.DONE, problem, answer.text)


def _shortfall(answer: ModelResponse) -> str:
    if answer.finish == "length":
        return _("The answer was cut off at the model's length limit. Ask it to go on.")
    if answer.finish == "content_filter":
        return _("The model server's content filter stopped the answer.")
    return "" if answer.text.strip() else _("The model gave no answer. Try again.")


def _pause(lease: Lease) -> None:
    try:
        # A Stop that came just now would otherwise wait, unseen, for the next answer.
        with lease.writing(going_on=True, status=Run.Status.WAITING, due_at=None):
            pass
    except RunStopped:
        return end(lease, Run.Status.STOPPED)
    return live.bus().close(lease.run.pk)


def end(lease: Lease, status: Run.Status, error: str = "", text: str | None = None) -> None:
    """Ends a run. With no `text`, its answer is what the model had written when it was cut off."""
    run = lease.run
    with lease.writing(status=status, error=error, due_at=None, ended_at=timezone.now()):
        steps = sql.rows(Step, "run_id = %s ORDER BY position", run.pk)
        for step in steps:
            if step.status in Step.OPEN:
                if step.kind == Step.Kind.TOOL:
                    sent = step.status == Step.Status.STARTED or step.result.unknown
                    told = ToolResult(
                        text=INTERRUPTED if sent else NOT_RUN, unknown=sent and bool(step.target)
                    )
                    step.output = told.model_dump()
                step.status = Step.Status.CANCELLED
                step.save()
        if text is None and steps and steps[-1].speaks:
            text = steps[-1].turn.text
        text = citations.settle(run, text or "", steps)
        sql.update(Message, {"text": text}, "id = %s", run.answer_id)
        if status in (Run.Status.FAILED, Run.Status.LIMITED):
            budget.count(run, Entry.Event.FAILURE)
    live.bus().close(run.pk)
    with logs.about(run.pk):
        logger.info("%s after %.1f s", status, (timezone.now() - run.created_at).total_seconds())
