"""Messages and runs as a page shows them to one asker.

Templates get these values, and never a Run or a Step, so they cannot show what
`runs.engine.visibility` withholds.
"""

from dataclasses import dataclass

from builder.gpts.queries import version_numbers
from runs.chat.step_display import StepView, view_steps
from runs.engine import queries, visibility
from runs.engine.models import Attachment, Conversation, Message, Run, Source

UNCITED_SHOWN = 20


@dataclass(frozen=True)
class BranchChoice:
    """Where a message stands among its siblings, for the ‹ 2 / 3 › buttons."""

    number: int
    count: int
    previous_id: str
    next_id: str


@dataclass(frozen=True)
class QuestionView:
    """A message that no run wrote."""

    id: str
    text: str
    files: list[Attachment]
    branches: BranchChoice | None

    is_question = True


@dataclass(frozen=True)
class SourceView:
    id: int
    number: int | None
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
    """An answer, with the steps that led to it."""

    id: str
    status: str
    working: bool
    shows_trace: bool
    steps: list[StepView]
    text: str
    sources: list[SourceView]
    # The numbers of all the sources that the run has found so far.
    source_numbers: frozenset[int]
    error: str
    pictures_left_out: bool
    # As `visibility.fallback_of` gives it.
    fallback: str | None
    rating: int
    version: int | None
    is_in_create_tab: bool
    branches: BranchChoice | None

    is_question = False


def view_conversation(conversation: Conversation) -> list[QuestionView | RunView]:
    """The branch that the conversation shows."""
    branch = queries.load_branch(conversation, conversation.leaf_id)
    siblings = queries.siblings(conversation.pk)
    runs = [message.run_or_none for message in branch if message.run_or_none]
    versions = version_numbers({run.version_id for run in runs if run.version_id})
    views: list[QuestionView | RunView] = []
    for message in branch:
        branches = _branch_choice(message.pk, siblings)
        if message.run_or_none:
            views.append(_view_run(message.run_or_none, versions, branches))
        else:
            views.append(view_question(message, branches))
    return views


def view_question(message: Message, branches: BranchChoice | None = None) -> QuestionView:
    return QuestionView(message.pk, message.text, message.file_list, branches)


def view_run(run: Run) -> RunView:
    queries.load_steps([run])
    # A run that is still working shows no version and no branches, so they are not looked up.
    if run.working:
        return _view_run(run, versions={}, branches=None)
    versions = version_numbers([run.version_id] if run.version_id else [])
    branches = _branch_choice(run.answer_id, queries.siblings(run.conversation_id))
    return _view_run(run, versions, branches)


def _view_run(run: Run, versions: dict[int, int], branches: BranchChoice | None) -> RunView:
    shows_trace = visibility.can_see_trace(run)
    found = [source for step in run.step_list for source in step.source_list if source.number]
    return RunView(
        id=run.pk,
        status=run.status,
        working=run.working,
        shows_trace=shows_trace,
        steps=view_steps(run),
        text=run.answer.text,
        sources=_view_sources(run, found),
        source_numbers=frozenset(source.number for source in found if source.number),
        error=visibility.error_of(run, shows_trace),
        pictures_left_out=any((step.output or {}).get("blind") for step in run.step_list),
        fallback=visibility.fallback_of(run.step_list, shows_trace),
        rating=run.rating,
        version=versions.get(run.version_id or 0),
        is_in_create_tab=run.conversation.kind == Conversation.Kind.CREATE,
        branches=branches,
    )


def _view_sources(run: Run, found: list[Source]) -> list[SourceView]:
    """What an ended run cites. If it cites nothing, editors see each place that it found."""
    if run.status in Run.OPEN:
        return []
    if run.cited_list:
        return [_view_source(source, cited=True) for source in _by_number(run.cited_list)]
    first_at_place: dict[object, Source] = {}
    for source in found:
        if visibility.can_see_trace(run, source.step):
            place = (source.document_id, source.url, source.page, source.heading, source.rows)
            first_at_place.setdefault(place, source)
    uncited = _by_number(list(first_at_place.values()))[:UNCITED_SHOWN]
    return [_view_source(source, cited=False) for source in uncited]


def _by_number(sources: list[Source]) -> list[Source]:
    return sorted(sources, key=lambda source: source.number or 0)


def _view_source(source: Source, cited: bool) -> SourceView:
    return SourceView(
        id=source.pk,
        number=source.number,
        cited=cited,
        name=source.name,
        url=source.url,
        page=source.page,
        is_slide=source.is_slide,
        label=source.label,
        heading=source.heading,
        rows=source.rows,
    )


def _branch_choice(message_id: str, siblings: dict[str, list[str]]) -> BranchChoice | None:
    ids = siblings.get(message_id)
    if not ids:
        return None
    position = ids.index(message_id)
    return BranchChoice(
        number=position + 1,
        count=len(ids),
        previous_id=ids[position - 1] if position > 0 else "",
        next_id=ids[position + 1] if position + 1 < len(ids) else "",
    )
