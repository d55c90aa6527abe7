"""A run's steps as a page shows them to one asker: the card of each, and what is on it."""

from dataclasses import dataclass, field, replace

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from builder.lib.text import json_as_text
from builder.providers.types import Phase, Usage
from runs.engine import visibility
from runs.engine.models import Attachment, Run, Step
from runs.engine.prompt import tool_results
from runs.tools.base import ToolKind
from runs.tools.cards import CardBody, ShownCall

RESULT_SHOWN = 25_000
# The title of a model's step while it works.
PHASE_TITLES: dict[Phase, Promise] = {
    "queued": _("Waiting for the model to finish another answer"),
    "loading": _("Loading the model"),
    "reading": _("Reading the prompt"),
    "thinking": _("Thinking"),
    "writing": _("Writing"),
}


@dataclass
class StepView:
    """One step's card. Its texts may be lazy, as a stream translates them when it draws them."""

    id: str
    # "model", "summary", "rule", "function", or the name of a built-in tool.
    kind: str
    status: str
    name: str
    label: str
    by_model: bool
    depth: int
    attempts: int
    seconds: float | None
    # Whether it waits for the asker now.
    asking: bool
    icon: str = "bolt"
    title: Promise | str = ""
    body: CardBody = field(default_factory=CardBody)
    result: str = ""

    # Of a tool step.
    target: str = ""
    arguments: list[tuple[str, str]] = field(default_factory=list)
    offers_always_allow: bool = False
    unknown: bool = False
    files: list[Attachment] = field(default_factory=list)

    # Of a model step. `remark` is what the model wrote on its way to a call.
    speaks: bool = False
    usage: Usage | None = None
    remark: str = ""
    thinking: str = ""
    has_prompt_log: bool = False

    @property
    def host(self) -> str:
        """The host in a target such as "GET example.com"."""
        return self.target.partition(" ")[2]


def view_steps(run: Run) -> list[StepView]:
    views = []
    # By their tool, the open cards that a later one will close.
    open_cards: dict[str, StepView] = {}
    for step in _nested_order(run.step_list):
        view = _view_step(run, step)
        card = visibility.card_of(step)
        if card and card.closes_earlier and view.body.is_open:
            earlier = open_cards.get(step.name)
            if earlier:
                earlier.body = replace(earlier.body, is_open=False)
            open_cards[step.name] = view
        views.append(view)
    return views


def _nested_order(steps: list[Step]) -> list[Step]:
    """The steps, with those of a called GPT under the step that called it."""
    gpt_calls = [step for step in steps if step.tool_kind == ToolKind.GPT]

    def path(step: Step) -> list[int]:
        above = [call.position for call in gpt_calls if step.place.startswith(f"{call.place}/")]
        return [*above, step.position]

    return sorted(steps, key=path)


def _view_step(run: Run, step: Step) -> StepView:
    seconds = None
    if step.started_at and step.ended_at:
        seconds = (step.ended_at - step.started_at).total_seconds() or None
    view = StepView(
        id=step.pk,
        kind=step.kind,
        status=step.status,
        name=step.name,
        label=step.label,
        by_model=step.by_model,
        depth=step.depth,
        attempts=step.attempts,
        seconds=seconds,
        asking=step.status in Step.WAITING and run.status == Run.Status.WAITING,
    )
    sees_trace = visibility.can_see_trace(run, step)
    if step.kind == Step.Kind.TOOL:
        _add_tool_call(view, step, sees_trace)
    elif step.kind == Step.Kind.RULE:
        view.icon = "branch"
        view.title = _("Rule")
        view.body = CardBody("chat/steps/rule.html")
    else:
        _add_model_call(view, step, sees_trace)
    return view


def _add_tool_call(view: StepView, step: Step, sees_trace: bool) -> None:
    arguments = visibility.shown_arguments(step, sees_trace)
    view.kind = "function"
    view.title = step.name
    view.target = step.target
    view.arguments = [(name, json_as_text(value)) for name, value in arguments.items()]
    view.offers_always_allow = bool(step.permit)
    view.unknown = step.result.unknown and step.status != Step.Status.ALLOWED
    view.files = visibility.shown_files(step, sees_trace)
    if visibility.can_see_result(step, sees_trace):
        view.result = tool_results.for_model(step)[:RESULT_SHOWN]
    card = visibility.card_of(step)
    if card:
        call = ShownCall(
            arguments=arguments,
            output=step.output or {},
            is_running=step.status == Step.Status.STARTED,
            is_done=step.status == Step.Status.DONE,
        )
        view.arguments = [
            (name, _in_words(value)) for name, value in arguments.items() if value not in (None, [])
        ]
        view.kind = step.name
        view.icon = card.icon
        view.title = card.title
        if card.result and view.result:
            view.result = card.result(call, [each.text for each in step.source_list if each.number])
        view.body = card.body(call)


def _in_words(value: object) -> str:
    """An argument of a built-in tool. A function's stay JSON, as people approve exactly those."""
    if isinstance(value, list):
        return ", ".join(map(json_as_text, value))
    return json_as_text(value)


def _add_model_call(view: StepView, step: Step, sees_trace: bool) -> None:
    response = step.response
    called_tools = bool(response.calls) and step.status == Step.Status.DONE
    view.icon = "spark"
    view.title = _model_title(step, called_tools)
    view.body = CardBody(f"chat/steps/{step.kind}.html")
    view.speaks = step.speaks
    if response.usage.total and sees_trace:
        view.usage = response.usage
    if called_tools and step.speaks:
        view.remark = response.text.strip()
    if not sees_trace:
        view.name = ""
        return
    view.thinking = response.thinking
    view.has_prompt_log = bool(step.sent)
    if not step.speaks:
        view.result = response.text


def _model_title(step: Step, called_tools: bool) -> Promise:
    if step.kind == Step.Kind.SUMMARY:
        return _("Summarise earlier messages")
    if called_tools:
        return _("Chose what to do")
    if step.status == Step.Status.STARTED:
        return PHASE_TITLES["reading"]
    if step.speaks and step.status == Step.Status.DONE:
        return _("Wrote the answer")
    return _("Asked the model")
