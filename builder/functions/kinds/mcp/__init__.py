"""The MCP server: the builder ticks some of its tools, which are kept as they were listed."""

from builder.functions.kinds import FunctionKind
from builder.functions.kinds.mcp.form import McpForm
from builder.functions.kinds.mcp.function import McpEntry, McpServer

KIND = FunctionKind(model=McpServer, form=McpForm, label="MCP", entry=McpEntry)
