"""What a person may see of a run. Pages show these values, and never a Run or a Step."""

import json
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from builder.lib import sql
from builder.providers.types import Usage
from runs.architectures.flow import ASK_USER
from runs.engine import queries
from runs.engine.models import Attachment, Conversation, Run, Source, Step
from runs.tools.builtin import interpreter, plan

RESULT_SHOWN = 25_000
UNCITED_SHOWN = 20


@dataclass(frozen=True)
class StepView:
    id: str
    kind: str  # model, summary, function, or the name of a built-in tool
    status: str
    name: str
    target: str
    arguments: list[tuple[str, str]]
    attempts: int
    asking: bool
    seconds: float | None
    depth: int
    label: str
    by_model: bool
    usage: Usage | None = None
    # What the model wrote on its way to a call.
    remark: str = ""
    called: bool = False
    thinking: str = ""
    result: str = ""
    can_always: bool = False
    unknown: bool = False
    unfolded: bool = False
    code: str = ""
    speaks: bool = False
    was_sent: bool = False
    can_undo: bool = False
    tasks: list[dict[str, str]] = field(default_factory=list)
    files: list[Attachment] = field(default_factory=list)

    @property
    def host(self) -> str:
        return self.target.partition(" ")[2]

    @property
    def tasks_done(self) -> int:
        return sum(task["status"] == "done" for task in self.tasks)


@dataclass(frozen=True)
class SourceView:
    id: int
    number: int
    cited: bool
    name: str
    url: str
    page: int | None
    is_slide: bool
    label: str
    heading: str
    rows: str


@dataclass(frozen=True)
class RunView:
    id: str
    status: str
    working: bool
    # The builder's view. Thinking and results can quote instructions, files and private data.
    whole: bool
    steps: list[StepView]
    text: str
    sources: list[SourceView]
    # The numbers of everything that it has found so far.
    found: frozenset[int]
    error: str
    blind: bool
    answer_id: str
    rating: int
    version: int | None
    is_building: bool


def can_see_trace(run: Run, step: Step | None = None) -> bool:
    """Whether the person whose conversation it is built the GPT, or the one that took this step."""
    conversation = run.conversation
    if step and step.depth:
        return bool(step.version and conversation.may_edit(step.version.gpt_id))
    is_owner = conversation.user_id is not None and conversation.user_id == run.owner_id
    return is_owner or conversation.may_edit(run.gpt_id)


def view_run(run: Run) -> RunView:
    return view_runs([run])[0]


def view_runs(runs: list[Run]) -> list[RunView]:
    queries.add_steps(runs)
    numbers = {}
    if versions := {run.version_id for run in runs if run.version_id and not run.working}:
        slots = ", ".join(["%s"] * len(versions))
        numbers = dict(
            sql.run(f"SELECT id, number FROM gpts_version WHERE id IN ({slots})", *versions)
        )
    return [_see(run, numbers.get(run.version_id)) for run in runs]


def _see(run: Run, version: int | None) -> RunView:
    whole = can_see_trace(run)
    steps = _in_order(list(run.steps.all()))
    found = [source for step in steps for source in step.sources.all() if source.number]
    seen = [
        _see_step(run, step, can_see_trace(run, step) if step.depth else whole) for step in steps
    ]
    if plans := [number for number, step in enumerate(seen) if step.tasks]:
        seen[plans[-1]] = replace(seen[plans[-1]], unfolded=True)
    return RunView(
        id=run.pk,
        status=run.status,
        working=run.working,
        whole=whole,
        steps=seen,
        text=run.answer.text,
        sources=[] if run.status in Run.OPEN else _see_sources(run, found),
        found=frozenset(source.number or 0 for source in found),
        error=error_of(run, whole),
        answer_id=run.answer_id,
        rating=run.rating,
        version=version,
        is_building=run.conversation.kind == Conversation.Kind.CREATE,
        blind=any((step.output or {}).get("blind") for step in steps),
    )


def error_of(run: Run, whole: bool) -> str:
    hidden = run.status == Run.Status.FAILED and not whole
    return _("Sorry, this answer could not be finished. Please try again.") if hidden else run.error


def may_open(source: Source) -> bool:
    """Whether the person whose conversation it is in gets its whole page and its file."""
    step, run = source.step, source.step.run
    if (
        can_see_trace(run, step)
        or run.conversation.files.filter(document=source.document_id or "").exists()
    ):
        return True
    gpt = step.version.gpt if step.version else run.gpt
    spec = gpt.published.spec if gpt and gpt.published else None
    return bool(spec and spec.open_files and source.document_id in spec.knowledge)


def may_read(source: Source) -> bool:
    return bool(source.url) or source.citing.exists() or may_open(source)


def _in_order(steps: list[Step]) -> list[Step]:
    """Those of another GPT come under the step that called it."""
    positions = {step.place: step.position for step in steps if step.target == "GPT"}

    def key(step: Step) -> list[int]:
        return [
            *(n for place, n in positions.items() if step.place.startswith(f"{place}/")),
            step.position,
        ]

    return sorted(steps, key=key) if positions else steps


def _see_sources(run: Run, found: list[Source]) -> list[SourceView]:
    """What the answer cites. If it cites nothing, editors see each place that was found."""
    cited = list(run.cited.all())
    found = [source for source in found if can_see_trace(run, source.step)]
    places = {(s.document_id, s.url, s.page, s.heading, s.rows): s for s in reversed(found)}
    shown = sorted(cited or places.values(), key=lambda source: source.number or 0)
    fields = ("number", "name", "url", "page", "is_slide", "label", "heading", "rows")
    return [
        SourceView(s.pk, cited=bool(cited), **{f: getattr(s, f) for f in fields})
        for s in shown[: None if cited else UNCITED_SHOWN]
    ]


def _see_step(run: Run, step: Step, whole: bool) -> StepView:
    took = step.ended_at - step.started_at if step.ended_at and step.started_at else None
    kind = step.name if step.arguments is not None and not step.target else "function"
    seen = StepView(
        id=step.pk,
        kind=kind if step.kind == Step.Kind.TOOL else step.kind,
        status=step.status,
        name=step.name,
        target=step.target,
        arguments=[(name, _plain(value)) for name, value in (step.arguments or {}).items()],
        attempts=step.attempts,
        depth=step.depth,
        label=step.label,
        by_model=step.by_model,
        asking=step.status in Step.ASKING and run.status == Run.Status.WAITING,
        seconds=took.total_seconds() if took else None,
    )
    if step.kind == Step.Kind.RULE:
        return seen
    if step.kind == Step.Kind.TOOL:
        is_code = kind == interpreter.NAME
        planned = kind == plan.NAME and step.status == Step.Status.DONE
        return replace(
            seen,
            # The interpreter has only what this person may read.
            result=step.text_for_model[:RESULT_SHOWN]
            if whole or is_code or kind == ASK_USER
            else "",
            code=str((step.arguments or {}).get("code", "")) if is_code else "",
            unfolded=is_code and step.status == Step.Status.STARTED,
            can_always=bool(step.permit),
            can_undo=bool(step.result.after),
            unknown=step.result.unknown and step.status != Step.Status.ALLOWED,
            tasks=(step.arguments or {})["tasks"] if planned else [],
            files=list(step.files.all()),
        )
    turn = step.turn
    called = bool(turn.calls) and step.status == Step.Status.DONE
    return replace(
        seen,
        name=step.name if whole else "",
        usage=turn.usage if turn.usage.total else None,
        remark=turn.text.strip() if called and step.speaks else "",
        called=called,
        thinking=turn.thinking if whole else "",
        result=turn.text if whole and not step.speaks else "",
        speaks=step.speaks,
        was_sent=whole and bool(step.sent),
    )


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
