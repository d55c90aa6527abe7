"""The forms of an OpenAPI document and an MCP server, whose actions are ticked in a list."""

import json
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from builder.functions import oauth, stored
from builder.functions.action import Action
from builder.functions.forms import parameters
from builder.functions.forms.base import FunctionForm, url_field
from builder.functions.forms.choices import ActionChoice, Decision, changes, choose, effect
from builder.functions.json_schemas import mapping
from builder.functions.kinds.mcp import client
from builder.functions.kinds.openapi import document
from builder.functions.schema import McpServer, McpTool, OpenApi, Operation, origin
from builder.lib import event_loop, outbound
from builder.lib.addresses import AllowedHosts

# A longer document would make the text box slow, so it is kept unless another is given.
MAX_SHOWN_LENGTH = 300_000


class ListedForm(FunctionForm):
    # The list that was on the screen: its names, and the effect of each.
    known = forms.CharField(required=False, widget=forms.HiddenInput)
    effects = forms.JSONField(required=False, widget=forms.HiddenInput)

    def items(self) -> list[Any]:
        raise NotImplementedError

    def saved_decisions(self) -> dict[str, Decision] | None:
        """The saved function's, by name. None if no list of it has been saved."""
        raise NotImplementedError

    @property
    def knows_all_saved(self) -> bool:
        """Whether what is not among the saved decisions is certainly new."""
        return True

    @cached_property
    def choices(self) -> list[ActionChoice]:
        """A first list starts ticked. After that, what the builder has not seen does not."""
        latest = self._original | self._posted
        return [
            choose(item, latest.get(item.name), self._original.get(item.name))
            for item in self.items()
        ]

    def changes(self) -> list[str]:
        return list(changes(self.choices, self._original, self.knows_all_saved))

    def chosen(self) -> list[Any]:
        tested = self.data.get("target")
        return [c.item for c in self.choices if (c.item.name == tested if tested else c.ticked)]

    def names(self) -> list[str]:
        """The next `known`. What was unticked stays in it, as a half-typed schema may lack it."""
        unticked = [name for name, decision in self._posted.items() if not decision.ticked]
        return list(dict.fromkeys([*(choice.item.name for choice in self.choices), *unticked]))

    def effects_json(self) -> str:
        return json.dumps({choice.item.name: choice.effect for choice in self.choices})

    @cached_property
    def _saved(self) -> dict[str, Decision] | None:
        return self.saved_decisions() if self.before else None

    @cached_property
    def _original(self) -> dict[str, Decision]:
        """What the list is compared with: the saved one, else the one on screen, else itself."""
        if self._saved is not None:
            return self._saved
        if any(item.name in self._posted for item in self.items()):
            return self._posted
        return {item.name: Decision.to_use(item) for item in self.items()}

    @cached_property
    def _posted(self) -> dict[str, Decision]:
        if not isinstance(self.data, QueryDict):
            return {}
        ticked, asking = set(self.data.getlist("ticked")), set(self.data.getlist("asks"))
        effects = {name: decision.effect for name, decision in (self._saved or {}).items()}
        effects |= mapping(self.cleaned_data.get("effects"))
        return {
            name: Decision(name in ticked, str(effects.get(name, "")), name in asking)
            for name in self.cleaned_data.get("known", "").splitlines()
        }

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
        if len(text) > MAX_SHOWN_LENGTH:
            return {"base_url": self.before.base_url}
        return {"base_url": self.before.base_url, "text": text}

    @cached_property
    def source(self) -> tuple[str, str]:
        """The document's text, and the address that it came from."""
        given = self.cleaned_data if self.is_bound else {}
        if file := given.get("file"):
            return document.text_of(file.read(document.MAX_BYTES + 1)), ""
        if given.get("address"):
            return _fetched(given["address"], self.allowed)
        text, earlier = given.get("text", "").replace("\r\n", "\n"), self.before
        if not (text.strip() or earlier):
            raise ValidationError(_("Paste a schema, choose a file or give an address."))
        return text if text.strip() else stored.load(
            earlier.document
        ), earlier.source_url if earlier else ""

    @cached_property
    def document(self) -> document.OpenApiDocument:
        base_url = self.cleaned_data["base_url"] if self.is_bound else self.before.base_url
        try:
            return document.read(self.source[0], base_url, self.source[1])
        except ValueError as error:
            raise ValidationError(str(error)) from None

    def items(self) -> list[Operation]:
        return self.document.operations

    def saved_decisions(self) -> dict[str, Decision]:
        before, text = self.before, stored.load(self.before.document)
        listed = self.items()
        if text != self.source[0]:
            listed = document.read(text, before.base_url, before.source_url).operations
        unticked = {operation.name: Decision(False, effect(operation)) for operation in listed}
        return unticked | {o.name: Decision.to_use(o) for o in before.operations}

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
        return list(self.before.tools) if self._is_frozen else self._listed

    def saved_decisions(self) -> dict[str, Decision] | None:
        server = self.before
        # One that needs a key or a sign-in may have been saved before it could be asked.
        if not server.tools and server.unticked is None and server.auth.kind != "none":
            return None
        unticked = dict.fromkeys(server.unticked or [], Decision(ticked=False))
        return unticked | {tool.name: Decision.to_use(tool) for tool in server.tools}

    @property
    def knows_all_saved(self) -> bool:
        return self._saved is None or self.before.unticked is not None

    def changes(self) -> list[str]:
        return [] if self._is_frozen else super().changes()

    @property
    def _is_frozen(self) -> bool:
        if not self.is_bound:
            return True
        if self._saved is None or self.before.url != self.cleaned_data["url"]:
            return False
        return self.data.get("action") != "list" and not self.cleaned_data["fresh"]

    @cached_property
    def _listed(self) -> list[McpTool]:
        caller = self.caller(self._server)

        async def ask() -> list[McpTool]:
            return await client.list_tools(
                self._server.url, await caller.credential(), caller.allowed
            )

        try:
            return event_loop.submit(ask()).result()
        except outbound.RequestFailed as error:
            raise ValidationError(str(error)) from None
        except oauth.SignInNeeded:
            # It has to be saved before anyone can sign in to it.
            if self.data.get("action") == "list":
                raise
            return []

    def declared(self, kept: dict[str, Any]) -> McpServer:
        self._server = McpServer(url=self.cleaned_data["url"], **kept)
        listed = {"tools": self.chosen(), "unticked": self._unticked()}
        return self._server.model_copy(update=listed)

    def _unticked(self) -> list[str] | None:
        names = [choice.item.name for choice in self.choices if not choice.ticked]
        if self._is_frozen:
            return [*(self.before.unticked or []), *names] or self.before.unticked
        if not self.choices and self._saved is None:
            return None
        return names


def _fetched(url: str, allowed: AllowedHosts) -> tuple[str, str]:
    try:
        reply = event_loop.submit(
            outbound.fetch(
                outbound.OutboundRequest("GET", url), allowed, None, document.MAX_BYTES + 1
            )
        ).result()
    except outbound.RequestFailed as error:
        raise ValidationError(str(error)) from None
    if reply.status != 200:
        raise ValidationError(_("The server answered HTTP %(status)d.") % {"status": reply.status})
    if reply.content_type == "text/html" and reply.body.lstrip().startswith(b"<"):
        raise ValidationError(_("That is a web page. Give the address of the JSON or YAML itself."))
    return document.text_of(reply.body), reply.url
