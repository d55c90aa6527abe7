"""The editor's function form."""

import hashlib
import time
from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import retarget, trigger_client_event

from builder import loop
from builder.accounts.requests import UserRequest
from builder.functions import arguments, credentials, http
from builder.functions.forms import FunctionForm
from builder.functions.models import PrivateHost
from builder.functions.schema import HttpFunction
from builder.gpts import cleanup
from builder.gpts.models import GPT
from builder.gpts.spec import MOST_FUNCTIONS
from builder.gpts.views.access import editable


def edit(request: UserRequest, pk: str, function: str = "") -> HttpResponse:
    gpt = editable(request, pk)
    before = _find(gpt, function)
    taken = {other.name for other in gpt.spec.functions if other is not before}
    form = FunctionForm(request.POST or None, before, gpt.owner_id, taken)
    if request.method != "POST":
        context = {"form": form, "before": before, "fingerprint": _fingerprint(before)}
        return render(request, "functions/form.html", context)
    # Only the result is swapped in, so a typed secret stays in its field and is never sent back.
    if not all([form.is_valid(), form.rows.is_valid()]):
        return _result(request, problems=form.problems())
    try:
        if request.POST.get("action") == "test":
            return _test(request, gpt, form)
        _save(gpt, form, function, request.POST.get("fingerprint", ""))
    except ValidationError as error:
        return _result(request, problems=error.messages)
    return trigger_client_event(retarget(_list(request, gpt), "#functions"), "close-dialog")


@require_POST
def remove(request: UserRequest, pk: str, function: str) -> HttpResponse:
    gpt = editable(request, pk)
    with gpt.editing() as spec:
        secrets = [other.secret for other in spec.functions if other.id == function]
        spec.functions = [other for other in spec.functions if other.id != function]
    cleanup.release(gpt, secrets)
    return _list(request, gpt)


def _save(gpt: GPT, form: FunctionForm, function_id: str, fingerprint: str) -> None:
    function = form.function()
    with gpt.editing() as spec:
        before = _find(gpt, function_id)
        if _fingerprint(before) != fingerprint:
            raise ValidationError(_("This function was changed in another tab. Open it again."))
        if not before and len(spec.functions) >= MOST_FUNCTIONS:
            raise ValidationError(_("A GPT holds at most 125 functions."))
        if form.cleaned_data["secret"]:
            credentials.store(function, form.cleaned_data["secret"], gpt.owner_id)
        if before:
            spec.functions[spec.functions.index(before)] = function
        else:
            spec.functions.append(function)
    cleanup.release(gpt, [before.secret] if before else [])


def _test(request: UserRequest, gpt: GPT, form: FunctionForm) -> HttpResponse:
    function, samples = form.function(), form.samples()
    if missing := [name for name in function.parameters["required"] if name not in samples]:
        raise ValidationError(
            _("Give a value for Test to: %(names)s") % {"names": ", ".join(missing)}
        )
    if mistakes := arguments.mistakes(samples, function.parameters):
        raise ValidationError(mistakes)
    secret = form.cleaned_data["secret"] or credentials.reveal(function, gpt.owner_id)
    started = time.monotonic()
    call = http.call(function, samples, secret, PrivateHost.objects.allowed())
    outcome = loop.submit(call).result()
    return _result(request, outcome=outcome, seconds=time.monotonic() - started)


def _find(gpt: GPT, function_id: str) -> HttpFunction | None:
    found = next((f for f in gpt.spec.functions if f.id == function_id), None)
    if function_id and not found:
        raise Http404
    return found


def _fingerprint(function: HttpFunction | None) -> str:
    return hashlib.sha256(function.model_dump_json().encode()).hexdigest() if function else ""


def _result(request: UserRequest, **context: Any) -> HttpResponse:
    return render(request, "functions/result.html", context)


def _list(request: UserRequest, gpt: GPT) -> HttpResponse:
    return render(request, "gpts/functions.html", {"gpt": gpt, "changed": True})
