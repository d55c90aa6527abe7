"""An HTTP function as a spec holds it, and the request that a call becomes."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import quote, urlencode, urlsplit

from django.utils.translation import gettext as _
from pydantic import AfterValidator, BeforeValidator, model_validator

from builder.functions import fixed_values, http
from builder.functions.action import Action
from builder.functions.base import ScrubbedFunction, SingleFunction
from builder.functions.schema import PLACEHOLDER, check_header, check_parameters, check_url
from builder.functions.scrubber import Scrubber
from builder.lib.outbound import OutboundRequest
from builder.lib.redaction import KEY_LEFT_OUT

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
METHODS = get_args(Method)
METHODS_WITHOUT_BODY = ("GET", "DELETE")


class HttpFunction(SingleFunction):
    """One request. An argument goes in its {placeholder}, or else in the query or the body."""

    kind: Literal["http"] = "http"
    method: Annotated[Method, BeforeValidator(lambda method: str(method).upper())] = "GET"
    parameters: dict[str, Any] = {}
    body: Literal["json", "form"] = "json"
    headers: dict[Annotated[str, AfterValidator(check_header)], str] = {}

    @model_validator(mode="after")
    def _complete_parameters(self) -> Self:
        check_url(self.url)
        check_parameters(self.parameters)
        if self.parameters.get("type", "object") != "object":
            raise ValueError(_("The parameters must be of type object."))
        properties = dict(self.parameters.get("properties", {}))
        required = list(self.parameters.get("required", []))
        in_path = PLACEHOLDER.findall(urlsplit(self.url).path)
        declared = fixed_values.declared_in(self.parameters)
        for name in PLACEHOLDER.findall(self.url):
            if name not in required and (name in in_path or name not in declared):
                required.append(name)
            if name not in declared:
                properties[name] = {"type": "string"}
        self.parameters |= {"type": "object", "properties": properties, "required": required}
        return self

    @property
    def summary(self) -> str:
        return f"{self.method} {self.url}"

    def action(self) -> Action:
        return Action(
            name=self.name,
            description=self.description,
            parameters=self.parameters,
            method=self.method,
            url=self.url,
            read_only=self.method == "GET",
            call=partial(http.send, self.request_for),
        )

    def request_for(self, arguments: dict[str, Any]) -> OutboundRequest:
        placeholders = PLACEHOLDER.findall(self.url)
        others = {name: value for name, value in arguments.items() if name not in placeholders}
        if self.method in METHODS_WITHOUT_BODY:
            url = self._url_for(arguments, more_query=_form_encoded(others))
            return OutboundRequest(self.method, url, headers=self.headers)
        url = self._url_for(arguments)
        if self.body == "form":
            content = _form_encoded(others).encode()
            headers = {"Content-Type": http.FORM} | self.headers
            return OutboundRequest(self.method, url, content=content, headers=headers)
        return OutboundRequest(self.method, url, json=others, headers=self.headers)

    def scrubbed(self, scrubber: Scrubber) -> ScrubbedFunction:
        if self.fixed:
            # Only the whole address shows that a value in its path is a webhook's token.
            escaped = {name: _escaped(value) for name, value in self.fixed.items()}
            scrubber.url(PLACEHOLDER.sub(lambda match: escaped.get(match[1], match[0]), self.url))
        return super().scrubbed(scrubber)

    def places_lacking_keys(self, entered_header: str) -> Iterator[str]:
        for name, value in self.headers.items():
            if KEY_LEFT_OUT in value and name.lower() != entered_header.lower():
                yield _("the header “%(name)s”") % {"name": name}

    def _url_for(self, arguments: dict[str, Any], more_query: str = "") -> str:
        """The address with its placeholders filled. A query's pair with no value is dropped."""
        parts = urlsplit(self.url)
        escaped = {name: _escaped(value) for name, value in arguments.items()}
        query = []
        for pair in parts.query.split("&"):
            if pair and all(name in arguments for name in PLACEHOLDER.findall(pair)):
                query.append(http.fill(pair, escaped))
        if more_query:
            query.append(more_query)
        path = http.fill_path(parts.path, escaped)
        return parts._replace(path=path, query="&".join(query), fragment="").geturl()


def _escaped(value: Any) -> str:
    return ",".join(quote(http.as_text(item), safe="") for item in http.as_list(value))


def _form_encoded(arguments: dict[str, Any]) -> str:
    pairs = []
    for name, value in arguments.items():
        pairs += [(name, http.as_text(item)) for item in http.as_list(value)]
    return urlencode(pairs, quote_via=quote)
