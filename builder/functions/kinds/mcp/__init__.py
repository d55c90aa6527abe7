"""The MCP server: the builder ticks some of its tools, which are kept as they were listed."""

from django.utils.translation import gettext_lazy as _

from builder.functions.kinds import FunctionKind
from builder.functions.kinds.mcp.form import McpForm
from builder.functions.kinds.mcp.function import McpEntry, McpServer

KIND = FunctionKind(
    model=McpServer,
    form=McpForm,
    label=_("Connect an MCP server"),
    hint=_("Use the tools of a service that gave you an MCP address."),
    icon="link",
    entry=McpEntry,
)
