"""Files that were uploaded, and those that tools made."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.http import FileResponse
from django.utils import timezone
from ninja import File, Form, Query, Router, UploadedFile

from builder.knowledge import responses
from builder.knowledge.models import Document, Member
from builder.knowledge.tasks import read_files
from builder.lib import jobs, storage
from runs.api import store_files, tasks
from runs.api.auth import ApiCaller, ApiRequest
from runs.api.bodies.files import FilePaging, NewFile
from runs.api.errors import ApiError, not_found
from runs.api.lookup import find
from runs.api.objects.files import TOOL_OUTPUT_PURPOSE, file_object
from runs.api.schemas import Json, deleted_object
from runs.engine.models import Attachment
from runs.tools.base import ToolKind

router = Router()


@router.post("/files")
def create_file(request: ApiRequest, file: File[UploadedFile], form: Form[NewFile]) -> Json:
    document = Document.objects.add(request.auth.key.user, file.name or "file", file)
    document.purpose = form.purpose
    document.made_by = request.auth.key.pk
    document.expires_at = None
    if form.lifetime:
        document.expires_at = timezone.now() + timedelta(seconds=form.lifetime)
    document.save()
    jobs.send_on_commit(read_files)
    return file_object(document)


@router.get("/files")
def list_files(request: ApiRequest, paging: Query[FilePaging], purpose: str = "") -> Json:
    if purpose == TOOL_OUTPUT_PURPOSE:
        return paging.of_rows(_tool_outputs(request.auth), file_object)
    files = request.auth.files
    if purpose:
        files = files.filter(purpose=purpose)
    return paging.of_rows(files, file_object)


@router.get("/files/{file_id}")
def get_file(request: ApiRequest, file_id: str) -> Json:
    return file_object(_find_file(request.auth, file_id))


@router.get("/files/{file_id}/content")
def get_file_content(request: ApiRequest, file_id: str) -> FileResponse:
    file = _find_file(request.auth, file_id)
    if isinstance(file, Document):
        return responses.download(file)
    return FileResponse(
        storage.open_or_404(file.file.name),
        as_attachment=True,
        filename=file.name,
        content_type="application/octet-stream",
    )


@router.delete("/files/{file_id}")
def delete_file(request: ApiRequest, file_id: str) -> Json:
    file = _find_file(request.auth, file_id)
    if isinstance(file, Attachment):
        file.delete()
    elif file.content.owner_id != request.auth.key.user_id:
        raise ApiError("This file is someone else's. Remove it from its vector store.", status=403)
    elif file.purpose:
        tasks.delete_files(request.auth.files.filter(pk=file_id))
    else:
        raise ApiError("This file was not added through the API. Delete it where it was added.")
    return deleted_object(file_id, "file")


def _tool_outputs(caller: ApiCaller) -> QuerySet[Attachment]:
    made = Attachment.objects.filter(conversation__in=caller.conversations, step__isnull=False)
    return made.exclude(step__tool_kind=ToolKind.FUNCTION)


def _find_file(caller: ApiCaller, pk: str) -> Document | Attachment:
    made = _tool_outputs(caller).filter(pk=pk).first()
    if made:
        return made
    if not caller.is_unrestricted:
        return find(caller.files, pk, "file")
    # A citation can name a file that was added in the browser, or one that has left its store.
    is_open = Q(content__owner=caller.key.user) | Q(collection__in=caller.stores)
    document = Document.objects.filter(is_open, pk=pk).first()
    if document:
        return document
    member = Member.objects.filter(store_files.named(pk), collection__in=caller.stores).first()
    if not member:
        raise not_found("file", pk)
    return member.document
