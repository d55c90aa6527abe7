"""One request to a sign-in server, and its reply as JSON."""

import json
from typing import Any

from builder.functions.json_schemas import dict_or_empty
from builder.lib import event_loop, outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.text import storable


def send(
    request: outbound.OutboundRequest, allowed: AllowedHosts, seconds: int = 0
) -> outbound.OutboundResponse:
    return event_loop.submit(outbound.fetch(request, allowed, seconds=seconds)).result()


def check_discovered(url: str, allowed: AllowedHosts) -> None:
    """Raises RequestFailed unless an address that a server named may be used."""
    event_loop.submit(outbound.check_secure(url, allowed)).result()


def fields_of(reply: outbound.OutboundResponse) -> dict[str, Any]:
    """The JSON object in a reply. It is empty if there is none."""
    try:
        return dict_or_empty(json.loads(reply.body))
    except (ValueError, RecursionError):
        return {}


def is_outage(reply: outbound.OutboundResponse) -> bool:
    """Whether the server could not answer now, which says nothing of what it was asked."""
    is_busy = fields_of(reply).get("error") in ("temporarily_unavailable", "server_error")
    return is_busy or reply.status in (408, 429) or reply.status >= 500


def complaint(reply: outbound.OutboundResponse) -> str:
    """Why the server refused, in its own words."""
    fields = fields_of(reply)
    why = fields.get("error_description") or fields.get("error") or f"HTTP {reply.status}"
    return storable(str(why)[:2000])
