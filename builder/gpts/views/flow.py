"""The editor's dialog for a flow's nodes."""

import pydantic
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django_htmx.http import reswap, trigger_client_event

from builder.accounts.requests import UserRequest, error_response
from builder.flows import diagram, forms, labels, rows
from builder.flows.forms import EditedFlow
from builder.flows.nodes import MAX_NODES, MAX_TEXT_LENGTH, MAX_TIMES
from builder.gpts import drafts
from builder.gpts.models import GPT
from builder.gpts.views.access import editable


def edit(request: UserRequest, pk: str) -> HttpResponse:
    """Shows the flow's form. Save and the reset button store it; any other POST only redraws it."""
    gpt = editable(request, pk)
    if gpt.spec.architecture.kind == "agent":
        return error_response(_("An agent has no steps of its own."), status=404)
    button = request.POST.get("button", "")
    if button == "reset":
        return _save(request, gpt, EditedFlow.of([]))
    try:
        flow = forms.read(request.POST) if request.POST else EditedFlow.of(gpt.spec.flow())
    except pydantic.ValidationError as error:
        return error_response(_in_words(error))
    if len(flow.nodes) > MAX_NODES:
        message = _(
            "You can edit at most %(limit)s steps. Each operation of an action is a step, so "
            "tick fewer of them under Actions."
        )
        return error_response(message % {"limit": MAX_NODES})
    name_faults = flow.name_faults()
    if button == "save" and not name_faults:
        return _save(request, gpt, flow)
    return _dialog(request, gpt, flow, name_faults)


def _in_words(error: pydantic.ValidationError) -> str:
    first = error.errors()[0]
    field = first["loc"][-1]
    if field == "times":
        return _("“At most” takes a whole number up to %(limit)s.") % {"limit": MAX_TIMES}
    if field == "text":
        message = _("A step's text has at most %(limit)s characters.")
        return message % {"limit": f"{MAX_TEXT_LENGTH:,}"}
    return f"{field}: {first['msg']}"


def _save(request: UserRequest, gpt: GPT, flow: EditedFlow) -> HttpResponse:
    try:
        drafts.set_flow(gpt, flow.nodes, request.POST.get("fingerprint", ""))
    except drafts.StaleFlow:
        return error_response(
            _(
                "These steps were changed elsewhere since you opened them. "
                "Copy what you typed, then open them again."
            )
        )
    except drafts.InvalidFlow as error:
        return _dialog(request, gpt, flow, error.faults)
    response = reswap(render(request, "gpts/changed.html", {"gpt": gpt}), "none")
    return trigger_client_event(response, "close-dialog")


def _dialog(request: UserRequest, gpt: GPT, flow: EditedFlow, faults: list[str]) -> HttpResponse:
    tools = gpt.spec.flow_tools()
    context = {
        "architecture": labels.ARCHITECTURES[gpt.spec.architecture.kind],
        "flow": flow,
        "rows": rows.rows(flow, tools),
        "is_folded": rows.is_folded(flow),
        "tools": list(tools),
        "labels": labels,
        "faults": faults,
        "diagram": diagram.lay_out(flow.nodes) if flow.nodes else None,
        "fingerprint": request.POST.get("fingerprint") or drafts.flow_fingerprint(gpt.spec),
    }
    return render(request, "flows/form.html", context)
