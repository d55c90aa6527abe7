"""The editor's page, its form and its picture."""

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts.requests import UserRequest, embeddable, error_response
from builder.flows import labels
from builder.gpts import drafts, pictures, tool_availability
from builder.gpts.draft_form import DraftForm, StaleDraft
from builder.gpts.models import GPT
from builder.gpts.views import knowledge, links
from builder.gpts.views.access import editable
from builder.knowledge import formats


def editor(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    context = {
        "form": DraftForm(gpt),
        "formats": formats,
        "architectures": labels.ARCHITECTURES,
        "switches": tool_availability.switch_states(gpt.spec),
        **knowledge.list_context(gpt),
    }
    return render(request, "gpts/editor.html", context)


@require_POST
def save(request: UserRequest, pk: str) -> HttpResponse:
    """Saves the form. Publish sends it too, so what is published is what was on the screen."""
    gpt = editable(request, pk)
    form = DraftForm(gpt, request.POST)
    for field in form:
        if field.errors:
            return _unsaved(request, gpt, f"{field.label}: {field.errors[0]}")
    try:
        form.save()
        if "publish" in request.POST:
            return _publish(request, gpt)
    except StaleDraft:
        problem = _(
            "This GPT was changed in another tab, so nothing typed here is being saved. "
            "Copy what you want to keep, then reload."
        )
        return _unsaved(request, gpt, problem)
    except ValidationError as error:
        return error_response(error.messages[0])
    return render(request, "gpts/saved.html", {"gpt": gpt})


def _unsaved(request: UserRequest, gpt: GPT, problem: str) -> HttpResponse:
    return render(request, "gpts/unsaved.html", {"gpt": gpt, "problem": problem})


def _publish(request: UserRequest, gpt: GPT) -> HttpResponse:
    """Publishes the draft and opens the Share dialog, or first offers to run its checks."""
    if request.POST["publish"] != "now" and gpt.has_checks_to_run:
        return render(request, "gpts/saved.html", {"gpt": gpt, "gate": True})
    gpt.publish()
    return render(request, "gpts/saved.html", links.share_context(request, gpt) | {"share": True})


@require_POST
def set_picture(request: UserRequest, pk: str) -> HttpResponse:
    """Replaces the draft's picture. With no file, removes it."""
    gpt = editable(request, pk)
    try:
        drafts.set_picture(gpt, request.FILES.get("picture"))
    except ValidationError as error:
        return error_response(error.messages[0])
    return render(request, "gpts/picture.html", {"gpt": gpt, "changed": True})


@embeddable
def picture(request: HttpRequest, name: str) -> HttpResponse:
    # A picture's name is random, and is known only to those who have been shown the GPT.
    if not default_storage.exists(pictures.path(name)):
        raise Http404
    with default_storage.open(pictures.path(name)) as file:
        headers = {"Cache-Control": "private, max-age=31536000, immutable"}
        return HttpResponse(file.read(), content_type="image/webp", headers=headers)
