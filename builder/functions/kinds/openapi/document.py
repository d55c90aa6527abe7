"""Reads a Swagger 2.0 or OpenAPI 3 document into operations."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from django.utils.translation import gettext as _

from builder.functions.json_schemas import (
    InvalidSchema,
    Schema,
    SchemaResolver,
    dict_or_empty,
    list_or_empty,
    text_or_empty,
)
from builder.functions.kinds.openapi.inputs import Located, OperationInputs
from builder.functions.kinds.openapi.operation import Operation
from builder.functions.names import wire_name
from builder.functions.schema import PLACEHOLDER, Auth, check_url
from builder.lib import safe_yaml
from builder.lib.text import decode

MAX_MEGABYTES = 20
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_OPERATIONS = 2000
MAX_WARNINGS = 20
METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
CONSEQUENTIAL = "x-openai-isConsequential"


@dataclass(frozen=True)
class OpenApiDocument:
    """What was read from a document."""

    title: str
    # The server that most of its operations are on.
    url: str
    operations: list[Operation]
    # How it says that callers prove who they are.
    auth: Auth
    warnings: list[str]


@dataclass(frozen=True)
class RawOperation:
    """An operation as the document writes it, with the path item that it inherits from."""

    path: str
    method: str
    path_item: Located
    operation: Located


def text_of(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        message = _("The document is over the limit of %(limit)s MB.")
        raise ValueError(message % {"limit": MAX_MEGABYTES})
    return decode(data)[0]


def read(text: str, base_url: str = "", source_url: str = "") -> OpenApiDocument:
    """Reads a document, or raises a ValueError that points at the fault.

    `base_url` replaces the document's servers. A relative server starts at `source_url`.
    """
    root = _parse(text)
    resolver = SchemaResolver(root)
    servers = []
    operations: dict[str, Operation] = {}
    for raw in _walk(resolver):
        if len(operations) == MAX_OPERATIONS:
            message = _("The document has over %(limit)s operations.")
            raise ValueError(message % {"limit": f"{MAX_OPERATIONS:,}"})
        server = _server(root, raw, base_url, source_url)
        servers.append(server)
        operation_id = text_or_empty(raw.operation.node.get("operationId"), 200)
        name = wire_name(operation_id or f"{raw.method} {raw.path}", operations)
        operations[name] = _operation(resolver, raw, name, server)
    url = max(dict.fromkeys(servers), key=servers.count, default=base_url)
    auth = _auth(resolver, url)
    message = _("%(place)s: %(ref)s is outside the document, and was not followed.")
    warnings = [message % {"ref": ref, "place": at} for ref, at in resolver.external_refs.items()]
    return OpenApiDocument(
        title=text_or_empty(dict_or_empty(root.get("info")).get("title"), 100) or "API",
        url=url,
        operations=list(operations.values()),
        auth=auth,
        warnings=warnings[:MAX_WARNINGS],
    )


def _parse(text: str) -> Schema:
    root = dict_or_empty(safe_yaml.parse(text))
    version = str(root.get("openapi") or root.get("swagger"))
    if not version.startswith(("2", "3")):
        raise ValueError(_("It has no “openapi: 3.x” or “swagger: 2.0” at its top."))
    if not isinstance(root.get("paths") or {}, dict):
        raise InvalidSchema("paths", _("it must map each path to its operations."))
    return root


def _walk(resolver: SchemaResolver) -> Iterator[RawOperation]:
    for path, entry in dict_or_empty(resolver.root.get("paths")).items():
        if path.startswith("x-"):
            continue
        path_item = Located(*resolver.follow(entry, f"paths.{path}"))
        for method, child in dict_or_empty(path_item.node).items():
            if method.lower() not in METHODS:
                continue
            operation = Located(*resolver.follow(child, f"{path_item.place}.{method}"))
            if not isinstance(operation.node, dict):
                why = _("an operation must hold fields, such as operationId.")
                raise InvalidSchema(operation.place, why)
            yield RawOperation(path, method.lower(), path_item, operation)


def _operation(resolver: SchemaResolver, raw: RawOperation, name: str, server: str) -> Operation:
    fields = raw.operation.node
    # People put "#something" on a path to give it two operations of one method.
    path = "/" + raw.path.partition("#")[0].removeprefix("/")
    try:
        url = check_url(server + path)
    except ValueError as error:
        raise InvalidSchema(raw.operation.place, str(error)) from None
    consumes = list_or_empty(fields.get("consumes", resolver.root.get("consumes")))
    inputs = OperationInputs(resolver)
    inputs.add_parameters(path, [raw.path_item, raw.operation], consumes)
    inputs.add_body(fields.get("requestBody"), f"{raw.operation.place}.requestBody")
    consequential = fields.get(CONSEQUENTIAL, raw.path_item.node.get(CONSEQUENTIAL))
    texts = [text_or_empty(fields.get(key), 1000) for key in ("summary", "description")]
    description = "\n".join(dict.fromkeys(filter(None, texts)))[:1024]
    return Operation(
        name=name,
        description=description or f"{raw.method.upper()} {path}",
        method=raw.method.upper(),
        path=path,
        url=url,
        parameters=inputs.schema,
        places=inputs.places,
        media_type=inputs.media_type,
        confirm={"true": True, "false": False}.get(str(consequential).lower()),
    )


def _server(root: Schema, raw: RawOperation, base_url: str, source_url: str) -> str:
    """The address that an operation's path is added to."""
    if "swagger" in root:
        declared = _swagger_server(root, source_url)
    else:
        declared = _openapi_server([root, raw.path_item.node, raw.operation.node])
    if base_url:
        # A base URL that is only a host keeps the path of a relative server.
        if not urlsplit(declared).netloc and not urlsplit(base_url).path.strip("/"):
            base_url = urljoin(base_url, declared)
        return base_url.rstrip("/")
    url = urljoin(source_url, declared or "/")
    if not url.startswith(("http://", "https://")) or "{" in url:
        raise InvalidSchema("servers", _("the document gives no whole address. Give a base URL."))
    return url.rstrip("/")


def _swagger_server(root: Schema, source_url: str) -> str:
    schemes = list_or_empty(root.get("schemes")) or [urlsplit(source_url).scheme or "https"]
    path = "/" + text_or_empty(root.get("basePath"), 500).lstrip("/")
    if not root.get("host"):
        return path
    scheme = "https" if "https" in schemes else "http"
    return f"{scheme}://{root['host']}{path}"


def _openapi_server(levels: list[Schema]) -> str:
    """The first server of the innermost level that has one. It may be relative to those above."""
    url = ""
    for level in levels:
        servers = list_or_empty(level.get("servers"))
        if servers:
            url = urljoin(url, _with_variables(dict_or_empty(servers[0])))
    return url


def _with_variables(server: Schema) -> str:
    variables = dict_or_empty(server.get("variables"))

    def default(match: re.Match[str]) -> str:
        return str(dict_or_empty(variables.get(match[1])).get("default", match[0]))

    return PLACEHOLDER.sub(default, text_or_empty(server.get("url"), 2000))


def _auth(resolver: SchemaResolver, url: str) -> Auth:
    """The first security scheme that can be used, of those required and then of those defined."""
    root = resolver.root
    components = dict_or_empty(root.get("components"))
    defined = dict_or_empty(components.get("securitySchemes") or root.get("securityDefinitions"))
    required: list[str] = []
    for requirement in list_or_empty(root.get("security")):
        required += dict_or_empty(requirement)
    for name in [*required, *defined]:
        with suppress(ValueError):
            scheme, _place = resolver.follow(defined.get(name), name)
            auth = _scheme_as_auth(dict_or_empty(scheme), url)
            if auth:
                return auth
    return Auth()


def _scheme_as_auth(scheme: Schema, url: str) -> Auth | None:
    kind: Any = str(scheme.get("scheme") or scheme.get("type")).lower()
    if kind in ("bearer", "basic"):
        return Auth(kind=kind)
    if kind == "apikey" and scheme.get("in") in ("header", "query"):
        return Auth(kind=scheme["in"], name=str(scheme.get("name")))
    # Swagger 2.0 has the addresses in the scheme itself.
    flow = dict_or_empty(dict_or_empty(scheme.get("flows")).get("authorizationCode")) or scheme
    if not (flow.get("authorizationUrl") and flow.get("tokenUrl")):
        return None
    return Auth(
        kind="oauth",
        authorization_url=urljoin(url, str(flow["authorizationUrl"])),
        token_url=urljoin(url, str(flow["tokenUrl"])),
    )
