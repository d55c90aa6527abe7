"""What a comparison shows, and what follows from it."""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from builder.flows import labels
from builder.gpts.spec import Spec
from runs.checks.models import Comparison, Trial

# With fewer checks, no variant is called reliable.
MIN_CHECKS = 10
SIGNIFICANCE = 0.05
REASONS_SHOWN = 5


@dataclass(frozen=True)
class Cell:
    """How often one check passed on one variant."""

    variant: int
    number: int
    passed: int
    graded: int

    @property
    def always(self) -> bool:
        return 0 < self.passed == self.graded


@dataclass(frozen=True)
class Score:
    """How one variant did on all the checks."""

    variant: int
    spec: Spec
    cells: list[Cell]
    # Percentages: of all runs, and of the checks that passed every time.
    passed: float
    always: float
    # The means of one run.
    tokens: float
    seconds: float

    @property
    def architecture_name(self) -> str:
        return str(labels.ARCHITECTURES[self.spec.architecture.kind].name)

    @property
    def model(self) -> str:
        """The model's label; empty where none is called."""
        return "" if self.spec.architecture.kind == "code" else self.spec.model

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.architecture_name, self.model]))

    @property
    def reliability(self) -> tuple[float, float]:
        return self.always, self.passed


@dataclass(frozen=True)
class Advice:
    """The variant that a comparison recommends."""

    best: Score
    # The checks are too few to say how reliable it is.
    too_few: bool
    # Those that did worse, by no more than chance could explain.
    close: list[Score]


def scores(comparison: Comparison) -> list[Score]:
    graded = list(comparison.trials.filter(failures__isnull=False))
    return [
        _score(comparison, variant, [trial for trial in graded if trial.variant == variant])
        for variant in range(len(comparison.variants))
    ]


def inconclusive_counts(comparison: Comparison) -> list[tuple[str, int]]:
    """The commonest reasons for which trials have no verdict, each with its count."""
    reasons = comparison.trials.filter(is_inconclusive=True).values_list("failures", flat=True)
    return Counter(" ".join(failures or []) for failures in reasons).most_common(REASONS_SHOWN)


def advise(scores: list[Score]) -> Advice | None:
    """Recommends the cheapest of the most reliable variants, unless none passed anything."""
    best = max(scores, key=lambda score: (score.reliability, -score.tokens, -score.seconds))
    if not best.passed:
        return None
    close = [
        score
        for score in scores
        if score.reliability < best.reliability and _p_value(best, score) > SIGNIFICANCE
    ]
    return Advice(best, too_few=len(best.cells) < MIN_CHECKS, close=close)


def _score(comparison: Comparison, variant: int, trials: list[Trial]) -> Score:
    graded_counts = Counter(trial.number for trial in trials)
    passed_counts = Counter(trial.number for trial in trials if not trial.failures)
    cells = [
        Cell(variant, number, passed=passed_counts[number], graded=graded_counts[number])
        for number in range(len(comparison.checks))
    ]
    return Score(
        variant=variant,
        spec=comparison.variants[variant],
        cells=cells,
        passed=_percentage([not trial.failures for trial in trials]),
        always=_percentage([cell.always for cell in cells if cell.graded]),
        tokens=fmean([trial.tokens for trial in trials] or [0]),
        seconds=fmean([trial.seconds for trial in trials] or [0]),
    )


def _percentage(outcomes: list[bool]) -> float:
    return 100 * outcomes.count(True) / (len(outcomes) or 1)


def _p_value(better: Score, worse: Score) -> float:
    """A sign test over the checks, as runs of the same check are not independent."""
    pairs = list(zip(better.cells, worse.cells, strict=True))
    wins = sum(ours.passed > theirs.passed for ours, theirs in pairs)
    decided = sum(ours.passed != theirs.passed for ours, theirs in pairs)
    as_many_or_more = sum(math.comb(decided, count) for count in range(wins, decided + 1))
    return float(as_many_or_more / 2**decided)
