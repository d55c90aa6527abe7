"""The editor's page, its form and its picture."""

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts.requests import UserRequest, embeddable, error_response
from builder.flows import labels
from builder.gpts import cleanup, pictures, tool_availability
from builder.gpts.forms import DraftForm, StaleDraft
from builder.gpts.views import knowledge, links
from builder.gpts.views.access import editable
from builder.knowledge import formats


def editor(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    context = {
        "form": DraftForm(gpt),
        "formats": formats,
        "rungs": labels.RUNGS,
        "switches": tool_availability.switch_states(gpt.spec),
        **knowledge.listing(gpt),
    }
    return render(request, "gpts/editor.html", context)


@require_POST
def save(request: UserRequest, pk: str) -> HttpResponse:
    """Saves the form. Publish sends it too, so what is published is what was on the screen."""
    gpt = editable(request, pk)
    form = DraftForm(gpt, request.POST)
    context = {"gpt": gpt}
    for field in form:
        if field.errors:
            problem = f"{field.label}: {field.errors[0]}"
            return render(request, "gpts/unsaved.html", context | {"problem": problem})
    try:
        form.save()
        if "publish" in request.POST:
            offers_checks = gpt.spec.checks and gpt.has_unpublished_changes and gpt.spec.name
            if offers_checks and request.POST["publish"] != "now" and not gpt.spec.faults():
                return render(request, "gpts/saved.html", context | {"gate": True})
            gpt.publish()
            return render(request, "gpts/saved.html", links.sharing(request, gpt) | {"share": True})
    except StaleDraft:
        problem = _(
            "This GPT was changed in another tab, so nothing typed here is being saved. "
            "Copy what you want to keep, then reload."
        )
        return render(request, "gpts/unsaved.html", context | {"problem": problem})
    except ValidationError as error:
        return error_response(error.messages[0])
    return render(request, "gpts/saved.html", context)


@require_POST
def set_picture(request: UserRequest, pk: str) -> HttpResponse:
    """With no file, removes the picture."""
    gpt = editable(request, pk)
    upload = request.FILES.get("picture")
    try:
        name = pictures.store(upload) if upload else ""
    except ValidationError as error:
        return error_response(error.messages[0])
    with gpt.editing() as spec:
        before, spec.picture = spec.picture, name
    cleanup.release(gpt, [before])
    return render(request, "gpts/picture.html", {"gpt": gpt, "changed": True})


@embeddable
def picture(request: HttpRequest, name: str) -> HttpResponse:
    # Its name is random, and is known only to those who have been shown the GPT.
    if not default_storage.exists(pictures.path(name)):
        raise Http404
    with default_storage.open(pictures.path(name)) as file:
        headers = {"Cache-Control": "private, max-age=31536000, immutable"}
        return HttpResponse(file.read(), content_type="image/webp", headers=headers)
