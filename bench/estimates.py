"""Estimates with 95% confidence intervals, from few runs on a machine that now and then spoils one."""

import itertools
import statistics
from collections.abc import Iterable
from typing import NamedTuple

FEWEST_RUNS = 6  # that can give 95% confidence


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def averages_to_skip(runs: int) -> int:
    """The largest sum of Wilcoxon's signed ranks whose chance, with all lower ones, is at most 2.5%."""
    ways = [1]
    for rank in range(1, runs + 1):
        ways = [a + b for a, b in zip(ways + [0] * rank, [0] * rank + ways, strict=True)]
    return sum(total <= 0.025 * 2**runs for total in itertools.accumulate(ways)) - 1


def estimate(runs: Iterable[float]) -> Estimate:
    """Hodges and Lehmann's: the median of the averages of all pairs. Too few runs give their range."""
    values = list(runs)
    averages = sorted((a + b) / 2 for a, b in itertools.combinations_with_replacement(values, 2))
    skipped = max(averages_to_skip(len(values)), 0)
    return Estimate(statistics.median(averages), averages[skipped], averages[-1 - skipped])


def spell(runs: Iterable[float]) -> str:
    values = list(runs)
    value, low, high = estimate(values)
    size = max(abs(low), abs(high))
    digits = 0 if size >= 20 else 1 if size >= 2 else 2 if size >= 0.2 else 3
    caveat = f", the range of {len(values)}" if len(values) < FEWEST_RUNS else ""
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f}{caveat})"


def middle_mean(values: Iterable[float]) -> float:
    """Of all but the highest and the lowest fifth."""
    ordered = sorted(values)
    fifth = len(ordered) // 5
    return statistics.fmean(ordered[fifth : len(ordered) - fifth])
