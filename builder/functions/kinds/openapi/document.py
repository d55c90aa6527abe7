"""Reads a Swagger 2.0 or OpenAPI 3 document into operations."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from django.utils.translation import gettext as _

from builder.functions.json_schemas import InvalidSchema, Schema, Schemas, listed, mapping, words
from builder.functions.kinds.openapi.inputs import Inputs
from builder.functions.names import wire_name
from builder.functions.schema import PLACEHOLDER, Auth, Operation, check_url
from builder.lib import safe_yaml
from builder.lib.text import decode

MAX_BYTES = 20 * 2**20
MAX_OPERATIONS = 2000
METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")


@dataclass(frozen=True)
class OpenApiDocument:
    title: str
    # The server that most of its operations are on.
    url: str
    operations: list[Operation]
    # How it says that callers prove who they are.
    auth: Auth
    warnings: list[str]


def text_of(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise ValueError(_("The document is over the limit of 20 MB."))
    return decode(data)[0]


def read(text: str, base_url: str = "", source_url: str = "") -> OpenApiDocument:
    """`base_url` replaces the document's servers. Raises a ValueError that points at the fault."""
    root = safe_yaml.parse(text)
    version = str(mapping(root).get("openapi") or mapping(root).get("swagger"))
    if not version.startswith(("2", "3")):
        raise ValueError(_("It has no “openapi: 3.x” or “swagger: 2.0” at its top."))
    if not isinstance(root.get("paths") or {}, dict):
        raise InvalidSchema("paths", _("it must map each path to its operations."))
    schemas, urls = Schemas(root), []
    operations: dict[str, Operation] = {}
    for path, method, owners in _walk(schemas):
        if len(operations) == MAX_OPERATIONS:
            raise ValueError(_("The document has over 2,000 operations."))
        urls.append(_server(root, owners, base_url, source_url))
        name = words(owners[1][0].get("operationId"), 200) or f"{method} {path}"
        name = wire_name(name, operations)
        operations[name] = _operation(schemas, name, urls[-1], path, method, owners)
    url = max(dict.fromkeys(urls), key=urls.count, default=base_url)
    outside = _("%(place)s: %(ref)s is outside the document, and was not followed.")
    return OpenApiDocument(
        words(mapping(root.get("info")).get("title"), 100) or "API",
        url,
        list(operations.values()),
        _auth(schemas, url),
        [outside % {"ref": ref, "place": place} for ref, place in schemas.outside.items()][:20],
    )


def _walk(schemas: Schemas) -> Iterator[tuple[str, str, list[tuple[Schema, str]]]]:
    for path, entry in mapping(schemas.root.get("paths")).items():
        if path.startswith("x-"):
            continue
        item, place = schemas.follow(entry, f"paths.{path}")
        for method, operation in mapping(item).items():
            if method.lower() in METHODS:
                operation, where = schemas.follow(operation, f"{place}.{method}")
                if not isinstance(operation, dict):
                    raise InvalidSchema(
                        where, _("an operation must hold fields, such as operationId.")
                    )
                yield path, method.lower(), [(item, place), (operation, where)]


def _operation(
    schemas: Schemas,
    name: str,
    server: str,
    path: str,
    method: str,
    owners: list[tuple[Schema, str]],
) -> Operation:
    operation, place = owners[1]
    # People put "#something" on a path to give it two operations of one method.
    route = "/" + path.partition("#")[0].removeprefix("/")
    try:
        url = check_url(server + route)
    except ValueError as error:
        raise InvalidSchema(place, str(error)) from None
    inputs = Inputs(schemas)
    inputs.add_parameters(
        route, owners, listed(operation.get("consumes", schemas.root.get("consumes")))
    )
    inputs.add_body(operation.get("requestBody"), f"{place}.requestBody")
    flag = str(
        operation.get("x-openai-isConsequential", owners[0][0].get("x-openai-isConsequential"))
    )
    texts = [words(operation.get(key), 1000) for key in ("summary", "description")]
    return Operation(
        name=name,
        description="\n".join(dict.fromkeys(filter(None, texts)))[:1024]
        or f"{method.upper()} {route}",
        method=method.upper(),
        path=route,
        url=url,
        parameters=inputs.schema,
        places=inputs.places,
        media_type=inputs.media_type,
        confirm={"true": True, "false": False}.get(flag.lower()),
    )


def _server(root: Schema, owners: list[tuple[Schema, str]], base_url: str, source_url: str) -> str:
    if "swagger" in root:
        schemes = listed(root.get("schemes")) or [urlsplit(source_url).scheme or "https"]
        host = (
            f"{'https' if 'https' in schemes else 'http'}://{root['host']}"
            if root.get("host")
            else ""
        )
        levels = [f"{host}/{words(root.get('basePath'), 500).lstrip('/')}"]
    else:
        lists = [listed(owner.get("servers")) for owner in (root, owners[0][0], owners[1][0])]
        levels = [_filled(mapping(servers[0])) for servers in lists if servers]
    own = ""
    for level in levels:
        own = urljoin(own, level) if own else level
    if base_url:
        is_relative = not urlsplit(own).netloc and not urlsplit(base_url).path.strip("/")
        return (urljoin(base_url, own) if is_relative else base_url).rstrip("/")
    url = urljoin(source_url, own or "/")
    if not url.startswith(("http://", "https://")) or "{" in url:
        raise InvalidSchema("servers", _("the document gives no whole address. Give a base URL."))
    return url.rstrip("/")


def _filled(server: Schema) -> str:
    variables = mapping(server.get("variables"))
    return PLACEHOLDER.sub(
        lambda match: str(mapping(variables.get(match[1])).get("default", match[0])),
        words(server.get("url"), 2000),
    )


def _auth(schemas: Schemas, url: str) -> Auth:
    root = schemas.root
    defined = mapping(
        mapping(root.get("components")).get("securitySchemes") or root.get("securityDefinitions")
    )
    preferred = [name for need in listed(root.get("security")) for name in mapping(need)]
    for name in [*preferred, *defined]:
        with suppress(ValueError):
            if auth := _scheme(mapping(schemas.follow(defined.get(name), name)[0]), url):
                return auth
    return Auth()


def _scheme(scheme: Schema, url: str) -> Auth | None:
    kind: Any = str(scheme.get("scheme") or scheme.get("type")).lower()
    if kind in ("bearer", "basic"):
        return Auth(kind=kind)
    if kind == "apikey" and scheme.get("in") in ("header", "query"):
        return Auth(kind=scheme["in"], name=str(scheme.get("name")))
    flow = mapping(mapping(scheme.get("flows")).get("authorizationCode")) or scheme
    if not (flow.get("authorizationUrl") and flow.get("tokenUrl")):
        return None
    return Auth(
        kind="oauth",
        authorization_url=urljoin(url, str(flow["authorizationUrl"])),
        token_url=urljoin(url, str(flow["tokenUrl"])),
    )
