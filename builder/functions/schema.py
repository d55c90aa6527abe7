"""What a builder declares about a function."""

import json
import keyword
import re
from functools import lru_cache
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator, SchemaError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from builder.lib.ids import new_id

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")

CODE_LENGTH = 100_000
RESERVED_HEADERS = ("host", "connection", "content-length", "transfer-encoding")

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
        raise ValueError(_("Put credentials under Authentication, not in the address."))
    if re.search(r"[{}]", PLACEHOLDER.sub("", url)):
        raise ValueError(_("A brace has no partner. Write placeholders as {name}."))
    return url


def check_header(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]*", name):
        raise ValueError(_("Use only letters, digits, - and _."))
    if name.lower() in RESERVED_HEADERS:
        raise ValueError(_("That header is set by GPTsmith."))
    return name


def origin(url: str) -> str:
    parts = urlsplit(url)
    return (
        f"{parts.scheme}://{parts.hostname}:{parts.port or (80 if parts.scheme == 'http' else 443)}"
    )


Url = Annotated[str, Field(max_length=4000), AfterValidator(lambda url: url and check_url(url))]


class Auth(BaseModel, extra="forbid"):
    kind: Literal["none", "bearer", "basic", "header", "query", "oauth"] = "none"
    # Of the header or the query parameter.
    name: str = Field("", max_length=100)
    # The id of the stored key, or of OAuth's client secret.
    secret: str = ""
    client_id: str = Field("", max_length=500)
    authorization_url: Url = ""
    token_url: Url = ""
    scope: str = Field("", max_length=2000)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind in ("header", "query") and not self.name:
            raise ValueError(_("Give the name of the header or parameter that carries the key."))
        if self.kind == "oauth" and not (self.authorization_url and self.token_url):
            raise ValueError(_("OAuth needs an authorization_url and a token_url."))
        check_header(self.name if self.kind == "header" else "")
        return self

    @property
    def lacks_secret(self) -> bool:
        """An OAuth client may have none."""
        return self.kind not in ("none", "oauth") and not self.secret


class BaseFunction(BaseModel, extra="forbid", str_strip_whitespace=True):
    id: str = Field(default_factory=lambda: new_id("fn_"), pattern=r"^[a-z0-9_]+$")
    # A secret goes to this address's origin alone.
    url: Url
    auth: Auth = Auth()
    # Whether its requests were chosen by someone who is neither the GPT's owner nor an admin.
    # It then reaches no host for admins, wherever a redirect or DNS may lead it later.
    untrusted: bool = False

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def held(self) -> list[str]:
        """The names of what is stored for it outside the spec."""
        return [self.id, self.auth.secret]


class HttpFunction(BaseFunction):
    kind: Literal["http"] = "http"
    name: str = Field(min_length=1, max_length=100)
    description: str = Field("", max_length=4000)
    method: Method = "GET"
    parameters: dict[str, Any] = {}
    body: Literal["json", "form"] = "json"
    headers: dict[Annotated[str, AfterValidator(check_header)], str] = {}
    confirm: bool | None = None

    @model_validator(mode="after")
    def _complete_parameters(self) -> Self:
        check_url(self.url)
        _check_schema(json.dumps(self.parameters))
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
    def items(self) -> list[Self]:
        return [self]

    @property
    def asks_first(self) -> bool:
        return self.method != "GET" if self.confirm is None else self.confirm


class PythonFunction(BaseFunction, str_strip_whitespace=False):
    kind: Literal["python"] = "python"
    url: Literal[""] = ""
    name: str = Field(min_length=1, max_length=100)
    description: str = Field("", max_length=4000)
    parameters: dict[str, Any] = {}
    # The body alone. Each parameter is a variable in it, and None if it was not given.
    code: str = Field(max_length=CODE_LENGTH)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_schema(json.dumps(self.parameters))
        self.parameters = {"properties": {}, "required": []} | self.parameters | {"type": "object"}
        for name in self.parameters["properties"]:
            if not name.isidentifier() or keyword.iskeyword(name):
                raise ValueError(_("“%(name)s” cannot be the name of a variable.") % {"name": name})
        return self

    @property
    def items(self) -> list[Self]:
        return [self]


class GptFunction(BaseFunction):
    """Another GPT. The engine runs it, so it has no actions."""

    kind: Literal["gpt"] = "gpt"
    url: Literal[""] = ""
    name: str = Field(min_length=1, max_length=100)
    description: str = Field("", max_length=4000)
    gpt: str = Field(max_length=40)

    @property
    def parameters(self) -> dict[str, Any]:
        message = {"type": "string", "description": "All that it needs to know."}
        return {"type": "object", "properties": {"message": message}, "required": ["message"]}

    @property
    def items(self) -> list[Self]:
        return [self]


class ClientFunction(BaseFunction):
    """Whoever asked gives its result, so it has no actions."""

    kind: Literal["client"] = "client"
    url: Literal[""] = ""
    name: str = Field(min_length=1, max_length=100)
    description: str = Field("", max_length=100_000)
    parameters: dict[str, Any] = {}
    strict: bool | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_schema(json.dumps(self.parameters))
        self.parameters = {"type": "object", "properties": {}} | self.parameters
        return self

    @property
    def items(self) -> list[Self]:
        return [self]


class ArgumentLocation(BaseModel):
    """Where an argument of an operation goes, and how it is written there."""

    # A field is one property of the body.
    location: Literal["path", "query", "header", "cookie", "field", "body"]
    name: str
    style: str = "form"
    explode: bool = True
    reserved: bool = False
    is_json: bool = False
    is_file: bool = False


class Operation(BaseModel):
    name: str
    description: str
    method: str
    path: str
    url: str
    parameters: dict[str, Any]
    places: dict[str, ArgumentLocation]
    media_type: str
    # x-openai-isConsequential
    confirm: bool | None


class OpenApi(BaseFunction):
    kind: Literal["openapi"] = "openapi"
    name: str
    # Its name in `openapi.stored`.
    document: str = ""
    base_url: str = ""
    source_url: str = ""
    operations: list[Operation] = []

    @property
    def items(self) -> list[Operation]:
        return self.operations

    @property
    def held(self) -> list[str]:
        return [*super().held, self.document]


class McpTool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool
    asks: bool


class McpServer(BaseFunction):
    kind: Literal["mcp"] = "mcp"
    tools: list[McpTool] = []
    # The names of the server's other tools when it was last listed. None if they are not known.
    unticked: list[str] | None = None

    @property
    def name(self) -> str:
        return self.host

    @property
    def items(self) -> list[McpTool]:
        return self.tools


def by_kind(value: Any) -> str:
    return str(
        value.get("kind", "http") if isinstance(value, dict) else getattr(value, "kind", "http")
    )


Function = Annotated[
    Annotated[HttpFunction, Tag("http")]
    | Annotated[PythonFunction, Tag("python")]
    | Annotated[GptFunction, Tag("gpt")]
    | Annotated[ClientFunction, Tag("client")]
    | Annotated[OpenApi, Tag("openapi")]
    | Annotated[McpServer, Tag("mcp")],
    Discriminator(by_kind),
]


@lru_cache(maxsize=1024)
def _check_schema(schema: str) -> None:
    """It is slow, and a spec is validated each time that it is read."""
    try:
        Draft202012Validator.check_schema(json.loads(schema))
    except SchemaError as error:
        raise ValueError(f"parameters{error.json_path[1:]}: {error.message}") from None
    except RecursionError:
        raise ValueError(_("The parameters are nested too deeply.")) from None
