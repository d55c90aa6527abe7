"""Everything that defines a GPT, as one validated value."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator

from builder.flows import defaults, rules
from builder.flows.nodes import Architecture, FlowNode
from builder.functions.registry import Function
from builder.gpts.checks import MAX_CHECKS, Check
from builder.gpts.tool_catalog import KNOWLEDGE_SEARCH, SWITCHES, SwitchName
from builder.knowledge.filters import Filter
from builder.providers.model_settings import ModelSettings

# Of stored specs. Raise it, and add a step to `upgraded`, when a field changes its meaning.
FORMAT = 1
NAME_LENGTH = 256
DESCRIPTION_LENGTH = 1000
INSTRUCTIONS_LENGTH = 256_000
STARTER_LENGTH = 1000
MAX_STARTERS = 20
MAX_DOCUMENTS = 10_000
MAX_FUNCTIONS = 500
MAX_ACTIONS = 2000


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored spec's fields in today's format. One with no number is of format 1."""
    fields = dict(stored)
    if (number := fields.pop("format", 1)) != FORMAT:
        raise ValueError(f"This spec has format {number}, from a newer GPTsmith. Upgrade first.")
    return fields


class SearchSettings(BaseModel, extra="forbid"):
    passages: int = Field(5, ge=1, le=50)
    least_score: float = Field(0, ge=0, le=1)
    # For the files of vector stores.
    only: Filter | None = None


class Spec(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    name: str = Field("", max_length=NAME_LENGTH)
    description: str = Field("", max_length=DESCRIPTION_LENGTH)
    picture: str = ""
    instructions: str = Field("", max_length=INSTRUCTIONS_LENGTH)
    starters: list[Annotated[str, Field(max_length=STARTER_LENGTH)]] = Field(
        [], max_length=MAX_STARTERS
    )
    # A model's label; empty for the default one.
    model: str = ""
    architecture: Architecture = Architecture()
    knowledge: list[str] = Field([], max_length=MAX_DOCUMENTS)
    # Whether people who may only use the GPT get whole pages and files too.
    open_files: bool = False
    # The knowledge files that the interpreter gets too.
    interpreter_files: list[str] = []
    tools: list[SwitchName] = []
    functions: list[Function] = Field([], max_length=MAX_FUNCTIONS)
    checks: list[Check] = Field([], max_length=MAX_CHECKS)
    # The rest is set through the API: vector stores, files for the interpreter, and settings.
    stores: list[str] = []
    uploads: list[str] = []
    searching: SearchSettings = SearchSettings()
    tuning: ModelSettings = ModelSettings()

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, value: Any) -> Any:
        return upgraded(value) if isinstance(value, dict) else value

    def stored(self) -> dict[str, Any]:
        """As the database holds it."""
        return self.model_dump() | {"format": FORMAT}

    @property
    def action_count(self) -> int:
        return sum(len(function.items) for function in self.functions)

    @property
    def held(self) -> set[str]:
        """The names of what is stored for it elsewhere."""
        return {self.picture, *self.knowledge, *(name for f in self.functions for name in f.held)}

    def callables(self, has_files: bool = False) -> dict[str, defaults.ToolSignature]:
        found = {}
        if self.knowledge or self.stores or has_files:
            found[defaults.SEARCH_KNOWLEDGE] = KNOWLEDGE_SEARCH
        for switch in self.tools:
            found |= SWITCHES[switch].flow_tools
        for function in self.functions:
            for item in function.items:
                schema, key = item.parameters, function.auth.name
                names = (
                    [n for n in schema.get(k, []) if n != key] for k in ("properties", "required")
                )
                found.setdefault(item.name, defaults.ToolSignature(item.description, *names))
        return found

    def flow(self, has_files: bool = False) -> list[FlowNode]:
        """Its steps; none for an agent. `has_files` is for a conversation that brings its own."""
        rung, steps = self.architecture.kind, self.architecture.steps
        return steps or (
            [] if rung == "agent" else defaults.default_steps(rung, self.callables(has_files))
        )

    def faults(self) -> list[str]:
        steps = self.architecture.steps
        return (
            rules.faults(self.architecture.kind, steps, self.callables(has_files=True))
            if steps
            else []
        )
