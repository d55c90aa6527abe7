"""The home page, My GPTs, and the buttons that add and delete a GPT."""

from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts.requests import UserRequest
from builder.gpts import attached, cleanup, examples, new_draft
from builder.gpts.models import GPT
from builder.gpts.views.access import owned
from builder.knowledge import formats
from builder.knowledge.tasks import read_files
from builder.lib import jobs
from builder.providers.models import Model


def home(request: UserRequest) -> HttpResponse:
    gpts = GPT.objects.editable_by(request.user).select_related("published").order_by("-updated_at")
    has_model = Model.objects.exists()
    # On a new site, the admin is first led to set up a model.
    if request.user.is_staff and not has_model and not gpts and "skip" not in request.GET:
        return redirect("models")
    own = [gpt for gpt in gpts if gpt.owner_id == request.user.pk]
    lost = attached.lost_by(own, request.user.pk)
    withheld = attached.withheld_from(own, request.user.pk)
    context = {
        "gpts": gpts,
        "losses": [(gpt, lost[gpt.pk]) for gpt in own if gpt.pk in lost],
        "withheld": [(gpt, withheld[gpt.pk]) for gpt in own if withheld.get(gpt.pk)],
        "has_model": has_model,
        "examples": examples.gallery(),
        # The sentence's files go in one request, so these limits are on all of them together.
        "max_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        "max_bytes": formats.MAX_BYTES,
    }
    return render(request, "gpts/home.html", context)


@require_POST
def create(request: UserRequest) -> HttpResponse:
    gpt = new_draft.create(request.user)
    return redirect("editor", gpt.pk)


@require_POST
def add_example(request: UserRequest, name: str) -> HttpResponse:
    if name not in examples.gallery():
        raise Http404
    gpt = examples.add(name, request.user)
    jobs.send_on_commit(read_files)
    return redirect("editor", gpt.pk)


@require_POST
def delete(request: UserRequest, pk: str) -> HttpResponse:
    cleanup.delete(owned(request, pk))
    return HttpResponseClientRedirect(reverse("home"))
