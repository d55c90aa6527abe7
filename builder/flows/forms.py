"""The form of a flow. All its steps are posted together, as one alone is seldom valid."""

import re
from typing import Any

from django.http import QueryDict

from builder.flows.nodes import REFERENCE, FlowNode, NodeOption
from builder.functions.names import unique

PLAIN = (
    "name",
    "kind",
    "text",
    "next",
    "on_failure",
    "source",
    "tool",
    "test",
    "against",
    "then",
    "times",
    "default",
)
FIELD = re.compile(r"([^:：]*)[:：]?(.*)")


def read(data: QueryDict) -> list[FlowNode]:
    """Raises pydantic's ValidationError. A step that was renamed is renamed wherever it is used."""
    former = data.getlist("was")
    steps = [_step(data, f"{number}-") for number in range(len(former))]
    names = [step.name for step in steps]
    renamed = {old: new for old, new in zip(former, names, strict=True) if old not in names}
    for step in steps:
        _rename(step, renamed)
    return steps


def change(steps: list[FlowNode], button: str) -> None:
    """What a button other than Save does. Its value is a verb, and the numbers of its object."""
    verb, *numbers = button.split() or [""]
    at, option = [*(int(n) for n in numbers[:2] if n.isdecimal()), len(steps), 0][:2]
    if verb == "add":
        name = unique("step", [step.name for step in steps])
        steps.insert(at, FlowNode(name=name, kind="reply", write=False))
    elif at >= len(steps):
        return
    elif verb == "remove":
        del steps[at]
    elif verb == "up" and at:
        steps.insert(at - 1, steps.pop(at))
    elif verb == "option":
        steps[at].options.append(NodeOption(name="", to=""))
    elif verb == "unoption":
        del steps[at].options[option : option + 1]


def _step(data: QueryDict, prefix: str) -> FlowNode:
    def value(name: str) -> str:
        return str(data.get(prefix + name, "")).replace("\r\n", "\n").strip()

    fields: dict[str, Any] = {name: value(name) for name in PLAIN if value(name)}
    lines = (FIELD.match(line) for line in value("fields").split("\n") if line.strip())
    fields["fields"] = {line[1].strip(): line[2].strip() for line in lines if line}
    columns = (data.getlist(f"{prefix}option-{name}") for name in NodeOption.model_fields)
    fields["options"] = [
        NodeOption.model_validate(
            {"name": name.strip(), "when": when.strip(), "to": to, "times": times or 0}
        )
        for name, when, to, times in zip(*columns, strict=False)
    ]
    # Another tool has other parameters.
    given = data.getlist(f"{prefix}parameter") if value("tool") == value("had-tool") else []
    fields["arguments"] = {
        name: value(f"argument-{name}") for name in given if value(f"argument-{name}")
    }
    step = FlowNode.model_validate(
        {"name": "", "fill": bool(value("fill")), "write": bool(value("write"))} | fields
    )
    # The form still has the fields of the kind that the step was before.
    if not step.can_fail:
        step.on_failure = ""
    return step


def _rename(step: FlowNode, renamed: dict[str, str]) -> None:
    def rewritten(text: str) -> str:
        return REFERENCE.sub(
            lambda m: f"{{{{{renamed[m[1]]}{m[2]}}}}}" if renamed.get(m[1]) else m[0], text
        )

    step.text, step.against = rewritten(step.text), rewritten(step.against)
    step.arguments = {name: rewritten(text) for name, text in step.arguments.items()}
    step.next, step.then, step.on_failure = (
        name and renamed.get(name, name) for name in (step.next, step.then, step.on_failure)
    )
    for option in step.options:
        option.to = option.to and renamed.get(option.to, option.to)
