"""Turns an operation and its arguments into a request."""

import json
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from django.utils.translation import gettext as _

from builder.functions import http
from builder.functions.kinds.openapi import styles
from builder.functions.kinds.openapi.inputs import JSON, MULTIPART
from builder.functions.kinds.openapi.operation import ArgumentLocation, Operation
from builder.functions.schema import fits_in_header
from builder.lib.outbound import FormPart, OutboundRequest, RequestFailed

escape = partial(quote, safe="")
# With allowReserved. What would end the value, or change it, is escaped all the same.
escape_less = partial(quote, safe=":/?@!$'()*,;=")

PlacedArguments = list[tuple[ArgumentLocation, Any]]


def request_for(operation: Operation, arguments: dict[str, Any]) -> OutboundRequest:
    placed: defaultdict[str, PlacedArguments] = defaultdict(list)
    for name, value in arguments.items():
        place = operation.places[name]
        placed[place.location].append((place, value))
    request = OutboundRequest(
        operation.method,
        _url(operation.url, placed["path"], placed["query"]),
        headers=_headers(placed["header"], placed["cookie"]),
    )
    if placed["body"]:
        _place, body = placed["body"][0]
        return _with_body(request, operation.media_type, body, _as_fields(body))
    has_fields = any(place.location == "field" for place in operation.places.values())
    if placed["field"] or (has_fields and operation.method != "GET"):
        body = {place.name: value for place, value in placed["field"]}
        return _with_body(request, operation.media_type, body, placed["field"])
    return request


def _url(template: str, in_path: PlacedArguments, in_query: PlacedArguments) -> str:
    escaped = {place.name: styles.segment(place, value, escape) for place, value in in_path}
    parts = urlsplit(template)
    query = "&".join(filter(None, [http.fill(parts.query, escaped), _encoded(in_query)]))
    return parts._replace(path=http.fill_path(parts.path, escaped), query=query).geturl()


def _headers(in_headers: PlacedArguments, in_cookies: PlacedArguments) -> dict[str, str]:
    headers = {}
    for place, value in in_headers:
        if value is None:
            continue
        text = styles.segment(place, value, str)
        if not fits_in_header(text):
            message = _("The header %(name)s takes one line of ASCII text.")
            raise RequestFailed(message % {"name": place.name})
        headers[place.name] = text.strip()
    cookies = _encoded(in_cookies, separator="; ")
    if cookies:
        headers["Cookie"] = cookies
    return headers


def _as_fields(body: Any) -> PlacedArguments:
    if not isinstance(body, dict):
        return []
    return [(ArgumentLocation(location="field", name=name), item) for name, item in body.items()]


def _with_body(
    request: OutboundRequest, media_type: str, body: Any, fields: PlacedArguments
) -> OutboundRequest:
    """The request with a body. `fields` is the same body, as a form would send it."""
    if media_type == MULTIPART:
        parts = [part for place, value in fields for part in _form_parts(place, value)]
        return replace(request, parts=parts)
    if "json" in media_type:
        text = json.dumps(body, ensure_ascii=False)
    elif media_type == http.FORM and isinstance(body, dict):
        text = _encoded(fields)
    else:
        text = http.as_text(body)
    headers = request.headers | {"Content-Type": media_type}
    return replace(request, content=text.encode(), headers=headers)


def _encoded(arguments: PlacedArguments, separator: str = "&") -> str:
    pairs = []
    for place, value in arguments:
        if value is None:
            continue
        escape_value = escape_less if place.reserved else escape
        for name, text in styles.pairs(place, value, escape_value):
            pairs.append(f"{escape(name)}={text}")
    return separator.join(pairs)


def _form_parts(place: ArgumentLocation, value: Any) -> list[FormPart]:
    if value is None:
        return []
    media_type = JSON if place.is_json else None
    parts: list[FormPart] = []
    for name, text in styles.pairs(place, value, str):
        file_name = name if place.is_file else None
        parts.append((name, (file_name, text, media_type)))
    return parts
