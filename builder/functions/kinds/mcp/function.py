"""An MCP server as a spec holds it, and as gpt.yaml writes it."""

from functools import partial
from typing import Literal

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import Field

from builder.functions.action import Action
from builder.functions.base import (
    BaseFunction,
    ExportContext,
    FunctionEntry,
    ImportContext,
    ScrubbedFunction,
    select_named,
)
from builder.functions.kinds.mcp import client
from builder.functions.kinds.mcp.tool import McpTool
from builder.functions.schema import Auth, Url
from builder.functions.scrubber import Scrubber
from builder.lib import event_loop
from builder.lib.credential import Credential
from builder.lib.outbound import RequestFailed


class McpServer(BaseFunction):
    """A server, and the tools of it that are ticked."""

    kind: Literal["mcp"] = "mcp"
    tools: list[McpTool] = []
    # The names of the server's other tools when it was last listed. None if they are not known.
    unticked: list[str] | None = None

    unscrubbed_fields = (*BaseFunction.unscrubbed_fields, "tools", "unticked")

    @property
    def name(self) -> str:
        return self.host

    @property
    def items(self) -> list[McpTool]:
        return self.tools

    def actions(self) -> list[Action]:
        return [
            Action(
                name=tool.name,
                description=tool.description,
                parameters=tool.parameters,
                method="MCP",
                url=self.url,
                read_only=tool.read_only,
                confirm=tool.confirm,
                call=partial(client.call_tool, self.url, tool.name),
            )
            for tool in self.tools
        ]

    @property
    def oauth_resource(self) -> str:
        return self.url

    @property
    def summary(self) -> str:
        count = len(self.tools)
        return "MCP · " + ngettext("%(count)s tool", "%(count)s tools", count) % {"count": count}

    def requests(self) -> set[tuple[str, str]]:
        # The tools share one method and one address, so their names tell them apart.
        return {(tool.name, self.url) for tool in self.tools}

    def exported(self, context: ExportContext) -> "McpEntry":
        return McpEntry(
            kind="mcp", url=self.url, listed=self.tools, unticked=self.unticked, auth=self.auth
        )

    def scrubbed(self, scrubber: Scrubber) -> ScrubbedFunction:
        fields = super().scrubbed(scrubber).fields
        fields["tools"] = [scrubber.fields(tool, skip=["name"]) for tool in fields["tools"]]
        return ScrubbedFunction(fields)


class McpEntry(FunctionEntry):
    """A server in gpt.yaml. Unless it lists its tools in full, the server is asked for them."""

    kind: Literal["mcp"]
    url: Url = Field(min_length=1)
    # The names of the tools to tick. If it is empty, all are.
    tools: list[str] = []
    # False lets every tool run without asking.
    confirm: bool = True
    # The tools in full. With these, the server is not asked.
    listed: list[McpTool] | None = None
    # The names of the server's tools that are not listed.
    unticked: list[str] | None = None
    auth: Auth = Auth()

    def imported(self, context: ImportContext) -> McpServer:
        server = McpServer(url=self.url, auth=self.auth)
        if self.listed is not None:
            tools = select_named(self.listed, self.tools)
            return McpServer(url=self.url, auth=self.auth, tools=tools, unticked=self.unticked)
        if self.auth.kind != "none":
            context.notes.append(_("List the tools of %(url)s in the editor.") % {"url": self.url})
            return server
        tools = self._list_tools(context)
        if not self.confirm:
            for tool in tools:
                tool.asks = False
        server.tools = select_named(tools, self.tools)
        ticked = {tool.name for tool in server.tools}
        server.unticked = [tool.name for tool in tools if tool.name not in ticked]
        return server

    def _list_tools(self, context: ImportContext) -> list[McpTool]:
        listing = client.list_tools(self.url, Credential(), context.allowed_hosts())
        try:
            return event_loop.submit(listing).result()
        except RequestFailed as error:
            raise ValidationError(f"{self.url}: {error}") from None
