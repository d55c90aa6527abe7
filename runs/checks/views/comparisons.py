"""Comparisons: starting one, and its results."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from builder.accounts.requests import UserRequest, error_response
from builder.gpts.models import GPT
from builder.gpts.views.access import editable
from builder.lib import jobs
from runs.chat import display
from runs.checks import csv_files, plot, publishing, results, runner, tasks
from runs.checks.forms import CompareForm
from runs.checks.models import Comparison
from runs.engine import specs

TRIALS_SHOWN = 100


@require_POST
def start(request: UserRequest, pk: str) -> HttpResponse:
    """Starts a comparison. Until its button is pressed, this only counts what it would cost."""
    gpt = editable(request, pk)
    form = CompareForm(gpt.spec, request.POST)
    if not (form.is_valid() and gpt.spec.checks):
        return render(request, "checks/estimate.html", {"form": form})
    variants = form.variants()
    repeats = form.cleaned_data["repeats"]
    if "go" not in request.POST:
        low, high = runner.model_calls(gpt, variants, repeats)
        return render(request, "checks/estimate.html", {"form": form, "low": low, "high": high})
    comparison = runner.begin(gpt, variants, repeats, by=request.user)
    jobs.send_on_commit(tasks.compare, comparison.pk)
    return HttpResponseClientRedirect(reverse("comparison", args=[comparison.pk]))


@require_POST
def gate(request: UserRequest, pk: str) -> HttpResponse:
    """Runs the checks before publishing, to show what the draft has broken."""
    gpt = editable(request, pk)
    if not gpt.spec.checks:
        return error_response(_("This GPT has no checks."))
    variants = [gpt.published.spec, gpt.spec] if gpt.published else [gpt.spec]
    comparison = runner.begin(gpt, variants, repeats=1, is_gate=True, by=request.user)
    jobs.send_on_commit(tasks.compare, comparison.pk)
    return show(request, comparison.pk)


def show(request: UserRequest, pk: str) -> HttpResponse:
    comparison = _find(request, pk)
    scores = results.scores(comparison)
    cells = zip(*(score.cells for score in scores), strict=True)
    context: dict[str, Any] = {
        "gpt": comparison.gpt,
        "comparison": comparison,
        "scores": scores,
        "rows": list(zip(comparison.checks, cells, strict=True)),
        "done": sum(cell.graded for score in scores for cell in score.cells),
        "all": len(scores) * len(comparison.checks) * comparison.repeats,
    }
    if comparison.is_gate:
        if not comparison.pending:
            context["report"] = publishing.report(comparison)
        return render(request, "checks/gate.html", context)
    if comparison.status == Comparison.Status.READY:
        context["advice"] = results.advise(scores)
    context["inconclusive"] = results.inconclusive_counts(comparison)
    context["plot"] = plot.lay_out(scores)
    context["most"] = {
        "tokens": max(score.tokens for score in scores) or 1,
        "seconds": max(score.seconds for score in scores) or 1,
    }
    return render(request, "checks/comparison.html", context)


def trials(request: UserRequest, pk: str, variant: int, number: int | None = None) -> HttpResponse:
    """The runs of one variant: on all the checks, or on the check with this number."""
    comparison = _find(request, pk)
    if variant >= len(comparison.variants):
        raise Http404
    chosen = comparison.trials.filter(variant=variant, run__isnull=False)
    if number is not None:
        chosen = chosen.filter(number=number)
    runs = [
        (trial, comparison.checks[trial.number], display.view_run(trial.run))
        for trial in chosen.select_related("run__answer", "run__conversation")[:TRIALS_SHOWN]
        if trial.run and not trial.run.working
    ]
    context = {"score": results.scores(comparison)[variant], "runs": runs}
    return render(request, "checks/trials.html", context)


@require_POST
def cancel(request: UserRequest, pk: str) -> HttpResponse:
    comparison = _find(request, pk)
    runner.cancel(comparison)
    if comparison.is_gate:
        return show(request, pk)
    return HttpResponseClientRefresh()


@require_POST
def apply(request: UserRequest, pk: str, variant: int) -> HttpResponse:
    """Gives the draft a variant's architecture and model."""
    comparison = _find(request, pk)
    if variant >= len(comparison.variants):
        raise Http404
    chosen = comparison.variants[variant]
    gpt = comparison.gpt
    with gpt.editing() as spec:
        spec.architecture = spec.architecture.switched_to(chosen.architecture.kind)
        # A GPT that follows the default model goes on following it, if that is the one chosen.
        if chosen.architecture.kind != "code" and specs.model_label(spec) != chosen.model:
            spec.model = chosen.model
    return HttpResponseClientRedirect(reverse("editor", args=[gpt.pk]) + "#architecture")


def export(request: UserRequest, pk: str) -> HttpResponse:
    return csv_files.download("comparison.csv", csv_files.result_rows(_find(request, pk)))


def _find(request: UserRequest, pk: str) -> Comparison:
    editable_gpts = GPT.objects.editable_by(request.user)
    return get_object_or_404(Comparison, pk=pk, user=request.user, gpt__in=editable_gpts)
