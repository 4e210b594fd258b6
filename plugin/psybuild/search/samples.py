"""Statistics for a few noisy timings. Rank tests withstand a busy machine's outliers, and paired tests its drift."""

import math
import random
from collections.abc import Sequence
from functools import cache
from statistics import mean, median, stdev

_RESAMPLES = 2000


def p_value(faster: Sequence[float], slower: Sequence[float]) -> float:
    """The p-value for `faster` being faster than `slower`.

    They were run in pairs, an even number of them. It is the smaller of two tests' p-values, doubled to allow for there
    being two.
    """
    return 2 * min(mann_whitney(faster, slower), _paired_t_test(faster, slower))


def _paired_t_test(faster: Sequence[float], slower: Sequence[float]) -> float:
    """Student's one-sided paired t-test on the logarithms, by the series for an odd number of degrees of freedom."""
    gains = [math.log(theirs / ours) if ours and theirs else 0 for ours, theirs in zip(faster, slower, strict=True)]
    freedom = len(gains) - 1
    angle = math.atan2(mean(gains) * math.sqrt(len(gains)), stdev(gains) * math.sqrt(freedom))
    term = math.cos(angle)
    series = 0.0
    for power in range(1, freedom, 2):
        series += term
        term = term * math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 0.5 - (angle + math.sin(angle) * series) / math.pi


def mann_whitney(faster: Sequence[float], slower: Sequence[float]) -> float:
    """The exact one-sided test of Mann and Whitney."""
    losses = sum(ours >= theirs for ours in faster for theirs in slower)
    orders = sum(_orders(len(faster), len(slower), each) for each in range(losses + 1))
    return orders / math.comb(len(faster) + len(slower), len(faster))


@cache
def _orders(ours: int, theirs: int, losses: int) -> int:
    """How many orderings of two samples of these sizes have `losses` as their Mann-Whitney U."""
    if losses < 0 or not (ours and theirs):
        return int(losses == 0)
    return _orders(ours - 1, theirs, losses - theirs) + _orders(ours, theirs - 1, losses)


def ratio(over: Sequence[float], under: Sequence[float]) -> tuple[float, float, float]:
    """The ratio of the medians, and the two ends of its 95% bootstrap interval."""
    draw = random.Random(0).choices

    def resampled_median(sample: Sequence[float]) -> float:
        return median(draw(sample, k=len(sample)))

    ratios = sorted(resampled_median(over) / resampled_median(under) for _ in range(_RESAMPLES))
    tail = _RESAMPLES // 40
    return median(over) / median(under), ratios[tail], ratios[-1 - tail]
