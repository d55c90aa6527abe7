"""A run as every API shows it: things said and calls made, by turns."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime

from builder.flows.defaults import ASK_USER
from runs.engine import citations, queries, sign_in_tickets, visibility
from runs.engine.models import Attachment, Message, Run, Source, Step
from runs.engine.prompt import tool_results
from runs.tools.base import ToolKind

APPROVAL = "gptsmith_approval"
TOKEN_LIMITS = (Run.ErrorCode.MAX_PROMPT_TOKENS, Run.ErrorCode.MAX_COMPLETION_TOKENS)
FINISHES = {"length": "max_completion_tokens", "content_filter": "content_filter"}
REFUSALS = {
    "waiting": "needs approval, so it was not called",
    "sign_in": "needs you to sign in, so it was not called",
    "unknown": "may or may not have been carried out, and only a person may repeat it",
}
FILE_LINK = re.compile(r"(?<=\]\()[^)\n]{1,500}(?=\))")


@dataclass(frozen=True)
class TranscriptCall:
    step: Step
    whole: bool

    @property
    def id(self) -> str:
        return self.step.pk.replace("step_", "call_")

    @property
    def is_clients(self) -> bool:
        """Whether the caller was asked, and gives or gave the result."""
        asks = self.step.tool_kind == ToolKind.CLIENT or (
            self.step.label and self.built_in == ASK_USER
        )
        return bool(asks) and self.step.status != Step.Status.FAILED

    @property
    def built_in(self) -> str:
        return self.step.built_in_tool

    @property
    def arguments(self) -> str:
        return json.dumps(self.step.arguments or {}, ensure_ascii=False)

    @property
    def output(self) -> str | None:
        if self.step.output and visibility.can_see_result(self.step, self.whole):
            return tool_results.for_model(self.step)
        return None

    @property
    def found(self) -> list[Source]:
        return [s for s in self.step.source_list if s.document_id and self.whole]

    @property
    def question(self) -> dict[str, str]:
        """For a waiting step: the function that the caller is to answer."""
        if self.step.status == Step.Status.ASKED:
            return {"name": self.step.name, "arguments": self.arguments}
        about = {
            "reason": self.step.status.replace("waiting", "approval"),
            "function": self.step.name,
            "target": self.step.target,
            "arguments": self.step.arguments,
        }
        if self.step.status == Step.Status.SIGN_IN:
            about["url"] = sign_in_tickets.url_for(self.step)
        return {"name": APPROVAL, "arguments": json.dumps(about, ensure_ascii=False)}


@dataclass(frozen=True)
class Annotation:
    """A stretch of text that stands for a source or for a file."""

    start: int
    end: int
    target: Source | Attachment


@dataclass
class TranscriptPart:
    """Something said or, if it has calls, some calls that were made together."""

    id: str
    position: int
    created_at: datetime
    done: bool
    # The model's step that it came from, where its tokens are counted.
    step: Step | None = None
    text: str = ""
    notes: list[Annotation] = field(default_factory=list)
    pictures: list[Attachment] = field(default_factory=list)
    calls: list[TranscriptCall] = field(default_factory=list)

    @property
    def step_id(self) -> str:
        return self.id.replace("msg_", "step_")

    @property
    def cut_off(self) -> bool:
        step = self.step
        return bool(step and (step.status != Step.Status.DONE or step.response.finish in FINISHES))


class Transcript:
    def __init__(self, run: Run, whole: bool, since: int = 0) -> None:
        queries.load_steps([run])
        self.run, self.whole = run, whole and visibility.can_see_trace(run)
        self.steps = [step for step in run.step_list if step.position >= since]
        self.asking = [
            TranscriptCall(step, self.whole)
            for step in run.step_list
            if step.status in Step.ASKING and run.status == Run.Status.WAITING
        ]
        self.parts = self._parts()
        # Read now, as streams are written on the event loop, which cannot use the database.
        shows_spec = self.whole and run.conversation_id.startswith("thread_")
        self.spec = run.spec if shows_spec or run.status == Run.Status.FAILED else None

    @property
    def said(self) -> list[TranscriptPart]:
        return [part for part in self.parts if part.text]

    @property
    def tokens(self) -> tuple[int, int]:
        return sum(s.prompt_tokens for s in self.steps), sum(
            s.completion_tokens for s in self.steps
        )

    @property
    def incomplete(self) -> str:
        """Why it ended early, where that is no failure."""
        if self.run.error_code in TOKEN_LIMITS:
            return self.run.error_code
        ended = self.run.status == Run.Status.FAILED and self.steps and self.steps[-1].speaks
        return FINISHES.get(self.steps[-1].response.finish, "") if ended else ""

    @property
    def error(self) -> dict[str, str] | None:
        if self.incomplete or self.run.status not in (Run.Status.FAILED, Run.Status.LIMITED):
            return None
        if self.run.status == Run.Status.LIMITED:
            return {"code": "rate_limit_exceeded", "message": self.run.error}
        return {"code": "server_error", "message": visibility.error_of(self.run, self.whole)}

    @property
    def cannot_wait(self) -> str:
        """For an API that cannot ask a person: what it would have had to ask about."""
        steps = (call.step for call in self.asking if call.step.status in REFUSALS)
        reasons = []
        for step in steps:
            reasons.append(f"'{step.name}' {REFUSALS[step.status]}.")
            if step.status == Step.Status.SIGN_IN:
                reasons.append(f"Sign in at {sign_in_tickets.url_for(step)} and ask again.")
        return " ".join(reasons)

    def _parts(self) -> list[TranscriptPart]:
        run, groups = self.run, dict[str, TranscriptPart]()
        parts: list[TranscriptPart] = []
        for step in (step for step in self.steps if not step.depth):
            time, done = step.started_at or run.created_at, step.status not in Step.OPEN
            if step.speaks:
                pk = step.pk.replace("step_", "msg_")
                parts.append(
                    TranscriptPart(pk, step.position, time, done, step, step.response.text)
                )
            elif step.kind == Step.Kind.TOOL:
                if (place := step.place.rpartition("/")[0]) not in groups:
                    silent = parts and not (parts[-1].text or parts[-1].calls)
                    groups[place] = TranscriptPart(
                        step.pk, step.position, time, True, parts[-1].step if silent else None
                    )
                    parts.append(groups[place])
                groups[place].calls.append(TranscriptCall(step, self.whole))
                groups[place].done &= done
        # More calls may yet join the last group.
        if run.working and parts and parts[-1].calls:
            parts[-1].done = False
        if run.answer.text and not any(step.speaks for step in run.step_list):
            last = len(run.step_list)
            parts.append(
                TranscriptPart(
                    run.answer_id, last, run.ended_at or run.created_at, True, None, run.answer.text
                )
            )
        # The answer is not done until its citations are settled.
        if parts and not parts[-1].calls and not (parts[-1].step and parts[-1].step.response.calls):
            parts[-1].done = not run.working
            self._annotate(parts[-1])
        return parts

    def _annotate(self, part: TranscriptPart) -> None:
        """The text stays as the model wrote it, which is how it was streamed."""
        cited = {source.number: source for source in self.run.cited_list}
        for start, end, number in citations.places(part.text, cited):
            part.notes.append(Annotation(start, end, cited[number]))
        made = {file.name: file for step in self.run.step_list for file in step.file_list}
        for link in FILE_LINK.finditer(part.text):
            if file := made.get(
                link[0].strip("<>").replace("%20", " ").rpartition("/")[2].removeprefix("sandbox:")
            ):
                part.notes.append(Annotation(link.start(), link.end(), file))
        part.pictures = [file for file in made.values() if file.picture]


def delete_text(run: Run, pk: str) -> None:
    """Deletes what was said. The calls around it stay."""
    part = next(part for part in Transcript(run, True).said if part.id == pk)
    if part.step:
        part.step.output = part.step.response.model_copy(update={"text": ""}).model_dump()
        part.step.save(update_fields=["output"])
    if not (part.step and part.step.response.calls):
        Message.objects.filter(pk=run.answer_id).update(text="")
