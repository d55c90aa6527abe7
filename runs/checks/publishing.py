"""What the checks that were run before publishing say of the draft, and what they leave open."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from builder.gpts.checks import Check
from runs.checks import runner
from runs.checks.models import Comparison, Trial


@dataclass(frozen=True)
class FailedCheck:
    check: Check
    reasons: list[str]


@dataclass
class DraftReport:
    """Each of a comparison's checks, by how the draft did."""

    total: int
    # The draft or its checks have changed since, so the report is of something else.
    is_outdated: bool
    passed: int = 0
    # The draft fails these, and the published version passes them, fails them, or has no verdict.
    broken: list[FailedCheck] = field(default_factory=list)
    failing_in_both: list[FailedCheck] = field(default_factory=list)
    failing: list[FailedCheck] = field(default_factory=list)
    # By the reason, the checks on which the draft has no verdict.
    unchecked: dict[str, list[Check]] = field(default_factory=dict)

    @property
    def checked(self) -> int:
        return self.total - sum(map(len, self.unchecked.values()))

    @property
    def is_complete(self) -> bool:
        return not (self.unchecked or self.is_outdated)


def report(comparison: Comparison) -> DraftReport:
    """The report of a comparison that has ended. Its last variant is the draft."""
    draft = len(comparison.variants) - 1
    trials = {(trial.variant, trial.number): trial for trial in comparison.trials.all()}
    result = DraftReport(len(comparison.checks), is_outdated=_is_outdated(comparison))
    unchecked = defaultdict(list)
    for number, check in enumerate(comparison.checks):
        trial = trials[draft, number]
        published = trials.get((draft - 1, number))
        if not trial.has_verdict:
            unchecked[_why_unchecked(comparison, trial)].append(check)
        elif not trial.failures:
            result.passed += 1
        elif not (published and published.has_verdict):
            result.failing.append(FailedCheck(check, trial.failures))
        elif published.failures:
            result.failing_in_both.append(FailedCheck(check, trial.failures))
        else:
            result.broken.append(FailedCheck(check, trial.failures))
    result.unchecked = dict(unchecked)
    return result


def _is_outdated(comparison: Comparison) -> bool:
    spec = comparison.gpt.spec
    return comparison.checks != spec.checks or comparison.variants[-1] != runner.as_variant(spec)


def _why_unchecked(comparison: Comparison, trial: Trial) -> str:
    if trial.failures:
        return " ".join(trial.failures)
    if comparison.problem == runner.CANCELLED:
        return _("The checks were stopped.")
    return _("Something went wrong. The server's log says what.")
