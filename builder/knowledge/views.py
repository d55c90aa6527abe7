"""Settings → Search."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts.requests import admin_only
from builder.knowledge import tasks, upgrades
from builder.knowledge.embedding import vectors
from builder.knowledge.forms import IndexForm, RerankerForm
from builder.knowledge.models import Content, Index, Reranking, Rereading
from builder.knowledge.reranking import downloads


@admin_only
def search_settings(request: HttpRequest) -> HttpResponse:
    posted = request.POST or None
    is_for_reranker = "reranker" in request.POST
    reranker_form = RerankerForm(posted if is_for_reranker else None, Index.get())
    if reranker_form.is_valid():
        Index.objects.update(**reranker_form.cleaned_data)
        _restart_reranking()
        messages.success(request, _("Saved."))
        return redirect("search_settings")
    form = IndexForm(None if is_for_reranker else posted, instance=Index.get())
    if form.is_valid():
        changes = dict(form.cleaned_data)
        if "anew" in request.POST:
            # No stored vector is in this space, so all of them are made again.
            changes["space"] = "none"
        _restart_indexing(**changes)
        _restart_reranking()
        messages.success(request, _("Saved. Files are indexed in the background."))
        return redirect("search_settings")
    context = {
        "form": form,
        "progress": vectors.progress(Content.objects.all()),
        "reranker_form": reranker_form,
        "reranker": downloads.state(),
        "upgrade": upgrades.progress(),
    }
    return render(request, "knowledge/settings.html", context)


@require_POST
def retry(request: HttpRequest) -> HttpResponse:
    if Index.get().failed:
        _restart_indexing()
    if Reranking.get().failed:
        _restart_reranking()
    return HttpResponse(status=204, headers={"HX-Trigger": "indexing"})


def _restart_reranking() -> None:
    downloads.restart()
    tasks.ask_for_reranker()


@transaction.atomic
def _restart_indexing(**changes: object) -> None:
    stalled = Rereading.objects.pending().filter(status=Rereading.Status.QUEUED).exclude(problem="")
    stalled.update(due_at=timezone.now())
    Index.objects.update(**changes)
    Index.objects.select_for_update().get().again()
    tasks.ask_for_vectors()
