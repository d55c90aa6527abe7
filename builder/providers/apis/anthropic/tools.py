"""Tools as the Messages API takes them. It refuses parameters with names like 城市 or $filter."""

import re
from hashlib import sha256
from typing import Any

from builder.providers.types import ToolDefinition

ALLOWED_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def alias(name: str) -> str:
    """The name that a parameter goes by: its own, if that is allowed."""
    if ALLOWED_NAME.fullmatch(name):
        return name
    allowed_parts = "_".join(ALLOWED_NAME.findall(name))[:50]
    return f"{allowed_parts or 'field'}_{sha256(name.encode()).hexdigest()[:8]}"


def names_by_alias(tool: ToolDefinition) -> dict[str, str]:
    """The parameters of a tool that go by another name than their own."""
    names = tool.parameters.get("properties", {})
    return {alias(name): name for name in names if alias(name) != name}


def definition(tool: ToolDefinition) -> dict[str, Any]:
    schema = {"type": "object"} | tool.parameters
    if names_by_alias(tool):
        properties = tool.parameters["properties"]
        schema["properties"] = {
            alias(name): _with_own_name(name, child) for name, child in properties.items()
        }
        schema["required"] = [alias(name) for name in schema.get("required", [])]
    return {"name": tool.name, "description": tool.description, "input_schema": schema}


def _with_own_name(name: str, schema: object) -> object:
    if alias(name) == name or not isinstance(schema, dict):
        return schema
    return schema | {"description": f"{name}. {schema.get('description', '')}".strip()}
