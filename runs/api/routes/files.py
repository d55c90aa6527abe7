"""Files that were uploaded, and those that tools made."""

from datetime import timedelta
from typing import Annotated, Literal

from django.db.models import QuerySet
from django.http import FileResponse
from django.utils import timezone
from ninja import File, Form, Query, Router, UploadedFile
from pydantic import BaseModel, Field

from builder.knowledge.models import Document
from builder.knowledge.tasks import read_files
from builder.lib import jobs
from runs.api import tasks
from runs.api.auth import ApiCaller, ApiRequest, find
from runs.api.errors import ApiError
from runs.api.schemas import Json, Paging, deleted, seconds
from runs.engine.models import Attachment

MADE = "assistants_output"

router = Router()


class FilePaging(Paging):
    limit: int = Field(10_000, ge=1, le=10_000)


class NewFile(BaseModel):
    purpose: Literal["assistants", "vision", "user_data"]
    anchor: Annotated[Literal["created_at"], Field(alias="expires_after[anchor]")] = "created_at"
    life: Annotated[int | None, Field(alias="expires_after[seconds]", ge=3600, le=2_592_000)] = None


@router.post("/files")
def create_file(request: ApiRequest, file: File[UploadedFile], form: Form[NewFile]) -> Json:
    document = Document.objects.add(request.auth.key.user, file.name or "file", file)
    document.purpose, document.made_by = form.purpose, request.auth.key.pk
    document.expires_at = timezone.now() + timedelta(seconds=form.life) if form.life else None
    document.save()
    jobs.send(read_files)
    return _shown(document)


@router.get("/files")
def list_files(request: ApiRequest, paging: Query[FilePaging], purpose: str = "") -> Json:
    if purpose == MADE:
        return paging.of_rows(_made(request.auth), _shown)
    files = request.auth.files
    return paging.of_rows(files.filter(purpose=purpose) if purpose else files, _shown)


@router.get("/files/{file_id}")
def get_file(request: ApiRequest, file_id: str) -> Json:
    return _shown(_find(request.auth, file_id))


@router.get("/files/{file_id}/content")
def get_file_content(request: ApiRequest, file_id: str) -> FileResponse:
    file = _find(request.auth, file_id)
    stored = file.file if isinstance(file, Attachment) else file.content.file
    kind = "application/octet-stream"
    return FileResponse(
        stored.open("rb"), as_attachment=True, filename=file.name, content_type=kind
    )


@router.delete("/files/{file_id}")
def delete_file(request: ApiRequest, file_id: str) -> Json:
    if isinstance(file := _find(request.auth, file_id), Attachment):
        file.delete()
    elif file.purpose:
        tasks.delete_files(request.auth.files.filter(pk=file_id))
    else:
        raise ApiError("This file was not added through the API. Delete it where it was added.")
    return deleted(file_id, "file")


def _made(caller: ApiCaller) -> QuerySet[Attachment]:
    return Attachment.objects.filter(conversation__in=caller.conversations, step__isnull=False)


def _find(caller: ApiCaller, pk: str) -> Document | Attachment:
    """A citation can name a file that was added in the editor."""
    own = Document.objects.filter(content__owner=caller.key.user) if caller.whole else caller.files
    return _made(caller).filter(pk=pk).first() or find(own, pk, "file")


def _shown(file: Document | Attachment) -> Json:
    if isinstance(file, Attachment):
        about = {"bytes": file.size, "purpose": MADE}
    else:
        purpose, expiry = file.purpose or "assistants", seconds(file.expires_at)
        about = {"bytes": file.content.size, "purpose": purpose, "expires_at": expiry}
    created = seconds(file.created_at)
    return {
        "id": file.pk,
        "object": "file",
        "filename": file.name,
        "created_at": created,
        "status": "processed",
        **about,
    }
