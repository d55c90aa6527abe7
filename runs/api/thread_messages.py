"""Lists a thread's messages. One run's answer is shown as a message for each text that it wrote."""

from dataclasses import dataclass

from runs.api.auth import ApiCaller
from runs.api.errors import not_found
from runs.api.ids import StepId
from runs.api.lookup import find_in_list
from runs.api.objects.threads import client_message_object, run_message_object
from runs.api.paging import Paging
from runs.api.schemas import Json
from runs.api.transcript import Transcript
from runs.engine import queries
from runs.engine.models import Conversation, Run, Step


@dataclass(frozen=True)
class MessageLocation:
    """Where one of the API's messages is stored: its `Message` row, and the run that wrote it."""

    row_id: str
    run_id: str | None


def page(caller: ApiCaller, thread: Conversation, paging: Paging, run_id: str = "") -> Json:
    """One page of the thread's messages, or of those that one run wrote."""
    index = _index(thread)
    stubs = [
        {"id": pk} for pk, location in index.items() if not run_id or location.run_id == run_id
    ]
    result = paging.of_list(stubs)
    on_page = {stub["id"]: index[stub["id"]] for stub in result["data"]}
    return result | {"data": _message_objects(caller, thread, on_page)}


def find_message(caller: ApiCaller, thread: Conversation, message_id: str) -> Json:
    location = _index(thread).get(message_id)
    if not location:
        raise not_found("message", message_id)
    objects = _message_objects(caller, thread, {message_id: location})
    return find_in_list(objects, message_id, "message")


def _index(thread: Conversation) -> dict[str, MessageLocation]:
    """Each message's location by its id, oldest first. It is cheap, as it builds no transcript."""
    blank_runs = set(
        thread.runs.filter(error_code=Run.ErrorCode.EMPTY_ANSWER).values_list("pk", flat=True)
    )
    ids_by_run = _message_ids_by_run(thread, blank_runs)
    rows = {
        pk: (parent, run) for pk, parent, run in thread.messages.values_list("pk", "parent", "run")
    }
    empty_rows = set(thread.messages.filter(text="").values_list("pk", flat=True))
    newest_first = []
    row_id = thread.leaf_id
    while row_id in rows:
        parent_id, run_id = rows[row_id]
        if run_id in ids_by_run:
            message_ids = ids_by_run[run_id]
        elif run_id and row_id in empty_rows and run_id not in blank_runs:
            message_ids = []
        else:
            # The client sent it, or a flow answered without a model.
            message_ids = [row_id]
        for message_id in reversed(message_ids):
            newest_first.append((message_id, MessageLocation(row_id, run_id)))
        row_id = parent_id
    return dict(reversed(newest_first))


def _message_ids_by_run(thread: Conversation, blank_runs: set[str]) -> dict[str, list[str]]:
    """For each run in which a model spoke, the ids of the messages with text, or its answer."""
    ids_by_run: dict[str, list[str]] = {}
    steps = Step.objects.filter(run__conversation=thread, speaks=True)
    for run_id, step_id, output in steps.values_list("run", "pk", "output"):
        message_ids = ids_by_run.setdefault(run_id, [])
        if not output:
            continue
        if output["text"] or (run_id in blank_runs and not output.get("calls")):
            message_ids.append(StepId.MESSAGE.from_step(step_id))
    return ids_by_run


def _message_objects(
    caller: ApiCaller, thread: Conversation, locations: dict[str, MessageLocation]
) -> list[Json]:
    row_ids = [location.row_id for location in locations.values()]
    rows = thread.messages.filter(pk__in=row_ids).select_related("run")
    queries.load_steps([row.run for row in rows if row.run_or_none])
    by_id = {}
    for row in rows:
        if row.run_or_none:
            row.run.conversation = thread
            transcript = Transcript.for_caller(caller, row.run)
            for part in transcript.text_parts:
                by_id[part.id] = run_message_object(transcript, part)
        else:
            by_id[row.pk] = client_message_object(row)
    return [by_id[pk] for pk in locations if pk in by_id]
