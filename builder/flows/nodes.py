"""A GPT's architecture: a rung of the ladder, and the steps that the builder gave it."""

import re
from typing import Literal, get_args

from pydantic import BaseModel, Field

ArchitectureKind = Literal["code", "single", "chain", "router", "machine", "agent"]
NodeKind = Literal["ask", "search", "call", "branch", "choose", "ask_user", "reply"]
BranchTest = Literal["empty", "contains", "equals", "above", "below"]

ARCHITECTURE_KINDS: tuple[ArchitectureKind, ...] = get_args(ArchitectureKind)
MAX_ROUNDS = 50
MAX_NODES = 200
MAX_TIMES = 5
TEXT_LENGTH = 20_000
# The result of a step, or a field of it: {{order}} or {{order.status}}.
REFERENCE = re.compile(r"\{\{\s*([\w-]+)((?:\.[\w-]+)*)\s*\}\}")
QUESTION = "question"


class NodeOption(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    name: str
    when: str = ""
    to: str
    # How often it may be taken in a run; 0 for any number.
    times: int = Field(0, ge=0, le=MAX_TIMES)


class FlowNode(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    name: str
    kind: NodeKind
    # The prompt, query, question or reply; or the value that a rule tests.
    text: str = Field("", max_length=TEXT_LENGTH)
    # Empty for the step below.
    next: str = ""
    # ask, search, call: where it goes if it fails. With none, the flow stops and says why.
    on_failure: str = ""
    # ask: the names and descriptions of the fields that are wanted. With none, it gives text.
    fields: dict[str, str] = {}
    # search
    source: Literal["knowledge", "web"] = "knowledge"
    # call: with `fill`, the model gives the arguments that are not here.
    tool: str = ""
    arguments: dict[str, str] = {}
    fill: bool = False
    # branch: goes to `then` if the test holds, up to `times` times.
    test: BranchTest = "empty"
    against: str = ""
    then: str = ""
    times: int = Field(0, ge=0, le=MAX_TIMES)
    # choose
    options: list[NodeOption] = []
    default: str = ""
    # reply: with `write`, the text is a prompt, and the model writes the reply.
    write: bool = False

    @property
    def asks_model(self) -> bool:
        asking = {"ask": True, "choose": True, "call": self.fill, "reply": self.write}
        return asking.get(self.kind, False)

    @property
    def can_fail(self) -> bool:
        """Whether it may have a path for failure. A choice has its default instead."""
        return self.kind in ("ask", "search", "call")

    @property
    def templates(self) -> list[str]:
        return list(self.arguments.values()) if self.kind == "call" else [self.text, self.against]


class Architecture(BaseModel, extra="forbid"):
    kind: ArchitectureKind = "agent"
    # How often an agent may call tools before it must answer.
    max_steps: int = Field(8, ge=1, le=MAX_ROUNDS)
    # With none, the rung is as it comes.
    steps: list[FlowNode] = Field([], max_length=MAX_NODES)
    # The builder's steps for other rungs, so that trying one loses nothing.
    shelved: dict[ArchitectureKind, list[FlowNode]] = {}

    def on(self, kind: ArchitectureKind) -> "Architecture":
        every = {
            rung: steps for rung, steps in {**self.shelved, self.kind: self.steps}.items() if steps
        }
        return Architecture(
            kind=kind, max_steps=self.max_steps, steps=every.pop(kind, []), shelved=every
        )
