"""What changed between two specs, in the editor's words."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from typing import Any, NamedTuple

import yaml
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel

from builder.flows import labels
from builder.flows.nodes import Architecture, FlowNode
from builder.gpts import tool_catalog
from builder.gpts.models import GPT, Version
from builder.gpts.spec import Spec
from builder.knowledge.models import Document

# By a field's name, at any depth. A field that only the API sets keeps the API's name.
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
# For the fields whose values are codes, the label of each value.
VALUE_LABELS: dict[tuple[type[BaseModel], str], dict[str, Any]] = {
    (Architecture, "kind"): {kind: label.name for kind, label in labels.ARCHITECTURES.items()},
    (FlowNode, "kind"): labels.NODE_KINDS,
    (FlowNode, "test"): labels.BRANCH_TESTS,
}
HIDDEN_FIELDS = ("id", "secret")
FILE_FIELDS = ("knowledge", "interpreter_files")
MAX_LINES = 2000
# A unified diff starts with two file names and the header of its first hunk.
HEADER_LINES = 3
LIST_DASH = re.compile(r"^( *)- ")


class DiffLine(NamedTuple):
    # "+" if added, "-" if removed, " " if unchanged, and "@" where lines are skipped.
    mark: str
    text: str


class FieldDiff(NamedTuple):
    """What changed in one field of a spec."""

    label: str
    lines: list[DiffLine]


def of_draft(gpt: GPT) -> list[FieldDiff]:
    """What publishing the draft would change."""
    return _since(gpt.published, gpt.spec)


def of_version(version: Version) -> list[FieldDiff]:
    """What a version changed from the one before it."""
    earlier = Version.objects.filter(gpt=version.gpt_id, number__lt=version.number)
    return _since(earlier.order_by("-number").first(), version.spec)


def _since(version: Version | None, spec: Spec) -> list[FieldDiff]:
    old = version.spec if version else Spec()
    return list(changes(old, spec))


def changes(old: Spec, new: Spec) -> Iterator[FieldDiff]:
    """The fields that differ, in the spec's order."""
    for field in Spec.model_fields:
        before = getattr(old, field)
        after = getattr(new, field)
        if before == after:
            continue
        if field in FILE_FIELDS:
            lines = _diff_files(set(before), set(after))
        else:
            lines = _diff_text(_field_lines(old, field), _field_lines(new, field))
        yield FieldDiff(_label(field), lines)


def _label(field: str) -> str:
    return str(LABELS.get(field, field))


def _diff_files(before: set[str], after: set[str]) -> list[DiffLine]:
    """The files that were removed and added. They go by id, as two editions can look the same."""
    documents = Document.objects.filter(pk__in=before ^ after).order_by("name", "created_at")
    lines = []
    for document in documents[:MAX_LINES]:
        mark = "+" if document.pk in after else "-"
        lines.append(DiffLine(mark, f"{document.name} ({document.created_at:%Y-%m-%d %H:%M})"))
    return lines


def _diff_text(before: list[str], after: list[str]) -> list[DiffLine]:
    lines = []
    for line in islice(unified_diff(before, after, n=2), HEADER_LINES, MAX_LINES):
        if line.startswith("@"):
            lines.append(DiffLine("@", "…"))
        else:
            lines.append(DiffLine(mark=line[0], text=line[1:]))
    return lines


def _field_lines(spec: Spec, field: str) -> list[str]:
    """A field of a spec, as the lines of text that are compared."""
    if field == "starters":
        return list(spec.starters)
    if field == "tools":
        return [str(tool_catalog.SWITCHES[name].label) for name in spec.tools]
    value = _labelled(getattr(spec, field))
    if not value:
        return []
    return _as_lines(value)


def _labelled(value: Any) -> Any:
    """A value as plain data, with the editor's labels for its models' fields."""
    if isinstance(value, list):
        return [_labelled(item) for item in value]
    if isinstance(value, dict):
        # The keys of a plain dict, such as headers or a schema, are the builder's own.
        return {key: _labelled(item) for key, item in value.items()}
    if isinstance(value, BaseModel):
        return _labelled_fields(value)
    return value


def _labelled_fields(model: BaseModel) -> dict[str, Any]:
    """A model's fields by their labels, without those that are hidden or have their defaults."""
    labelled: dict[str, Any] = {}
    for name, field in type(model).model_fields.items():
        value = getattr(model, name)
        if name in HIDDEN_FIELDS or value == field.default:
            continue
        value_labels = VALUE_LABELS.get((type(model), name))
        if value_labels:
            labelled[_label(name)] = str(value_labels[value])
        else:
            labelled[_label(name)] = _labelled(value)
    return labelled


def _as_lines(value: object) -> list[str]:
    """Plain data as YAML, without the dashes of lists, which would read as a diff's own."""
    if isinstance(value, str):
        return value.splitlines()
    if isinstance(value, list):
        lines: list[str] = []
        for position, item in enumerate(value):
            if position > 0:
                lines.append("")
            lines += _as_lines(item)
        return lines
    text = yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=10_000)
    # YAML ends a lone scalar with three dots.
    return [LIST_DASH.sub(r"\1  ", line) for line in text.removesuffix("...\n").splitlines()]
