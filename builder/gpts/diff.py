"""What changed between two specs, in the editor's words."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from typing import Any

import yaml
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel

from builder.flows import labels
from builder.flows.nodes import Architecture, FlowNode
from builder.gpts import tool_catalog
from builder.gpts.spec import Spec
from builder.knowledge.models import Document

# What only the API sets keeps the API's name.
LABELS = {
    "name": _("Name"),
    "description": _("Description"),
    "picture": _("Picture"),
    "instructions": _("Instructions"),
    "starters": _("Conversation starters"),
    "model": _("Model"),
    "architecture": _("Architecture"),
    "knowledge": _("Knowledge"),
    "open_files": _("Let everyone who uses it open the files"),
    "interpreter_files": _("Code interpreter"),
    "tools": _("Tools"),
    "functions": _("Functions"),
    "checks": _("Checks"),
    "kind": _("Type"),
    "max_steps": _("Step limit"),
    "steps": _("Steps"),
    "shelved": _("Steps of other architectures"),
    "text": _("Text"),
    "next": _("Then go to"),
    "on_failure": _("If it fails"),
    "fields": _("Fields"),
    "source": _("In"),
    "tool": _("Function or tool"),
    "arguments": _("Arguments"),
    "fill": _("The model gives the rest"),
    "test": _("Rule"),
    "against": _("Value"),
    "then": _("Go to"),
    "times": _("At most, in a loop"),
    "options": _("Options"),
    "when": _("When to choose it"),
    "to": _("Go to"),
    "default": _("Otherwise go to"),
    "write": _("The model writes it"),
    "url": _("URL"),
    "method": _("Method"),
    "path": _("Path"),
    "parameters": _("Parameters"),
    "body": _("Send the body as"),
    "headers": _("Other headers"),
    "confirm": _("Ask first"),
    "asks": _("Ask first"),
    "read_only": _("Only reads"),
    "unticked": _("Not ticked"),
    "untrusted": _("Kept from hosts for admins"),
    "auth": _("Authentication"),
    "client_id": _("Client ID"),
    "authorization_url": _("Authorization URL"),
    "token_url": _("Token URL"),
    "scope": _("Scope"),
    "code": _("Code"),
    "gpt": _("GPT"),
    "strict": _("Strict"),
    "document": _("Schema"),
    "base_url": _("Base URL"),
    "source_url": _("Address"),
    "operations": _("Operations"),
    "places": _("Where the arguments go"),
    "media_type": _("Send the body as"),
    "ask": _("Question"),
    "before": _("Earlier turns"),
    "user": _("Question"),
    "assistant": _("Answer"),
    "contains": _("The answer contains"),
    "lacks": _("The answer lacks"),
    "calls": _("It calls"),
    "cites": _("It cites"),
    "judge": _("A model judges that"),
    "replies": _("Replies of functions that would change something"),
}
VALUES: dict[tuple[type[BaseModel], str], dict[str, Any]] = {
    (Architecture, "kind"): {rung: name for rung, (name, _about) in labels.RUNGS.items()},
    (FlowNode, "kind"): labels.KINDS,
    (FlowNode, "test"): labels.TESTS,
}
HIDDEN = ("id", "secret")
MAX_LINES = 2000
DASH = re.compile(r"^( *)- ")


def changes(old: Spec, new: Spec) -> Iterator[tuple[Any, list[tuple[str, str]]]]:
    for field in Spec.model_fields:
        before, after = getattr(old, field), getattr(new, field)
        if before == after:
            continue
        if field in ("knowledge", "interpreter_files"):
            yield LABELS[field], _files(set(before), set(after))
        else:
            lines = list(unified_diff(_lines(old, field), _lines(new, field), n=2))[3:MAX_LINES]
            yield LABELS.get(field, field), [(s[0], "…" if s[0] == "@" else s[1:]) for s in lines]


def _files(before: set[str], after: set[str]) -> list[tuple[str, str]]:
    """The files that left and came. They go by id, as two editions can read the same here."""
    files = Document.objects.filter(pk__in=before ^ after).order_by("name", "created_at")
    return [
        ("+" if file.pk in after else "-", f"{file.name} ({file.created_at:%Y-%m-%d %H:%M})")
        for file in files[:MAX_LINES]
    ]


def _lines(spec: Spec, field: str) -> list[str]:
    value = getattr(spec, field)
    if field == "starters":
        return list(spec.starters)
    if field == "tools":
        return [str(tool_catalog.SWITCHES[name].label) for name in spec.tools]
    value = _labelled(value)
    return _written(value) if value else []


def _labelled(value: Any) -> Any:
    """The keys of a plain dict, such as headers or a schema, are the builder's own."""
    if isinstance(value, list):
        return [_labelled(item) for item in value]
    if isinstance(value, dict):
        return {key: _labelled(item) for key, item in value.items()}
    if not isinstance(value, BaseModel):
        return value
    shown = {}
    for name, field in type(value).model_fields.items():
        held = getattr(value, name)
        if name not in HIDDEN and held != field.default:
            names = VALUES.get((type(value), name))
            shown[str(LABELS.get(name, name))] = str(names[held]) if names else _labelled(held)
    return shown


def _written(value: object) -> list[str]:
    """With no dashes before a list's items, as they would read as a diff's own."""
    if isinstance(value, str):
        return value.splitlines()
    if isinstance(value, list):
        return [line for item in value for line in ["", *_written(item)]][1:]
    text = yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=10_000)
    return [DASH.sub(r"\1  ", line) for line in text.removesuffix("...\n").splitlines()]
