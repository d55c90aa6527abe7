"""Everything that defines a GPT, as one validated value."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from builder.functions.schema import HttpFunction

NAME_LENGTH = 100
DESCRIPTION_LENGTH = 1000
INSTRUCTIONS_LENGTH = 256_000
STARTER_LENGTH = 1000
MOST_STARTERS = 20
MOST_DOCUMENTS = 10_000
# A request to OpenAI carries 128 tools at most, and knowledge takes three.
MOST_FUNCTIONS = 125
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
    functions: list[HttpFunction] = Field([], max_length=MOST_FUNCTIONS)
    checks: list[Check] = []
