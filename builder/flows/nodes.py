"""A GPT's architecture: its kind, and the nodes of its flow.

Users call a node a step, and specs store nodes under `steps`. The engine's `Step` is something
else: the record of one thing that a run did.
"""

import re
from typing import Literal, get_args

from pydantic import BaseModel, Field

# From the kind that leaves the model the least to decide, to the kind that leaves it the most.
ArchitectureKind = Literal["code", "single", "chain", "router", "machine", "agent"]
NodeKind = Literal["ask", "search", "call", "branch", "choose", "ask_user", "reply"]
BranchTest = Literal["empty", "contains", "equals", "above", "below"]
SearchSource = Literal["knowledge", "web"]

ARCHITECTURE_KINDS: tuple[ArchitectureKind, ...] = get_args(ArchitectureKind)
MAX_ROUNDS = 50
MAX_NODES = 200
MAX_TIMES = 5
MAX_TEXT_LENGTH = 20_000
# The result of a node, or a field of it: {{order}} or {{order.status}}.
REFERENCE = re.compile(r"\{\{\s*(?P<name>[\w-]+)(?P<path>(?:\.[\w-]+)*)\s*\}\}")
# The name by which a template refers to the user's message.
QUESTION = "question"
# The fields of a node that name another node.
ARROW_FIELDS = ("next", "then", "on_failure")


def reference(name: str) -> str:
    """A reference to this result, as a template writes it."""
    return "{{" + name + "}}"


class NodeOption(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """One of the ways that the model may choose at a `choose` node."""

    name: str
    when: str = ""
    to: str
    # How often the option may be taken in a run; 0 for any number.
    times: int = Field(0, ge=0, le=MAX_TIMES)


class FlowNode(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """One node of a flow. A comment that starts with kinds marks the fields that only they use."""

    name: str
    kind: NodeKind
    # The prompt, query, question or reply; or the value that a branch tests.
    text: str = Field("", max_length=MAX_TEXT_LENGTH)
    # The node to go to afterwards; empty for the node below.
    next: str = ""
    # ask, search, call: the node to go to after a failure. With none, the flow stops and says why.
    on_failure: str = ""
    # ask: the names and descriptions of the fields that are wanted. With none, the result is text.
    fields: dict[str, str] = {}
    # search: where to look.
    source: SearchSource = "knowledge"
    # call: with `fill`, the model gives the arguments that are not here.
    tool: str = ""
    arguments: dict[str, str] = {}
    fill: bool = False
    # branch: goes to `then` if the test holds, up to `times` times.
    test: BranchTest = "empty"
    against: str = ""
    then: str = ""
    times: int = Field(0, ge=0, le=MAX_TIMES)
    # choose: `default` names the option to take if the model's choice is not valid.
    options: list[NodeOption] = []
    default: str = ""
    # reply: with `write`, the text is a prompt, and the model writes the reply.
    write: bool = False

    @property
    def asks_model(self) -> bool:
        if self.kind == "call":
            return self.fill
        if self.kind == "reply":
            return self.write
        return self.kind in ("ask", "choose")

    @property
    def can_fail(self) -> bool:
        """Whether the node may have a path for failure. A choice has its default instead."""
        return self.kind in ("ask", "search", "call")

    @property
    def templates(self) -> list[str]:
        """The node's texts that can refer to earlier results."""
        if self.kind == "call":
            return list(self.arguments.values())
        return [self.text, self.against]


class Architecture(BaseModel, extra="forbid"):
    """How a GPT comes to its answer: as an agent, or by a flow of one of the other kinds."""

    kind: ArchitectureKind = "agent"
    # How many rounds of tool calls an agent may make before it must answer.
    max_steps: int = Field(8, ge=1, le=MAX_ROUNDS)
    # The builder's own flow. With none, the kind's default flow runs.
    steps: list[FlowNode] = Field([], max_length=MAX_NODES)
    # The builder's flows for other kinds, so that trying a kind loses nothing.
    shelved: dict[ArchitectureKind, list[FlowNode]] = {}

    def switched_to(self, kind: ArchitectureKind) -> "Architecture":
        """A copy that is switched to this kind, with the flow that was shelved for the kind."""
        flows = {**self.shelved, self.kind: self.steps}
        steps = flows.pop(kind, [])
        shelved = {other: nodes for other, nodes in flows.items() if nodes}
        return Architecture(kind=kind, max_steps=self.max_steps, steps=steps, shelved=shelved)
