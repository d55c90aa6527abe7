"""The editor's dialog for a flow's steps."""

import hashlib
from typing import Any

import pydantic
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django_htmx.http import reswap, trigger_client_event

from builder.accounts.requests import UserRequest, error_response
from builder.flows import diagram, forms, labels, rules
from builder.flows.graph import FlowGraph
from builder.flows.nodes import MAX_NODES, QUESTION, FlowNode
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.gpts.views.access import editable


def edit(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    if gpt.spec.architecture.kind == "agent":
        raise Http404
    button = request.POST.get("button", "")
    try:
        steps = forms.read(request.POST) if request.method == "POST" else gpt.spec.flow()
    except pydantic.ValidationError as error:
        return error_response(f"{error.errors()[0]['loc'][-1]}: {error.errors()[0]['msg']}")
    forms.change(steps, button)
    if len(steps) > MAX_NODES:
        return error_response(
            _("A flow that is edited has at most 200 steps. Tick fewer operations.")
        )
    if button not in ("save", "reset"):
        return _dialog(request, gpt, steps, [])
    with gpt.editing() as spec:
        steps = steps if button == "save" else []
        faults = rules.faults(spec.architecture.kind, steps, spec.callables(has_files=True))
        if request.POST.get("fingerprint") != _fingerprint(spec):
            return error_response(_("The architecture was changed in another tab. Open it again."))
        if faults:
            return _dialog(request, gpt, steps, faults)
        spec.architecture.steps = steps
    saved = reswap(render(request, "gpts/changed.html", {"gpt": gpt}), "none")
    return trigger_client_event(saved, "close-dialog")


def _fingerprint(spec: Spec) -> str:
    return hashlib.sha256(
        spec.architecture.model_dump_json(include={"kind", "steps"}).encode()
    ).hexdigest()


def _fails_to(call: FlowNode, step: FlowNode) -> bool:
    return call.kind == "call" and call.on_failure == step.name


def _dialog(
    request: UserRequest, gpt: GPT, steps: list[FlowNode], faults: list[str]
) -> HttpResponse:
    tools = gpt.spec.callables()
    graph = FlowGraph(steps) if steps else None
    after = {step.name: graph.after(step.name) if graph else set() for step in steps}
    rows: list[dict[str, Any]] = []
    for number, step in enumerate(steps):
        earlier = [s for n, s in enumerate(steps) if step.name in after[s.name] or n < number]
        results = [s for s in earlier if s.kind not in ("reply", "branch")]
        names = [name for s in results for name in [s.name, *(f"{s.name}.{f}" for f in s.fields)]]
        names += [f"{s.name}.reason" for s in results if _fails_to(s, step)]
        parameters = tools[step.tool].parameters if step.tool in tools else []
        rows.append(
            {
                "step": step,
                "label": labels.TEXTS.get(step.kind),
                "results": [f"{{{{{name}}}}}" for name in [QUESTION, *names]],
                "arguments": [(name, step.arguments.get(name, "")) for name in parameters],
                "fields": "\n".join(f"{name}: {about}" for name, about in step.fields.items()),
            }
        )
    context = {
        "rung": labels.RUNGS[gpt.spec.architecture.kind][0],
        "rows": rows,
        "names": [step.name for step in steps],
        "tools": list(tools),
        "words": labels,
        "faults": faults,
        "diagram": diagram.lay_out(steps) if steps else None,
        "fingerprint": request.POST.get("fingerprint") or _fingerprint(gpt.spec),
    }
    return render(request, "flows/form.html", context)
