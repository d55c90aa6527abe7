"""Settings → Models, where an admin tests, changes and downloads models."""

from dataclasses import dataclass
from pathlib import Path

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh, reswap, retarget

from builder.accounts import saving
from builder.accounts.requests import admin_only
from builder.lib import event_loop, jobs
from builder.providers import renaming, tasks
from builder.providers.accumulator import StreamAccumulator
from builder.providers.builtin import catalog, server
from builder.providers.connection_views import listed_context_size, run_test, show_verdict
from builder.providers.errors import ModelError
from builder.providers.forms import AbilitiesForm, FallbackForm, GgufForm, ModelNameForm
from builder.providers.models import DEFAULT_CONTEXT_SIZE, Connection, Download, Model
from builder.providers.presets import PRESETS
from builder.providers.probe import Verdict, probe


@dataclass(frozen=True)
class ModelRow:
    """A model as its page lists it, with its forms."""

    model: Model

    @property
    def name_form(self) -> ModelNameForm:
        return ModelNameForm(self.model)

    @property
    def abilities(self) -> AbilitiesForm:
        return AbilitiesForm(self.model)

    @property
    def summary(self) -> str:
        """The line that stands for its settings while they are folded away."""
        size = _("Reads %(tokens)s tokens at once") % {"tokens": f"{self.model.context_size:,}"}
        sight = _("Sees pictures") if self.model.sees else _("Text only")
        return f"{size} · {sight}"


@admin_only
def overview(request: HttpRequest) -> HttpResponse:
    """Lists the models. A POST adds a GGUF file as one."""
    gguf = GgufForm(request.POST or None)
    if gguf.is_valid():
        path = gguf.cleaned_data["path"]
        Connection.objects.built_in().add_model(path.stem, catalog.CONTEXT_SIZE, str(path))
        return redirect("models")
    downloads = Download.objects.in_bulk()
    context = {
        "connections": [
            (connection, [ModelRow(model) for model in connection.models.all()])
            for connection in Connection.objects.prefetch_related("models")
        ],
        "default": Model.objects.default(),
        "fallback_form": FallbackForm(),
        "presets": PRESETS,
        "builtins": [(entry, downloads.get(name)) for name, entry in catalog.MODELS.items()],
        "gguf": gguf,
    }
    return render(request, "providers/overview.html", context)


@admin_only
@require_POST
def test_model(request: HttpRequest, pk: int) -> HttpResponse:
    model = get_object_or_404(Model, pk=pk)
    reply = StreamAccumulator(prompt_tokens=0)
    try:
        verdict = event_loop.submit(probe(model.endpoint(), model.name, reply)).result()
        model.learn_from(reply)
    except ModelError as error:
        verdict = Verdict("error", str(error))
    return show_verdict(request, verdict)


@admin_only
@require_POST
def change_model(request: HttpRequest, pk: int) -> HttpResponse:
    """Saves the posted ones of a model's abilities."""
    models = Model.objects.filter(pk=pk)
    form = AbilitiesForm(get_object_or_404(models), request.POST)
    refusal = saving.refusal_of_posted(form)
    if refusal:
        return refusal
    models.update(**form.cleaned_data)
    row = ModelRow(get_object_or_404(models))
    return saving.stored(row.abilities, {"summary": row.summary})


@admin_only
@require_POST
def rename_model(request: HttpRequest, pk: int) -> HttpResponse:
    """Corrects a model's name, once its server has answered to the new one."""
    model = get_object_or_404(Model, pk=pk, connection__kind=Connection.Kind.SERVER)
    form = ModelNameForm(model, request.POST)
    if not form.is_valid():
        return saving.problems(request, form)
    name = form.cleaned_data["model"]
    try:
        endpoint = model.endpoint()
    except ModelError as error:
        return show_verdict(request, Verdict("error", str(error)))
    taken = Verdict("error", _("This connection has a model of that name already."), "model")
    if model.connection.models.exclude(pk=pk).filter(name=name).exists():
        return show_verdict(request, taken)
    if request.POST.get("action") == "force":
        verdict = Verdict("warning", _("The model has not answered. Press Test to try it."))
    else:
        verdict = run_test(endpoint, name)
        if not verdict.has_answered:
            return show_verdict(request, verdict, is_unsaved=True)
    # A mistyped name was in no listing, so it got the default size.
    size = listed_context_size(endpoint, name)
    # The test took a while, in which the model may have been removed.
    model = get_object_or_404(Model, pk=pk)
    if not renaming.rename(model, name):
        return show_verdict(request, taken)
    if size and model.context_size == DEFAULT_CONTEXT_SIZE:
        model.context_size = size
        model.save(update_fields=["context_size"])
    context = {"row": ModelRow(model), "default": Model.objects.default(), "verdict": verdict}
    response = render(request, "providers/model.html", context)
    return reswap(retarget(response, f"#model-{pk}"), "outerHTML")


@admin_only
@require_POST
def make_default(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(Model, pk=pk).make_default()
    return HttpResponseClientRefresh()


@admin_only
@require_POST
def choose_fallback(request: HttpRequest) -> HttpResponse:
    form = FallbackForm(request.POST)
    refusal = saving.refusal_of_posted(form)
    if refusal:
        return refusal
    form.save()
    return saving.stored(FallbackForm())


@admin_only
@require_POST
def remove_model(request: HttpRequest, pk: int) -> HttpResponse:
    model = get_object_or_404(Model, pk=pk)
    model.delete()
    if model.file:
        server.stop(Path(model.file))
        Download.objects.filter(name=model.name).delete()
    return HttpResponseClientRefresh()


@admin_only
def download(request: HttpRequest, name: str) -> HttpResponse:
    """POST starts or retries a download, DELETE cancels it, and GET follows it."""
    if name not in catalog.MODELS:
        raise Http404
    if request.method == "POST":
        with transaction.atomic():
            job, _created = Download.objects.get_or_create(name=name)
            if not job.pending:
                job.again()
            jobs.send_on_commit(tasks.fetch_model, name)
    elif request.method == "DELETE":
        Download.objects.filter(name=name).delete()
    current = Download.objects.filter(name=name).first()
    if current and current.status == Download.Status.READY:
        return HttpResponseClientRefresh()
    context = {"entry": catalog.MODELS[name], "download": current}
    return render(request, "providers/builtin.html", context)
