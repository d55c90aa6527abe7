"""What changed between two specs, in the editor's words. Every difference gives a line."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import Any, NamedTuple

from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel

from builder.flows import labels
from builder.flows.nodes import Architecture, FlowNode
from builder.gpts import tool_catalog
from builder.gpts.models import GPT, Version
from builder.gpts.spec import Spec
from builder.knowledge.models import Collection, Document
from builder.lib.text import json_as_text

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
    "table_files": _("Everyone can count and list all rows"),
    "tools": _("Tools"),
    "functions": _("Actions"),
    "checks": _("Checks"),
    "stores": _("Collections"),
    "uploads": _("Files from the API for the code interpreter"),
    "searching": _("Search settings"),
    "passages": _("Passages"),
    "least_score": _("Lowest score"),
    "only": _("Only these files"),
    "tuning": _("Model settings"),
    "temperature": _("Temperature"),
    "reasoning_effort": _("Reasoning effort"),
    "response_format": _("JSON schema for the answer"),
    "kind": _("Type"),
    "max_steps": _("Step limit"),
    "steps": _("Steps"),
    "shelved": _("Steps of other architectures"),
    "text": _("Text"),
    "next": _("Then go to"),
    "on_failure": _("If it fails"),
    "fields": _("Fields"),
    "source": _("In"),
    "tool": _("Action or capability"),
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
    "fixed": _("Fixed values"),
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
    "omit_resource": _("Leave out the resource parameter"),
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
    "answer": _("A right answer"),
    "judge": _("A model judges that"),
    "replies": _("Saved replies of actions"),
}
# Where a field of the spec itself is not called as the inner fields of its name are.
SECTION_LABELS = LABELS | {"tools": _("Capabilities")}
# For the fields whose values are codes, the label of each value.
VALUE_LABELS: dict[tuple[type[BaseModel], str], dict[str, Any]] = {
    (Architecture, "kind"): {kind: label.name for kind, label in labels.ARCHITECTURES.items()},
    (FlowNode, "kind"): labels.NODE_KINDS,
    (FlowNode, "test"): labels.BRANCH_TESTS,
}
# Ids mean nothing to a reader. A note says when what they stand for was replaced.
HIDDEN_FIELDS = ("id", "secret", "document")
# The first of these that it has says which action, operation, step or check a line is of.
TITLE_FIELDS = ("name", "ask", "url")
FILE_FIELDS = ("knowledge", "interpreter_files", "table_files")
MAX_LINES = 2000
CONTEXT_LINES = 2
INDENT = "  "
NOTE = "!"


class DiffLine(NamedTuple):
    # "+" if added, "-" if removed, " " if unchanged, "@" where lines are skipped, or `NOTE`.
    mark: str
    text: str


class FieldDiff(NamedTuple):
    """What changed in one field of a spec."""

    label: str
    lines: list[DiffLine]


class TitledLine(NamedTuple):
    """A line of a field's text, with the lines that name the things that it lies in."""

    text: str
    titles: tuple[str, ...] = ()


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
        if getattr(old, field) == getattr(new, field):
            continue
        lines = list(islice(_diff_field(old, new, field), MAX_LINES + 1))
        if len(lines) > MAX_LINES:
            lines[MAX_LINES] = DiffLine(NOTE, gettext("There are more changes than can be shown."))
        if not lines:
            lines = [DiffLine(NOTE, _unseen_change(getattr(old, field), getattr(new, field)))]
        yield FieldDiff(str(SECTION_LABELS.get(field, field)), lines)


def _diff_field(old: Spec, new: Spec, field: str) -> Iterator[DiffLine]:
    if field in FILE_FIELDS:
        yield from _diff_files(set(getattr(old, field)), set(getattr(new, field)))
    elif field == "stores":
        yield from _diff_collections(set(old.stores), set(new.stores))
    elif field == "picture":
        yield DiffLine(
            NOTE, gettext("A new picture.") if new.picture else gettext("The picture was removed.")
        )
    else:
        yield from _diff_text(_field_lines(old, field), _field_lines(new, field))
    if field == "functions":
        yield from _replacements(old, new)


def _unseen_change(before: object, after: object) -> str:
    """What to say of values that differ and read the same."""
    if isinstance(before, str):
        return gettext("Only spaces or line breaks changed.")
    are_lists = isinstance(before, list) and isinstance(after, list)
    if are_lists and _sorted(before) == _sorted(after):
        return gettext("Only the order changed.")
    return gettext("It was saved anew, with a change too small to show.")


def _sorted(items: Any) -> list[str]:
    return sorted(map(repr, items))


def _replacements(old: Spec, new: Spec) -> Iterator[DiffLine]:
    """Notes on the keys and documents of functions, which a spec has only by their ids."""
    earlier = {function.id: function for function in old.functions}
    for function in new.functions:
        before = earlier.get(function.id, function)
        name = {"name": function.name}
        if before.auth.secret != function.auth.secret:
            yield DiffLine(NOTE, gettext("The key of “%(name)s” changed.") % name)
        if getattr(before, "document", "") != getattr(function, "document", ""):
            yield DiffLine(NOTE, gettext("The OpenAPI document of “%(name)s” changed.") % name)


def _diff_files(before: set[str], after: set[str]) -> Iterator[DiffLine]:
    """The files that were removed and added. They go by id, as two editions can look the same."""
    changed = Document.objects.filter(pk__in=before ^ after).select_related("content")
    documents = list(changed.order_by("name", "created_at"))
    removed_names = {document.name for document in documents if document.pk in before}
    added_names = {document.name for document in documents if document.pk in after}
    seen_names = set()
    for document in documents:
        details = [filesizeformat(document.content.size), f"{document.created_at:%Y-%m-%d %H:%M}"]
        if document.name in removed_names and document.name in added_names:
            details.insert(
                0, gettext("new copy") if document.name in seen_names else gettext("earlier copy")
            )
            seen_names.add(document.name)
        mark = "+" if document.pk in after else "-"
        yield DiffLine(mark, f"{document.name} ({', '.join(details)})")
    for pk in sorted((before ^ after) - {document.pk for document in documents}):
        yield DiffLine("+" if pk in after else "-", gettext("A file that has since been deleted"))


def _diff_collections(before: set[str], after: set[str]) -> Iterator[DiffLine]:
    collections = Collection.objects.in_bulk(before ^ after)
    for mark, ids in (("-", before - after), ("+", after - before)):
        titles = [collections[pk].title for pk in ids if pk in collections]
        yield from (DiffLine(mark, title) for title in sorted(titles))
        for _pk in ids - collections.keys():
            yield DiffLine(mark, gettext("A collection that has since been deleted"))


def _diff_text(before: list[TitledLine], after: list[TitledLine]) -> Iterator[DiffLine]:
    matcher = SequenceMatcher(None, [line.text for line in before], [line.text for line in after])
    for number, hunk in enumerate(matcher.get_grouped_opcodes(CONTEXT_LINES)):
        if number:
            yield DiffLine("@", "…")
        marked = []
        for change, old_start, old_end, new_start, new_end in hunk:
            if change == "equal":
                marked += [(" ", line) for line in after[new_start:new_end]]
            else:
                marked += [("-", line) for line in before[old_start:old_end]]
                marked += [("+", line) for line in after[new_start:new_end]]
        shown = {line.text for _mark, line in marked}
        first_change = next(line for mark, line in marked if mark != " ")
        yield from (DiffLine(" ", title) for title in first_change.titles if title not in shown)
        yield from (DiffLine(mark, line.text) for mark, line in marked)


def _field_lines(spec: Spec, field: str) -> list[TitledLine]:
    """A field of a spec, as the lines of text that are compared."""
    value = getattr(spec, field)
    if field == "tools":
        value = [str(tool_catalog.SWITCHES[name].label) for name in spec.tools]
    elif field == "model":
        value = value or gettext("The default model")
    return list(_lines(_in_words(value), indent="", titles=()))


def _in_words(value: Any) -> Any:
    if isinstance(value, bool):
        return gettext("yes") if value else gettext("no")
    return value


def _lines(value: Any, indent: str, titles: tuple[str, ...]) -> Iterator[TitledLine]:
    """A value as indented lines. Lists have no dashes, which would read as a diff's own."""
    if isinstance(value, BaseModel):
        for position, (name, shown) in enumerate(_shown_fields(value)):
            lines = list(_entry_lines(str(LABELS.get(name, name)), shown, indent, titles))
            yield from lines
            if position == 0 and name in TITLE_FIELDS:
                titles = (*titles, lines[0].text)
    elif isinstance(value, dict):
        # The keys of a plain dict, such as headers or a schema, are the builder's own.
        for key, item in value.items():
            yield from _entry_lines(str(key), item, indent, titles)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            if position and isinstance(item, BaseModel | dict):
                yield TitledLine("", titles)
            yield from _lines(item, indent, titles)
    else:
        for text in json_as_text(value).splitlines():
            yield TitledLine(indent + text, titles)


def _entry_lines(
    label: str, value: Any, indent: str, titles: tuple[str, ...]
) -> Iterator[TitledLine]:
    if isinstance(value, BaseModel | dict | list) and value:
        yield TitledLine(f"{indent}{label}:", titles)
        yield from _lines(value, indent + INDENT, titles)
        return
    if value == []:
        value = gettext("none")
    first, *rest = json_as_text(value).splitlines() or [""]
    yield TitledLine(f"{indent}{label}: {first}", titles)
    for text in rest:
        yield TitledLine(indent + INDENT + text, titles)


def _shown_fields(model: BaseModel) -> Iterator[tuple[str, Any]]:
    """A model's fields, its title first, without those that are hidden or have their defaults."""
    fields = type(model).model_fields
    for name in dict.fromkeys([*(name for name in TITLE_FIELDS if name in fields), *fields]):
        value = getattr(model, name)
        value_labels = VALUE_LABELS.get((type(model), name))
        # The agent is the default, and a change from it must still say what it was.
        if value_labels and (name == "kind" or value != fields[name].default):
            yield name, str(value_labels[value])
        elif name not in HIDDEN_FIELDS and value is not None and value != fields[name].default:
            yield name, _in_words(value)
