"""Saving checks in a draft, and making one out of an answer."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.accounts.models import digest
from builder.flows.defaults import SEARCH_KNOWLEDGE
from builder.gpts.checks import MAX_CHECKS, MAX_JUDGED_LENGTH, Check, EarlierTurn, ExpectedCall
from builder.gpts.models import GPT
from runs.checks import figures, grading
from runs.engine import citations, queries, visibility
from runs.engine.models import Run, Step

MAX_REPLY_LENGTH = 5000


def key_of(check: Check) -> str:
    """A check's name in addresses. It changes with the check, so a stale tab finds nothing."""
    return digest(check.model_dump_json())[:24]


def save(gpt: GPT, checks: list[Check], replacing: str = "") -> None:
    """Adds checks to the draft, in place of the one with this key. Raises ValidationError."""
    with gpt.editing() as spec:
        ordered = []
        for old in spec.checks:
            ordered += checks if key_of(old) == replacing else [old]
        by_key = {key_of(check): check for check in [*ordered, *checks]}
        if len(by_key) > MAX_CHECKS:
            message = _("A GPT holds at most %(limit)s checks.")
            raise ValidationError(message % {"limit": MAX_CHECKS})
        spec.checks = list(by_key.values())


def check_from(run: Run) -> Check:
    """A check that expects what this run did and said, for the builder to edit."""
    branch = queries.load_branch(run.conversation, run.answer.parent_id)
    *earlier, question = [citations.without_citations(message) for message in branch]
    turns = zip(earlier[::2], earlier[1::2], strict=False)
    done = [step for step in run.step_list if step.status == Step.Status.DONE]
    calls = [step for step in done if step.function]
    check = Check.model_construct(
        ask=question,
        before=[EarlierTurn(user=asked, assistant=answered) for asked, answered in turns],
        calls=[ExpectedCall(name=step.name, arguments=step.arguments or {}) for step in calls],
        cites=list(dict.fromkeys(source.name for source in run.cited.exclude(document=None))),
        replies={
            step.name: step.result.text[:MAX_REPLY_LENGTH]
            for step in done
            if step.is_simulated_in_checks and visibility.can_see_trace(run, step)
        },
    )
    if not _is_a_standard(run):
        # A check must expect something.
        judge = _("It answers the question, rather than saying that it cannot.")
        return check.model_copy(update={"calls": None, "cites": [], "judge": judge})
    # After a call, the call is what counts: its reply, such as a price, may differ next time.
    if not calls:
        answer = citations.without_citations(run.answer).strip()
        check.answer = answer[:MAX_JUDGED_LENGTH]
        facts = figures.key_facts(check.answer, question)
        check.contains = [fact for fact in facts if grading.contains(answer, fact)]
    return check


def _is_a_standard(run: Run) -> bool:
    """Whether later answers should be like this one."""
    if run.status != Run.Status.DONE or run.rating == -1:
        return False
    # Insights lists a visitor's question as unanswered if the search gave nothing to cite.
    has_searched = any(step.built_in_tool == SEARCH_KNOWLEDGE for step in run.step_list)
    has_called = any(step.function for step in run.step_list)
    is_unanswered = has_searched and not (has_called or citations.has_cited(run))
    return not (is_unanswered and run.conversation.link_id and run.rating != 1)
