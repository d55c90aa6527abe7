"""Makes the prompt for each of a GPT's calls to its model, and sees the call through."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django.utils.functional import cached_property

from builder.gpts.spec import Spec
from builder.providers.errors import ModelError
from builder.providers.models import Model
from builder.providers.types import (
    PICTURE_TOKENS,
    ChatMessage,
    ModelResponse,
    Prompt,
    ToolDefinition,
)
from runs.architectures.context import StepOrigin
from runs.engine import model_step
from runs.engine.errors import PromptTooLong, TokenLimitExceeded
from runs.engine.history import RunHistory
from runs.engine.journal import Journal
from runs.engine.model_choice import ModelChoice
from runs.engine.models import Run, Step
from runs.engine.options import RunOptions
from runs.engine.prompt import fitting, messages, summaries
from runs.engine.prompt.messages import Exchange
from runs.engine.prompt.repeats import Repeats
from runs.engine.run_limits import RunLimits
from runs.tools.toolbox import Toolbox


class ModelCaller:
    """Carries out `Context.call_model` and `Context.give_task` for one GPT in a run."""

    def __init__(
        self,
        journal: Journal,
        history: RunHistory,
        spec: Spec,
        toolbox: Toolbox,
        options: RunOptions,
        is_called: bool,
    ) -> None:
        """`is_called` says that another GPT has called this one."""
        self._journal = journal
        self._history = history
        self._spec = spec
        self._toolbox = toolbox
        self._options = options
        self._is_called = is_called
        self._run = journal.lease.run
        self._limits = RunLimits(journal)
        # A check's result is about the model that it names.
        self._choice = ModelChoice(spec.model, may_fall_back=self._run.replies is None)
        questions = history.questions()
        self.question = questions[-1] if questions else ""
        self.earlier_questions = questions[:-1]
        system_texts = options.system
        if system_texts is None:
            system_texts = history.system_texts()
        self._notes = [*system_texts, *toolbox.notes]
        # The pictures that functions have given in this run, as data URLs. A task is sent them.
        self.result_pictures: list[str] = []

    @property
    def model(self) -> Model:
        return self._choice.model

    @cached_property
    def exchanges(self) -> list[Exchange]:
        branch = self._history.branch
        if self._options.last_messages:
            branch = branch[-self._options.last_messages :]
        return messages.exchanges(branch)

    def replace_conversation(self, question: str) -> None:
        """Has the model see this one message, and nothing else of the conversation."""
        self.question = question
        self.earlier_questions = []
        self.exchanges = [Exchange("", [{"role": "user", "content": question}])]

    def call_model(
        self, place: str, scratchpad: list[ChatMessage], *, offer_tools: bool
    ) -> ModelResponse:
        def make_prompt() -> Prompt:
            tools = []
            if offer_tools and self._options.tool_choice != "none":
                tools = self._toolbox.definitions(self.model.context_size)
            must_answer = bool(self._toolbox.tools) and not offer_tools
            system = messages.system_message(self._run, self._spec, self._notes, must_answer)
            current = self.exchanges[-1].messages + scratchpad
            return Prompt(self._fit_to_context(system, current, tools), tools)

        return self._ask_model(place, StepOrigin(by_model=offer_tools), make_prompt, speaks=True)

    def give_task(
        self,
        place: str,
        origin: StepOrigin,
        task: list[str],
        schema: dict[str, Any] | None = None,
        *,
        speaks: bool = False,
    ) -> ModelResponse:
        def make_prompt() -> Prompt:
            question = self._question_with_pictures()
            text = self._fit_task(task)
            if not (self.question and self.question in text):
                text = f"{question['content']}\n\n{text}".strip()
            system = messages.system_message(self._run, self._spec, self._notes, must_answer=False)
            fitted = self._fit_to_context(system, [question | {"content": text}], tools=[])
            return Prompt(fitted, schema=schema)

        return self._ask_model(place, origin, make_prompt, speaks)

    def _fit_task(self, task: list[str]) -> str:
        room = fitting.prompt_room(self.model.context_size) // 2
        repeats = Repeats(self._history.steps())
        while True:
            text = fitting.join_within(repeats.shorten(task), room)
            if repeats.hold([text]):
                return text

    def _question_with_pictures(self) -> ChatMessage:
        """The user's message, with the newest pictures that functions have given since."""
        question = self.exchanges[-1].question()
        own = question.get("pictures", [])
        most = min(self.model.context_size // 4 // PICTURE_TOKENS, messages.MAX_PICTURES - len(own))
        if most <= 0 or not self.result_pictures:
            return question
        return question | {"pictures": [*own, *self.result_pictures[-most:]]}

    def _ask_model(
        self, place: str, origin: StepOrigin, make_prompt: Callable[[], Prompt], speaks: bool
    ) -> ModelResponse:
        """The model's response. After an overflow or an outage, the prompt is made anew."""
        step = self._journal.find(place)
        if step and step.status == Step.Status.DONE:
            return step.response
        prompt = self._with_settings(make_prompt(), speaks)
        while True:
            step = self._model_step_at(place, origin, speaks)
            try:
                return self._take_model_step(step, prompt)
            except ModelError as error:
                has_spoken = prompt.is_irrevocable and step.response.text
                if has_spoken or not self._choice.recover(error, prompt):
                    raise self._choice.explained(error) from None
                self._journal.set_aside(step)
                try:
                    prompt = self._with_settings(make_prompt(), speaks)
                except PromptTooLong:
                    raise self._choice.too_long(error) from None

    def _model_step_at(self, place: str, origin: StepOrigin, speaks: bool) -> Step:
        self._limits.check_model_calls()
        return self._journal.find_or_add(
            place,
            kind=Step.Kind.MODEL,
            name=self.model.label,
            label=origin.label,
            by_model=origin.by_model,
            # The answer of a called GPT is a tool's result, and not the run's answer.
            speaks=speaks and not self._is_called,
        )

    def _take_model_step(self, step: Step, prompt: Prompt) -> ModelResponse:
        has_pictures = any("pictures" in message for message in self.exchanges[-1].messages)
        return model_step.call_model(
            self._journal,
            step,
            self.model,
            prompt,
            pictures_left_out=has_pictures and not self.model.sees,
            is_fallback=self._choice.is_fallback,
        )

    def _with_settings(self, prompt: Prompt, speaks: bool) -> Prompt:
        prompt = replace(
            prompt,
            settings=self._model_settings(speaks, has_tools=bool(prompt.tools)),
            is_irrevocable=speaks and self._options.streamed,
            instructions=self._spec.instructions,
        )
        return self._choice.adjust(prompt)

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
            definition = self._toolbox.definition_of(choice["function"]["name"])
            if definition:
                return choice | {"function": {"name": definition.name}}
        return choice

    def _fit_to_context(
        self, system: ChatMessage, current: list[ChatMessage], tools: list[ToolDefinition]
    ) -> list[ChatMessage]:
        """The messages of a prompt. Exchanges that do not fit are summarised, or else dropped."""
        model = self.model
        # A small model answers from the newest result, and does not look up what it refers to.
        steps = [] if model.is_small else self._history.steps()
        while True:
            summary, unsummarised = summaries.latest(self._history.steps(), self.exchanges)
            *earlier, last = unsummarised
            exchanges = [*earlier, Exchange(last.id, current)]
            exchanges = messages.for_model(exchanges, model)
            opening = [system, *summaries.as_messages(summary, model)]
            tokens_left = self._limits.prompt_tokens_left()
            try:
                fitted = fitting.fit_without_repeats(
                    Repeats(steps), opening, exchanges, tools, model.context_size, tokens_left
                )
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
