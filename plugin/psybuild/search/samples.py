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
    return 2 * min(p_value_by_ranks(faster, slower), _by_pairs(faster, slower))


def _by_pairs(faster: Sequence[float], slower: Sequence[float]) -> float:
    """Student's one-sided paired t-test on the logarithms, by the series for an odd number of degrees of freedom."""
    gains = [math.log(theirs / ours) if ours and theirs else 0 for ours, theirs in zip(faster, slower, strict=True)]
    freedom = len(gains) - 1
    angle = math.atan2(mean(gains) * math.sqrt(len(gains)), stdev(gains) * math.sqrt(freedom))
    term = math.cos(angle)
    series = 0.0
    for power in range(1, freedom, 2):
        term, series = term * math.cos(angle) ** 2 * (power + 1) / (power + 2), series + term
    return 0.5 - (angle + math.sin(angle) * series) / math.pi


def p_value_by_ranks(faster: Sequence[float], slower: Sequence[float]) -> float:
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
    ratios = sorted(median(draw(over, k=len(over))) / median(draw(under, k=len(under))) for _ in range(_RESAMPLES))
    return median(over) / median(under), ratios[_RESAMPLES // 40], ratios[-1 - _RESAMPLES // 40]
