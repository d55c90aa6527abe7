"""The engine's reads and writes on the path that every message takes.

Each loads what it says in a fixed number of queries, however long the conversation is.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from typing import Any

from django.db.models import Count, OuterRef, Prefetch, QuerySet, Subquery, prefetch_related_objects

from builder.gpts.queries import load_version
from builder.ledger.models import today
from builder.lib import sql
from builder.lib.prepared import prepared
from runs.engine.models import Actor, Attachment, Conversation, Message, Run, Source, Step


@prepared
def _conversation(pk: str) -> QuerySet[Conversation]:
    return Conversation.objects.filter(pk=pk)


@prepared
def _visible(pk: str, user_id: int, visitor: str, day: date) -> QuerySet[Conversation, tuple[str]]:
    return Conversation.objects.open_to(user_id, visitor, day).filter(pk=pk).values_list("pk")


def is_visible(conversation: Conversation, actor: Actor) -> bool:
    """Whether the conversation is among `Conversation.objects.visible_to(actor)`."""
    return bool(_visible.first(conversation.pk, actor.user_id, actor.visitor or None, today()))


@prepared
def _locked_leaf(pk: str) -> QuerySet[Conversation, tuple[Any]]:
    return Conversation.objects.select_for_update(no_key=True).filter(pk=pk).values_list("leaf")


def lock_conversation(conversation: Conversation) -> None:
    """Locks a conversation until the transaction ends, and reads its leaf again."""
    row = _locked_leaf.first(conversation.pk)
    if row:
        (conversation.leaf_id,) = row


def insert_conversation(conversation: Conversation) -> Conversation:
    return sql.insert(conversation)


def update_conversation(pk: str, **changes: Any) -> None:
    sql.update(Conversation, changes, id=pk)


@prepared
def _message(pk: str) -> QuerySet[Message]:
    return Message.objects.filter(pk=pk)


@prepared
def _messages(conversation_id: str) -> QuerySet[Message]:
    return Message.objects.filter(conversation=conversation_id)


def messages_up_to(conversation: Conversation, leaf_id: str | None) -> list[Message]:
    """A branch: the messages from the first to this one."""
    by_id = {message.pk: message for message in _messages.all(conversation.pk)}
    newest_first = []
    while leaf_id:
        message = by_id[leaf_id]
        newest_first.append(message)
        leaf_id = message.parent_id
    return newest_first[::-1]


@prepared
def _runs_answering(*message_ids: str) -> QuerySet[Run]:
    return Run.objects.filter(answer__pk__in=message_ids)


@prepared
def _files(conversation_id: str) -> QuerySet[Attachment]:
    return Attachment.objects.filter(conversation=conversation_id)


def load_branch(conversation: Conversation, leaf_id: str | None) -> list[Message]:
    """The messages from the first to this one, with their files, their runs and those steps."""
    branch = messages_up_to(conversation, leaf_id)
    answer_ids = [message.pk for message in branch if message.role == Message.Role.ASSISTANT]
    runs = {run.answer_id: run for run in _runs_answering.among(answer_ids)}
    files = defaultdict(list)
    for file in _files.all(conversation.pk):
        files[file.message_id].append(file)
    for message in branch:
        run = runs.get(message.pk)
        if run:
            run.conversation = conversation
            run.answer = message
        message.run_or_none = run
        message.file_list = files[message.pk]
    load_steps(list(runs.values()))
    return branch


@prepared
def _parents(conversation_id: str) -> QuerySet[Message, tuple[str, Any]]:
    messages = Message.objects.filter(conversation=conversation_id)
    return messages.order_by("created_at").values_list("pk", "parent")


def siblings(conversation_id: str) -> dict[str, list[str]]:
    """For each message that shares its parent: the ids of all that do, the oldest first."""
    children = defaultdict(list)
    for pk, parent_id in _parents.all(conversation_id):
        children[parent_id].append(pk)
    return {pk: ids for ids in children.values() if len(ids) > 1 for pk in ids}


def insert_message(message: Message) -> Message:
    return sql.insert(message)


def set_message_text(pk: str, text: str) -> None:
    sql.update(Message, {"text": text}, id=pk)


@prepared
def _run(pk: str) -> QuerySet[Run]:
    return Run.objects.filter(pk=pk)


def load_run(pk: str) -> Run | None:
    """The run with its conversation and its answer."""
    run = _run.first(pk)
    if not run:
        return None
    conversation = _conversation.first(run.conversation_id)
    answer = _message.first(run.answer_id)
    # They are missing if the conversation was deleted just now.
    if not (conversation and answer):
        return None
    run.conversation = conversation
    run.answer = answer
    return run


def load_version_of(run: Run) -> None:
    """Loads the version that `run.spec` would otherwise ask the ORM for."""
    if run.version_id:
        run.version = load_version(run.version_id)


@prepared
def _unended_runs(conversation_id: str) -> QuerySet[Run]:
    return Run.objects.filter(conversation=conversation_id, ended_at=None)


def unended_runs(conversation: Conversation) -> list[Run]:
    return _unended_runs.all(conversation.pk)


@prepared
def _working_through(link_id: int) -> QuerySet[Run, tuple[int]]:
    # Few runs are working, but a link can have many conversations. So start from the runs.
    its_link = Conversation.objects.filter(pk=OuterRef("conversation")).values("link")
    working = Run.objects.filter(status__in=Run.WORKING).alias(link_id=Subquery(its_link))
    by_status = working.filter(link_id=link_id).values("status")
    return by_status.annotate(count=Count("pk")).values_list("count")


def count_working_runs(link_id: int) -> int:
    """How many runs are queued or running in a link's conversations."""
    return sum(count for (count,) in _working_through.all(link_id))


def insert_run(run: Run) -> Run:
    return sql.insert(run)


def update_run_if(run: Run, changes: Mapping[str, Any], **expected: Any) -> bool:
    """Changes a run if it still has its epoch and the expected values, and says whether it did."""
    return sql.update(Run, changes, id=run.pk, epoch=run.epoch, **expected)


@prepared
def _steps(*run_ids: str) -> QuerySet[Step]:
    return Step.objects.filter(run__pk__in=run_ids)


def steps_of(run: Run) -> list[Step]:
    return _steps.all(run.pk)


@prepared
def _sources(*step_ids: str) -> QuerySet[Source]:
    return Source.objects.filter(step__pk__in=step_ids)


@prepared
def _files_made(*step_ids: str) -> QuerySet[Attachment]:
    return Attachment.objects.filter(step__pk__in=step_ids)


def load_steps(runs: list[Run]) -> None:
    """Fills in each run's `step_list` and `cited_list`, and each step's sources and files."""
    runs_by_id = {run.pk: run for run in runs if not run.has_loaded_steps}
    for run in runs_by_id.values():
        run.step_list = []
    # No worker has yet had a run whose epoch is 0.
    steps = _steps.among([run.pk for run in runs_by_id.values() if run.epoch])
    for step in steps:
        step.run = runs_by_id[step.run_id]
        step.run.step_list.append(step)
        step.source_list = []
        step.file_list = []
    tool_steps = {step.pk: step for step in steps if step.kind == Step.Kind.TOOL}
    for source in _sources.among(tool_steps):
        source.step = tool_steps[source.step_id]
        source.step.source_list.append(source)
    for file in _files_made.among(tool_steps):
        assert file.step_id
        tool_steps[file.step_id].file_list.append(file)
    prefetch_related_objects([step for step in steps if step.version_id], "version")
    _load_cited(list(runs_by_id.values()))


def _load_cited(runs: list[Run]) -> None:
    may_cite = []
    for run in runs:
        has_searched = any(step.source_list for step in run.step_list)
        if run.answer.text and (has_searched or "[" in run.answer.text):
            may_cite.append(run)
        else:
            run.cited_list = []
    prefetch_related_objects(may_cite, Prefetch("cited", to_attr="cited_list"))


def save_step(step: Step) -> None:
    sql.save(step)
