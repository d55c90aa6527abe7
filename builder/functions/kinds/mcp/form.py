"""The dialog of an MCP server."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.functions.action import SignInNeeded
from builder.functions.forms.auth import SIGN_IN_BUTTONS
from builder.functions.forms.choices import Decision
from builder.functions.forms.fields import url_field
from builder.functions.forms.listed import ListedForm
from builder.functions.kinds.mcp import client
from builder.functions.kinds.mcp.function import McpServer
from builder.functions.kinds.mcp.tool import McpTool
from builder.functions.oauth import discovery
from builder.lib import event_loop
from builder.lib.credential import Credential
from builder.lib.outbound import RequestFailed


class McpForm(ListedForm):
    model = McpServer
    dialog_template = "functions/mcp.html"

    url = url_field(_("Server URL"), "https://shop.example/mcp", autofocus=True)
    # Whether the list on the screen came from the server. Otherwise the saved schemas stay.
    fresh = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def items(self) -> list[McpTool]:
        if self._keeps_saved_tools:
            return list(self.before.tools)
        return self._listed_tools or []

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

    @property
    def lists_at_once(self) -> bool:
        """Whether the builder has signed in, and the tools have yet to be listed."""
        return bool(self.before and self._saved_as_named is None and self.editor.is_signed_in)

    def changes(self) -> list[str]:
        if self._keeps_saved_tools:
            return []
        return super().changes()

    def build(self, **common: Any) -> McpServer:
        # Listing the tools needs the server's address and authentication.
        self._server = McpServer(url=self.cleaned_data["url"], **common)
        return McpServer(
            **self._server.model_dump(include={"id", "url", "auth"}),
            tools=self.chosen(),
            unticked=self._unticked(),
            fixed=self.fixed(),
        )

    @property
    def _keeps_saved_tools(self) -> bool:
        """Whether the list is the saved one, and not the server's."""
        if not self.is_bound:
            return True
        if self._saved_as_named is None or self.before.url != self.cleaned_data["url"]:
            return False
        if self.data.get("action") != "list" and not self.cleaned_data["fresh"]:
            return True
        return self._listed_tools is None

    @cached_property
    def _listed_tools(self) -> list[McpTool] | None:
        """The server's tools. None if it cannot be asked until the builder has signed in."""
        button = self.data.get("action")
        # The sign-in that there is may be the very thing that no longer works.
        if button in SIGN_IN_BUTTONS and not self.cleaned_data["fresh"]:
            return None
        try:
            return self._ask_server()
        except RequestFailed as error:
            raise ValidationError(str(error)) from None
        except SignInNeeded:
            # The server has to be saved before anyone can sign in to it.
            if button == "list" or self._server.auth.kind == "none":
                raise
            return None

    def _ask_server(self) -> list[McpTool]:
        server = self._server
        secret = self.auth.typed_secret
        credential = self.editor.credential(server, secret)
        try:
            return self._list_with(credential)
        except client.Unauthorized:
            if server.auth.kind == "oauth":
                return self._list_with(self.editor.credential(server, secret, refused=credential))
            if server.auth.kind == "none":
                with suppress(discovery.NoMetadata):
                    discovery.discover(server.url, self.editor.allowed_hosts)
                    raise SignInNeeded from None
            raise

    def _list_with(self, credential: Credential) -> list[McpTool]:
        listing = client.list_tools(self._server.url, credential, self.editor.allowed_hosts)
        return event_loop.submit(listing).result()

    def _unticked(self) -> list[str] | None:
        names = [choice.item.name for choice in self.choices if not choice.ticked]
        if self._keeps_saved_tools:
            saved: list[str] | None = self.before.unticked
            if not names:
                return saved
            return [*(saved or []), *names]
        if self._listed_tools is None or (not self.choices and self._saved is None):
            return None
        return names
