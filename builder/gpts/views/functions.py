"""The editor's dialog for a function of any kind."""

import hashlib
import time
from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import reswap, retarget, trigger_client_event

from builder.accounts import site_url
from builder.accounts.requests import UserRequest
from builder.functions import arguments, caller, oauth
from builder.functions.forms.base import AuthForm, FunctionForm
from builder.functions.forms.listed import ListedForm, McpForm, OpenApiForm
from builder.functions.forms.single import ClientForm, HttpForm, PythonForm
from builder.functions.kinds.http import curl
from builder.functions.schema import Function
from builder.gpts import cleanup
from builder.gpts.forms import GptFunctionForm
from builder.gpts.models import GPT
from builder.gpts.spec import MAX_ACTIONS, MAX_FUNCTIONS
from builder.gpts.views.access import editable
from builder.lib import event_loop

FORMS: dict[str, type[FunctionForm]] = {
    "http": HttpForm,
    "openapi": OpenApiForm,
    "mcp": McpForm,
    "python": PythonForm,
    "gpt": GptFunctionForm,
    "client": ClientForm,
}


def edit(request: UserRequest, pk: str, function: str = "") -> HttpResponse:
    gpt = editable(request, pk)
    before = _find(gpt, function)
    kind = before.kind if before else request.GET.get("kind", "http")
    if kind not in FORMS:
        raise Http404
    taken = {other.name for other in gpt.spec.functions if other is not before}
    form = FORMS[kind](request, before, gpt.owner_id, taken)
    if request.method != "POST":
        return _dialog(request, kind, form, fingerprint=_fingerprint(before))
    buttons = {"curl": _curl, "list": _list, "ask": _ask, "test": _test}
    try:
        return buttons.get(request.POST.get("action", ""), _save)(request, gpt, form)
    except ValidationError as error:
        return _result(request, problems=error.messages)
    except oauth.SignInNeeded:
        advice = _("Save this function first. Then press Sign in beside it, and come back.")
        return _result(request, problems=[advice])


@require_POST
def remove(request: UserRequest, pk: str, function: str) -> HttpResponse:
    gpt = editable(request, pk)
    with gpt.editing() as spec:
        held = [name for other in spec.functions if other.id == function for name in other.held]
        spec.functions = [other for other in spec.functions if other.id != function]
    cleanup.release(gpt, held)
    return _functions(request, gpt)


def _save(request: UserRequest, gpt: GPT, form: FunctionForm) -> HttpResponse:
    function = form.function()
    form.check_hosts(function)
    changes = form.changes()
    with gpt.editing() as spec:
        before = _find(gpt, form.before.id if form.before else "")
        if _fingerprint(before) != request.POST.get("fingerprint", ""):
            raise ValidationError(_("This function was changed in another tab. Open it again."))
        if before:
            spec.functions[spec.functions.index(before)] = function
        else:
            spec.functions.append(function)
        if len(spec.functions) > MAX_FUNCTIONS or spec.action_count > MAX_ACTIONS:
            raise ValidationError(
                _("A GPT holds at most 500 functions, with 2,000 operations in all.")
            )
        form.keep(function)
    cleanup.release(gpt, before.held if before else [])
    saved = reswap(retarget(_functions(request, gpt, changes), "#functions"), "innerHTML")
    return trigger_client_event(saved, "close-dialog")


def _curl(request: UserRequest, gpt: GPT, form: Any) -> HttpResponse:
    if len(typed := request.POST.get("curl", "")) > 100_000:
        raise ValidationError(_("A curl command may have up to 100,000 characters."))
    try:
        command = curl.read(typed)
    except ValueError as error:
        raise ValidationError(str(error)) from None
    form.fill_in(command)
    context = {"fingerprint": request.POST.get("fingerprint", ""), "left_out": command.left_out}
    return retarget(_dialog(request, "http", form, **context), "#dialog")


def _list(request: UserRequest, gpt: GPT, form: Any) -> HttpResponse:
    """A document can be listed before its key is entered; a server may need the key to answer."""
    context: dict[str, Any] = {"form": form, "fresh": True}
    if isinstance(form, OpenApiForm) and form.is_valid():
        if not (form.before or form["known"].data) and form.auth["kind"].data == "none":
            context |= {"suggested": AuthForm.showing(form.document.auth), **_callback(request)}
    else:
        form.function()
    return render(request, "functions/choices.html", context | {"choices": form.choices})


def _ask(request: UserRequest, gpt: GPT, form: FunctionForm) -> HttpResponse:
    """The fields for testing one of a list's actions."""
    action = _action(form.function())
    required = action.parameters.get("required", [])
    fields = [(n, schema, n in required) for n, schema in action.parameters["properties"].items()]
    return render(request, "functions/samples.html", {"action": action, "fields": fields})


def _test(request: UserRequest, gpt: GPT, form: FunctionForm) -> HttpResponse:
    function = form.function()
    action = _action(function)
    samples = form.samples(action)
    if missing := [name for name in action.parameters.get("required", []) if name not in samples]:
        raise ValidationError(
            _("Give a value for Test to: %(names)s") % {"names": ", ".join(missing)}
        )
    try:
        mistakes = arguments.mistakes(samples, action.parameters)
    except ValueError as error:
        mistakes = [str(error)]
    if mistakes:
        raise ValidationError(mistakes)
    started = time.monotonic()
    outcome = event_loop.submit(form.caller(function).call(action, samples)).result()
    return _result(request, outcome=outcome, seconds=time.monotonic() - started)


def _action(function: Function) -> Any:
    if not (actions := caller.actions(function)):
        raise ValidationError(_("That is no longer in the list."))
    return actions[0]


def _find(gpt: GPT, function_id: str) -> Function | None:
    found = next((f for f in gpt.spec.functions if f.id == function_id), None)
    if function_id and not found:
        raise Http404
    return found


def _fingerprint(function: Function | None) -> str:
    return hashlib.sha256(function.model_dump_json().encode()).hexdigest() if function else ""


def _callback(request: UserRequest) -> dict[str, str]:
    return {"callback": site_url.absolute(reverse("oauth_callback"), request)}


def _dialog(request: UserRequest, kind: str, form: Any, **context: Any) -> HttpResponse:
    context |= {"form": form, "before": form.before, **_callback(request)}
    if form.before and isinstance(form, ListedForm):
        context["choices"] = form.choices
    return render(request, f"functions/{kind}.html", context)


def _result(request: UserRequest, **context: Any) -> HttpResponse:
    response = render(request, "functions/result.html", context)
    if request.POST.get("action") == "list":
        # The list stays as it is, with its ticks.
        return reswap(retarget(response, "#function-result"), "innerHTML")
    return response


def _functions(request: UserRequest, gpt: GPT, changes: Sequence[str] = ()) -> HttpResponse:
    context = {"gpt": gpt, "changed": True, "function_changes": changes}
    return render(request, "gpts/functions.html", context)
