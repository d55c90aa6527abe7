"""Takes the keys that were typed in the open out of a copy of a GPT, and says where they were."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pydantic
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.functions import stored
from builder.functions.kinds.openapi import document
from builder.functions.schema import Function, OpenApi
from builder.functions.scrubber import Scrubber
from builder.gpts.diff import LABELS
from builder.gpts.spec import Spec
from builder.knowledge.models import Document
from builder.lib.redaction import KEY_LEFT_OUT

# The fields of a spec in which a builder writes freely.
PROSE = ("description", "instructions", "starters", "architecture", "checks")
ADDRESSES = ("url", "base_url", "source_url", "authorization_url", "token_url")
NAMED_MARK = re.compile(rf"[?&#;]([^=&#?;]+)={KEY_LEFT_OUT}")


@dataclass(frozen=True)
class ScrubbedGpt:
    """A GPT to be copied."""

    spec: Spec
    # Their names and addresses may differ from the stored ones, so they must not be saved.
    documents: list[Document]
    # The text of each OpenAPI document, by the id of its function.
    schemas: dict[str, str]


def without_keys(spec: Spec, documents: list[Document]) -> ScrubbedGpt:
    scrubber = Scrubber()
    try:
        for file in documents:
            file.url = scrubber.url(file.url)
        copy, schemas = _scrubbed(spec, scrubber)
        if scrubber.found:
            # A key that is plain to see in one place may have been passed over in an earlier one.
            copy, schemas = _scrubbed(spec, scrubber)
    except FileNotFoundError:
        raise ValidationError(_("One of its files has been deleted. Try again.")) from None
    except (ValueError, RecursionError) as error:
        why = error.errors()[0]["msg"] if isinstance(error, pydantic.ValidationError) else error
        message = _("It cannot be copied without its keys: %(why)s")
        raise ValidationError(message % {"why": why}) from None
    for file in documents:
        # A page with no title is named after its address.
        file.name = scrubber.text(file.name) if file.url else file.name
    return ScrubbedGpt(copy, documents, schemas)


def missing(spec: Spec) -> list[str]:
    """What to enter in the place of each key that a spec came without."""
    notes = [note for function in spec.functions for note in missing_from(function)]
    fields = spec.model_dump(include=set(PROSE))
    if places := [str(LABELS[name]) for name in PROSE if KEY_LEFT_OUT in str(fields[name])]:
        message = _("A key was left out of: %(places)s. Replace %(mark)s there.")
        notes.append(message % {"places": ", ".join(places), "mark": KEY_LEFT_OUT})
    return notes


def missing_from(function: Function) -> list[str]:
    """What to enter in the place of each key that a function came without."""
    if KEY_LEFT_OUT not in function.model_dump_json():
        return []
    notes, names = [], {"name": function.name, "mark": KEY_LEFT_OUT}
    if places := list(dict.fromkeys(_places(function))):
        message = _("Enter the secret for %(name)s in the editor. Replace %(mark)s in %(places)s.")
        notes.append(message % (names | {"places": ", ".join(places)}))
    parameters = [
        name
        for item in function.items
        for name, schema in item.parameters.get("properties", {}).items()
        if isinstance(schema, dict)
        and KEY_LEFT_OUT in str(schema | {"description": "", "example": ""})
    ]
    if parameters and not function.auth.secret:
        message = _(
            "%(name)s had a key as the value of %(parameters)s. Enter it in the editor, under "
            "Authentication or in the schema."
        )
        notes.append(message % (names | {"parameters": ", ".join(dict.fromkeys(parameters))}))
    return notes


def _places(function: Function) -> Iterator[str]:
    auth = function.auth
    # What is entered under Authentication is sent in the place of a mark with its name.
    entered = ""
    if auth.secret:
        entered = auth.name if auth.kind in ("header", "query") else "Authorization"
    urls = [function.url, *(getattr(item, "url", "") for item in function.items)]
    for url in urls:
        for name in map(unquote, NAMED_MARK.findall(url)):
            if (auth.kind, entered) != ("query", name):
                yield _("the address's parameter “%(name)s”") % {"name": name}
        if KEY_LEFT_OUT in NAMED_MARK.sub("", url):
            yield _("the address's path")
    if KEY_LEFT_OUT in auth.authorization_url + auth.token_url:
        yield _("the addresses for OAuth")
    for name, value in getattr(function, "headers", {}).items():
        if KEY_LEFT_OUT in value and name.lower() != entered.lower():
            yield _("the header “%(name)s”") % {"name": name}
    if KEY_LEFT_OUT in getattr(function, "code", ""):
        yield _("its code")


def _scrubbed(spec: Spec, scrubber: Scrubber) -> tuple[Spec, dict[str, str]]:
    functions, schemas = [], {}
    renamed: dict[str, str] = {}
    for function in spec.functions:
        if function.kind == "openapi":
            fields, schemas[function.id] = _openapi(function, scrubber, renamed)
        else:
            fields = _function(function.model_dump(), scrubber)
        functions.append(fields)
    prose = _prose(spec.model_dump(include=set(PROSE)), scrubber, renamed)
    return Spec.model_validate(spec.model_dump() | prose | {"functions": functions}), schemas


def _function(fields: dict[str, Any], scrubber: Scrubber) -> dict[str, Any]:
    """The fields of a function, of its authentication or of one of its tools."""
    scrubbed = dict(fields)
    for name, value in fields.items():
        if name in ADDRESSES:
            scrubbed[name] = scrubber.url(value)
        elif name in ("description", "code"):
            scrubbed[name] = scrubber.text(value)
        elif name == "headers":
            scrubbed[name] = scrubber.value(name, value)
        elif name == "parameters":
            scrubbed[name] = scrubber.schema(value)
        elif name == "auth":
            scrubbed[name] = _function(value, scrubber)
        elif name == "tools":
            scrubbed[name] = [_function(tool, scrubber) for tool in value]
    return scrubbed


def _openapi(
    function: OpenApi, scrubber: Scrubber, renamed: dict[str, str]
) -> tuple[dict[str, Any], str]:
    """The function's fields and its document. An operation named after a key joins `renamed`."""
    source = stored.load(function.document)
    before = document.read(source, function.base_url, function.source_url)
    for operation in before.operations:
        # Only a whole address shows that a path, or a server's variable, is a webhook's.
        scrubber.url(operation.url)
    fields, text = _function(function.model_dump(), scrubber), scrubber.document(source)
    if text == source and fields == function.model_dump():
        return fields, text
    after = document.read(text, fields["base_url"], fields["source_url"])
    twins = dict(zip((o.name for o in before.operations), after.operations, strict=True))
    renamed |= {name: twin.name for name, twin in twins.items() if name != twin.name}
    operations = [twins[o.name] for o in function.operations if o.name in twins]
    return fields | {"name": after.title, "url": after.url, "operations": operations}, text


def _prose(value: Any, scrubber: Scrubber, renamed: dict[str, str]) -> Any:
    if isinstance(value, str):
        return renamed.get(value) or scrubber.text(value)
    if isinstance(value, list):
        return [_prose(item, scrubber, renamed) for item in value]
    if not isinstance(value, dict):
        return value
    scrubbed = {}
    for name, item in value.items():
        if name == "arguments" and isinstance(item, dict):
            scrubbed[name] = scrubber.value(name, item, by_looks=False)
        else:
            scrubbed[renamed.get(name, name)] = _prose(item, scrubber, renamed)
    return scrubbed
