"""A run as every API shows it: text and groups of calls, by turns."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypedDict

from builder.flows.defaults import ASK_USER
from runs.api.auth import ApiCaller
from runs.api.errors import RATE_LIMIT_EXCEEDED
from runs.api.ids import ConversationType, StepId
from runs.api.models import Response
from runs.api.schemas import Json, TokenCount
from runs.engine import citations, queries, sign_in_tickets, visibility
from runs.engine.models import Attachment, Run, Source, Step
from runs.engine.prompt import tool_results
from runs.tools.base import ToolKind

# The function that a client is asked to answer when a step waits for a person.
APPROVAL_FUNCTION = "gptsmith_approval"
TOKEN_LIMITS = (Run.ErrorCode.MAX_PROMPT_TOKENS, Run.ErrorCode.MAX_COMPLETION_TOKENS)
# By a model's finish reason, why its answer is incomplete.
INCOMPLETE_REASONS = {"length": "max_completion_tokens", "content_filter": "content_filter"}
# By what a step waits for, what is said of it where no person can be asked.
APPROVAL_PROBLEMS = {
    "waiting": "needs approval, so it was not called",
    "sign_in": "needs you to sign in, so it was not called",
    "unknown": "may or may not have been carried out, and only a person may repeat it",
}
# The target of a Markdown link.
LINK_TARGET = re.compile(r"(?<=\]\()[^)\n]{1,500}(?=\))")


class FunctionCallJson(TypedDict):
    name: str
    arguments: str


class RunErrorJson(TypedDict):
    code: str
    message: str


@dataclass(frozen=True)
class TranscriptCall:
    """A tool step, as one caller may see it."""

    step: Step
    sees_trace: bool = False

    @property
    def id(self) -> str:
        return StepId.CALL.from_step(self.step.pk)

    @property
    def is_client_side(self) -> bool:
        """Whether the caller was asked, and gives or gave the result."""
        step = self.step
        if step.status == Step.Status.FAILED:
            return False
        is_flows_question = bool(step.label) and step.built_in_tool == ASK_USER
        return step.tool_kind == ToolKind.CLIENT or is_flows_question

    @property
    def arguments(self) -> str:
        shown = visibility.shown_arguments(self.step, self.sees_trace)
        return json.dumps(shown, ensure_ascii=False)

    def text_argument(self, name: str) -> str:
        return str((self.step.arguments or {}).get(name, ""))

    @property
    def output(self) -> str | None:
        if self.step.output and visibility.can_see_result(self.step, self.sees_trace):
            return tool_results.for_model(self.step)
        return None

    @property
    def passages(self) -> list[Source]:
        """The passages of files that the call found."""
        if not visibility.can_see_result(self.step, self.sees_trace):
            return []
        return [source for source in self.step.source_list if source.document_id]

    @property
    def pictures(self) -> list[Attachment]:
        return [file for file in self.step.file_list if file.picture]

    @property
    def function(self) -> FunctionCallJson:
        return {"name": self.step.name, "arguments": self.arguments}

    @property
    def function_for_client(self) -> FunctionCallJson:
        """The function that the caller is to answer, for a step that waits."""
        step = self.step
        if step.status == Step.Status.NEEDS_RESULT:
            return self.function
        arguments = {
            "reason": "approval" if step.status == Step.Status.NEEDS_APPROVAL else step.status,
            "function": step.name,
            "target": step.target,
            "arguments": step.arguments,
        }
        if step.status == Step.Status.NEEDS_SIGN_IN:
            arguments["url"] = sign_in_tickets.url_for(step)
        return {"name": APPROVAL_FUNCTION, "arguments": json.dumps(arguments, ensure_ascii=False)}


@dataclass(frozen=True)
class Annotation:
    """A stretch of text that stands for a source or for a file."""

    start: int
    end: int
    target: Source | Attachment


@dataclass
class TranscriptPart:
    """A message's text or, if it has calls, some calls that were made together."""

    id: str
    created_at: datetime
    is_done: bool
    # The model's step that it came from, where its tokens are counted.
    step: Step | None = None
    text: str = ""
    annotations: list[Annotation] = field(default_factory=list)
    pictures: list[Attachment] = field(default_factory=list)
    calls: list[TranscriptCall] = field(default_factory=list)
    # Whether it is the run's answer, and the model wrote nothing.
    is_blank_answer: bool = False
    step_id: str = field(init=False)

    def __post_init__(self) -> None:
        self.step_id = StepId.MESSAGE.to_step(self.id)

    @property
    def is_message(self) -> bool:
        return bool(self.text) or self.is_blank_answer

    @property
    def is_empty(self) -> bool:
        return not (self.is_message or self.calls)

    @property
    def leads_to_calls(self) -> bool:
        """Whether the model made calls in the same step, so that this text is not the answer."""
        return bool(self.step and self.step.response.calls)

    @property
    def is_cut_off(self) -> bool:
        if not self.step:
            return False
        return (
            self.step.status != Step.Status.DONE or self.step.response.finish in INCOMPLETE_REASONS
        )


class Transcript:
    """A run's steps from the position `since`, read at one moment and grouped into parts."""

    def __init__(self, run: Run, since: int = 0, sees_trace: bool = False) -> None:
        queries.load_steps([run])
        self.run = run
        self.sees_trace = sees_trace
        # The chat page asks a person to try again. To a program, an empty answer is an answer.
        self._has_blank_answer = run.error_code == Run.ErrorCode.EMPTY_ANSWER
        self.status = Run.Status.DONE if self._has_blank_answer else run.status
        self.steps = [step for step in run.step_list if step.position >= since]
        # The calls that the run waits for the caller to answer.
        self.pending_calls = [
            TranscriptCall(step, sees_trace)
            for step in run.step_list
            if step.status in Step.WAITING and run.status == Run.Status.WAITING
        ]
        self.parts = self._group_steps()
        self._finish_last_part()
        # Read now, as streams are written on the event loop, which cannot use the database.
        shows_spec = sees_trace and ConversationType.THREAD.matches(run.conversation_id)
        self.spec = run.spec if shows_spec else None

    @classmethod
    def for_caller(cls, caller: ApiCaller, run: Run, since: int = 0) -> "Transcript":
        sees_trace = caller.is_unrestricted and visibility.can_see_trace(run)
        return cls(run, since, sees_trace)

    @classmethod
    def of_response(cls, caller: ApiCaller, response: Response) -> "Transcript":
        """The transcript of a response's stretch of its run, which is read afresh."""
        return cls.for_caller(caller, Run.objects.get(pk=response.run_id), response.since)

    @property
    def text_parts(self) -> list[TranscriptPart]:
        return [part for part in self.parts if part.is_message]

    @property
    def tokens(self) -> TokenCount:
        return TokenCount(
            prompt=sum(step.prompt_tokens for step in self.steps),
            completion=sum(step.completion_tokens for step in self.steps),
        )

    @property
    def incomplete_reason(self) -> str:
        """Why the run ended early, where that is no failure."""
        if self.run.error_code in TOKEN_LIMITS:
            return self.run.error_code
        if self.run.status == Run.Status.FAILED and self.steps and self.steps[-1].speaks:
            return INCOMPLETE_REASONS.get(self.steps[-1].response.finish, "")
        return ""

    @property
    def ran_out_of_tokens(self) -> bool:
        return self.incomplete_reason in TOKEN_LIMITS

    @property
    def error(self) -> RunErrorJson | None:
        run = self.run
        if self.incomplete_reason or self.status not in (Run.Status.FAILED, Run.Status.LIMITED):
            return None
        code = RATE_LIMIT_EXCEEDED if run.status == Run.Status.LIMITED else "server_error"
        return {"code": code, "message": visibility.error_of(run, self.sees_trace)}

    @property
    def fallback_field(self) -> Json:
        """The field that says that the fallback model answered. Empty if it did not."""
        label = visibility.fallback_of(self.steps, self.sees_trace)
        return {} if label is None else {"fallback": {"model": label or None}}

    @property
    def approval_problem(self) -> str:
        """What the run waits for a person to decide, in words for an API that cannot ask."""
        sentences = []
        for call in self.pending_calls:
            step = call.step
            if step.status in APPROVAL_PROBLEMS:
                sentences.append(f"'{step.name}' {APPROVAL_PROBLEMS[step.status]}.")
            if step.status == Step.Status.NEEDS_SIGN_IN:
                sentences.append(f"Sign in at {sign_in_tickets.url_for(step)} and ask again.")
        return " ".join(sentences)

    def _group_steps(self) -> list[TranscriptPart]:
        parts: list[TranscriptPart] = []
        # Calls that were made together have the same parent place.
        groups: dict[str, TranscriptPart] = {}
        for step in self.steps:
            if step.depth:
                continue
            created_at = step.started_at or self.run.created_at
            is_done = step.status not in Step.OPEN
            if step.speaks:
                message_id = StepId.MESSAGE.from_step(step.pk)
                text = step.response.text
                parts.append(TranscriptPart(message_id, created_at, is_done, step=step, text=text))
            elif step.kind == Step.Kind.TOOL:
                parent_place = step.place.rpartition("/")[0]
                group = groups.get(parent_place)
                if not group:
                    group = TranscriptPart(step.pk, created_at, is_done=True)
                    # A model's step that wrote no text is not shown, so its calls have its tokens.
                    if parts and parts[-1].is_empty:
                        group.step = parts[-1].step
                    groups[parent_place] = group
                    parts.append(group)
                group.calls.append(TranscriptCall(step, self.sees_trace))
                if not is_done:
                    group.is_done = False
        return parts

    def _finish_last_part(self) -> None:
        """Adds an answer that no model wrote, and says whether the last part is done."""
        run = self.run
        parts = self.parts
        # More calls may yet join the last group.
        if run.working and parts and parts[-1].calls:
            parts[-1].is_done = False
        has_answer = bool(run.answer.text) or self._has_blank_answer
        if has_answer and not any(step.speaks for step in run.step_list):
            created_at = run.ended_at or run.created_at
            parts.append(
                TranscriptPart(run.answer_id, created_at, is_done=True, text=run.answer.text)
            )
        # The answer is not done until its citations are final.
        if parts and not (parts[-1].calls or parts[-1].leads_to_calls):
            parts[-1].is_done = not run.working
            parts[-1].is_blank_answer = self._has_blank_answer
            _annotate(parts[-1], run)


def _annotate(answer: TranscriptPart, run: Run) -> None:
    """Marks citations and links to files. The text stays as it was written and streamed."""
    cited = {source.number: source for source in run.cited_list}
    for start, end, number in citations.spans(answer.text, cited):
        answer.annotations.append(Annotation(start, end, cited[number]))
    made_here = [step for step in run.step_list if step.tool_kind != ToolKind.CLIENT]
    shown = [visibility.shown_files(step, sees_trace=False) for step in made_here]
    files = {file.name: file for of_step in shown for file in of_step}
    for link in LINK_TARGET.finditer(answer.text):
        path = link[0].strip("<>").replace("%20", " ")
        name = path.rpartition("/")[2].removeprefix("sandbox:")
        if name in files:
            answer.annotations.append(Annotation(link.start(), link.end(), files[name]))
    answer.pictures = [file for file in files.values() if file.picture]
