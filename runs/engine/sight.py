"""What a person may see of a run. Pages show these values, and never a Run or a Step."""

import json
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from builder.providers.turns import Usage
from runs.engine.models import Run, Step
from runs.tools import knowledge
from runs.tools.tool import Source

RESULT_SHOWN = 20_000


@dataclass(frozen=True)
class SeenStep:
    id: str
    kind: str  # model, search or function
    status: str
    name: str
    target: str
    arguments: list[tuple[str, str]]
    attempts: int
    asking: bool
    seconds: float | None
    usage: Usage | None = None
    # What the model wrote on its way to a call.
    remark: str = ""
    called: bool = False
    thinking: str = ""
    result: str = ""


@dataclass(frozen=True)
class SeenRun:
    id: str
    status: str
    working: bool
    # The builder's view. Thinking and results can quote instructions, files and private data.
    whole: bool
    steps: list[SeenStep]
    text: str
    sources: list[Source]
    error: str


def see(run: Run, whole: bool) -> SeenRun:
    steps = list(run.steps.all())
    sources = [source for s in steps if s.kind == Step.Kind.TOOL for source in s.result.sources]
    error = run.error
    if run.status == Run.Status.FAILED and not whole:
        error = _("Sorry, this answer could not be finished. Please try again.")
    return SeenRun(
        id=run.pk,
        status=run.status,
        working=run.working,
        whole=whole,
        steps=[_see_step(run, step, whole) for step in steps],
        text=run.answer.text,
        sources=list({(s.document, s.page, s.heading): s for s in sources}.values()),
        error=error,
    )


def _see_step(run: Run, step: Step, whole: bool) -> SeenStep:
    took = step.ended_at - step.started_at if step.ended_at and step.started_at else None
    kind = "function" if step.target or step.name != knowledge.NAME else "search"
    seen = SeenStep(
        id=step.pk,
        kind=step.kind if step.kind == Step.Kind.MODEL else kind,
        status=step.status,
        name=step.name,
        target=step.target,
        arguments=[(name, _plain(value)) for name, value in (step.arguments or {}).items()],
        attempts=step.attempts,
        asking=step.status in Step.ASKING and run.status == Run.Status.WAITING,
        seconds=took.total_seconds() if took else None,
    )
    if step.kind == Step.Kind.TOOL:
        return replace(seen, result=step.result.text[:RESULT_SHOWN] if whole else "")
    turn = step.turn
    called = bool(turn.calls) and step.status == Step.Status.DONE
    return replace(
        seen,
        name=step.name if whole else "",
        usage=turn.usage if turn.usage.total else None,
        remark=turn.text.strip() if called else "",
        called=called,
        thinking=turn.thinking if whole else "",
    )


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
