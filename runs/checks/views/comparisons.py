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
from builder.providers.models import Model
from runs.chat import display
from runs.checks import csv_files, results, runner, tasks
from runs.checks.forms import CompareForm
from runs.checks.models import Comparison


@require_POST
def start(request: UserRequest, pk: str) -> HttpResponse:
    """Until its button is pressed, the form only counts what it would cost."""
    gpt = editable(request, pk)
    form = CompareForm(gpt.spec, request.POST)
    if not (form.is_valid() and gpt.spec.checks):
        return render(request, "checks/estimate.html", {"form": form})
    variants, repeats = form.variants(), form.cleaned_data["repeats"]
    if "go" not in request.POST:
        low, high = runner.model_calls(gpt, variants, repeats)
        return render(request, "checks/estimate.html", {"form": form, "low": low, "high": high})
    comparison = runner.begin(gpt, variants, repeats, by=request.user)
    jobs.send(tasks.compare, comparison.pk)
    return HttpResponseClientRedirect(reverse("comparison", args=[comparison.pk]))


@require_POST
def gate(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    if not gpt.spec.checks:
        return error_response(_("This GPT has no checks."))
    comparison = runner.begin(
        gpt,
        [*([gpt.published.spec] if gpt.published else []), gpt.spec],
        1,
        is_gate=True,
        by=request.user,
    )
    jobs.send(tasks.compare, comparison.pk)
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
        failing = [t for t in comparison.trials.filter(variant=len(scores) - 1) if t.failures]
        was_right = {cell.number for cell in scores[0].cells if cell.always}
        context["broken"] = [
            (comparison.checks[t.number], t) for t in failing if t.number in was_right
        ]
        context["failing"] = [
            (comparison.checks[t.number], t) for t in failing if t.number not in was_right
        ]
        return render(request, "checks/gate.html", context)
    context["advice"] = (
        results.advise(scores) if comparison.status == Comparison.Status.READY else None
    )
    context["dots"] = results.dots(scores)
    context["most"] = {
        name: max(getattr(s, name) for s in scores) or 1 for name in ("tokens", "seconds")
    }
    return render(request, "checks/comparison.html", context)


def trials(request: UserRequest, pk: str, variant: int, number: int | None = None) -> HttpResponse:
    comparison = _find(request, pk)
    chosen = comparison.trials.filter(variant=variant, run__isnull=False).select_related(
        "run__answer", "run__conversation"
    )
    if variant >= len(comparison.variants):
        raise Http404
    shown = (chosen if number is None else chosen.filter(number=number))[:100]
    runs = [
        (t, comparison.checks[t.number], display.view_run(t.run))
        for t in shown
        if t.run and not t.run.working
    ]
    return render(
        request, "checks/trials.html", {"score": results.scores(comparison)[variant], "runs": runs}
    )


@require_POST
def cancel(request: UserRequest, pk: str) -> HttpResponse:
    runner.cancel(comparison := _find(request, pk))
    return show(request, pk) if comparison.is_gate else HttpResponseClientRefresh()


@require_POST
def apply(request: UserRequest, pk: str, variant: int) -> HttpResponse:
    comparison = _find(request, pk)
    if variant >= len(comparison.variants):
        raise Http404
    chosen, gpt = comparison.variants[variant], comparison.gpt
    with gpt.editing() as spec:
        spec.architecture = spec.architecture.on(chosen.architecture.kind)
        # A GPT that follows the default model goes on following it.
        follows = (
            not spec.model
            and (default := Model.objects.default())
            and default.label == chosen.model
        )
        spec.model = spec.model if follows or chosen.architecture.kind == "code" else chosen.model
        gpt.outdate_forms()
    return HttpResponseClientRedirect(reverse("editor", args=[gpt.pk]) + "#architecture")


def export(request: UserRequest, pk: str) -> HttpResponse:
    comparison = _find(request, pk)
    rows: list[list[object]] = [
        ["architecture", "model", "question", "passed", "why", "answer", "tokens", "seconds"]
    ]
    for trial in comparison.trials.filter(failures__isnull=False).select_related("run__answer"):
        spec, answer = (
            comparison.variants[trial.variant],
            trial.run.answer.text if trial.run else "",
        )
        about = [spec.architecture.kind, spec.model, comparison.checks[trial.number].ask]
        rows.append(
            [
                *about,
                int(not trial.failures),
                " ".join(trial.failures or []),
                answer,
                trial.tokens,
                round(trial.seconds, 2),
            ]
        )
    headers = {"Content-Disposition": 'attachment; filename="comparison.csv"'}
    return HttpResponse(
        csv_files.write(rows), content_type="text/csv; charset=utf-8", headers=headers
    )


def _find(request: UserRequest, pk: str) -> Comparison:
    return get_object_or_404(
        Comparison, pk=pk, user=request.user, gpt__in=GPT.objects.editable_by(request.user)
    )
