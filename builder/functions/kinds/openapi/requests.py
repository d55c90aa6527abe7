"""Turns an operation and its arguments into a request."""

import json
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from django.utils.translation import gettext as _

from builder.functions import http
from builder.functions.action import Action
from builder.functions.kinds.openapi import styles
from builder.functions.kinds.openapi.inputs import FORM, MULTIPART
from builder.functions.schema import ArgumentLocation, Auth, OpenApi, Operation
from builder.lib import outbound

escape = partial(quote, safe="")
# With allowReserved. What would end the value, or change it, is escaped all the same.
escape_less = partial(quote, safe=":/?@!$'()*,;=")

PlacedArguments = list[tuple[ArgumentLocation, Any]]


def actions(api: OpenApi) -> list[Action]:
    return [
        Action(
            operation.name,
            operation.description,
            _without_key(operation, api.auth),
            operation.method,
            operation.url,
            operation.method == "GET" and not operation.confirm,
            operation.confirm,
            partial(http.send, partial(request_for, operation)),
        )
        for operation in api.operations
    ]


def request_for(operation: Operation, arguments: dict[str, Any]) -> outbound.OutboundRequest:
    def given(location: str) -> PlacedArguments:
        places = ((operation.places[name], value) for name, value in arguments.items())
        return [(place, value) for place, value in places if place.location == location]

    filled = {place.name: styles.segment(place, value, escape) for place, value in given("path")}
    parts = urlsplit(operation.url)
    query = "&".join(filter(None, [http.fill(parts.query, filled), _encoded(given("query"))]))
    url = parts._replace(path=http.fill_path(parts.path, filled), query=query).geturl()
    headers = {
        p.name: styles.segment(p, value, str) for p, value in given("header") if value is not None
    }
    if wrong := [
        name for name, value in headers.items() if not (value.isascii() and value.isprintable())
    ]:
        raise outbound.RequestFailed(
            _("The header %(name)s takes one line of ASCII text.") % {"name": wrong[0]}
        )
    if cookies := _encoded(given("cookie"), "; "):
        headers["Cookie"] = cookies
    request = outbound.OutboundRequest(
        operation.method, url, headers={k: v.strip() for k, v in headers.items()}
    )
    has_fields = any(place.location == "field" for place in operation.places.values())
    if given("body") or (has_fields and (given("field") or operation.method != "GET")):
        return _with_body(request, operation.media_type, given("field"), given("body"))
    return request


def _with_body(
    request: outbound.OutboundRequest,
    media_type: str,
    fields: PlacedArguments,
    whole: PlacedArguments,
) -> outbound.OutboundRequest:
    value = whole[0][1] if whole else {place.name: value for place, value in fields}
    if whole and isinstance(value, dict):
        fields = [
            (ArgumentLocation(location="field", name=name), item) for name, item in value.items()
        ]
    if media_type == MULTIPART:
        return replace(request, parts=[part for field in fields for part in _parts(*field)])
    if "json" in media_type:
        body = json.dumps(value, ensure_ascii=False)
    else:
        body = (
            _encoded(fields)
            if media_type == FORM and isinstance(value, dict)
            else http.plain(value)
        )
    return replace(
        request, content=body.encode(), headers=request.headers | {"Content-Type": media_type}
    )


def _encoded(given: PlacedArguments, between: str = "&") -> str:
    return between.join(
        f"{escape(name)}={text}"
        for place, value in given
        if value is not None
        for name, text in styles.pairs(place, value, escape_less if place.reserved else escape)
    )


def _parts(place: ArgumentLocation, value: Any) -> list[outbound.FormPart]:
    kind = "application/json" if place.is_json else None
    pairs = styles.pairs(place, value, str) if value is not None else []
    return [(name, (name if place.is_file else None, text, kind)) for name, text in pairs]


def _without_key(operation: Operation, auth: Auth) -> dict[str, Any]:
    """Documents often list the API key as a parameter too. It is not the model's to give."""
    key = (auth.kind, auth.name.lower())
    kept = {name for name, p in operation.places.items() if (p.location, p.name.lower()) != key}
    schema = operation.parameters
    return schema | {
        "properties": {name: child for name, child in schema["properties"].items() if name in kept},
        "required": [name for name in schema["required"] if name in kept],
    }
