"""What a tool is, what it is given, and what it gives back."""

from collections.abc import Callable, Coroutine, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, partial
from types import NoneType, UnionType
from typing import Any, Protocol, TypeVar, get_args, get_origin

from django.db.models import TextChoices
from pydantic import BaseModel, Field

from builder.accounts.models import Asker
from builder.gpts import searchable
from builder.gpts.spec import Spec
from builder.knowledge.models import Collection
from builder.lib.database import in_thread
from builder.providers.types import ToolDefinition

JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
# A longer address of a site's page is for the citation's link alone, and no prompt has it.
MAX_QUOTED_ADDRESS = 200

# While a tool runs, this is a function that streams text to its card.
progress: ContextVar[Callable[[str], None]] = ContextVar("progress")


class ToolKind(TextChoices):
    """Who carries a call out."""

    BUILT_IN = "built_in"
    # This server calls a function that the builder declared.
    FUNCTION = "function"
    # The asker gives the result: a program through the API, or a person on the page.
    CLIENT = "client"
    # Another GPT answers.
    GPT = "gpt"


class SourceData(BaseModel):
    """Text that a tool found in a file or a page. It is stored as a `Source`."""

    document: str | None = None
    passage: int | None = None
    passages: list[int] = []
    name: str = ""
    url: str = ""
    page: int | None = None
    is_slide: bool = False
    label: str = ""
    heading: str = ""
    rows: str = ""
    text: str
    matched: str = ""
    citable: bool = True
    score: float = 0
    # Its page for the model to see, as a data URL.
    picture: str = ""


class StoredFile(BaseModel):
    """A file of the conversation. It is stored as an `Attachment`."""

    name: str
    # Its path in the storage.
    file: str
    size: int
    # Its media type, if it is a picture that a page can show.
    picture: str


class ToolResult(BaseModel):
    """What a call gave back. A tool's step stores it as its output.

    A tool that has more to store returns a subclass, and finds those of its earlier calls with
    `ConversationHistory.results`.
    """

    # What the model is told, before the sources.
    text: str
    failed: bool = False
    # A request left and no reply came, so it may or may not have been carried out.
    unknown: bool = False
    # Nothing was done, as the person must first sign in to the function's server.
    sign_in: bool = False
    # These two become rows of their own, which can be deleted with the files that they came from.
    sources: list[SourceData] = Field([], exclude=True)
    files: list[StoredFile] = Field([], exclude=True)


class FolderResult(ToolResult):
    """The result of a tool that can delete files of the conversation, as well as add some."""

    # The names of the deleted files.
    removed: list[str] = []


ResultT = TypeVar("ResultT", bound=ToolResult)


class ConversationHistory(Protocol):
    """The conversation so far, as tools see it."""

    # Whether the conversation is held in the editor's Create tab.
    is_in_create_tab: bool

    def questions(self) -> list[str]:
        """The text of each of the user's messages."""

    def attached_documents(self) -> list[str]:
        """The ids of the documents that the user has attached."""

    def files(self, starting_with: Sequence[StoredFile] = ()) -> list[StoredFile]:
        """The files that were attached or made, and not deleted since. No two have one name."""

    def free_bytes(self) -> int:
        """How many more bytes of files the conversation may have."""

    def source(self, number: int) -> SourceData | None:
        """The source that has this number, if one was found on the way to this message."""

    def has_used(self, tool: str) -> bool:
        """Whether a call to the built-in tool with this name has run to its end."""

    def note_described(self, document_ids: Sequence[str]) -> None:
        """Records that prompts quote these files, so that their log is deleted with any of them."""

    def results(self, result_class: type[ResultT], *tools: str) -> list[ResultT]:
        """The stored results of the built-in tools with these names, the newest first."""


@dataclass(frozen=True)
class ToolContext:
    """What the tools of one run may know."""

    spec: Spec
    # The GPT's owner, whose secrets and files the tools use.
    owner_id: int
    gpt_id: str | None
    asker: Asker
    conversation: ConversationHistory
    # None outside a check. In one: by name, what tools return in place of having side effects.
    check_replies: dict[str, str] | None = None

    @cached_property
    def collections(self) -> list[Collection]:
        """The collections that answer, as they were when this was first read."""
        return searchable.collections(self.spec, self.owner_id, self.asker)

    @cached_property
    def knowledge_ids(self) -> list[str]:
        """The ids of the GPT's own documents that answer, and of those in `collections`."""
        return searchable.documents_with(self.spec, self.owner_id, self.collections)

    @property
    def file_owners(self) -> list[int | None]:
        """The users whose uploads the spec may name."""
        return [self.owner_id, self.asker.user_id]

    @property
    def personal(self) -> dict[str, Any]:
        """The fields of a row that belongs to this asker and this GPT, such as a `Memory`."""
        return {"gpt_id": self.gpt_id, **self.asker.fields}


# Takes a call's arguments, which fit the tool's schema. It runs on the event loop.
ToolHandler = Callable[[dict[str, Any]], Coroutine[Any, Any, ToolResult]]


@dataclass(frozen=True)
class Tool:
    """Something that a model can call: a built-in tool, or one action of a function."""

    definition: ToolDefinition
    # None where another GPT or the asker answers the call.
    run: ToolHandler | None
    kind: ToolKind = ToolKind.BUILT_IN
    # Whether calling it twice does no harm, so that a call may be repeated after a crash.
    idempotent: bool = True
    # Whether it changes anything, so that a check must not call it.
    has_side_effects: bool = False
    # What a call takes from a budget.
    tokens: int = 0
    # Added to the instructions.
    note: str = ""
    # Called when the run ends or waits.
    close: Callable[[], Coroutine[Any, Any, None]] | None = None

    # The rest is for functions. People see the builder's own name for one, and where it sends to.
    title: str = ""
    target: str = ""
    # The function's id in the spec.
    function: str = ""
    asks_first: bool = False
    # The key that "Always allow" would store; empty where that is not offered.
    permit: str = ""
    # The id of the GPT that answers.
    gpt_id: str = ""
    # The schema that calls must fit, where the definition has it merged or asks for less.
    original_parameters: dict[str, Any] | None = None

    @property
    def name(self) -> str:
        """The name that the builder knows it by. The model may have been given another."""
        return self.title or self.definition.name

    @property
    def is_simulated_in_checks(self) -> bool:
        """Whether a check answers with a saved reply, so as to change nothing and ask nobody."""
        if self.kind == ToolKind.GPT:
            return False
        return self.has_side_effects or self.kind == ToolKind.CLIENT or self.run is None


def define_tool(name: str, description: str, /, **parameters: tuple[Any, str]) -> ToolDefinition:
    """A definition from a type and a description for each parameter. `int | None` is optional."""
    properties = {}
    required = []
    for parameter, (annotation, parameter_description) in parameters.items():
        types = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
        properties[parameter] = _schema_of(types[0])
        if parameter_description:
            properties[parameter]["description"] = parameter_description
        if NoneType not in types:
            required.append(parameter)
    schema = {"type": "object", "properties": properties, "required": required}
    return ToolDefinition(name=name, description=description, parameters=schema)


def _schema_of(annotation: Any) -> dict[str, Any]:
    if get_origin(annotation) is list:
        return {"type": "array", "items": _schema_of(get_args(annotation)[0])}
    return {"type": JSON_TYPES[annotation]}


def loosened(definition: ToolDefinition, **schemas: dict[str, Any]) -> dict[str, Any]:
    """A definition's schema with these for some parameters, to take more than is asked for."""
    return definition.parameters | {"properties": definition.parameters["properties"] | schemas}


def blocking(work: Callable[..., ToolResult]) -> ToolHandler:
    """A handler that calls a plain function on a thread, with the call's arguments as keywords."""
    return lambda arguments: in_thread(partial(work, **arguments))
