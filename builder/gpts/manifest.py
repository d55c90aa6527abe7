"""Reads gpt.yaml. Its knowledge, picture and OpenAPI documents are still paths."""

from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder import structured, text
from builder.functions.kinds import KINDS
from builder.functions.schema import (
    Auth,
    ClientFunction,
    GptFunction,
    HttpFunction,
    PythonFunction,
    Url,
    by_kind,
)
from builder.gpts.spec import MOST_FUNCTIONS, Spec

FORMAT = 1
MOST_BYTES = 4 * 2**20


class OpenApiEntry(pydantic.BaseModel, extra="forbid"):
    kind: Literal["openapi"]
    document: str
    base_url: Url = ""
    # Each by its name, or as "GET /path". None means all.
    operations: list[str] = []
    auth: Auth = Auth()


class McpEntry(pydantic.BaseModel, extra="forbid"):
    kind: Literal["mcp"]
    url: Url = pydantic.Field(min_length=1)
    tools: list[str] = []
    # False lets every tool run without asking.
    confirm: bool = True
    auth: Auth = Auth()


Entry = Annotated[
    Annotated[HttpFunction, pydantic.Tag("http")]
    | Annotated[PythonFunction, pydantic.Tag("python")]
    | Annotated[GptFunction, pydantic.Tag("gpt")]
    | Annotated[ClientFunction, pydantic.Tag("client")]
    | Annotated[OpenApiEntry, pydantic.Tag("openapi")]
    | Annotated[McpEntry, pydantic.Tag("mcp")],
    pydantic.Discriminator(by_kind),
]


class Entries(pydantic.BaseModel):
    functions: list[Entry] = pydantic.Field([], max_length=MOST_FUNCTIONS)


def read(path: Path) -> tuple[Spec, list[Entry]]:
    fields = {key: value for key, value in _load(path).items() if value is not None}
    if str(fields.pop("format", "")) != str(FORMAT):
        raise ValidationError(_("gpt.yaml must say “format: 1”, the format this version reads."))
    if not fields.get("name"):
        raise ValidationError(_("gpt.yaml must give a name."))
    try:
        entries = Entries(functions=fields.pop("functions", [])).functions
        spec = Spec.model_validate(fields)
    except pydantic.ValidationError as error:
        raise ValidationError([_explained(fault) for fault in error.errors()[:20]]) from None
    names = [entry.name for entry in entries if not isinstance(entry, OpenApiEntry | McpEntry)]
    if len(set(names)) < len(names):
        raise ValidationError(_("Two functions in gpt.yaml have the same name."))
    return spec, entries


def _explained(fault: Any) -> str:
    found = f" (not {fault['input']!r:.60})" if fault["type"] == "literal_error" else ""
    place = ".".join(str(step) for step in fault["loc"] if step not in KINDS)
    return f"gpt.yaml, {place}: {fault['msg'].removeprefix('Value error, ')}{found}"


def _load(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_BYTES:
        raise ValidationError(_("gpt.yaml is over the limit of 4 MB."))
    try:
        fields = structured.parse(text.decode(path.read_bytes())[0])
    except ValueError as error:
        raise ValidationError(f"gpt.yaml: {error}") from None
    if not isinstance(fields, dict):
        raise ValidationError(_("gpt.yaml must hold fields, such as “name: My GPT”."))
    return fields
