"""Lays out a comparison's chart of reliability against cost, for `checks/plot.html`.

The labels stand in a column beside the dots, so that on no screen can a dot cover one.
"""

from dataclasses import dataclass

from runs.checks.results import Score

# Percentages of the width, so that text keeps its size on any screen.
LEFT = 12
RIGHT = 66
# In pixels.
TOP = 20
BOTTOM = 210
MIN_HEIGHT = 256
LINE_HEIGHT = 17


@dataclass(frozen=True)
class PlotPoint:
    """A score in the plot."""

    score: Score
    # The second line of its label, where several models are compared.
    model: str
    x: int
    y: int
    # The height of its pass rate.
    top: int
    label_y: int


@dataclass(frozen=True)
class ScatterPlot:
    points: list[PlotPoint]
    height: int


def lay_out(scores: list[Score]) -> ScatterPlot:
    """Each score by its tokens and its reliability, with labels moved apart where they collide."""
    max_tokens = max(score.tokens for score in scores) or 1
    has_several_models = len({score.model for score in scores} - {""}) > 1
    label_height = LINE_HEIGHT * 2 if has_several_models else LINE_HEIGHT
    points = []
    free_y = TOP
    ordered = sorted(scores, key=lambda score: (-score.always, -score.tokens))
    for position, score in enumerate(ordered, 1):
        model = score.model if has_several_models else ""
        x = round(LEFT + (RIGHT - LEFT) * score.tokens / max_tokens)
        y = _y_of(score.always)
        # It leaves room above the axis for the labels that are still to come.
        lowest_y = BOTTOM - label_height * (len(ordered) - position)
        label_y = max(min(y, lowest_y), free_y)
        points.append(PlotPoint(score, model, x=x, y=y, top=_y_of(score.passed), label_y=label_y))
        free_y = label_y + label_height
    return ScatterPlot(points, height=max(MIN_HEIGHT, free_y))


def _y_of(percentage: float) -> int:
    return round(BOTTOM - (BOTTOM - TOP) * percentage / 100)
