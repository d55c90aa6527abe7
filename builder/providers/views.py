"""The pages in Settings where an admin connects servers and manages models."""

from contextlib import suppress
from pathlib import Path

from django.contrib import messages
from django.db import transaction
from django.forms import Form
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from builder.accounts.requests import admin_only, error_response
from builder.lib import event_loop, jobs
from builder.providers import client, tasks
from builder.providers.accumulator import StreamAccumulator
from builder.providers.builtin import catalog, server
from builder.providers.errors import ModelError
from builder.providers.forms import MIN_CONTEXT_SIZE, AbilitiesForm, GgufForm, ModelForm, ServerForm
from builder.providers.models import Connection, Download, Model
from builder.providers.presets import PRESETS, PRESETS_BY_NAME, Preset
from builder.providers.probe import Verdict, probe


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
        "connections": Connection.objects.prefetch_related("models"),
        "default": Model.objects.default(),
        "presets": PRESETS,
        "builtins": [(entry, downloads.get(name)) for name, entry in catalog.MODELS.items()],
        "gguf": gguf,
        "min_context_size": MIN_CONTEXT_SIZE,
    }
    return render(request, "providers/overview.html", context)


@admin_only
def connection(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Adds or changes a connection. Its form is posted by three buttons: list, test and save."""
    preset = PRESETS_BY_NAME.get(request.GET.get("preset", ""))
    form = ServerForm(request.POST or None, connection=_connection_to_edit(pk, preset))
    model_form = ModelForm(request.POST or None)
    if request.method != "POST":
        if preset:
            model_form.initial["context_size"] = preset.context_size
        context = {"form": form, "model_form": model_form, "preset": preset}
        return render(request, "providers/connection.html", context)
    action = request.POST.get("action")
    is_creating = not pk and action != "list"
    model_form.fields["model"].required = action == "test" or is_creating
    # Only the verdict is swapped in, so a typed key stays in its field and is never sent back.
    error = _first_error(form) or _first_error(model_form)
    if error:
        return _verdict(request, Verdict("error", error))
    if action == "list":
        return _listing(request, form.endpoint())
    model_name = model_form.cleaned_data["model"]
    if action == "test":
        return _verdict(request, event_loop.submit(probe(form.endpoint(), model_name)).result())
    return _save(request, form, model_name, model_form.cleaned_data["context_size"])


def _connection_to_edit(pk: int | None, preset: Preset | None) -> Connection:
    if pk:
        return get_object_or_404(Connection, pk=pk, kind=Connection.Kind.SERVER)
    if preset:
        return Connection(name=preset.name, base_url=preset.base_url, api=preset.api)
    return Connection()


def _first_error(form: Form) -> str:
    for name, errors in form.errors.items():
        return f"{form.fields[name].label}: {errors[0]}"
    return ""


def _listing(request: HttpRequest, endpoint: client.Endpoint) -> HttpResponse:
    try:
        names = sorted(event_loop.submit(client.list_models(endpoint)).result())
    except ModelError as error:
        return _verdict(request, Verdict("error", str(error)))
    return render(request, "providers/listing.html", {"names": names})


def _save(
    request: HttpRequest, form: ServerForm, model_name: str, context_size: int | None
) -> HttpResponse:
    if model_name and not context_size:
        with suppress(ModelError):
            context_sizes = event_loop.submit(client.list_models(form.endpoint())).result()
            context_size = context_sizes.get(model_name)
    next_page = "models" if Model.objects.exists() else "home"
    with transaction.atomic():
        saved = form.save()
        if model_name:
            saved.add_model(model_name, context_size)
    messages.success(request, _("The connection is saved."))
    return HttpResponseClientRedirect(reverse(next_page))


def _verdict(request: HttpRequest, verdict: Verdict) -> HttpResponse:
    return render(request, "providers/verdict.html", {"verdict": verdict})


@admin_only
@require_POST
def remove_connection(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(Connection, pk=pk, kind=Connection.Kind.SERVER).delete()
    return HttpResponseClientRefresh()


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
    return _verdict(request, verdict)


@admin_only
@require_POST
def change_model(request: HttpRequest, pk: int) -> HttpResponse:
    form = AbilitiesForm(request.POST)
    if not form.is_valid():
        return error_response(str(form.errors["context_size"][0]))
    Model.objects.filter(pk=pk).update(**form.cleaned_data)
    return _verdict(request, Verdict("success", _("Saved.")))


@admin_only
@require_POST
def make_default(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(Model, pk=pk).make_default()
    return HttpResponseClientRefresh()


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
