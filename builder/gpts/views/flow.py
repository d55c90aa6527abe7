"""The editor's dialog for a flow's nodes."""

import pydantic
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django_htmx.http import reswap, trigger_client_event

from builder.accounts.requests import UserRequest, error_response
from builder.flows import diagram, forms, labels
from builder.flows.nodes import MAX_NODES, FlowNode
from builder.gpts import drafts
from builder.gpts.models import GPT
from builder.gpts.views.access import editable


def edit(request: UserRequest, pk: str) -> HttpResponse:
    """Shows the flow's form. Save and "As it comes" store it; any other POST only redraws it."""
    gpt = editable(request, pk)
    if gpt.spec.architecture.kind == "agent":
        raise Http404
    try:
        nodes = forms.read(request.POST) if request.method == "POST" else gpt.spec.flow()
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        field = first["loc"][-1]
        return error_response(f"{field}: {first['msg']}")
    button = request.POST.get("button", "")
    forms.apply_button(nodes, button)
    if len(nodes) > MAX_NODES:
        message = _("A flow that is edited has at most %(limit)s steps. Tick fewer operations.")
        return error_response(message % {"limit": MAX_NODES})
    if button == "save":
        return _save(request, gpt, nodes)
    if button == "reset":
        return _save(request, gpt, nodes=[])
    return _dialog(request, gpt, nodes, faults=[])


def _save(request: UserRequest, gpt: GPT, nodes: list[FlowNode]) -> HttpResponse:
    try:
        drafts.set_flow(gpt, nodes, request.POST.get("fingerprint", ""))
    except drafts.StaleFlow:
        return error_response(_("The architecture was changed in another tab. Open it again."))
    except drafts.InvalidFlow as error:
        return _dialog(request, gpt, nodes, error.faults)
    response = reswap(render(request, "gpts/changed.html", {"gpt": gpt}), "none")
    return trigger_client_event(response, "close-dialog")


def _dialog(
    request: UserRequest, gpt: GPT, nodes: list[FlowNode], faults: list[str]
) -> HttpResponse:
    tools = gpt.spec.flow_tools()
    context = {
        "architecture": labels.ARCHITECTURES[gpt.spec.architecture.kind],
        "rows": forms.rows(nodes, tools),
        "names": [node.name for node in nodes],
        "tools": list(tools),
        "labels": labels,
        "faults": faults,
        "diagram": diagram.lay_out(nodes) if nodes else None,
        "fingerprint": request.POST.get("fingerprint") or drafts.flow_fingerprint(gpt.spec),
    }
    return render(request, "flows/form.html", context)
