"""Takes the files that a collection's page sends, and reports on each."""

import json
import time
from collections.abc import AsyncIterator, Generator, Iterator
from dataclasses import asdict

from asgiref.sync import sync_to_async
from django.core.files import File
from django.db import OperationalError
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts.requests import UserRequest, error_response
from builder.collections import intake
from builder.collections.intake import Arrival, Intake
from builder.collections.views.access import editable
from builder.knowledge.models import Collection
from builder.knowledge.tasks import read_files
from builder.lib import disk, jobs

REPORT_SECONDS = 1
LINES = "application/x-ndjson"


@require_POST
def upload(request: UserRequest, pk: str) -> HttpResponseBase:
    """Adds each `file` under its `path`.

    The reply has a line of JSON for each second of work, so that no proxy gives up on a large zip.
    Each has the `arrivals` since the one before. The last has `done`, or else a `problem`.
    """
    collection = editable(request, pk)
    files = request.FILES.getlist("file")
    paths = request.POST.getlist("path") or [file.name or "" for file in files]
    if not files or len(paths) != len(files):
        return error_response(_("Choose a file."))
    lines = _report(_arrivals(collection, list(zip(paths, files, strict=True))))
    headers = {"X-Accel-Buffering": "no"}
    return StreamingHttpResponse(_one_by_one(lines), content_type=LINES, headers=headers)


@require_POST
def replace(request: UserRequest, pk: str, member: int) -> HttpResponse:
    """Gives one row's file new bytes. It replies as `upload` does."""
    row = editable(request, pk).members.filter(pk=member, page=None).first()
    file = request.FILES.get("file")
    if not file:
        return error_response(_("Choose a file."))
    if not row:
        return error_response(_("That file has been removed or replaced meanwhile."), 409)
    try:
        arrival = intake.replace(row, file)
    except intake.REFUSALS as error:
        arrival = Arrival(file.name or "", "failed", intake.reason_of(error))
    return HttpResponse(_line([arrival], done=True), content_type=LINES)


def _arrivals(collection: Collection, files: list[tuple[str, "File[bytes]"]]) -> Iterator[Arrival]:
    taking = Intake(collection)
    for path, file in files:
        yield from taking.add(path, file)


def _report(arrivals: Iterator[Arrival]) -> Generator[str, None, None]:
    unreported = []
    reported_at = time.monotonic()
    try:
        for arrival in arrivals:
            unreported.append(arrival)
            if time.monotonic() - reported_at > REPORT_SECONDS:
                yield _line(unreported)
                unreported = []
                reported_at = time.monotonic()
    except Collection.DoesNotExist:
        yield _line(unreported, problem=_("This collection has been deleted."))
    except (OSError, OperationalError) as error:
        if not disk.handle_if_full(error):
            raise
        yield _line(unreported, problem=str(disk.FULL_MESSAGE))
    else:
        yield _line(unreported, done=True)


def _line(arrivals: list[Arrival], **ending: str | bool) -> str:
    """A line of the reply. The files in it start to be read."""
    if any(arrival.outcome not in ("skipped", "failed") for arrival in arrivals):
        jobs.send_on_commit(read_files)
    return json.dumps({"arrivals": [asdict(arrival) for arrival in arrivals], **ending}) + "\n"


async def _one_by_one(lines: Generator[str, None, None]) -> AsyncIterator[str]:
    """The lines as they are made. Given a plain iterator, Django would wait for all of them."""
    try:
        while line := await sync_to_async(lambda: next(lines, ""))():
            yield line
    finally:
        await sync_to_async(lines.close)()
