"""What people and programs do to conversations and runs: send, edit, retry, resolve and stop.

These apply no limits. `runs.engine.session` admits a person's message before it comes here.
"""

from collections.abc import Sequence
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
from builder.gpts.queries import opens_files
from builder.gpts.spec import Spec
from builder.ledger.models import Entry
from builder.lib import disk, jobs
from runs.drafting.builder import builder_for
from runs.engine import attachments, budget, executor, queries, specs, tasks
from runs.engine.attachments import Upload
from runs.engine.errors import ConversationBusy
from runs.engine.lease import Lease
from runs.engine.models import Conversation, Message, Run, Step
from runs.tools.base import ToolResult
from runs.tools.models import Permit

TITLE_LENGTH = 60
EMPTY_RESULT = "(nothing)"
# By what a step waited for, what the model is told when the person says no.
DENIALS: dict[str, str] = {
    Step.Status.NEEDS_APPROVAL: (
        "The user did not allow this call, so it was not made. Do not try it again unasked."
    ),
    Step.Status.NEEDS_SIGN_IN: "The user chose not to sign in, so this call was not made.",
    Step.Status.UNKNOWN: (
        "It is not known whether this call was carried out. The user left it at that."
    ),
}


@transaction.atomic(savepoint=False)
def send_message(conversation: Conversation, text: str, uploads: Sequence[Upload] = ()) -> Run:
    """Adds a user's message and queues its answer. A new conversation is saved here."""
    is_new = conversation.is_new
    if is_new:
        first_words = " ".join((text or uploads[0].stored.name).split())
        conversation.title = Truncator(first_words).chars(TITLE_LENGTH)
        queries.insert_conversation(conversation)
    else:
        _lock_while_idle(conversation)
    question = _add_message(conversation, conversation.leaf_id, Message.Role.USER, text)
    attachments.attach(question, uploads)
    run = _queue_answer(conversation, question.pk)
    run.answer.parent = question
    if is_new:
        budget.post_event(run, Entry.Event.CONVERSATION)
    return run


@transaction.atomic
def edit_message(message: Message, text: str) -> Run:
    """Asks again in other words, with the same files, on a new branch."""
    conversation = message.conversation
    _lock_while_idle(conversation)
    question = _add_message(conversation, message.parent_id, message.role, text)
    for file in message.files.values("name", "file", "size", "picture", "document_id"):
        question.files.create(conversation=conversation, **file)
    return _queue_answer(conversation, question.pk)


@transaction.atomic
def switch_branch(message: Message) -> None:
    """Shows the newest branch that passes through this message."""
    conversation = message.conversation
    _lock_while_idle(conversation)
    newest_child = dict(conversation.messages.order_by("created_at").values_list("parent", "pk"))
    leaf_id = message.pk
    while leaf_id in newest_child:
        leaf_id = newest_child[leaf_id]
    conversation.leaf_id = leaf_id
    conversation.save(update_fields=["leaf"])


@transaction.atomic
def retry(run: Run) -> Run:
    """Queues another answer to the same message, beside the first."""
    _lock_while_idle(run.conversation)
    if run.replies is not None:
        raise ConversationBusy(_("A check is run again from its own page."))
    if run.conversation.leaf_id != run.answer_id:
        raise ConversationBusy(_("This conversation has moved on. Reload the page."))
    return _queue_answer(run.conversation, run.answer.parent_id)


@transaction.atomic
def start_check_run(gpt: GPT, spec: Spec, check: Check, user_id: int) -> Run:
    """Makes a run of a check, in a conversation of its own, for the caller to execute."""
    conversation = Conversation.objects.create(
        gpt=gpt, user_id=user_id, kind=Conversation.Kind.CHECK
    )
    last_id = None
    for turn in check.before:
        last_id = _add_message(conversation, last_id, Message.Role.USER, turn.user).pk
        last_id = _add_message(conversation, last_id, Message.Role.ASSISTANT, turn.assistant).pk
    question = _add_message(conversation, last_id, Message.Role.USER, check.ask)
    return _create_run(conversation, question.pk, gpt, spec, replies=check.replies)


def queue_run(
    conversation: Conversation, question_id: str | None, gpt: GPT, spec: Spec, **fields: Any
) -> Run:
    """Queues a run in which this GPT answers, as `spec` says. Call it in a transaction."""
    run = _create_run(conversation, question_id, gpt, spec, **fields)
    jobs.send_on_commit(tasks.work, run.pk)
    return run


@transaction.atomic
def resolve_step(step: Step, attempts: int, choice: str, text: str = "") -> None:
    """Answers a waiting step, and queues its run again once no other step waits.

    `choice` is "allow", "always" or "deny". A step that asked for a result gets `text`. `attempts`
    comes from the card that was pressed, so that an old card answers nothing new.
    """
    run = Run.objects.select_for_update().filter(pk=step.run_id, status=Run.Status.WAITING).first()
    if not run:
        return
    waiting = run.steps.filter(status__in=Step.WAITING)
    current = waiting.filter(pk=step.pk, attempts=attempts).first()
    if not current:
        return
    # One sign-in, or one "Always allow", answers every step that waits for it.
    resolved = waiting.filter(pk=current.pk)
    if current.status == Step.Status.NEEDS_SIGN_IN:
        resolved = waiting.filter(status=current.status, function=current.function)
    elif choice == "always" and _save_permit(run, current):
        resolved = waiting.filter(status=current.status, permit=current.permit)

    if current.status == Step.Status.NEEDS_RESULT:
        result = ToolResult(text=text or EMPTY_RESULT)
        resolved.update(status=Step.Status.DONE, output=result.model_dump())
    elif choice in ("allow", "always"):
        resolved.update(status=Step.Status.ALLOWED)
    else:
        result = ToolResult(text=DENIALS[current.status], unknown=current.result.unknown)
        resolved.update(status=Step.Status.DENIED, output=result.model_dump())
    if not waiting.exists():
        _resume(run)


@transaction.atomic
def stop(run: Run) -> None:
    Run.objects.filter(pk=run.pk, status__in=Run.OPEN).update(stop_requested=True)
    # A worker that holds the run sees the flag. If none does, the run is ended here.
    lease = Lease.take_if(run.pk, Run.Status.QUEUED, Run.Status.WAITING)
    if lease:
        executor.end(lease, executor.STOPPED)


def stop_all(runs: QuerySet[Run]) -> None:
    for run in runs.filter(status__in=Run.OPEN):
        stop(run)


@transaction.atomic
def delete_conversation(conversation: Conversation) -> None:
    # Stopping locks each run, so that no step is added while the others go.
    stop_all(conversation.runs.all())
    conversation.delete()


def _lock_while_idle(conversation: Conversation) -> None:
    """Locks a conversation and stops its waiting run. Raises ConversationBusy if one is working."""
    queries.lock_conversation(conversation)
    for run in queries.unended_runs(conversation):
        if run.working:
            raise ConversationBusy(_("Wait for the answer, or stop it."))
        stop(run)


def _save_permit(run: Run, step: Step) -> bool:
    """Stores the asker's "Always allow", and says whether the step offered that."""
    if not (step.status == Step.Status.NEEDS_APPROVAL and step.permit and run.asker):
        return False
    gpt = step.version.gpt if step.version else run.gpt
    assert gpt
    title = f"{step.name} ({step.target})"
    Permit.objects.create(gpt=gpt, key=step.permit, title=title, **run.asker.fields)
    return True


def _resume(run: Run) -> None:
    if run.conversation.link:
        budget.check_runs_at_once(run.conversation.link)
    run.status = Run.Status.QUEUED
    run.due_at = timezone.now() + tasks.RESEND_AFTER
    run.save(update_fields=["status", "due_at"])
    jobs.send_on_commit(tasks.work, run.pk)


def _queue_answer(conversation: Conversation, question_id: str | None) -> Run:
    """Queues a run of the GPT that a page's conversation is with."""
    gpt = conversation.gpt
    assert gpt
    if conversation.kind == Conversation.Kind.CREATE:
        return queue_run(conversation, question_id, gpt, builder_for(gpt))
    version = specs.version_that_answers(gpt, conversation.link, conversation.kind)
    spec = version.spec if version else gpt.spec
    return queue_run(conversation, question_id, gpt, spec, version=version)


def _create_run(
    conversation: Conversation,
    question_id: str | None,
    gpt: GPT,
    spec: Spec,
    version: Version | None = None,
    asker: Asker | None = None,
    **fields: Any,
) -> Run:
    """Stores a queued run, and an empty answer that becomes the conversation's leaf."""
    disk.require_space()
    asker = asker or conversation.asker
    # These two are fixed now, so that the run does not change if it is taken up again later.
    open_files = spec.open_files or opens_files(gpt.pk, asker)
    model_label = specs.model_label(spec)
    answer = _add_message(conversation, question_id, Message.Role.ASSISTANT)
    now = timezone.now()
    conversation.leaf = answer
    conversation.updated_at = now
    queries.update_conversation(conversation.pk, leaf_id=answer.pk, updated_at=now)
    run = Run(
        conversation=conversation,
        answer=answer,
        owner_id=gpt.owner_id,
        gpt=gpt,
        key_asks=bool(asker.api_key_id),
        end_user=asker.end_user,
        language=get_language() or "",
        due_at=now + tasks.RESEND_AFTER,
        **specs.run_fields(gpt, version, spec, open_files=open_files, model=model_label),
        **fields,
    )
    return queries.insert_run(run)


def _add_message(
    conversation: Conversation, parent_id: str | None, role: str, text: str = ""
) -> Message:
    message = Message(conversation=conversation, parent_id=parent_id, role=role, text=text)
    return queries.insert_message(message)
