"""The values that functions of every kind declare: addresses, authentication and parameters."""

import json
import re
from functools import lru_cache
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from django.utils.translation import gettext as _
from jsonschema import Draft202012Validator, SchemaError
from pydantic import AfterValidator, BaseModel, Field, model_validator

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
RESERVED_HEADERS = ("host", "connection", "content-length", "transfer-encoding")
MAX_URL_LENGTH = 4000
MAX_NAME_LENGTH = 100
MAX_DESCRIPTION_LENGTH = 4000
MAX_CLIENT_ID_LENGTH = 500
MAX_SCOPE_LENGTH = 2000


def check_url(url: str) -> str:
    """Returns an address that a function may have, or raises a ValueError that says why not."""
    if not _is_web_address(url):
        raise ValueError(_("Give an address that starts with http:// or https://."))
    host = urlsplit(url).netloc
    if "{" in host:
        raise ValueError(_("A {placeholder} may stand in the path or query, not in the host."))
    if "@" in host:
        raise ValueError(_("Put credentials under Authentication, not in the address."))
    if re.search(r"[{}]", PLACEHOLDER.sub("", url)):
        raise ValueError(_("A brace has no partner. Write placeholders as {name}."))
    return url


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            return False
        # A placeholder in the host has a message of its own.
        return "{" in parts.netloc or (parts.port != 0 and " " not in parts.netloc)
    except ValueError:
        return False


def _check_optional_url(url: str) -> str:
    return check_url(url) if url else url


def check_header(name: str) -> str:
    """Returns the name of a header that a builder may set, or raises a ValueError."""
    if not re.fullmatch(r"[A-Za-z0-9_-]*", name):
        raise ValueError(_("Use only letters, digits, - and _."))
    if name.lower() in RESERVED_HEADERS:
        raise ValueError(_("That header is set by GPTsmith."))
    return name


def fits_in_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def origin(url: str) -> str:
    parts = urlsplit(url)
    default_port = 80 if parts.scheme == "http" else 443
    return f"{parts.scheme}://{parts.hostname}:{parts.port or default_port}"


def check_parameters(schema: dict[str, Any]) -> None:
    """Raises a ValueError unless this is a JSON Schema."""
    _check_schema(json.dumps(schema))


# The check is slow, and a spec is validated each time that it is read.
@lru_cache(maxsize=1024)
def _check_schema(schema: str) -> None:
    try:
        Draft202012Validator.check_schema(json.loads(schema))
    except SchemaError as error:
        raise ValueError(f"parameters{error.json_path[1:]}: {error.message}") from None
    except RecursionError:
        raise ValueError(_("The parameters are nested too deeply.")) from None


Url = Annotated[str, Field(max_length=MAX_URL_LENGTH), AfterValidator(_check_optional_url)]
# An address that is only recorded, and so need not pass `check_url`.
SourceUrl = Annotated[str, Field(pattern=r"(?i)^(https?://|$)")]


class Auth(BaseModel, extra="forbid"):
    """How a function proves who is calling. The secret itself is stored elsewhere."""

    kind: Literal["none", "bearer", "basic", "header", "query", "oauth"] = "none"
    # The name of the header or the query parameter.
    name: str = Field("", max_length=MAX_NAME_LENGTH)
    # The id of the stored key, or of OAuth's client secret.
    secret: str = ""
    client_id: str = Field("", max_length=MAX_CLIENT_ID_LENGTH)
    authorization_url: Url = ""
    token_url: Url = ""
    scope: str = Field("", max_length=MAX_SCOPE_LENGTH)
    # For a sign-in server that refuses the parameter `resource`, which MCP asks for.
    omit_resource: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind in ("header", "query") and not self.name:
            raise ValueError(_("Give the name of the header or parameter that carries the key."))
        if self.kind == "oauth" and bool(self.authorization_url) != bool(self.token_url):
            raise ValueError(_("OAuth needs an authorization_url and a token_url."))
        if self.kind == "header":
            check_header(self.name)
        return self

    @property
    def is_discovered(self) -> bool:
        """Whether people sign in, at addresses that the function's server is asked for."""
        return self.kind == "oauth" and not self.token_url

    @property
    def registers_itself(self) -> bool:
        """Whether its OAuth client, with any secret, comes from the sign-in server."""
        return self.is_discovered and not self.client_id

    @property
    def lacks_secret(self) -> bool:
        """Whether a secret is needed and has not been entered. An OAuth client may have none."""
        return self.kind not in ("none", "oauth") and not self.secret
