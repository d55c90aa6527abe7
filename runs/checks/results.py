"""What a comparison shows, and what follows from it."""

import math
from dataclasses import dataclass
from statistics import fmean

from builder.flows import labels
from builder.gpts.spec import Spec
from runs.checks.models import Comparison, Trial

FEWEST_CHECKS = 10
CHANCE = 0.05


@dataclass(frozen=True)
class Cell:
    variant: int
    number: int
    passed: int
    graded: int

    @property
    def always(self) -> bool:
        return 0 < self.passed == self.graded


@dataclass(frozen=True)
class Score:
    variant: int
    spec: Spec
    cells: list[Cell]
    # Percentages: of all runs, and of the checks that passed every time.
    passed: float
    always: float
    # For one run.
    tokens: float
    seconds: float

    @property
    def rung(self) -> str:
        return str(labels.RUNGS[self.spec.architecture.kind][0])

    @property
    def label(self) -> str:
        return (
            self.rung
            if self.spec.architecture.kind == "code"
            else f"{self.rung}, {self.spec.model}"
        )

    @property
    def reliability(self) -> tuple[float, float]:
        return self.always, self.passed


@dataclass(frozen=True)
class Advice:
    best: Score
    # The checks are too few to say how reliable it is.
    too_few: bool
    # Those that did worse, by no more than chance could explain.
    close: list[Score]


@dataclass(frozen=True)
class Dot:
    """A score in the plot."""

    score: Score
    # A percentage of the width, so that text keeps its size on any screen. The rest are pixels.
    x: int
    y: int
    top: int
    label_y: int


def dots(every: list[Score]) -> list[Dot]:
    most = max(score.tokens for score in every) or 1
    placed: list[Dot] = []
    for score in sorted(every, key=lambda score: -score.always):
        x, y = round(12 + 63 * score.tokens / most), round(210 - 1.9 * score.always)
        label_y = max([y + 4, *(other.label_y + 13 for other in placed if abs(other.x - x) < 25)])
        placed.append(Dot(score, x, y, round(210 - 1.9 * score.passed), label_y))
    return placed


def scores(comparison: Comparison) -> list[Score]:
    graded: dict[tuple[int, int], list[Trial]] = {}
    for trial in comparison.trials.filter(failures__isnull=False):
        graded.setdefault((trial.variant, trial.number), []).append(trial)
    found = []
    for variant, spec in enumerate(comparison.variants):
        groups = [graded.get((variant, number), []) for number in range(len(comparison.checks))]
        cells = [
            Cell(variant, n, sum(not t.failures for t in g), len(g)) for n, g in enumerate(groups)
        ]
        trials = [trial for group in groups for trial in group]
        figures = (
            [100 * (not trial.failures) for trial in trials],
            [100 * cell.always for cell in cells if cell.graded],
            [trial.tokens for trial in trials],
            [trial.seconds for trial in trials],
        )
        found.append(Score(variant, spec, cells, *(fmean(values or [0]) for values in figures)))
    return found


def advise(every: list[Score]) -> Advice | None:
    """The cheapest of the most reliable."""
    best = max(every, key=lambda score: (score.reliability, -score.tokens, -score.seconds))
    close = [s for s in every if s.reliability < best.reliability and _by_chance(best, s) > CHANCE]
    return Advice(best, len(best.cells) < FEWEST_CHECKS, close) if best.passed else None


def _by_chance(one: Score, other: Score) -> float:
    """A sign test over the checks, as runs of the same check are not independent."""
    leads = [
        a.passed - b.passed
        for a, b in zip(one.cells, other.cells, strict=True)
        if a.passed != b.passed
    ]
    wins = sum(lead > 0 for lead in leads)
    return float(
        sum(math.comb(len(leads), k) for k in range(wins, len(leads) + 1)) / 2 ** len(leads)
    )
