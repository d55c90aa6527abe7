"""The page where an admin connects a model server, and the test that comes before a save."""

import json
from contextlib import suppress

from django.contrib import messages
from django.core import signing
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh, retarget

from builder.accounts import saving
from builder.accounts.requests import admin_only
from builder.lib import event_loop
from builder.providers import client
from builder.providers.errors import ModelError
from builder.providers.forms import ModelForm, ServerForm
from builder.providers.models import Connection, Model
from builder.providers.presets import PRESETS_BY_NAME, Preset
from builder.providers.probe import Verdict, field_at_fault, probe

# For this long, a test that passed spares Save a second paid call.
RECEIPT_SECONDS = 600


@admin_only
def connection(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Adds or changes a connection. Its form is posted to list, to test, and to save."""
    preset = PRESETS_BY_NAME.get(request.GET.get("preset", ""))
    edited = _connection_to_edit(pk, preset)
    if request.method != "POST":
        model_form = ModelForm(initial={"context_size": preset.context_size if preset else None})
        if pk:
            model_form.fields["model"].label = _("Add a model")
        context = {"form": ServerForm(None, edited), "model_form": model_form, "preset": preset}
        return render(request, "providers/connection.html", context)
    form = ServerForm(request.POST, edited)
    action = request.POST.get("action")
    if action == "list":
        return _listing(request, form)
    # With no model typed, a changed address or key is tried on one that the connection has.
    present = edited.models.order_by("-is_default", "pk").first() if pk else None
    model_form = ModelForm(request.POST)
    model_form.fields["model"].required = not pk or (action == "test" and not present)
    if not (form.is_valid() and model_form.is_valid()):
        return saving.problems(request, form, model_form)
    typed = model_form.cleaned_data["model"]
    name = typed or (present.name if present else "")
    if action == "test":
        return _test(request, form.endpoint(), name)
    verdict = None
    needs_test = bool(typed or (present and form.changes_endpoint()))
    if needs_test and action != "force":
        verdict = _receipted(request, form.endpoint(), name) or run_test(form.endpoint(), name)
        if not verdict.has_answered:
            return show_verdict(request, verdict, is_unsaved=True)
    is_first = not Model.objects.exists()
    _store(form, typed, model_form.cleaned_data["context_size"])
    _announce(request, name if needs_test else "", verdict)
    return HttpResponseClientRedirect(reverse("home" if is_first and verdict else "models"))


@admin_only
@require_POST
def remove_connection(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(Connection, pk=pk, kind=Connection.Kind.SERVER).delete()
    return HttpResponseClientRefresh()


def run_test(endpoint: client.Endpoint, name: str) -> Verdict:
    return event_loop.submit(probe(endpoint, name)).result()


def show_verdict(request: HttpRequest, verdict: Verdict, **context: object) -> HttpResponse:
    return render(request, "providers/verdict.html", {"verdict": verdict, **context})


def listed_context_size(endpoint: client.Endpoint, name: str) -> int | None:
    """The model's context size, if its server lists one."""
    with suppress(ModelError):
        return event_loop.submit(client.list_models(endpoint)).result().get(name)
    return None


def _connection_to_edit(pk: int | None, preset: Preset | None) -> Connection:
    if pk:
        return get_object_or_404(Connection, pk=pk, kind=Connection.Kind.SERVER)
    if preset:
        return Connection(name=preset.name, base_url=preset.base_url, api=preset.api)
    return Connection()


def _listing(request: HttpRequest, form: ServerForm) -> HttpResponse:
    if not form.is_valid():
        return retarget(saving.problems(request, form), "#verdict")
    try:
        names = sorted(event_loop.submit(client.list_models(form.endpoint())).result())
    except ModelError as error:
        verdict = Verdict("error", str(error), field_at_fault(error))
        return retarget(show_verdict(request, verdict), "#verdict")
    return render(request, "providers/listing.html", {"names": names})


def _test(request: HttpRequest, endpoint: client.Endpoint, name: str) -> HttpResponse:
    verdict = run_test(endpoint, name)
    receipt = ""
    if verdict.has_answered:
        receipt = signing.dumps([verdict.level, verdict.message], salt=_salt(endpoint, name))
    return show_verdict(request, verdict, receipt=receipt)


def _receipted(request: HttpRequest, endpoint: client.Endpoint, name: str) -> Verdict | None:
    """The verdict of a test that this very address, key and model passed a moment ago."""
    receipt = request.POST.get("receipt", "")
    with suppress(signing.BadSignature):
        return Verdict(*signing.loads(receipt, salt=_salt(endpoint, name), max_age=RECEIPT_SECONDS))
    return None


def _salt(endpoint: client.Endpoint, name: str) -> str:
    return json.dumps(["model test", endpoint.base_url, endpoint.key, endpoint.api_name, name])


def _store(form: ServerForm, model_name: str, context_size: int | None) -> None:
    if model_name and not context_size:
        context_size = listed_context_size(form.endpoint(), model_name)
    with transaction.atomic():
        saved = form.save()
        if model_name:
            saved.add_model(model_name, context_size)


def _announce(request: HttpRequest, name: str, verdict: Verdict | None) -> None:
    """Says what was saved. The model is called ready only if it has just answered."""
    if not name:
        messages.success(request, _("The connection is saved."))
    elif not verdict:
        message = _("The connection is saved, but %(name)s has not answered. Press Test to try it.")
        messages.warning(request, message % {"name": name})
    elif verdict.level == "warning":
        message = _("The connection is saved. %(warning)s")
        messages.warning(request, message % {"warning": verdict.message})
    else:
        message = _("The connection is saved, and %(name)s has answered. The model is ready.")
        messages.success(request, message % {"name": name})
