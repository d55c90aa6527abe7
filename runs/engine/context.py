"""The context that an architecture runs in: each thing that it asks for becomes a step."""

from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from builder.flows.defaults import SEARCH_KNOWLEDGE
from builder.gpts.models import GPT, Version
from builder.gpts.queries import opens_files
from builder.knowledge.questions import is_small_talk
from builder.providers.errors import ModelError
from builder.providers.types import (
    HALTED,
    ChatMessage,
    ModelResponse,
    ToolCall,
    ToolDefinition,
)
from runs.architectures import ARCHITECTURES
from runs.architectures.context import Observation, StepOrigin
from runs.drafting.builder import build
from runs.engine import queries, tool_step
from runs.engine.errors import LimitExceeded
from runs.engine.history import RunHistory
from runs.engine.journal import Journal
from runs.engine.model_caller import ModelCaller
from runs.engine.models import Step
from runs.engine.options import RunOptions
from runs.engine.prompt import messages, tool_results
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
        # An API call's options and system messages are for the GPT that it named.
        self._options = RunOptions(system=[]) if calling_gpts else self._run.options
        self._caller = ModelCaller(
            journal, history, self._spec, self._toolbox, self._options, bool(calling_gpts)
        )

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

    @property
    def question(self) -> str:
        return self._caller.question

    @property
    def earlier_questions(self) -> list[str]:
        return self._caller.earlier_questions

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
        return self._caller.call_model(place, scratchpad, offer_tools=offer_tools)

    def give_task(
        self,
        place: str,
        origin: StepOrigin,
        task: list[str],
        schema: dict[str, Any] | None = None,
        *,
        speaks: bool = False,
    ) -> ModelResponse:
        return self._caller.give_task(place, origin, task, schema, speaks=speaks)

    def call_tools(
        self, place: str, calls: list[ToolCall], origin: StepOrigin | None = None
    ) -> list[Observation]:
        steps = tool_step.call_tools(
            self._journal, place, calls, self._toolbox, origin or StepOrigin(), self._call_gpt
        )
        observations = [
            Observation(
                call,
                text=tool_results.for_model(step) or tool_results.GONE,
                plain=tool_results.for_person(step),
                failed=step.status == Step.Status.FAILED,
                denied=step.status == Step.Status.DENIED,
                unknown=step.result.unknown,
                pictures=messages.data_urls(tool_results.pictures(step)),
                has_sources=any(source.number for source in step.source_list),
                has_rows=any(source.rows for source in step.source_list),
                without_rows=tool_results.without_rows(step),
            )
            for call, step in zip(calls, steps, strict=True)
        ]
        for observation in observations:
            self._caller.result_pictures += observation.pictures
        return observations

    def find_tool(self, name: str) -> ToolDefinition | None:
        return self._toolbox.definition_of(name)

    @property
    def needs_tool_calling(self) -> bool:
        # A request's own functions are only on offer, unless it asks for a call.
        version = self._run.version
        own = version.spec if version and not self._calling_gpts else self._spec
        own_names = {function.name for function in own.functions}
        has_functions = any(function.name in own_names for function in self._spec.functions)
        is_forced = self._options.tool_choice not in (None, "none")
        return has_functions or is_forced or bool(self._spec.tools)

    def record_rule(self, place: str, origin: StepOrigin, next_node: str) -> None:
        step = self._journal.find_or_add(
            place, kind=Step.Kind.RULE, name=next_node, label=origin.label, by_model=origin.by_model
        )
        if step.is_new:
            self._journal.record(step, Step.Status.DONE)

    def _needs_no_search(self) -> bool:
        """Whether a standard flow that only searches and answers has been greeted or thanked."""
        spec = self._spec
        kind = spec.architecture.kind
        only_searches = kind in ("single", "chain") or (
            kind == "machine" and not (spec.functions or spec.tools)
        )
        if not only_searches or spec.architecture.steps:
            return False
        return is_small_talk(self.question) and self.find_tool(SEARCH_KNOWLEDGE) is not None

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
        called._caller.replace_conversation((step.arguments or {})["message"])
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


def _as_tool_result(answer: ModelResponse) -> ToolResult:
    # Part of an answer can be false: "Take 25" may have been going to be "Take 250 mg".
    if answer.finish in UNFINISHED:
        return ToolResult(text=UNFINISHED[answer.finish], failed=True)
    if not answer.text.strip():
        return ToolResult(text="It gave no answer.", failed=True)
    return ToolResult(text=answer.text, failed=answer.finish == HALTED)
