"""Everything that defines a GPT, as one validated value."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from builder.functions.schema import Function

NAME_LENGTH = 100
DESCRIPTION_LENGTH = 1000
INSTRUCTIONS_LENGTH = 256_000
STARTER_LENGTH = 1000
MOST_STARTERS = 20
MOST_DOCUMENTS = 10_000
MOST_FUNCTIONS = 500
MOST_ACTIONS = 2000
MOST_ROUNDS = 50


class Architecture(BaseModel, extra="forbid"):
    kind: Literal["agent"] = "agent"
    # How often the model may call tools before it must answer.
    max_steps: int = Field(8, ge=1, le=MOST_ROUNDS)


class Check(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    ask: str
    contains: list[str] = []
    calls: list[str] = []


class Spec(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    name: str = Field("", max_length=NAME_LENGTH)
    description: str = Field("", max_length=DESCRIPTION_LENGTH)
    picture: str = ""
    instructions: str = Field("", max_length=INSTRUCTIONS_LENGTH)
    starters: list[Annotated[str, Field(max_length=STARTER_LENGTH)]] = Field(
        [], max_length=MOST_STARTERS
    )
    # A model's label; empty for the default one.
    model: str = ""
    architecture: Architecture = Architecture()
    knowledge: list[str] = Field([], max_length=MOST_DOCUMENTS)
    # Whether people who may only use the GPT get whole pages and files too.
    open_files: bool = False
    # The knowledge files that the interpreter gets too.
    interpreter_files: list[str] = []
    tools: list[Literal["code_interpreter", "web_search", "browse", "plan", "memory", "image"]] = []
    functions: list[Function] = Field([], max_length=MOST_FUNCTIONS)
    checks: list[Check] = []

    @property
    def action_count(self) -> int:
        return sum(len(function.items) for function in self.functions)

    @property
    def held(self) -> set[str]:
        """The names of what is stored for it elsewhere."""
        return {self.picture, *self.knowledge, *(name for f in self.functions for name in f.held)}
