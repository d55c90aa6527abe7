"""Admits API calls, starts their runs, and cleans up after them."""

from dataclasses import dataclass

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.lib import database
from runs.api import overrides
from runs.api.auth import ApiCaller
from runs.api.errors import rate_limited
from runs.api.extras import RunExtra
from runs.engine import budget, capacity, commands
from runs.engine.models import Conversation, Run
from runs.engine.options import RunOptions

# By the limit that was reached, whom it applies to.
LIMIT_SUBJECTS = {"asker": "A key", "address": "One address", "process": "This server's callers"}


@dataclass(frozen=True)
class RunRequest:
    """Who asks which GPT for a run, and with what settings."""

    caller: ApiCaller
    gpt: GPT
    # The published spec, with the request's overrides.
    spec: Spec
    options: RunOptions


def admit(caller: ApiCaller) -> None:
    """Checks the limits of a caller who may go on to wait for an answer.

    The caller keeps a place among those who wait until the request ends.
    """
    try:
        capacity.take(capacity.API, f"key {caller.key.pk}")
    except capacity.CapacityExceeded as error:
        subject = LIMIT_SUBJECTS[error.limit]
        raise rate_limited(f"{subject} may wait for {error.maximum:,} answers at once.") from None
    budget.check_key(caller.key)


def start(request: RunRequest, conversation: Conversation, extra: RunExtra | None = None) -> Run:
    """Queues a run that answers the conversation's leaf. Call it in a transaction."""
    overrides.check_spec(request.spec)
    return commands.queue_run(
        conversation,
        conversation.leaf_id,
        request.gpt,
        request.spec,
        version=request.gpt.published,
        asker=request.caller.asker,
        key=request.caller.key,
        stored_options=request.options.model_dump(),
        extra=extra or {},
    )


def delete_with_conversation(run: Run, wipe_log: bool = False) -> None:
    """Deletes a run's conversation. Deleted pages linger in SQLite's log unless that is wiped."""
    conversation = Conversation.objects.filter(pk=run.conversation_id).first()
    if conversation:
        commands.delete_conversation(conversation)
    if wipe_log:
        database.empty_write_ahead_log()


def stop_if_abandoned(run: Run, since: int) -> None:
    """Stops a run whose client has gone, unless another request has taken it up."""
    current = Run.objects.filter(pk=run.pk, status__in=Run.WORKING).first()
    if current and current.options.since == since:
        commands.stop(run)
