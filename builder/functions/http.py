"""What the kinds that speak HTTP share: filling in an address, and sending a request."""

from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _

from builder.functions.action import ActionResult
from builder.functions.schema import PLACEHOLDER
from builder.lib import outbound, text
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.text import json_as_text

FORM = "application/x-www-form-urlencoded"
CUT_NOTICE = f"\n[The reply was cut at {outbound.MAX_BYTES // 2**20} MB.]"
# The most characters that one character of a secret takes in a reply, as in \u0041.
MAX_ESCAPE_LENGTH = 6


async def send(
    build_request: Callable[[dict[str, Any]], outbound.OutboundRequest],
    arguments: dict[str, Any],
    credential: Credential,
    allowed: AllowedHosts,
) -> ActionResult:
    """With its first argument bound, the handler of an action that is one HTTP request."""
    try:
        reply = await outbound.fetch(build_request(arguments), allowed, credential)
    except outbound.RequestFailed as error:
        return ActionResult(str(error), failed=True, unknown=error.delivered)
    body = credential.redact(_text(reply))
    if reply.cut:
        # A secret that straddles the cut would not have been recognised.
        longest = max(map(len, credential.secrets), default=0)
        if longest:
            body = body[: -MAX_ESCAPE_LENGTH * longest]
        body += CUT_NOTICE
    failed = reply.status >= 400
    if failed or not body.strip():
        body = f"HTTP {reply.status}\n{body}".strip()
    if failed and reply.redirected and credential.secrets:
        body = f"{outbound.redirect_message(reply.url)}\n{body}"
    unauthorized = reply.status == 401 and not reply.redirected
    return ActionResult(body, failed=failed, unauthorized=unauthorized)


def fill(template: str, escaped: dict[str, str]) -> str:
    """A template with a value in the place of each {placeholder}."""
    return PLACEHOLDER.sub(lambda match: escaped[match[1]], template)


def fill_path(path: str, escaped: dict[str, str]) -> str:
    for template in path.split("/"):
        # No escape keeps these from leading to another path.
        if "{" in template and fill(template, escaped) in ("", ".", ".."):
            message = _("%(place)s in the address cannot be empty, “.” or “..”.")
            raise outbound.RequestFailed(message % {"place": template})
    return fill(path, escaped)


def as_text(value: Any) -> str:
    """A JSON value as text: a string without its quotation marks, and 2.0 as 2."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json_as_text(value)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(reply: outbound.OutboundResponse) -> str:
    if not reply.content_type.startswith("text/") and b"\0" in reply.body:
        return f"[{len(reply.body)} bytes of {reply.content_type or 'data'}, which is not text]"
    if "json" in reply.content_type:
        return text.storable(text.unescape_json(reply.text))
    return text.storable(reply.text)
