"""The editor's page, its form and its picture."""

import json
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import reswap

from builder.accounts.requests import UserRequest, embeddable, error_response
from builder.flows import labels
from builder.gpts import attached, draft_form, draft_merge, drafts, file_list, pictures, tool_availability
from builder.gpts.draft_form import DraftForm
from builder.gpts.draft_merge import DraftMerge
from builder.gpts.models import GPT
from builder.gpts.views import knowledge, links
from builder.gpts.views.access import editable
from builder.knowledge import formats
from builder.lib import storage


def editor(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    context = {
        "form": DraftForm(gpt.spec),
        "stamp": gpt.updated_at.isoformat(),
        "formats": formats,
        "architectures": labels.ARCHITECTURES,
        "switches": tool_availability.switch_states(gpt.spec),
        "collections": attached.of_draft(gpt, request.user),
        **knowledge.list_context(gpt),
    }
    return render(request, "gpts/editor.html", context)


@never_cache
def stamp(request: UserRequest, pk: str) -> HttpResponse:
    """When the GPT last changed. An open editor asks often, so this reads no draft."""
    gpt = get_object_or_404(GPT.objects.editable_by(request.user).only("updated_at"), pk=pk)
    return HttpResponse(gpt.updated_at.isoformat(), content_type="text/plain")


@require_POST
def save(request: UserRequest, pk: str) -> HttpResponse:
    """Saves the form. Publish sends it too, so what is published is what was on the screen."""
    gpt = editable(request, pk)
    outcome: dict[str, Any] = {}
    try:
        if "publish" in request.POST:
            with transaction.atomic():
                gpt.lock()
                merge = draft_merge.save(gpt, request.POST)
                outcome = _publish(request, gpt, merge)
        else:
            merge = draft_merge.save(gpt, request.POST)
    except ValidationError as error:
        return error_response(error.messages[0])
    return render(request, "gpts/saved.html", _merge_context(request, gpt, merge) | outcome)


def _publish(request: UserRequest, gpt: GPT, merge: DraftMerge) -> dict[str, Any]:
    """Publishes the draft, unless something must be said first. Returns the context for that."""
    if merge.unsaved:
        message = _("Not published, because this is not saved yet: %(fields)s.")
        refusal = message % {"fields": ", ".join(map(draft_form.label, merge.unsaved))}
        return {"refusal": refusal, "look_at": merge.unsaved[0]}
    unseen = [draft_form.label(key) for key in merge.incoming]
    if _shows_old_functions(request, gpt):
        unseen.append(_("Actions"))
    if unseen:
        message = _(
            "Not published, because this has just been changed elsewhere: %(fields)s. "
            "Have a look, then publish again."
        )
        refusal = message % {"fields": ", ".join(unseen)}
        return {"refusal": refusal, "look_at": next(iter(merge.incoming), "")}
    try:
        gpt.check_publishable()
    except ValidationError as error:
        return {
            "refusal": error.messages[0],
            "look_at": "architecture" if gpt.spec.name else "name",
        }
    # Publish asks about files, and then about checks. Each dialog's button says how far it is.
    stage = request.POST["publish"]
    if stage not in ("anyway", "now"):
        unready = file_list.unready(gpt, request.user)
        if unready.documents or "unsent" in request.POST:
            return {"unready": unready, "is_waiting": stage == "waiting"}
    if stage != "now" and gpt.has_checks_to_run:
        return {"gate": True}
    gpt.publish()
    return links.share_context(request, gpt) | {"share": True}


def _shows_old_functions(request: UserRequest, gpt: GPT) -> bool:
    shown = request.POST.get("functions_shown")
    return shown is not None and shown != drafts.functions_fingerprint(gpt.spec)


def _merge_context(request: UserRequest, gpt: GPT, merge: DraftMerge) -> dict[str, Any]:
    """The context of `gpts/saved.html`, with what static/js/draft.js needs to follow the draft."""
    spec = gpt.spec
    form = DraftForm(spec)
    stored = {}
    for key in (*merge.incoming, *merge.conflicts):
        text = draft_form.shown(spec, key)
        stored[key] = {"text": text, "wording": form.wording(key, text)}
    files_shown = request.POST.get("files_shown")
    result = {
        "stamp": gpt.updated_at.isoformat(),
        "bases": json.loads(form.initial["base"]),
        "stored": stored,
        "conflicts": merge.conflicts,
        "errors": merge.errors,
        "filesChanged": files_shown != drafts.files_fingerprint(spec),
    }
    return {
        "gpt": gpt,
        "result": json.dumps(result, ensure_ascii=False),
        "conflicts": [
            (key, draft_form.label(key), stored[key]["wording"]) for key in merge.conflicts
        ],
        "refused": [(key, draft_form.label(key), why) for key, why in merge.errors.items()],
        "functions_changed": _shows_old_functions(request, gpt),
    }


@require_POST
def set_picture(request: UserRequest, pk: str) -> HttpResponse:
    """Replaces the draft's picture. With no file, removes it."""
    gpt = editable(request, pk)
    try:
        drafts.set_picture(gpt, request.FILES.get("picture"))
    except ValidationError as error:
        return error_response(error.messages[0])
    return reswap(render(request, "gpts/changed.html", {"gpt": gpt}), "none")


@embeddable
def picture(request: HttpRequest, name: str) -> HttpResponse:
    # A picture's name is random, and is known only to those who have been shown the GPT.
    with storage.open_or_404(pictures.path(name)) as file:
        headers = {"Cache-Control": "private, max-age=31536000, immutable"}
        return HttpResponse(file.read(), content_type="image/webp", headers=headers)
