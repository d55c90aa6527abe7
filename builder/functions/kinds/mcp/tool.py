"""A tool of an MCP server, as a spec holds it."""

import json
from typing import Any, Self

from builder.functions import plain_schema
from builder.functions.forms.choices import READS, WRITES, Decision, ListedAction


class McpTool(ListedAction):
    """A tool as it was when the server was listed, and whether the builder has it ask first."""

    parameters: dict[str, Any]
    read_only: bool
    asks: bool

    @property
    def confirm(self) -> bool | None:
        """As in `Action`. A tool that only reads asks only if told to, and then always does."""
        if self.asks and not self.read_only:
            return None
        return self.asks

    @property
    def effect(self) -> str:
        return READS if self.read_only else WRITES

    @property
    def asks_first(self) -> bool:
        return self.asks

    @property
    def identity(self) -> str:
        if not self.description:
            return ""
        properties = plain_schema.merged(self.parameters).get("properties")
        return json.dumps([self.description, self.read_only, properties], sort_keys=True)

    def following(self, decision: Decision) -> Self:
        if decision.asks is None:
            return self
        return self.model_copy(update={"asks": decision.asks or decision.is_outgrown_by(self)})
