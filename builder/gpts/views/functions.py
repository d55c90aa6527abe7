"""The editor's dialog for a function of any kind."""

import time
from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, reswap, retarget, trigger_client_event

from builder.accounts import site_url
from builder.accounts.requests import UserRequest
from builder.functions import arguments, plain_schema
from builder.functions.action import Action, Answerer, SignInNeeded
from builder.functions.base import BaseFunction
from builder.functions.forms.auth import SIGN_IN_BUTTONS, AuthForm
from builder.functions.forms.base import Fragment, FunctionForm
from builder.functions.oauth.discovery import NoMetadata
from builder.functions.oauth.registration import ClientIdNeeded
from builder.functions.registry import DEFAULT_KIND, KINDS
from builder.gpts import function_editor
from builder.gpts.function_editor import ChangeReport, FunctionEditor
from builder.gpts.models import GPT
from builder.gpts.views.access import editable
from builder.lib import event_loop
from builder.lib.outbound import RequestFailed


def edit(request: UserRequest, pk: str, function: str = "") -> HttpResponse:
    """Shows the chooser or a function's dialog, and answers the dialog's buttons."""
    editor = FunctionEditor(editable(request, pk), request.user, function)
    if request.method != "POST" and not editor.before and not request.GET.get("kind"):
        return render(request, "functions/chooser.html", {"kinds": KINDS.values()})
    kind = editor.before.kind if editor.before else request.GET.get("kind", DEFAULT_KIND)
    if kind not in KINDS:
        raise Http404
    if request.method != "POST":
        form = KINDS[kind].form(editor)
        dialog = Fragment(form.dialog_template, form.dialog_context())
        return _render_fragment(request, editor, form, dialog)
    form = KINDS[kind].form(editor, request.POST, request.FILES or None)
    try:
        return _press(request, editor, form)
    except ValidationError as error:
        return _result(request, problems=error.messages)
    except SignInNeeded:
        if form.auth.discovers:
            advice = _("This server asks you to sign in. Press Save and sign in.")
            return _offer_sign_in(request, form, advice)
        advice = _("Save this action first. Then press Sign in beside it, and come back.")
        return _result(request, problems=[advice])


@require_POST
def remove(request: UserRequest, pk: str, function: str) -> HttpResponse:
    gpt = editable(request, pk)
    return _function_list(request, gpt, function_editor.remove(gpt, function))


def _press(request: UserRequest, editor: FunctionEditor, form: FunctionForm) -> HttpResponse:
    button = request.POST.get("action", "")
    if button == "ask":
        return _ask_for_samples(request, editor.posted_function(form))
    if button == "test":
        return _test(request, editor, form)
    if button in SIGN_IN_BUTTONS:
        return _sign_in(request, editor, form, afresh=button == "register")
    if button in form.buttons():
        return _render_fragment(request, editor, form, form.buttons()[button]())
    report = editor.save(form, request.POST.get("fingerprint", ""))
    response = retarget(_function_list(request, editor.gpt, report), "#functions")
    return trigger_client_event(reswap(response, "innerHTML"), "close-dialog")


def _sign_in(
    request: UserRequest, editor: FunctionEditor, form: FunctionForm, afresh: bool
) -> HttpResponse:
    try:
        function = editor.save_for_sign_in(form, request.POST.get("fingerprint", ""), afresh)
    except (ClientIdNeeded, NoMetadata) as error:
        return _offer_sign_in(request, form, str(error), needs_settings=True)
    except RequestFailed as error:
        raise ValidationError(str(error)) from None
    return HttpResponseClientRedirect(reverse("builder_sign_in", args=[editor.gpt.pk, function.id]))


def _offer_sign_in(
    request: UserRequest, form: FunctionForm, advice: str, needs_settings: bool = False
) -> HttpResponse:
    """Says that a sign-in is needed. It chooses OAuth, or unfolds its settings, if that helps."""
    context: dict[str, Any] = {"advice": advice}
    if needs_settings or form.auth.cleaned_data["kind"] != "oauth":
        values = request.POST.copy()
        values["auth-kind"] = "oauth"
        auth = AuthForm(values, discovers=True)
        auth.is_unfolded = needs_settings
        context |= {"form": form, "auth": auth, "callback": _callback_url(request)}
    return _result(request, **context)


def _callback_url(request: UserRequest) -> str:
    return site_url.absolute(reverse("oauth_callback"), request)


def _ask_for_samples(request: UserRequest, function: BaseFunction) -> HttpResponse:
    """The fields for testing one of a list's actions."""
    action = _tested_action(function)
    parameters = plain_schema.merged(action.parameters)
    required = parameters.get("required", [])
    properties = parameters["properties"]
    fields = [(name, schema, name in required) for name, schema in properties.items()]
    return render(request, "functions/samples.html", {"action": action, "fields": fields})


def _test(request: UserRequest, editor: FunctionEditor, form: FunctionForm) -> HttpResponse:
    function = form.function()
    caller = editor.caller(function, form.auth.typed_secret)
    action = _tested_action(function)
    samples = form.samples(action)
    _check_samples(samples, action)
    started = time.monotonic()
    outcome = event_loop.submit(caller.call(action, samples)).result()
    return _result(request, outcome=outcome, seconds=time.monotonic() - started)


def _tested_action(function: BaseFunction) -> Action:
    # When Test is pressed in a list, the form gives a function with that action alone.
    for action in function.actions():
        if action.answerer is Answerer.SERVER:
            return action
    raise ValidationError(_("That is no longer in the list."))


def _check_samples(samples: dict[str, Any], action: Action) -> None:
    missing = [name for name in action.parameters.get("required", []) if name not in samples]
    if missing:
        message = _("Give a value for Test to: %(names)s")
        raise ValidationError(message % {"names": ", ".join(missing)})
    try:
        mistakes = arguments.errors_in(samples, action.parameters)
    except ValueError as error:
        mistakes = [str(error)]
    if mistakes:
        raise ValidationError(mistakes)


def _render_fragment(
    request: UserRequest, editor: FunctionEditor, form: FunctionForm, fragment: Fragment
) -> HttpResponse:
    context = {
        "form": form,
        "before": editor.before,
        "kind": KINDS[form.model.model_fields["kind"].default],
        # A dialog that is drawn again is still that of the function as it was first opened.
        "fingerprint": request.POST.get("fingerprint", "") if form.is_bound else editor.fingerprint,
        "callback": _callback_url(request),
    }
    response = render(request, fragment.template, context | fragment.context)
    if fragment.target:
        return retarget(response, fragment.target)
    return response


def _result(request: UserRequest, **context: Any) -> HttpResponse:
    response = render(request, "functions/result.html", context)
    if request.POST.get("action") == "list":
        # The list stays as it is, with its ticks.
        return reswap(retarget(response, "#function-result"), "innerHTML")
    return response


def _function_list(request: UserRequest, gpt: GPT, report: ChangeReport) -> HttpResponse:
    context = {"gpt": gpt, "changed": True, "function_report": report}
    return render(request, "gpts/functions.html", context)
