"""Reads and writes gpt.yaml. Its knowledge, picture and OpenAPI documents are still paths."""

from pathlib import Path
from typing import Annotated, Any

import pydantic
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.functions.base import BaseFunction, FunctionEntry
from builder.functions.registry import KINDS, Entry, kind_name
from builder.functions.schema import SourceUrl
from builder.gpts.spec import MAX_FUNCTIONS, Spec
from builder.knowledge.formats import ENCODINGS
from builder.knowledge.sites.limits import MAX_SITES
from builder.knowledge.sites.settings import SiteSettings
from builder.lib import safe_yaml, text

FORMAT = 1
MAX_MEGABYTES = 4
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_FAULTS_SHOWN = 20
MAX_COLLECTIONS = 100
# What a function has only on this server.
PRIVATE_FIELDS: Any = {"id": True, "untrusted": True, "auth": {"secret"}}


class FileDetails(pydantic.BaseModel, extra="forbid"):
    """What a file's path and bytes do not say."""

    name: str = ""
    encoding: str = ""
    url: SourceUrl = ""

    @pydantic.field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        if encoding and encoding not in ENCODINGS:
            raise ValueError(_("This version does not know that encoding."))
        return encoding


def _short_for(field: str) -> pydantic.BeforeValidator:
    """Lets a bare string stand for an entry that has only this field."""
    return pydantic.BeforeValidator(
        lambda value: {field: value} if isinstance(value, str) else value
    )


def _each_address_once(sites: list[SiteSettings]) -> list[SiteSettings]:
    if len({site.url for site in sites}) < len(sites):
        raise ValueError(_("Two sites have the same address."))
    return sites


SiteEntries = Annotated[
    list[Annotated[SiteSettings, _short_for("url")]],
    pydantic.Field(max_length=MAX_SITES),
    pydantic.AfterValidator(_each_address_once),
]


class CollectionFile(FileDetails):
    """A file of a collection. Its `name` is its path there, and by default its `path` here."""

    path: str
    # As the API has them.
    attributes: dict[str, str | bool | int | pydantic.FiniteFloat] = pydantic.Field(
        {}, max_length=16
    )


class CollectionEntry(pydantic.BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A collection, which an import makes anew."""

    name: str = ""
    description: str = ""
    files: list[Annotated[CollectionFile, _short_for("path")]] = []
    sites: SiteEntries = []


class ManifestEntries(pydantic.BaseModel):
    """The fields that a spec has in another form, or not at all."""

    functions: list[Entry] = pydantic.Field([], max_length=MAX_FUNCTIONS)
    file_details: dict[str, FileDetails] = {}
    sites: SiteEntries = []
    collections: list[CollectionEntry] = pydantic.Field([], max_length=MAX_COLLECTIONS)
    # The names of other people's collections that the GPT used where it was exported.
    collections_left_out: list[str] = pydantic.Field([], max_length=MAX_COLLECTIONS)


def write(spec: Spec, entries: ManifestEntries) -> bytes:
    fields = {"format": FORMAT, **spec.model_dump(exclude_defaults=True, exclude={"functions"})}
    if entries.functions:
        fields["functions"] = [_entry_fields(entry) for entry in entries.functions]
    fields |= entries.model_dump(exclude_defaults=True, exclude={"functions"})
    data = safe_yaml.as_yaml(fields).encode()
    _check_size(len(data))
    return data


def read(path: Path, changes: Path | None = None) -> tuple[Spec, ManifestEntries]:
    """The spec in a gpt.yaml, with no functions yet, and the entries that they are made from."""
    fields = _load(path)
    if changes:
        fields |= _load(changes)
    fields = {key: value for key, value in fields.items() if value is not None}
    if str(fields.pop("format", "")) != str(FORMAT):
        raise ValidationError(_("gpt.yaml must say “format: 1”, the format this version reads."))
    if not fields.get("name"):
        raise ValidationError(_("gpt.yaml must give a name."))
    if "requested_stores" in fields:
        # Only a run has this field, so here it is as unknown as any other.
        raise ValidationError("gpt.yaml, requested_stores: Extra inputs are not permitted")
    entry_fields = {key: fields.pop(key) for key in ManifestEntries.model_fields if key in fields}
    try:
        entries = ManifestEntries(**entry_fields)
        spec = Spec.model_validate(fields)
    except pydantic.ValidationError as error:
        faults = error.errors()[:MAX_FAULTS_SHOWN]
        raise ValidationError([_explained(fault) for fault in faults]) from None
    # Other entries take their names from a document or a server.
    names = [entry.name for entry in entries.functions if isinstance(entry, BaseFunction)]
    if len(set(names)) < len(names):
        raise ValidationError(_("Two actions in gpt.yaml have the same name."))
    return spec, entries


def _entry_fields(entry: FunctionEntry) -> dict[str, Any]:
    fields = entry.model_dump(exclude_defaults=True, exclude=PRIVATE_FIELDS)
    return {"kind": kind_name(entry), **fields}


def _explained(fault: Any) -> str:
    # pydantic puts the tag of a union's member in the path.
    place = ".".join(str(step) for step in fault["loc"] if step not in KINDS)
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "literal_error":
        message += f" (not {fault['input']!r:.60})"
    return f"gpt.yaml, {place}: {message}"


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        message = _("gpt.yaml is over the limit of %(limit)s MB.")
        raise ValidationError(message % {"limit": MAX_MEGABYTES})


def _load(path: Path) -> dict[str, Any]:
    _check_size(path.stat().st_size)
    try:
        fields = safe_yaml.parse(_decoded(path.read_bytes()))
    except ValueError as error:
        raise ValidationError(f"gpt.yaml: {error}") from None
    if not isinstance(fields, dict):
        raise ValidationError(_("gpt.yaml must hold fields, such as “name: My GPT”."))
    return fields


def _decoded(data: bytes) -> str:
    # An export is UTF-8, and must not depend on a guess.
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return text.decode(data)[0]
