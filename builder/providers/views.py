from contextlib import suppress
from pathlib import Path

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from builder.accounts.requests import admin_only, error_response
from builder.lib import event_loop, jobs
from builder.providers import client, tasks
from builder.providers.accumulator import StreamAccumulator
from builder.providers.builtin import catalog, server
from builder.providers.errors import ModelError
from builder.providers.forms import AbilitiesForm, GgufForm, ModelForm, ServerForm
from builder.providers.models import Connection, Download, Model
from builder.providers.presets import PRESETS
from builder.providers.probe import Verdict, probe


@admin_only
def overview(request: HttpRequest) -> HttpResponse:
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
    }
    return render(request, "providers/overview.html", context)


@admin_only
def connection(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Adds or changes a connection. Its form is posted by three buttons: list, test and save."""
    preset = next((p for p in PRESETS if p.name == request.GET.get("preset")), None)
    if pk:
        subject = get_object_or_404(Connection, pk=pk, kind=Connection.Kind.SERVER)
    else:
        subject = Connection(name=preset.name, base_url=preset.base_url) if preset else Connection()
    form = ServerForm(request.POST or None, connection=subject)
    choice = ModelForm(
        request.POST or None, initial={"context_size": preset and preset.context_size}
    )
    action = request.POST.get("action")
    choice.fields["model"].required = action == "test" or not (pk or action == "list")
    if request.method != "POST":
        context = {"form": form, "choice": choice, "preset": preset}
        return render(request, "providers/connection.html", context)
    # Only the verdict is swapped in, so a typed key stays in its field and is never sent back.
    for posted in (form, choice):
        for name, errors in posted.errors.items():
            return _verdict(request, Verdict("error", f"{posted.fields[name].label}: {errors[0]}"))
    if action == "list":
        return _listing(request, form.endpoint())
    if action == "test":
        verdict = event_loop.submit(probe(form.endpoint(), choice.cleaned_data["model"])).result()
        return _verdict(request, verdict)
    return _save(request, form, choice.cleaned_data["model"], choice.cleaned_data["context_size"])


def _listing(request: HttpRequest, endpoint: client.Endpoint) -> HttpResponse:
    try:
        names = sorted(event_loop.submit(client.list_models(endpoint)).result())
    except ModelError as error:
        return _verdict(request, Verdict("error", str(error)))
    return render(request, "providers/listing.html", {"names": names})


def _save(request: HttpRequest, form: ServerForm, name: str, size: int | None) -> HttpResponse:
    if name and not size:
        with suppress(ModelError):
            size = event_loop.submit(client.list_models(form.endpoint())).result().get(name)
    first = not Model.objects.exists()
    with transaction.atomic():
        saved = form.save()
        if name:
            saved.add_model(name, size)
    messages.success(request, _("The connection is saved."))
    return HttpResponseClientRedirect(redirect("home" if first else "models").url)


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
    model, reply = get_object_or_404(Model, pk=pk), StreamAccumulator(0)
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
            started = Download.objects.get_or_create(name=name)[0]
            if not started.pending:
                started.again()
            jobs.send(tasks.fetch_model, name)
    elif request.method == "DELETE":
        Download.objects.filter(name=name).delete()
    current = Download.objects.filter(name=name).first()
    if current and current.status == Download.Status.READY:
        return HttpResponseClientRefresh()
    context = {"entry": catalog.MODELS[name], "download": current}
    return render(request, "providers/builtin.html", context)
