"""Requests that make and change assistants, and that run them on threads."""

from typing import Literal

from pydantic import Field

from builder.gpts.spec import MAX_DESCRIPTION_LENGTH, MAX_INSTRUCTIONS_LENGTH, MAX_NAME_LENGTH
from runs.api.bodies.resources import Resources
from runs.api.bodies.threads import Messages, NewThread
from runs.api.bodies.tools import ForEndUser, Format, Sampling, ToolChoice, Tools
from runs.api.schemas import Body, Count, Metadata, WithMetadata


class AssistantChange(Sampling):
    model: str = ""
    name: str | None = Field(None, max_length=MAX_NAME_LENGTH)
    description: str | None = Field(None, max_length=MAX_DESCRIPTION_LENGTH)
    instructions: str | None = Field(None, max_length=MAX_INSTRUCTIONS_LENGTH)
    metadata: Metadata = {}
    reasoning_effort: str | None = None
    response_format: Format = "auto"
    tool_resources: Resources = Resources()
    tools: Tools = []

    @classmethod
    def clearable_fields(cls) -> set[str]:
        return {"name", "description", "instructions", "temperature", "top_p", "reasoning_effort"}


class NewAssistant(AssistantChange):
    model: str


class Truncation(Body):
    type: Literal["auto", "last_messages"] = "auto"
    last_messages: Count | None = None


class NewRun(Sampling, WithMetadata, ForEndUser):
    assistant_id: str
    model: str = ""
    instructions: str = Field("", max_length=MAX_INSTRUCTIONS_LENGTH)
    additional_instructions: str = ""
    additional_messages: Messages = []
    max_prompt_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    parallel_tool_calls: bool = True
    reasoning_effort: str | None = None
    response_format: Format = "auto"
    stream: bool = False
    tool_choice: ToolChoice = "auto"
    tools: Tools = []
    truncation_strategy: Truncation = Truncation()


class NewThreadAndRun(NewRun):
    thread: NewThread = NewThread()
    tool_resources: Resources = Resources()


class SubmittedOutput(Body):
    tool_call_id: str
    output: str = ""


class SubmittedOutputs(Body):
    tool_outputs: list[SubmittedOutput]
    stream: bool = False
