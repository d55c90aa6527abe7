from collections.abc import Callable, Coroutine, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, get_args

from pydantic import BaseModel, Field

from builder.accounts.models import Asker
from builder.gpts.spec import Spec
from builder.lib.database import in_thread
from builder.providers.types import ToolDefinition

JSON_TYPES = {str: "string", int: "integer"}

# While a tool runs, this shows text on its card.
progress: ContextVar[Callable[[str], None]] = ContextVar("progress")


class SourceData(BaseModel):
    """Text from a file or a page. It becomes a row of its own, which goes when its file does."""

    document: str | None = None
    passage: int | None = None
    name: str = ""
    url: str = ""
    page: int | None = None
    is_slide: bool = False
    label: str = ""
    heading: str = ""
    rows: str = ""
    text: str
    citable: bool = True
    score: float = 0


class StoredFile(BaseModel):
    """A file of the conversation."""

    name: str
    file: str
    size: int
    picture: str


class ToolResult(BaseModel):
    # What the model is told, before what was found.
    text: str
    failed: bool = False
    # A request left and no reply came, so it may or may not have been carried out.
    unknown: bool = False
    # Nothing was done, as the person must first sign in to the function's server.
    sign_in: bool = False
    # The addresses that it lets the model browse, and the tools that it lets it call.
    links: list[str] = []
    tools: list[str] = []
    # The names of the conversation's files that it deleted.
    removed: list[str] = []
    # The fields of a draft that it changed.
    before: dict[str, Any] = {}
    after: dict[str, Any] = {}
    found: list[SourceData] = Field([], exclude=True)
    files: list[StoredFile] = Field([], exclude=True)


class ConversationHistory(Protocol):
    """The conversation so far."""

    # Whether it is held in the Create tab.
    is_building: bool

    def addresses(self) -> list[str]:
        """Those that the user has written, or that searches and pages have given."""

    def documents(self) -> list[str]:
        """The ids of those that the user has attached."""

    def files(self, given: Sequence[StoredFile] = ()) -> list[StoredFile]:
        """Those given, attached or made, and not deleted since. Each has a name of its own."""

    def room(self) -> int:
        """How many more bytes of files it may have."""

    def has_used(self, tool: str) -> bool: ...


@dataclass(frozen=True)
class ToolContext:
    """What the tools of one run may know."""

    spec: Spec
    owner_id: int
    gpt_id: str | None
    asker: Asker
    conversation: ConversationHistory
    # In a check: by name, what tools that act return in place of acting.
    replies: dict[str, str] | None = None

    @property
    def owners(self) -> list[int | None]:
        """Whose vector stores and uploads the spec may name."""
        return [self.owner_id, self.asker.user_id]

    @property
    def personal(self) -> dict[str, Any]:
        """The fields of a row that is this asker's, for this GPT."""
        return {"gpt_id": self.gpt_id, **self.asker.fields}


ToolHandler = Callable[[dict[str, Any]], Coroutine[Any, Any, ToolResult]]


@dataclass(frozen=True)
class Tool:
    definition: ToolDefinition
    # With none, another `gpt` answers the call, or else a person does.
    run: ToolHandler | None
    # What people see of a function: the builder's own name for it, and where it sends things.
    title: str = ""
    target: str = ""
    function: str = ""
    asks_first: bool = False
    # What "Always allow" would store; empty where it is not offered.
    permit: str = ""
    # Whether calling it twice does no harm.
    idempotent: bool = True
    # Whether it changes anything, so that a check must not call it.
    has_side_effects: bool = False
    gpt: str = ""
    # What a call takes from a link's budget.
    tokens: int = 0
    # Added to the instructions.
    note: str = ""
    # Called when the run ends or waits.
    close: Callable[[], Coroutine[Any, Any, None]] | None = None


def define_tool(name: str, description: str, /, **parameters: tuple[Any, str]) -> ToolDefinition:
    """Each parameter is a type and a description. One that may be None is optional."""
    properties = {
        key: {"type": JSON_TYPES[(*get_args(kind), kind)[0]]} | ({"description": s} if s else {})
        for key, (kind, s) in parameters.items()
    }
    required = [key for key, (kind, _) in parameters.items() if not get_args(kind)]
    schema = {"type": "object", "properties": properties, "required": required}
    return ToolDefinition(name=name, description=description, parameters=schema)


def blocking(work: Callable[..., ToolResult]) -> ToolHandler:
    """For a function whose parameters are the call's arguments."""
    return lambda arguments: in_thread(partial(work, **arguments))
