"""What a builder declares about a function."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator, SchemaError
from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from builder.ids import new_id

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")

Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda m: str(m).upper())
]


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname)
        if "{" not in parts.netloc:
            valid = valid and parts.port != 0 and " " not in parts.netloc
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(_("Give an address that starts with http:// or https://."))
    if "{" in parts.netloc:
        raise ValueError(_("A {placeholder} may stand in the path or query, not in the host."))
    if "@" in parts.netloc:
        raise ValueError(_("Put credentials in the secret header, not in the address."))
    if re.search(r"[{}]", PLACEHOLDER.sub("", url)):
        raise ValueError(_("A brace has no partner. Write placeholders as {name}."))
    return url


def check_header(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]*", name):
        raise ValueError(_("Use only letters, digits, - and _."))
    if name.lower() in ("host", "connection", "content-length", "transfer-encoding"):
        raise ValueError(_("That header is set by GPTsmith."))
    return name


def origin(url: str) -> str:
    parts = urlsplit(url)
    return (
        f"{parts.scheme}://{parts.hostname}:{parts.port or (80 if parts.scheme == 'http' else 443)}"
    )


class HttpFunction(BaseModel, extra="forbid", str_strip_whitespace=True):
    id: str = Field(default_factory=lambda: new_id("fn_"), pattern=r"^[a-z0-9_]+$")
    kind: Literal["http"] = "http"
    name: str = Field(min_length=1, max_length=100)
    description: str = Field("", max_length=4000)
    method: Method = "GET"
    url: str = Field(max_length=4000)
    parameters: dict[str, Any] = {}
    confirm: bool | None = None
    secret_header: str = Field("", max_length=100)
    secret: str = ""

    _check_url = field_validator("url")(check_url)
    _check_header = field_validator("secret_header")(check_header)

    @model_validator(mode="after")
    def _complete_parameters(self) -> Self:
        try:
            Draft202012Validator.check_schema(self.parameters)
        except SchemaError as error:
            raise ValueError(f"parameters{error.json_path[1:]}: {error.message}") from None
        if self.parameters.get("type", "object") != "object":
            raise ValueError(_("The parameters must be of type object."))
        properties = dict(self.parameters.get("properties", {}))
        required = list(self.parameters.get("required", []))
        in_path = PLACEHOLDER.findall(urlsplit(self.url).path)
        for name in PLACEHOLDER.findall(self.url):
            if name not in required and (name in in_path or name not in properties):
                required.append(name)
            properties.setdefault(name, {"type": "string"})
        self.parameters |= {"type": "object", "properties": properties, "required": required}
        return self

    @property
    def read_only(self) -> bool:
        return self.method == "GET"

    @property
    def asks_first(self) -> bool:
        return not self.read_only if self.confirm is None else self.confirm

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc
