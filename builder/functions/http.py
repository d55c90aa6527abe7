"""Calls an HTTP function."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from django.utils.translation import gettext as _

from builder import text
from builder.accounts.redaction import redact
from builder.functions import outbound
from builder.functions.schema import PLACEHOLDER, HttpFunction


@dataclass(frozen=True)
class Outcome:
    text: str
    failed: bool = False
    # The request left, and no reply came: it may or may not have been carried out.
    unknown: bool = False


async def call(
    function: HttpFunction, arguments: dict[str, Any], secret: str, allowed: Collection[str]
) -> Outcome:
    try:
        reply = await outbound.fetch(request_for(function, arguments, secret), allowed)
    except outbound.Failure as error:
        return Outcome(redact(str(error), secret), failed=True, unknown=error.delivered)
    body = redact(_text(reply), secret)
    if reply.cut:
        # A secret that straddles the cut would not have been recognised.
        body = body[: -6 * len(secret) or None] + "\n[The reply was cut at 1 MB.]"
    failed = reply.status >= 400
    if failed or not body.strip():
        body = f"HTTP {reply.status}\n{body}".strip()
    return Outcome(body, failed)


def request_for(function: HttpFunction, arguments: dict[str, Any], secret: str) -> outbound.Request:
    if function.secret_header and not secret:
        raise outbound.Failure(_("This function's secret has not been entered in the editor."))
    parts = urlsplit(function.url)
    path = "/".join(_segment(segment, arguments) for segment in parts.path.split("/"))
    query = [
        _fill(pair, arguments)
        for pair in parts.query.split("&")
        if pair and all(name in arguments for name in PLACEHOLDER.findall(pair))
    ]
    placed = PLACEHOLDER.findall(function.url)
    rest = {name: value for name, value in arguments.items() if name not in placed}
    has_body = function.method not in ("GET", "DELETE")
    if not has_body:
        pairs = [(name, _plain(item)) for name, value in rest.items() for item in _items(value)]
        query += [urlencode(pairs, quote_via=quote)] if pairs else []
    return outbound.Request(
        function.method,
        parts._replace(path=path, query="&".join(query), fragment="").geturl(),
        json=rest if has_body else None,
        secret_headers={function.secret_header: secret} if function.secret_header else {},
    )


def _segment(template: str, arguments: dict[str, Any]) -> str:
    segment = _fill(template, arguments)
    # No escape keeps these from leading to another path.
    if segment != template and segment in ("", ".", ".."):
        message = _("%(place)s in the address cannot be empty, “.” or “..”.")
        raise outbound.Failure(message % {"place": template})
    return segment


def _fill(template: str, arguments: dict[str, Any]) -> str:
    def escaped(match: re.Match[str]) -> str:
        return ",".join(quote(_plain(item), safe="") for item in _items(arguments[match[1]]))

    return PLACEHOLDER.sub(escaped, template)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _plain(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _text(reply: outbound.Reply) -> str:
    if not reply.content_type.startswith("text/") and b"\0" in reply.body:
        return f"[{len(reply.body)} bytes of {reply.content_type or 'data'}, which is not text]"
    is_json = "json" in reply.content_type
    return text.storable(text.unescape_json(reply.text) if is_json else reply.text)
