"""Everything that defines a GPT, as one validated value."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, model_validator

from builder.flows import defaults, rules
from builder.flows.nodes import Architecture, FlowNode
from builder.functions import plain_schema
from builder.functions.registry import Function
from builder.gpts.checks import MAX_CHECKS, Check
from builder.gpts.tool_catalog import KNOWLEDGE_SEARCH, SWITCHES, SwitchName
from builder.knowledge.filters import Filter
from builder.providers.model_settings import ModelSettings

# The format of stored specs. Raise it, and extend `upgraded`, when a field changes its meaning.
FORMAT = 1
MAX_NAME_LENGTH = 256
MAX_DESCRIPTION_LENGTH = 1000
MAX_INSTRUCTIONS_LENGTH = 256_000
MAX_STARTER_LENGTH = 1000
MAX_STARTERS = 20
MAX_DOCUMENTS = 10_000
MAX_FUNCTIONS = 500
MAX_ACTIONS = 2000


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored spec's fields in today's format. One with no number is of format 1."""
    fields = dict(stored)
    number = fields.pop("format", 1)
    if number != FORMAT:
        raise ValueError(f"This spec has format {number}, from a newer GPTsmith. Upgrade first.")
    return fields


class SearchSettings(BaseModel, extra="forbid"):
    """How many passages a search of knowledge returns, and which."""

    passages: int = Field(5, ge=1, le=50)
    least_score: float = Field(0, ge=0, le=1)
    # Narrows the files of vector stores by their attributes.
    only: Filter | None = None


class Spec(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """The definition of a GPT: what its draft and each of its versions hold, and what a run obeys.

    Files, pictures and secrets are stored elsewhere, and a spec has only their ids.
    """

    name: str = Field("", max_length=MAX_NAME_LENGTH)
    description: str = Field("", max_length=MAX_DESCRIPTION_LENGTH)
    picture: str = ""
    instructions: str = Field("", max_length=MAX_INSTRUCTIONS_LENGTH)
    starters: list[Annotated[str, Field(max_length=MAX_STARTER_LENGTH)]] = Field(
        [], max_length=MAX_STARTERS
    )
    # A model's label; empty for the default one.
    model: str = ""
    architecture: Architecture = Architecture()
    # The ids of documents.
    knowledge: list[str] = Field([], max_length=MAX_DOCUMENTS)
    # Whether people who may only use the GPT get whole pages and files too.
    open_files: bool = False
    # The knowledge files that the interpreter gets too.
    interpreter_files: list[str] = []
    # The spreadsheets that anyone may have queried whole, even where `open_files` is off.
    table_files: list[str] = []
    tools: list[SwitchName] = []
    functions: list[Function] = Field([], max_length=MAX_FUNCTIONS)
    checks: list[Check] = Field([], max_length=MAX_CHECKS)
    # The ids of the attached collections, which the API calls vector stores.
    stores: list[str] = []
    # Those that an API request or its thread named. Only a run stores them, and no dump has them.
    requested_stores: list[str] = Field([], exclude=True)
    # The rest is set through the API: files for the interpreter, and settings.
    # The editor has three of the settings for the model too.
    uploads: list[str] = []
    searching: SearchSettings = SearchSettings()
    tuning: ModelSettings = ModelSettings()

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return upgraded(value)
        return value

    def stored(self) -> dict[str, Any]:
        """The spec as the database holds it, with its format's number."""
        return self.model_dump() | {"format": FORMAT}

    @property
    def action_count(self) -> int:
        """How many operations and tools the functions have in all."""
        return sum(len(function.items) for function in self.functions)

    @property
    def has_collections(self) -> bool:
        return bool(self.stores or self.requested_stores)

    @property
    def stored_names(self) -> set[str]:
        """The ids of what is stored for the spec elsewhere: files, secrets and its picture."""
        ids = {self.picture, *self.knowledge}
        for function in self.functions:
            ids.update(function.stored_names)
        return ids

    def has_action(self, name: str) -> bool:
        """Whether one of the functions has an operation or a tool of this name."""
        return any(item.name == name for function in self.functions for item in function.items)

    def flow_tools(self, has_files: bool = False) -> dict[str, defaults.ToolSignature]:
        """The tools and functions that a flow's nodes can call, by name.

        `has_files` is for a conversation that brings files of its own.
        """
        signatures = {}
        if self.knowledge or self.has_collections or has_files:
            signatures[defaults.SEARCH_KNOWLEDGE] = KNOWLEDGE_SEARCH
        for switch in self.tools:
            signatures |= SWITCHES[switch].flow_tools
        for function in self.functions:
            # A parameter that carries the function's key is not for a node to give.
            key_name = function.auth.name
            for item in function.items:
                schema = plain_schema.merged(item.parameters)
                parameters = schema.get("properties", [])
                required = schema.get("required", [])
                signature = defaults.ToolSignature(
                    item.description,
                    parameters=[name for name in parameters if name != key_name],
                    required=[name for name in required if name != key_name],
                )
                signatures.setdefault(item.name, signature)
        return signatures

    def flow(self, has_files: bool = False) -> list[FlowNode]:
        """The nodes that run: the builder's own, or else the default ones. An agent has none."""
        architecture = self.architecture
        if architecture.steps or architecture.kind == "agent":
            return architecture.steps
        return defaults.default_nodes(architecture.kind, self.flow_tools(has_files))

    def faults(self) -> list[str]:
        """What is wrong with the builder's own flow. A default flow is always valid."""
        if not self.architecture.steps:
            return []
        return self.faults_in(self.architecture.steps)

    def faults_in(self, nodes: list[FlowNode]) -> list[str]:
        """What would be wrong with these nodes as the spec's flow."""
        return rules.faults(self.architecture.kind, nodes, self.flow_tools(has_files=True))
