"""Saving checks in a draft, and making one out of an answer."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.accounts.models import digest
from builder.gpts.checks import MAX_CHECKS, Check, EarlierTurn, ExpectedCall
from builder.gpts.models import GPT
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
    """A check that expects what this run did, for the builder to edit. It may not be valid yet."""
    branch = queries.load_branch(run.conversation, run.answer.parent_id)
    *earlier, question = [citations.without_citations(message) for message in branch]
    turns = zip(earlier[::2], earlier[1::2], strict=False)
    calls = [step for step in run.step_list if step.function and step.status == Step.Status.DONE]
    return Check.model_construct(
        ask=question,
        before=[EarlierTurn(user=asked, assistant=answered) for asked, answered in turns],
        calls=[ExpectedCall(name=step.name, arguments=step.arguments or {}) for step in calls],
        cites=list(dict.fromkeys(source.name for source in run.cited.exclude(document=None))),
        replies={
            step.name: step.result.text[:MAX_REPLY_LENGTH]
            for step in calls
            if step.is_simulated_in_checks and visibility.can_see_trace(run, step)
        },
    )


def unedited_check_from(run: Run) -> Check:
    """A check of this run that can be saved as it is."""
    check = check_from(run)
    if run.rating != -1 and (check.calls or check.cites):
        return check
    # What a bad answer did is no standard, and a check must expect something.
    judge = _("It answers the question, rather than saying that it cannot.")
    return check.model_copy(update={"calls": None, "cites": [], "judge": judge})
