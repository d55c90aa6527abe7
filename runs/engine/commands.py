"""What people do to runs: start, retry, answer and stop them."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from builder.accounts.models import Asker
from builder.gpts.checks import Check
from builder.gpts.models import GPT, Version
from builder.gpts.spec import Spec
from builder.ledger.models import Entry
from builder.lib import disk, jobs, sql
from builder.providers.models import Model
from runs.engine import attachments, budget, executor, specs, tasks
from runs.engine.attachments import Upload
from runs.engine.lease import Lease
from runs.engine.models import Conversation, Message, Run, Step
from runs.tools.base import ToolResult
from runs.tools.builtin import drafting
from runs.tools.models import Permit

TITLE_LENGTH = 60
EMPTY = "(nothing)"
REFUSALS = {
    "waiting": "The user did not allow this call, so it was not made. Do not try it again unasked.",
    "sign_in": "The user chose not to sign in, so this call was not made.",
    "unknown": "It is not known whether this call was carried out. The user left it at that.",
}


class ConversationBusy(Exception):
    pass


@transaction.atomic(savepoint=False)
def send_message(conversation: Conversation, text: str, uploads: Sequence[Upload] = ()) -> Run:
    """Adds a user's message and queues its answer. A new conversation is saved here."""
    is_new = conversation._state.adding
    if is_new:
        conversation.title = Truncator(" ".join((text or uploads[0].stored.name).split())).chars(
            TITLE_LENGTH
        )
        sql.insert(conversation)
    else:
        _clear_the_way(conversation)
    question = _add_message(conversation, conversation.leaf_id, Message.Role.USER, text)
    attachments.attach(question, uploads)
    run = _queue(conversation, question.pk)
    run.answer.parent = question
    if is_new:
        budget.count(run, Entry.Event.CONVERSATION)
    return run


@transaction.atomic
def start_check_run(gpt: GPT, spec: Spec, check: Check, user_id: int) -> Run:
    """A run of a check, in a conversation of its own, for the caller to execute."""
    conversation = Conversation.objects.create(
        gpt=gpt, user_id=user_id, kind=Conversation.Kind.CHECK
    )
    texts = [*(text for turn in check.before for text in (turn.user, turn.assistant)), check.ask]
    last = None
    for role, text in zip(cycle([Message.Role.USER, Message.Role.ASSISTANT]), texts):
        last = _add_message(conversation, last, role, text).pk
    return _create(conversation, last, gpt, spec, replies=check.replies)


@transaction.atomic
def edit_message(message: Message, text: str) -> Run:
    """Asks again in other words, with the same files, on a new branch."""
    _clear_the_way(conversation := message.conversation)
    question = _add_message(conversation, message.parent_id, message.role, text)
    for file in message.files.values("name", "file", "size", "picture", "document_id"):
        question.files.create(conversation=conversation, **file)
    return _queue(conversation, question.pk)


@transaction.atomic
def switch_branch(message: Message) -> None:
    """Shows the newest branch that passes through this message."""
    _clear_the_way(conversation := message.conversation)
    newest = dict(conversation.messages.order_by("created_at").values_list("parent", "pk"))
    leaf = message.pk
    while leaf in newest:
        leaf = newest[leaf]
    conversation.leaf_id = leaf
    conversation.save(update_fields=["leaf"])


@transaction.atomic
def retry(run: Run) -> Run:
    """Queues another answer to the same message, beside the first."""
    _clear_the_way(run.conversation)
    if run.replies is not None:
        raise ConversationBusy(_("A check is run again from its own page."))
    if run.conversation.leaf_id != run.answer_id:
        raise ConversationBusy(_("This conversation has moved on. Reload the page."))
    return _queue(run.conversation, run.answer.parent_id)


@transaction.atomic
def resolve_step(step: Step, attempts: int, choice: str, text: str = "") -> None:
    """Answers a waiting step: allow, always or deny; or with `text` as its result. `attempts` is
    from the card, so an old card answers nothing new."""
    run = Run.objects.select_for_update().filter(pk=step.run_id, status=Run.Status.WAITING).first()
    if not run:
        return
    asking = run.steps.filter(status__in=Step.ASKING)
    if not (asked := asking.filter(pk=step.pk, attempts=attempts).first()):
        return
    alike = asking.filter(pk=asked.pk)
    if asked.status == Step.Status.SIGN_IN:
        alike = asking.filter(status=asked.status, function=asked.function)
    elif choice == "always" and asked.status == Step.Status.WAITING and asked.permit and run.asker:
        whose = {"gpt": asked.version.gpt if asked.version else run.gpt, **run.asker.fields}
        Permit.objects.create(key=asked.permit, title=f"{asked.name} ({asked.target})", **whose)
        alike = asking.filter(status=asked.status, permit=asked.permit)
    if asked.status == Step.Status.ASKED:
        alike.update(status=Step.Status.DONE, output=ToolResult(text=text or EMPTY).model_dump())
    elif choice in ("allow", "always"):
        alike.update(status=Step.Status.ALLOWED)
    else:
        told = ToolResult(text=REFUSALS[asked.status], unknown=asked.result.unknown)
        alike.update(status=Step.Status.DENIED, output=told.model_dump())
    if not asking.exists():
        if link := run.conversation.link:
            budget.check_room(link)
        run.status, run.due_at = Run.Status.QUEUED, timezone.now() + tasks.RESEND_AFTER
        run.save(update_fields=["status", "due_at"])
        jobs.send(tasks.work, run.pk)


@transaction.atomic
def stop(run: Run) -> None:
    Run.objects.filter(pk=run.pk, status__in=Run.OPEN).update(stop_requested=True)
    # A worker that holds the run sees the flag. If none does, it is ended here.
    if lease := Lease.seize(run.pk, Run.Status.QUEUED, Run.Status.WAITING):
        executor.end(lease, Run.Status.STOPPED)


def stop_all(runs: QuerySet[Run]) -> None:
    for run in runs.filter(status__in=Run.OPEN):
        stop(run)


@transaction.atomic
def delete(conversation: Conversation) -> None:
    # Stopping holds each run, so that no step is added while the others go.
    stop_all(conversation.runs.all())
    conversation.delete()


def _clear_the_way(conversation: Conversation) -> None:
    for now in sql.rows(Conversation, "id = %s", conversation.pk, lock=True):
        conversation.leaf_id = now.leaf_id
    for run in sql.rows(Run, "conversation_id = %s AND ended_at IS NULL", conversation.pk):
        if run.working:
            raise ConversationBusy(_("Wait for the answer, or stop it."))
        stop(run)


def queue(
    conversation: Conversation, question_id: str | None, gpt: GPT, spec: Spec, **fields: Any
) -> Run:
    """Has this GPT answer, as `spec` says. Call it in a transaction."""
    run = _create(conversation, question_id, gpt, spec, **fields)
    jobs.send(tasks.work, run.pk)
    return run


def _queue(conversation: Conversation, question_id: str | None) -> Run:
    gpt = conversation.gpt
    assert gpt
    if conversation.kind == Conversation.Kind.CREATE:
        return queue(conversation, question_id, gpt, drafting.builder_for(gpt))
    pinned = conversation.link.version if conversation.link else None
    version = None if conversation.preview else pinned or gpt.published
    return queue(conversation, question_id, gpt, (version or gpt).spec, version=version)


def _create(
    conversation: Conversation,
    question_id: str | None,
    gpt: GPT,
    spec: Spec,
    version: Version | None = None,
    asker: Asker | None = None,
    **fields: Any,
) -> Run:
    disk.need()
    asker = asker or conversation.asker
    open_files, model = spec.open_files or gpt.opens_files_to(asker), spec.model
    if not model and (default := Model.objects.default()):
        model = default.label
    reply = _add_message(conversation, question_id, Message.Role.ASSISTANT)
    conversation.leaf, conversation.updated_at = reply, timezone.now()
    sql.save(conversation, "leaf_id", "updated_at")
    run = Run(
        conversation=conversation,
        answer=reply,
        owner_id=gpt.owner_id,
        gpt=gpt,
        key_asks=bool(asker.api_key_id),
        end_user=asker.end_user,
        language=get_language() or "",
        due_at=timezone.now() + tasks.RESEND_AFTER,
        **specs.pointer(gpt, version, spec, open_files=open_files, model=model),
        **fields,
    )
    return sql.insert(run)


def _add_message(
    conversation: Conversation, parent_id: str | None, role: str, text: str = ""
) -> Message:
    return sql.insert(Message(conversation=conversation, parent_id=parent_id, role=role, text=text))
