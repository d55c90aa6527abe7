"""The context that an architecture runs in: each thing that it asks for becomes a step."""

from dataclasses import replace
from typing import Any

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from builder.gpts.models import GPT, Version
from builder.gpts.queries import opens_files
from builder.providers.errors import ModelError
from builder.providers.models import Model
from builder.providers.types import (
    HALTED,
    ChatMessage,
    ModelResponse,
    Prompt,
    ToolCall,
    ToolDefinition,
)
from runs.architectures import ARCHITECTURES
from runs.architectures.context import Observation, StepOrigin
from runs.drafting.builder import build
from runs.engine import model_step, queries, tool_step
from runs.engine.errors import LimitExceeded, PromptTooLong, TokenLimitExceeded
from runs.engine.history import RunHistory
from runs.engine.journal import Journal
from runs.engine.models import Run, Step
from runs.engine.options import RunOptions
from runs.engine.prompt import fitting, messages, summaries, tool_results
from runs.engine.prompt.messages import Exchange
from runs.engine.run_limits import RunLimits
from runs.engine.small_talk import is_small_talk
from runs.tools.base import ToolContext, ToolResult
from runs.tools.toolbox import Toolbox

# How many GPTs deep a call may go.
MAX_DEPTH = 3
# By the way that a called GPT's answer ended, what its caller is told in place of it.
UNFINISHED = {
    "length": "Its answer was cut off at the length limit, so it cannot be used. Ask for less.",
    "content_filter": "Its answer was stopped by a content filter, so it cannot be used.",
}


class RunContext:
    """Carries out `runs.architectures.context.Context` for one GPT, on a run's journal.

    A GPT that another calls gets a context of its own, on the same journal.
    """

    def __init__(
        self,
        journal: Journal,
        history: RunHistory,
        tool_context: ToolContext,
        calling_gpts: tuple[str | None, ...] = (),
    ) -> None:
        self._journal = journal
        self._history = history
        self._tool_context = tool_context
        self._calling_gpts = calling_gpts
        self._run = journal.lease.run
        self._spec = tool_context.spec
        self._toolbox = Toolbox(tool_context)
        self._limits = RunLimits(journal)
        questions = history.questions()
        self.question = questions[-1] if questions else ""
        # An API call's options and system messages are for the GPT that it named.
        self._options = RunOptions(system=[]) if calling_gpts else self._run.options
        system_texts = self._options.system
        if system_texts is None:
            system_texts = history.system_texts()
        self._notes = [*system_texts, *self._toolbox.notes]

    @classmethod
    def for_journal(cls, journal: Journal) -> "RunContext":
        run = journal.lease.run
        if not run.asker:
            raise LimitExceeded(_("The key that asked has been revoked."))
        if not (run.owner_id and (run.version_id or run.snapshot_id)):
            raise LimitExceeded(_("This GPT has been deleted."))
        queries.load_version_of(run)
        history = RunHistory(journal)
        tool_context = ToolContext(
            spec=run.spec,
            owner_id=run.owner_id,
            gpt_id=run.gpt_id,
            asker=run.asker,
            conversation=history,
            check_replies=run.replies,
        )
        return cls(journal, history, tool_context)

    def run_architecture(self) -> ModelResponse:
        """Runs the GPT's architecture from the top, and returns its answer."""
        try:
            if self._history.is_in_create_tab:
                return build(self, self._history)
            faults = self._spec.faults()
            if faults:
                raise ModelError(faults[0])
            if self._needs_no_search():
                origin = StepOrigin(by_model=False)
                return self.give_task("reply", origin, [], speaks=True)
            # Each round that an API client runs itself is on top of the GPT's own limit.
            max_steps = self._spec.architecture.max_steps + self._options.rounds
            architecture = self._spec.architecture.model_copy(update={"max_steps": max_steps})
            spec = self._spec.model_copy(update={"architecture": architecture})
            return ARCHITECTURES[architecture.kind](self, spec)
        finally:
            self._toolbox.close()

    def call_model(
        self, place: str, scratchpad: list[ChatMessage], *, offer_tools: bool
    ) -> ModelResponse:
        recorded = self._recorded_response(place)
        if recorded:
            return recorded
        tools = []
        if offer_tools and self._options.tool_choice != "none":
            tools = self._toolbox.definitions(self._model.context_size)
        must_answer = bool(self._toolbox.tools) and not offer_tools
        system = messages.system_message(self._run, self._spec, self._notes, must_answer)
        fitted = self._fit_to_context(system, self._exchanges[-1].messages + scratchpad, tools)
        origin = StepOrigin(by_model=offer_tools)
        return self._take_model_step(place, origin, Prompt(fitted, tools), speaks=True)

    def give_task(
        self,
        place: str,
        origin: StepOrigin,
        task: list[str],
        schema: dict[str, Any] | None = None,
        *,
        speaks: bool = False,
    ) -> ModelResponse:
        recorded = self._recorded_response(place)
        if recorded:
            return recorded
        question = self._exchanges[-1].question()
        text = fitting.join_within(task, fitting.prompt_room(self._model.context_size) // 2)
        if not (self.question and self.question in text):
            text = f"{question['content']}\n\n{text}".strip()
        system = messages.system_message(self._run, self._spec, self._notes, must_answer=False)
        fitted = self._fit_to_context(system, [question | {"content": text}], tools=[])
        return self._take_model_step(place, origin, Prompt(fitted, schema=schema), speaks)

    def call_tools(
        self, place: str, calls: list[ToolCall], origin: StepOrigin | None = None
    ) -> list[Observation]:
        steps = tool_step.call_tools(
            self._journal, place, calls, self._toolbox, origin or StepOrigin(), self._call_gpt
        )
        return [
            Observation(
                call,
                text=tool_results.for_model(step) or tool_results.GONE,
                plain=tool_results.for_person(step),
                failed=step.status == Step.Status.FAILED,
                denied=step.status == Step.Status.DENIED,
                unknown=step.result.unknown,
                pictures=messages.data_urls(tool_results.pictures(step)),
            )
            for call, step in zip(calls, steps, strict=True)
        ]

    def find_tool(self, name: str) -> ToolDefinition | None:
        for tool in self._toolbox.tools.values():
            if tool.name == name:
                return tool.definition
        return None

    def record_rule(self, place: str, origin: StepOrigin, next_node: str) -> None:
        step = self._journal.find_or_add(
            place, kind=Step.Kind.RULE, name=next_node, label=origin.label, by_model=origin.by_model
        )
        if step.is_new:
            self._journal.record(step, Step.Status.DONE)

    def _needs_no_search(self) -> bool:
        """Whether a small model's standard single call has only been greeted or thanked."""
        architecture = self._spec.architecture
        if architecture.kind != "single" or architecture.steps:
            return False
        return is_small_talk(self.question) and self._model.is_small

    def _recorded_response(self, place: str) -> ModelResponse | None:
        step = self._journal.find(place)
        if step and step.status == Step.Status.DONE:
            return step.response
        return None

    def _take_model_step(
        self, place: str, origin: StepOrigin, prompt: Prompt, speaks: bool
    ) -> ModelResponse:
        self._limits.check_model_calls()
        prompt = replace(
            prompt,
            settings=self._model_settings(speaks, has_tools=bool(prompt.tools)),
            is_irrevocable=speaks and self._options.streamed,
        )
        step = self._journal.find_or_add(
            place,
            kind=Step.Kind.MODEL,
            name=self._model.label,
            label=origin.label,
            by_model=origin.by_model,
            # The answer of a called GPT is a tool's result, and not the run's answer.
            speaks=speaks and not self._calling_gpts,
        )
        has_pictures = any("pictures" in message for message in self._exchanges[-1].messages)
        pictures_left_out = has_pictures and not self._model.sees
        return model_step.call_model(self._journal, step, self._model, prompt, pictures_left_out)

    def _model_settings(self, speaks: bool, has_tools: bool) -> dict[str, Any]:
        settings = self._spec.tuning.for_prompt(speaks, has_tools)
        choice = self._options.tool_choice
        if choice and has_tools and not self._limits.has_called_model():
            settings["tool_choice"] = self._with_offered_name(choice)
        tokens_left = self._limits.completion_tokens_left()
        if tokens_left:
            settings["max_tokens"] = tokens_left
        return settings

    def _with_offered_name(self, choice: str | dict[str, Any]) -> str | dict[str, Any]:
        """A `tool_choice` that names its function as the model knows it."""
        if isinstance(choice, dict):
            definition = self.find_tool(choice["function"]["name"])
            if definition:
                return choice | {"function": {"name": definition.name}}
        return choice

    def _fit_to_context(
        self, system: ChatMessage, current: list[ChatMessage], tools: list[ToolDefinition]
    ) -> list[ChatMessage]:
        """The messages of a prompt. Exchanges that do not fit are summarised, or else dropped."""
        model = self._model
        while True:
            summary, unsummarised = summaries.latest(self._history.steps(), self._exchanges)
            *earlier, last = unsummarised
            exchanges = [*earlier, Exchange(last.id, current)]
            exchanges = messages.for_model(exchanges, model)
            opening = [system, *summaries.as_messages(summary, model)]
            tokens_left = self._limits.prompt_tokens_left()
            try:
                fitted = fitting.fit(opening, exchanges, tools, model.context_size, tokens_left)
            except PromptTooLong:
                if tokens_left:
                    raise TokenLimitExceeded(Run.ErrorCode.MAX_PROMPT_TOKENS) from None
                raise
            if fitted.dropped_count and self._options.keeps_history:
                raise PromptTooLong(model.context_size)
            # Under a limit on prompt tokens, a summary would only use more of them.
            if tokens_left or not fitted.dropped_count:
                return fitted.messages
            if not summaries.extend(self._journal, model, summary, earlier, fitted.dropped_count):
                return fitted.messages

    def _call_gpt(self, step: Step, gpt_id: str) -> ToolResult:
        """Has another GPT answer a message. It is told nothing else of the conversation."""
        calling_gpts = (*self._calling_gpts, self._tool_context.gpt_id)
        if gpt_id in calling_gpts or len(calling_gpts) > MAX_DEPTH:
            return ToolResult(
                text="Not called: GPTs may not call each other in a circle, or over three deep.",
                failed=True,
            )
        version = self._version_to_call(step, gpt_id)
        if not version:
            return ToolResult(
                text="That GPT is no longer published, or no longer shared.", failed=True
            )
        spec = version.spec
        spec.open_files = spec.open_files or opens_files(gpt_id, self._tool_context.asker)
        tool_context = replace(
            self._tool_context, spec=spec, owner_id=version.gpt.owner_id, gpt_id=gpt_id
        )
        journal = self._journal.nested_under(step, version)
        called = RunContext(journal, self._history, tool_context, calling_gpts)
        called.question = (step.arguments or {})["message"]
        called._exchanges = [Exchange("", [{"role": "user", "content": called.question}])]
        try:
            return _as_tool_result(called.run_architecture())
        except ModelError as error:
            return ToolResult(text=str(error), failed=True)

    def _version_to_call(self, step: Step, gpt_id: str) -> Version | None:
        """The GPT's published version, or the one that this step began with before a pause."""
        gpt = GPT.objects.usable_by(self._tool_context.owner_id).filter(pk=gpt_id).first()
        if not gpt:
            return None
        for earlier in self._journal.steps.values():
            if earlier.place.startswith(f"{step.place}/"):
                return earlier.version
        return gpt.published

    @cached_property
    def _model(self) -> Model:
        return Model.objects.resolve(self._spec.model)

    @cached_property
    def _exchanges(self) -> list[Exchange]:
        branch = self._history.branch
        if self._options.last_messages:
            branch = branch[-self._options.last_messages :]
        return messages.exchanges(branch)


def _as_tool_result(answer: ModelResponse) -> ToolResult:
    # Part of an answer can be false: "Take 25" may have been going to be "Take 250 mg".
    if answer.finish in UNFINISHED:
        return ToolResult(text=UNFINISHED[answer.finish], failed=True)
    if not answer.text.strip():
        return ToolResult(text="It gave no answer.", failed=True)
    return ToolResult(text=answer.text, failed=answer.finish == HALTED)
