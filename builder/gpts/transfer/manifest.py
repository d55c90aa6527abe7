"""Reads and writes gpt.yaml. Its knowledge, picture and OpenAPI documents are still paths."""

from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.functions.caller import KINDS
from builder.functions.schema import (
    Auth,
    ClientFunction,
    GptFunction,
    HttpFunction,
    McpTool,
    PythonFunction,
    Url,
    by_kind,
)
from builder.gpts.spec import MAX_FUNCTIONS, Spec
from builder.knowledge.formats import ENCODINGS
from builder.lib import safe_yaml, text

FORMAT = 1
MAX_BYTES = 4 * 2**20


class OpenApiEntry(pydantic.BaseModel, extra="forbid"):
    kind: Literal["openapi"]
    document: str
    base_url: Url = ""
    # Where the document came from. It is not fetched, but a relative server starts there.
    source_url: str = pydantic.Field("", pattern=r"(?i)^(https?://|$)")
    # Each by its name, or as "GET /path". None means all.
    operations: list[str] = []
    # False leaves every operation unticked.
    enabled: bool = True
    auth: Auth = Auth()


class McpEntry(pydantic.BaseModel, extra="forbid"):
    kind: Literal["mcp"]
    url: Url = pydantic.Field(min_length=1)
    tools: list[str] = []
    # False lets every tool run without asking.
    confirm: bool = True
    # The tools in full. With these, the server is not asked.
    listed: list[McpTool] | None = None
    # The names of the server's tools that are not listed.
    unticked: list[str] | None = None
    auth: Auth = Auth()


FunctionEntry = Annotated[
    Annotated[HttpFunction, pydantic.Tag("http")]
    | Annotated[PythonFunction, pydantic.Tag("python")]
    | Annotated[GptFunction, pydantic.Tag("gpt")]
    | Annotated[ClientFunction, pydantic.Tag("client")]
    | Annotated[OpenApiEntry, pydantic.Tag("openapi")]
    | Annotated[McpEntry, pydantic.Tag("mcp")],
    pydantic.Discriminator(by_kind),
]


class FileDetails(pydantic.BaseModel, extra="forbid"):
    """What a file's path and bytes do not say."""

    name: str = ""
    encoding: str = ""
    url: str = pydantic.Field("", pattern=r"(?i)^(https?://|$)")

    @pydantic.field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        if encoding and encoding not in ENCODINGS:
            raise ValueError(_("This version does not know that encoding."))
        return encoding


class ManifestEntries(pydantic.BaseModel):
    """The fields that a spec has in another form, or not at all."""

    functions: list[FunctionEntry] = pydantic.Field([], max_length=MAX_FUNCTIONS)
    file_details: dict[str, FileDetails] = {}


def write(spec: Spec, entries: ManifestEntries) -> bytes:
    fields = {"format": FORMAT, **spec.model_dump(exclude_defaults=True, exclude={"functions"})}
    private: Any = {"id": True, "untrusted": True, "auth": {"secret"}}
    if entries.functions:
        fields["functions"] = [
            {"kind": entry.kind, **entry.model_dump(exclude_defaults=True, exclude=private)}
            for entry in entries.functions
        ]
    fields |= entries.model_dump(exclude_defaults=True, include={"file_details"})
    data = safe_yaml.as_yaml(fields).encode()
    _check_size(len(data))
    return data


def read(path: Path, changes: Path | None = None) -> tuple[Spec, ManifestEntries]:
    given = _load(path) | (_load(changes) if changes else {})
    fields = {key: value for key, value in given.items() if value is not None}
    if str(fields.pop("format", "")) != str(FORMAT):
        raise ValidationError(_("gpt.yaml must say “format: 1”, the format this version reads."))
    if not fields.get("name"):
        raise ValidationError(_("gpt.yaml must give a name."))
    try:
        entries = ManifestEntries(
            **{key: fields.pop(key) for key in ManifestEntries.model_fields if key in fields}
        )
        spec = Spec.model_validate(fields)
    except pydantic.ValidationError as error:
        raise ValidationError([_explained(fault) for fault in error.errors()[:20]]) from None
    names = [e.name for e in entries.functions if not isinstance(e, OpenApiEntry | McpEntry)]
    if len(set(names)) < len(names):
        raise ValidationError(_("Two functions in gpt.yaml have the same name."))
    return spec, entries


def _explained(fault: Any) -> str:
    found = f" (not {fault['input']!r:.60})" if fault["type"] == "literal_error" else ""
    place = ".".join(str(step) for step in fault["loc"] if step not in KINDS)
    return f"gpt.yaml, {place}: {fault['msg'].removeprefix('Value error, ')}{found}"


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValidationError(_("gpt.yaml is over the limit of 4 MB."))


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
    """An export is UTF-8, and must not depend on a guess."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return text.decode(data)[0]
