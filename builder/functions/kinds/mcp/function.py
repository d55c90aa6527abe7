"""An MCP server as a spec holds it, and as gpt.yaml writes it."""

from functools import partial
from typing import Literal, Self

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from pydantic import Field

from builder.functions.action import Action
from builder.functions.base import (
    ActionRename,
    BaseFunction,
    ExportContext,
    FunctionEntry,
    ImportContext,
    ScrubbedFunction,
    select_named,
)
from builder.functions.fixed_values import FixedValues
from builder.functions.forms.choices import check_fixed_are_taken, new_names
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
    discovers_oauth = True

    @property
    def name(self) -> str:
        return self.host

    @property
    def items(self) -> list[McpTool]:
        return [tool.without(self.fixed) for tool in self.tools]

    def actions(self) -> list[Action]:
        return [
            Action(
                name=tool.name,
                description=tool.description,
                parameters=tool.without(self.fixed).parameters,
                fixed=tool.fixed_arguments(self.fixed),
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

    def renames_since(self, before: Self) -> list[ActionRename]:
        return [ActionRename(old, new) for old, new in new_names(before.tools, self.tools).items()]

    def requests(self) -> set[tuple[str, str]]:
        # The tools share one method and one address, so their names tell them apart.
        return {(tool.name, self.url) for tool in self.tools}

    def exported(self, context: ExportContext) -> "McpEntry":
        return McpEntry(
            kind="mcp",
            url=self.url,
            listed=self.tools,
            unticked=self.unticked,
            auth=self.auth,
            fixed=self.fixed,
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
    # False lets every tool run without asking. A mapping says it of each tool that it names.
    confirm: bool | dict[str, bool] = True
    fixed: FixedValues = {}
    # The tools in full. With these, the server is not asked.
    listed: list[McpTool] | None = None
    # The names of the server's tools that are not listed.
    unticked: list[str] | None = None
    auth: Auth = Auth()

    discovers_oauth = True

    def imported(self, context: ImportContext) -> McpServer:
        server = McpServer(url=self.url, auth=self.auth, fixed=self.fixed)
        if self.listed is None and self.auth.kind != "none":
            context.notes.append(_("List the tools of %(url)s in the editor.") % {"url": self.url})
            return server
        tools = self._list_tools(context) if self.listed is None else self.listed
        self._set_approval(tools)
        server.tools = select_named(tools, self.tools)
        server.unticked = self.unticked
        if self.listed is None:
            ticked = {tool.name for tool in server.tools}
            server.unticked = [tool.name for tool in tools if tool.name not in ticked]
        check_fixed_are_taken(self.fixed, server.tools)
        return server

    def _set_approval(self, tools: list[McpTool]) -> None:
        if isinstance(self.confirm, dict):
            for tool in select_named(tools, list(self.confirm)):
                tool.asks = self.confirm.get(tool.name, tool.asks)
        elif not self.confirm:
            for tool in tools:
                tool.asks = False

    def _list_tools(self, context: ImportContext) -> list[McpTool]:
        listing = client.list_tools(self.url, Credential(), context.allowed_hosts())
        try:
            return event_loop.submit(listing).result()
        except RequestFailed as error:
            raise ValidationError(f"{self.url}: {error}") from None
