"""Takes the keys that were typed in the open out of a copy of a GPT, and says where they were."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

import pydantic
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.functions.base import BaseFunction
from builder.functions.scrubber import Scrubber
from builder.gpts.diff import LABELS
from builder.gpts.spec import Spec
from builder.gpts.transfer.packing import PackingList
from builder.knowledge.models import Document
from builder.lib.redaction import KEY_LEFT_OUT

# The fields of a spec in which a builder writes freely.
PROSE = ("description", "instructions", "starters", "architecture", "checks")
MARKED_PARAMETER = re.compile(rf"[?&#;]([^=&#?;]+)={KEY_LEFT_OUT}")


@dataclass(frozen=True)
class ScrubbedGpt:
    """A GPT without its typed keys, to be exported or duplicated."""

    spec: Spec
    # Their names and addresses may differ from the stored ones, so they must not be saved.
    documents: list[Document]
    # The text that each function keeps outside the spec, by the function's id.
    stored_texts: dict[str, str]
    collections: PackingList = field(default_factory=PackingList)


def without_keys(spec: Spec, documents: list[Document], collections: PackingList) -> ScrubbedGpt:
    scrubber = Scrubber()
    files = [member.document for packed in collections.packed for member in packed.files]
    try:
        for document in [*documents, *files]:
            document.url = scrubber.url(document.url)
        _scrub_collections(collections, scrubber)
        scrubbed = _scrub(spec, documents, scrubber)
        if scrubber.keys:
            # A key that is plain to see in one place may have been passed over in an earlier one.
            scrubbed = _scrub(spec, documents, scrubber)
            _scrub_collections(collections, scrubber)
    except FileNotFoundError:
        raise ValidationError(_("One of its files has been deleted. Try again.")) from None
    except (ValueError, RecursionError) as error:
        why = str(error)
        if isinstance(error, pydantic.ValidationError):
            why = error.errors()[0]["msg"]
        message = _("It cannot be copied without its keys: %(why)s")
        raise ValidationError(message % {"why": why}) from None
    for document in [*documents, *files]:
        # A page with no title is named after its address.
        if document.url:
            document.name = scrubber.text(document.name)
    return replace(scrubbed, collections=collections)


def missing_key_notes(spec: Spec) -> list[str]:
    """What to enter in the place of each key that a spec came without."""
    notes = [note for function in spec.functions for note in missing_key_notes_for(function)]
    fields = spec.model_dump(include=set(PROSE))
    places = [str(LABELS[name]) for name in PROSE if KEY_LEFT_OUT in str(fields[name])]
    if places:
        message = _("A key was left out of: %(places)s. Replace %(mark)s there.")
        notes.append(message % {"places": ", ".join(places), "mark": KEY_LEFT_OUT})
    return notes


def missing_key_notes_for(function: BaseFunction) -> list[str]:
    """What to enter in the place of each key that a function came without."""
    if KEY_LEFT_OUT not in function.model_dump_json():
        return []
    notes = []
    places = ", ".join(dict.fromkeys(_places_lacking_keys(function)))
    if places:
        message = _("Enter the secret for %(name)s in the editor. Replace %(mark)s in %(places)s.")
        notes.append(message % {"name": function.name, "mark": KEY_LEFT_OUT, "places": places})
    parameters = ", ".join(dict.fromkeys(_parameters_lacking_keys(function)))
    if parameters and not function.auth.secret:
        message = _(
            "%(name)s had a key as the value of %(parameters)s. Enter it in the editor, under "
            "Authentication or in the schema."
        )
        notes.append(message % {"name": function.name, "parameters": parameters})
    return notes


def _places_lacking_keys(function: BaseFunction) -> Iterator[str]:
    auth = function.auth
    # What is entered under Authentication is sent in the place of a mark with its name.
    entered = ""
    if auth.secret:
        entered = auth.name if auth.kind in ("header", "query") else "Authorization"
    for url in [function.url, *(action.url for action in function.actions())]:
        for name in map(unquote, MARKED_PARAMETER.findall(url)):
            if auth.kind != "query" or name != entered:
                yield _("the address's parameter “%(name)s”") % {"name": name}
        if KEY_LEFT_OUT in MARKED_PARAMETER.sub("", url):
            yield _("the address's path")
    if KEY_LEFT_OUT in auth.authorization_url + auth.token_url:
        yield _("the addresses for OAuth")
    for name, value in function.fixed.items():
        if KEY_LEFT_OUT in str(value):
            yield _("the fixed value “%(name)s”") % {"name": name}
    yield from function.places_lacking_keys(entered)


def _parameters_lacking_keys(function: BaseFunction) -> Iterator[str]:
    for item in function.items:
        for name, schema in item.parameters.get("properties", {}).items():
            if not isinstance(schema, dict):
                continue
            # A call works without a key that was only in a description or an example.
            if KEY_LEFT_OUT in str(schema | {"description": "", "example": ""}):
                yield name


def _scrub_collections(collections: PackingList, scrubber: Scrubber) -> None:
    for packed in collections.packed:
        for site in packed.sites:
            site.url = scrubber.url(site.url)
            site.include = [scrubber.url(path, by_looks=False) for path in site.include]
            site.exclude = [scrubber.url(path, by_looks=False) for path in site.exclude]
        # One that was made for a site is named after its address.
        packed.collection.name = scrubber.text(packed.collection.name)
        packed.collection.description = scrubber.text(packed.collection.description)
    collections.left_out = [scrubber.text(title) for title in collections.left_out]


def _scrub(spec: Spec, documents: list[Document], scrubber: Scrubber) -> ScrubbedGpt:
    functions = []
    stored_texts = {}
    renamed: dict[str, str] = {}
    for function in spec.functions:
        scrubbed = function.scrubbed(scrubber)
        functions.append(scrubbed.fields)
        stored_texts[function.id] = scrubbed.stored_text
        renamed |= scrubbed.renamed
    prose = _scrub_prose(spec.model_dump(include=set(PROSE)), scrubber, renamed)
    copy = Spec.model_validate(spec.model_dump() | prose | {"functions": functions})
    return ScrubbedGpt(copy, documents, stored_texts)


def _scrub_prose(value: Any, scrubber: Scrubber, renamed: dict[str, str]) -> Any:
    """A value without keys. Steps and checks that name a `renamed` action get its new name."""
    if isinstance(value, str):
        return renamed.get(value) or scrubber.text(value)
    if isinstance(value, list):
        return [_scrub_prose(item, scrubber, renamed) for item in value]
    if not isinstance(value, dict):
        return value
    scrubbed = {}
    for name, item in value.items():
        if name == "arguments" and isinstance(item, dict):
            scrubbed[name] = scrubber.value(name, item, by_looks=False)
        else:
            scrubbed[renamed.get(name, name)] = _scrub_prose(item, scrubber, renamed)
    return scrubbed
