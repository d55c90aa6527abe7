"""Sums that are exact, and the statistics that SQLite lacks. All work over a window too."""

import statistics
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from builder.knowledge.datatables.numbers import EXACT, as_sql_number, exact, to_number
from builder.knowledge.datatables.refusals import QueryRefused, reporting
from builder.knowledge.datatables.tokens import as_text

# Those that take two arguments.
OF_PAIRS = ("corr", "string_agg", "percentile_cont", "quantile_cont")


class ExactSum:
    """SUM in decimal arithmetic. SQLite's loses cents, fails past 64 bits and takes text for 0."""

    def __init__(self) -> None:
        self.total: int | Decimal = 0
        self.count = 0

    def step(self, value: Any) -> None:
        if value is not None:
            self.total += exact(value)
            self.count += 1

    def inverse(self, value: Any) -> None:
        if value is not None:
            self.total -= exact(value)
            self.count -= 1

    def value(self) -> int | float | None:
        return as_sql_number(self.total) if self.count else None

    def finalize(self) -> int | float | None:
        return self.value()


class ExactTotal(ExactSum):
    def value(self) -> int | float:
        return as_sql_number(self.total)


class ExactAverage(ExactSum):
    def value(self) -> float | None:
        return float(EXACT.divide(self.total, self.count)) if self.count else None


class Statistic:
    """An aggregate that needs all its rows at once. `compute` gets a list for each argument."""

    def __init__(self, compute: Callable[..., Any], convert: Callable[[Any], Any] = to_number):
        self._compute = reporting(compute)
        self._convert = convert
        self._rows: deque[tuple[Any, ...]] = deque()

    def step(self, *values: Any) -> None:
        if None not in values:
            self._rows.append(tuple(map(self._convert, values)))

    def inverse(self, *values: Any) -> None:
        if None not in values:
            self._rows.popleft()

    def value(self) -> Any:
        if not self._rows:
            return None
        try:
            return self._compute(*zip(*self._rows, strict=True))
        except statistics.StatisticsError:
            return None

    def finalize(self) -> Any:
        return self.value()


def _percentile(values: list[float], shares: list[float]) -> float:
    if not 0 <= shares[0] <= 1:
        raise QueryRefused("A percentile is from 0 to 1, as in percentile_cont(a, 0.9).")
    ordered = sorted(values)
    position, fraction = divmod(shares[0] * (len(ordered) - 1), 1)
    low = ordered[int(position)]
    if not fraction:
        return low
    return low + (ordered[int(position) + 1] - low) * fraction


def _variance(compute: Callable[[list[float]], float]) -> Callable[[], Statistic]:
    return partial(Statistic, lambda values: float(compute(values)))


AGGREGATES: dict[str, Callable[[], Any]] = {
    # `dialect` puts these three in the place of SQLite's.
    "exact_sum": ExactSum,
    "exact_total": ExactTotal,
    "exact_avg": ExactAverage,
    "median": partial(Statistic, statistics.median),
    "mode": partial(Statistic, statistics.mode, lambda value: value),
    "corr": partial(Statistic, statistics.correlation),
    "string_agg": partial(Statistic, lambda texts, marks: marks[0].join(texts), as_text),
    **dict.fromkeys(["percentile_cont", "quantile_cont"], partial(Statistic, _percentile)),
    **dict.fromkeys(["stddev", "stddev_samp", "stdev"], _variance(statistics.stdev)),
    **dict.fromkeys(["variance", "var_samp"], _variance(statistics.variance)),
    "stddev_pop": _variance(statistics.pstdev),
    "var_pop": _variance(statistics.pvariance),
}
