"""A conversation's files."""

from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, HttpRequest
from django.shortcuts import get_object_or_404

from runs.chat import visitors
from runs.engine.models import Attachment, Conversation


@login_not_required
def download(request: HttpRequest, pk: str) -> FileResponse:
    visible = Conversation.objects.readable_by(visitors.actor(request))
    attachment = get_object_or_404(Attachment, pk=pk, conversation__in=visible)
    # Anything but a picture is a download, so that HTML or SVG cannot run on our origin.
    return FileResponse(
        attachment.file.open("rb"),
        as_attachment=not attachment.picture,
        filename=attachment.name,
        content_type=attachment.picture or "application/octet-stream",
        headers={"Cache-Control": "private, max-age=3600"},
    )
