"""The forms of an OpenAPI document and an MCP server, whose actions are ticked in a list."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder import loop
from builder.functions import mcp, oauth, outbound
from builder.functions.action import Action
from builder.functions.addresses import Allowed
from builder.functions.forms import parameters
from builder.functions.forms.base import FunctionForm, url_field
from builder.functions.openapi import document, stored
from builder.functions.schema import McpServer, McpTool, OpenApi, Operation, origin

# A longer document would make the text box slow, so it is kept unless another is given.
LONGEST_SHOWN = 300_000


@dataclass(frozen=True)
class Choice:
    item: Operation | McpTool
    ticked: bool


class ListedForm(FunctionForm):
    # The names that the list had when it was posted. Any other is new, and starts ticked.
    known = forms.CharField(required=False, widget=forms.HiddenInput)

    def items(self) -> list[Any]:
        raise NotImplementedError

    def choices(self) -> list[Choice]:
        if not self.is_bound:
            chosen = {item.name for item in self.before.items}
            return [Choice(item, item.name in chosen) for item in self.items()]
        unticked = set(self["known"].data.splitlines() if self["known"].data else [])
        unticked -= set(self.data.getlist("ticked"))  # type: ignore[attr-defined]
        return [Choice(item, item.name not in unticked) for item in self.items()]

    def chosen(self) -> list[Any]:
        tested = self.data.get("target")
        return [c.item for c in self.choices() if (c.item.name == tested if tested else c.ticked)]

    def samples(self, action: Action) -> dict[str, Any]:
        typed = {
            name: self.data.get(f"sample {action.name} {name}")
            for name in action.parameters["properties"]
        }
        schemas = action.parameters["properties"]
        return {
            name: parameters.sample(text, schemas[name]) for name, text in typed.items() if text
        }


class OpenApiForm(ListedForm):
    text = forms.CharField(
        label=_("Schema"),
        required=False,
        strip=False,
        help_text=_(
            "Swagger 2.0 or OpenAPI 3, as JSON or YAML. A custom GPT's Actions schema is one."
        ),
        widget=forms.Textarea(
            {"rows": 7, "class": "mono", "spellcheck": "false", "autofocus": True}
        ),
    )
    file = forms.FileField(label=_("Or a file"), required=False)
    address = url_field(_("Or its address"), "https://shop.example/openapi.json", required=False)
    base_url = url_field(
        _("Base URL"),
        "",
        required=False,
        help_text=_("Only to replace the server that the schema names."),
    )

    def shown(self) -> dict[str, Any]:
        text = stored.load(self.before.document)
        if len(text) > LONGEST_SHOWN:
            return {"base_url": self.before.base_url}
        return {"base_url": self.before.base_url, "text": text}

    @cached_property
    def source(self) -> tuple[str, str]:
        """The document's text, and the address that it came from."""
        given = self.cleaned_data if self.is_bound else {}
        if file := given.get("file"):
            return document.text_of(file.read(document.MOST_BYTES + 1)), ""
        if given.get("address"):
            return _fetched(given["address"], self.allowed)
        text, earlier = given.get("text", "").replace("\r\n", "\n"), self.before
        if not (text.strip() or earlier):
            raise ValidationError(_("Paste a schema, choose a file or give an address."))
        return text if text.strip() else stored.load(
            earlier.document
        ), earlier.source_url if earlier else ""

    @cached_property
    def document(self) -> document.Document:
        base_url = self.cleaned_data["base_url"] if self.is_bound else self.before.base_url
        try:
            return document.read(self.source[0], base_url, self.source[1])
        except ValueError as error:
            raise ValidationError(str(error)) from None

    def items(self) -> list[Operation]:
        return self.document.operations

    @cached_property
    def keyless(self) -> set[str]:
        """The names of the operations on another origin than the one that a secret is for."""
        home = origin(self.document.url)
        return {operation.name for operation in self.items() if origin(operation.url) != home}

    def declared(self, kept: dict[str, Any]) -> OpenApi:
        return OpenApi(
            name=self.document.title,
            url=self.document.url,
            base_url=self.cleaned_data["base_url"],
            source_url=self.source[1],
            operations=self.chosen(),
            **kept,
        )

    def keep(self, function: OpenApi) -> None:
        super().keep(function)
        same = self.before and stored.load(self.before.document) == self.source[0]
        function.document = self.before.document if same else stored.store(self.source[0])


class McpForm(ListedForm):
    url = url_field(_("Server URL"), "https://shop.example/mcp")
    # Whether the list on the screen came from the server. Otherwise the frozen schemas stay.
    fresh = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def items(self) -> list[McpTool]:
        if not self.is_bound:
            return list(self.before.tools)
        known, asking = (self["known"].data or "").splitlines(), self.data.getlist("asks")  # type: ignore[attr-defined]
        return [
            t.model_copy(update={"asks": t.name in asking}) if t.name in known else t
            for t in self._tools
        ]

    @cached_property
    def _tools(self) -> list[McpTool]:
        listing = self.data.get("action") == "list"
        frozen = self.before and self.before.tools and self.before.url == self.cleaned_data["url"]
        if frozen and not (listing or self.cleaned_data["fresh"]):
            return list(self.before.tools)
        caller = self.caller(self._server)

        async def ask() -> list[McpTool]:
            return await mcp.list_tools(self._server.url, await caller.credential(), caller.allowed)

        try:
            return loop.submit(ask()).result()
        except outbound.Failure as error:
            raise ValidationError(str(error)) from None
        except oauth.SignInNeeded:
            # It has to be saved before anyone can sign in to it.
            if listing:
                raise
            return []

    def declared(self, kept: dict[str, Any]) -> McpServer:
        self._server = McpServer(url=self.cleaned_data["url"], **kept)
        return self._server.model_copy(update={"tools": self.chosen()})


def _fetched(url: str, allowed: Allowed) -> tuple[str, str]:
    try:
        reply = loop.submit(
            outbound.fetch(outbound.Request("GET", url), allowed, None, document.MOST_BYTES + 1)
        ).result()
    except outbound.Failure as error:
        raise ValidationError(str(error)) from None
    if reply.status != 200:
        raise ValidationError(_("The server answered HTTP %(status)d.") % {"status": reply.status})
    if reply.content_type == "text/html" and reply.body.lstrip().startswith(b"<"):
        raise ValidationError(_("That is a web page. Give the address of the JSON or YAML itself."))
    return document.text_of(reply.body), reply.url
