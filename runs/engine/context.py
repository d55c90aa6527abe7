from dataclasses import replace
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from builder.gpts.models import GPT, Version
from builder.providers.errors import ModelError
from builder.providers.models import Model
from builder.providers.types import (
    ChatMessage,
    ModelResponse,
    Prompt,
    ToolCall,
    ToolDefinition,
    without_pictures,
)
from runs.architectures import ARCHITECTURES
from runs.architectures.context import Observation, StepOrigin
from runs.engine import model_step, prompt, summaries, tool_step
from runs.engine.budget import LimitExceeded
from runs.engine.history import RunHistory
from runs.engine.journal import Journal
from runs.engine.models import Message, Step
from runs.engine.options import RunOptions
from runs.tools.base import ToolContext, ToolResult
from runs.tools.toolbox import Toolbox

MAX_DEPTH = 3
MAX_MODEL_CALLS = 300
# By the way that a called GPT's answer ended, what its caller is told in place of it.
UNFINISHED = {
    "length": "Its answer was cut off at the length limit, so it cannot be used. Ask for less.",
    "content_filter": "Its answer was stopped by a content filter, so it cannot be used.",
}


class RunContext:
    """`runs.architectures.context.Context`, on a journal."""

    def __init__(
        self,
        journal: Journal,
        past: RunHistory,
        setting: ToolContext,
        callers: tuple[str | None, ...] = (),
    ) -> None:
        self._journal, self._past, self._setting, self._callers = journal, past, setting, callers
        self._run, self._spec = journal.lease.run, setting.spec
        self._toolbox = Toolbox(setting)
        self._terms = RunOptions() if callers else self._run.terms
        asked = (m.text for m in reversed(past.branch) if m.role == Message.Role.USER)
        self.question = next(asked, "")
        given = [m.text for m in past.branch if m.role == Message.Role.SYSTEM and not callers]
        given = given if self._terms.system is None else self._terms.system
        self._notes = [*given, *self._toolbox.notes]

    @classmethod
    def of(cls, journal: Journal) -> "RunContext":
        run, past = journal.lease.run, RunHistory(journal)
        if not run.asker:
            raise LimitExceeded(_("The key that asked has been revoked."))
        if not (run.owner_id and (run.version_id or run.snapshot_id)):
            raise LimitExceeded(_("This GPT has been deleted."))
        setting = ToolContext(run.spec, run.owner_id, run.gpt_id, run.asker, past, run.replies)
        return cls(journal, past, setting)

    def answer(self) -> ModelResponse:
        try:
            if faults := self._spec.faults():
                raise ModelError(faults[0])
            rung = self._spec.architecture
            rung = rung.model_copy(update={"max_steps": rung.max_steps + self._terms.rounds})
            spec = self._spec.model_copy(update={"architecture": rung})
            return ARCHITECTURES[rung.kind](self, spec)
        finally:
            self._toolbox.close()

    def model(self, place: str, scratchpad: list[ChatMessage], *, tools: bool) -> ModelResponse:
        if done := self._done(place):
            return done
        found = self._past.gathered("tools")
        may_call = tools and self._terms.tool_choice != "none"
        tool_definitions = (
            self._toolbox.tool_definitions(found, self._model.context_size) if may_call else []
        )
        first = prompt.system(
            self._run, self._spec, self._notes, bool(self._toolbox.tools) and not tools
        )
        messages = self._within_context(
            first, self._history[-1].messages + scratchpad, tool_definitions
        )
        return self._ask(
            place, StepOrigin(by_model=tools), Prompt(messages, tool_definitions), speaks=True
        )

    def ask(
        self,
        place: str,
        origin: StepOrigin,
        task: list[str],
        schema: dict[str, Any] | None = None,
        *,
        speaks: bool = False,
    ) -> ModelResponse:
        if done := self._done(place):
            return done
        asked = (m for m in self._history[-1].messages if m["role"] == "user")
        question = next(asked, {"role": "user", "content": ""})
        written = prompt.fitted(task, prompt.room_in(self._model.context_size) // 2)
        if not (self.question and self.question in written):
            written = f"{question['content']}\n\n{written}".strip()
        first = prompt.system(self._run, self._spec, self._notes, False)
        messages = self._within_context(first, [question | {"content": written}], [])
        return self._ask(place, origin, Prompt(messages, schema=schema), speaks)

    def tools(
        self, place: str, calls: list[ToolCall], origin: StepOrigin | None = None
    ) -> list[Observation]:
        steps = tool_step.call_all(
            self._journal, place, calls, self._toolbox, origin or StepOrigin(), self._nested
        )
        return [
            Observation(
                call,
                step.text_for_model or prompt.GONE,
                step.plain,
                failed=step.status == Step.Status.FAILED,
                denied=step.status == Step.Status.DENIED,
                unknown=step.result.unknown,
            )
            for call, step in zip(calls, steps, strict=True)
        ]

    def tool(self, name: str) -> ToolDefinition | None:
        return next(
            (
                t.definition
                for t in self._toolbox.tools.values()
                if (t.title or t.definition.name) == name
            ),
            None,
        )

    def note(self, place: str, origin: StepOrigin, text: str) -> None:
        step = self._journal.step(place, kind=Step.Kind.RULE, name=text, **vars(origin))
        if not step.status:
            self._journal.mark(step, Step.Status.DONE)

    def _done(self, place: str) -> ModelResponse | None:
        step = self._journal.find(place)
        return step.turn if step and step.status == Step.Status.DONE else None

    def _ask(self, place: str, origin: StepOrigin, sent: Prompt, speaks: bool) -> ModelResponse:
        if sum(step.kind == Step.Kind.MODEL for step in self._under_terms) >= MAX_MODEL_CALLS:
            raise ModelError(_("This answer has called the model 300 times, which is the limit."))
        about = {"name": self._model.label, "speaks": speaks and not self._callers, **vars(origin)}
        sent = replace(
            sent, tuning=self._tuning(sent, speaks), once=speaks and self._terms.streamed
        )
        step = self._journal.step(place, kind=Step.Kind.MODEL, **about)
        blind = not self._model.sees and any("pictures" in m for m in self._history[-1].messages)
        return model_step.ask(self._journal, step, self._model, sent, blind)

    def _tuning(self, sent: Prompt, speaks: bool) -> dict[str, Any]:
        tuning, choice = (
            self._spec.tuning.sent(speaks, bool(sent.tool_definitions)),
            self._terms.tool_choice,
        )
        is_first = not any(s.kind == Step.Kind.MODEL and s.ended_at for s in self._under_terms)
        if sent.tool_definitions and choice and is_first:
            # The model may know the function by another name.
            if isinstance(choice, dict) and (definition := self.tool(choice["function"]["name"])):
                choice = choice | {"function": {"name": definition.name}}
            tuning["tool_choice"] = choice
        if left := self._left("completion_tokens"):
            tuning["max_tokens"] = left
        return tuning

    def _left(self, tokens: str) -> int | None:
        if not (most := getattr(self._run.terms, f"max_{tokens}")):
            return None
        if (left := most - sum(getattr(step, tokens) for step in self._under_terms)) <= 0:
            raise LimitExceeded(f"max_{tokens}")
        return int(left)

    @property
    def _under_terms(self) -> list[Step]:
        return [s for s in self._journal.steps.values() if s.position >= self._run.terms.since]

    def _within_context(
        self, first: ChatMessage, current: list[ChatMessage], tool_definitions: list[ToolDefinition]
    ) -> list[ChatMessage]:
        model = self._model
        while True:
            summary, (*earlier, last) = summaries.latest(self._past.steps(), self._history)
            history = [*earlier, prompt.Exchange(last.id, current)]
            if not model.sees:
                history = [
                    prompt.Exchange(e.id, list(map(without_pictures, e.messages))) for e in history
                ]
            start = [first, *summaries.as_messages(summary, model)]
            if left := self._left("prompt_tokens"):
                try:
                    return prompt.fit(start, history, tool_definitions, model.context_size, left)[0]
                except ModelError:
                    raise LimitExceeded("max_prompt_tokens") from None
            messages, dropped = prompt.fit(start, history, tool_definitions, model.context_size)
            if not (dropped and summaries.extend(self._journal, model, summary, earlier, dropped)):
                return messages

    def _nested(self, step: Step, gpt_id: str) -> ToolResult:
        """Has another GPT answer, with its steps in this run's journal. It is told nothing of the
        conversation but the message."""
        callers = (*self._callers, self._setting.gpt_id)
        if gpt_id in callers or len(callers) > MAX_DEPTH:
            return ToolResult(
                text="Not called: GPTs may not call each other in a circle, or over three deep.",
                failed=True,
            )
        if not (version := self._version(step, gpt_id)):
            return ToolResult(
                text="That GPT is no longer published, or no longer shared.", failed=True
            )
        spec = version.spec
        spec.open_files |= version.gpt.opens_files_to(self._setting.asker)
        setting = replace(self._setting, spec=spec, owner_id=version.gpt.owner_id, gpt_id=gpt_id)
        inner = RunContext(self._journal.within(step, version), self._past, setting, callers)
        inner.question = (step.arguments or {})["message"]
        inner._history = [prompt.Exchange("", [{"role": "user", "content": inner.question}])]
        try:
            return _as_result(inner.answer())
        except ModelError as error:
            return ToolResult(text=str(error), failed=True)

    def _version(self, step: Step, gpt_id: str) -> Version | None:
        """The one that it began with, if this run has been here before."""
        gpt = GPT.objects.usable_by(self._setting.owner_id).filter(pk=gpt_id).first()
        begun = (
            s.version for s in self._journal.steps.values() if s.place.startswith(f"{step.place}/")
        )
        return next(begun, gpt.published) if gpt else None

    @cached_property
    def _model(self) -> Model:
        return Model.objects.resolve(self._spec.model)

    @cached_property
    def _history(self) -> list[prompt.Exchange]:
        kept = self._past.branch[-(self._terms.last_messages or 0) :]
        return prompt.exchanges(kept, self._spec.model)


def _as_result(answer: ModelResponse) -> ToolResult:
    """Part of an answer can be false: "Take 25" may have been going to be "Take 250 mg"."""
    if answer.finish in UNFINISHED:
        return ToolResult(text=UNFINISHED[answer.finish], failed=True)
    if not answer.text.strip():
        return ToolResult(text="It gave no answer.", failed=True)
    return ToolResult(text=answer.text, failed=answer.finish == "halted")
