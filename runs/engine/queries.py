"""Runs and branches with all that belongs to them, in a fixed number of queries."""

from collections import defaultdict

from django.db.models import prefetch_related_objects

from builder.lib import sql
from runs.engine.models import Attachment, Conversation, Message, Run, Source, Step


def load_run(pk: str) -> Run | None:
    """With its conversation and its answer."""
    found = sql.first(Run, "id = %s", pk)
    conversation = found and sql.first(Conversation, "id = %s", found.conversation_id)
    answer = found and sql.first(Message, "id = %s", found.answer_id)
    if not (found and conversation and answer):
        return None
    found.conversation, found.answer = conversation, answer
    return found


def load_branch(conversation: Conversation, leaf_id: str | None) -> list[Message]:
    """The messages from the first to this one, with their files, runs and steps."""
    here = ("conversation_id = %s", conversation.pk)
    messages, path = {message.pk: message for message in sql.rows(Message, *here)}, []
    while leaf_id:
        path.append(messages[leaf_id])
        leaf_id = path[-1].parent_id
    answers = [message.pk for message in path if message.role == Message.Role.ASSISTANT]
    runs = {found.answer_id: found for found in sql.among(Run, "answer_id", answers, "id")}
    for message in path:
        message._state.fields_cache["run"] = found = runs.get(message.pk)
        if found:
            found.conversation, found.answer = conversation, message
    files = sql.rows(Attachment, f"{here[0]} ORDER BY created_at", here[1])
    sql.attach(path, "files", files, "message")
    add_steps(list(runs.values()))
    return path[::-1]


def add_steps(runs: list[Run]) -> None:
    """With what each step found and made, and what each answer cites."""
    runs = [r for r in runs if "steps" not in vars(r).get("_prefetched_objects_cache", {})]
    # No worker has yet had one whose epoch is 0.
    steps = sql.among(Step, "run_id", [r.pk for r in runs if r.epoch], "position")
    tools = [step.pk for step in steps if step.kind == Step.Kind.TOOL]
    sql.attach(runs, "steps", steps, "run")
    sql.attach(steps, "sources", sql.among(Source, "step_id", tools, "id"), "step")
    sql.attach(steps, "files", sql.among(Attachment, "step_id", tools, "created_at"), "step")
    searched = {step.run_id for step in steps if step.sources.all()}
    citing = {r.pk: r for r in runs if r.answer.text and (r.pk in searched or "[" in r.answer.text)}
    sql.attach([r for r in runs if r.pk not in citing], "cited", [])
    prefetch_related_objects(list(citing.values()), "cited")
    prefetch_related_objects([step for step in steps if step.version_id], "version")


def siblings(conversation_id: str) -> dict[str, list[str]]:
    """For each message that has any: the ids of them all, the oldest first."""
    said = Message.objects.filter(conversation=conversation_id).order_by("created_at")
    children = defaultdict(list)
    for pk, parent in said.values_list("pk", "parent"):
        children[parent].append(pk)
    return {pk: ids for ids in children.values() if len(ids) > 1 for pk in ids}
