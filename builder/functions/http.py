"""Calls an HTTP function."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from django.utils.translation import gettext as _

from builder.functions.action import Action, ActionResult
from builder.functions.schema import PLACEHOLDER, HttpFunction
from builder.lib import outbound, text
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential


def actions(function: HttpFunction) -> list[Action]:
    call = partial(send, partial(request_for, function))
    about = (
        function.name,
        function.description,
        function.parameters,
        function.method,
        function.url,
    )
    return [Action(*about, function.method == "GET", function.confirm, call)]


async def send(
    build: Callable[[dict[str, Any]], outbound.OutboundRequest],
    arguments: dict[str, Any],
    credential: Credential,
    allowed: AllowedHosts,
) -> ActionResult:
    try:
        reply = await outbound.fetch(build(arguments), allowed, credential)
    except outbound.RequestFailed as error:
        return ActionResult(str(error), failed=True, unknown=error.delivered)
    body = credential.redact(_text(reply))
    if reply.cut:
        # A secret that straddles the cut would not have been recognised.
        longest = max(map(len, credential.secrets), default=0)
        body = body[: -6 * longest or None] + "\n[The reply was cut at 1 MB.]"
    failed = reply.status >= 400
    if failed or not body.strip():
        body = f"HTTP {reply.status}\n{body}".strip()
    if failed and reply.redirected and credential.secrets:
        body = f"{outbound.moved_message(reply.url)}\n{body}"
    return ActionResult(body, failed, unauthorized=reply.status == 401 and not reply.redirected)


def request_for(function: HttpFunction, arguments: dict[str, Any]) -> outbound.OutboundRequest:
    parts = urlsplit(function.url)
    filled = {
        name: ",".join(quote(plain(item), safe="") for item in _items(value))
        for name, value in arguments.items()
    }
    query = [
        fill(pair, filled)
        for pair in parts.query.split("&")
        if pair and all(name in arguments for name in PLACEHOLDER.findall(pair))
    ]
    placed = PLACEHOLDER.findall(function.url)
    rest = {name: value for name, value in arguments.items() if name not in placed}
    pairs = [(name, plain(item)) for name, value in rest.items() for item in _items(value)]
    encoded = urlencode(pairs, quote_via=quote)
    has_body = function.method not in ("GET", "DELETE")
    query += [encoded] if encoded and not has_body else []
    url = parts._replace(
        path=fill_path(parts.path, filled), query="&".join(query), fragment=""
    ).geturl()
    if has_body and function.body == "form":
        headers = {"Content-Type": "application/x-www-form-urlencoded"} | function.headers
        return outbound.OutboundRequest(
            function.method, url, content=encoded.encode(), headers=headers
        )
    return outbound.OutboundRequest(
        function.method, url, rest if has_body else None, headers=function.headers
    )


def fill(template: str, escaped: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: escaped[match[1]], template)


def fill_path(path: str, escaped: dict[str, str]) -> str:
    for template in path.split("/"):
        # No escape keeps these from leading to another path.
        if "{" in template and fill(template, escaped) in ("", ".", ".."):
            message = _("%(place)s in the address cannot be empty, “.” or “..”.")
            raise outbound.RequestFailed(message % {"place": template})
    return fill(path, escaped)


def plain(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(reply: outbound.OutboundResponse) -> str:
    if not reply.content_type.startswith("text/") and b"\0" in reply.body:
        return f"[{len(reply.body)} bytes of {reply.content_type or 'data'}, which is not text]"
    is_json = "json" in reply.content_type
    return text.storable(text.unescape_json(reply.text) if is_json else reply.text)
