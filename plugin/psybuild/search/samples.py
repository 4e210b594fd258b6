"""What a few noisy times can show. Ranks and medians are used, as a busy machine gives outliers."""

import math
import random
from collections.abc import Sequence
from functools import cache
from statistics import median

_RESAMPLES = 2000


def chance_of_luck(faster: Sequence[float], slower: Sequence[float]) -> float:
    """That `faster` would rank this well if the two were alike: the exact one-sided test of Mann and Whitney."""
    losses = sum(ours >= theirs for ours in faster for theirs in slower)
    orders = sum(_orders(len(faster), len(slower), each) for each in range(losses + 1))
    return orders / math.comb(len(faster) + len(slower), len(faster))


@cache
def _orders(ours: int, theirs: int, losses: int) -> int:
    if losses < 0 or not (ours and theirs):
        return int(losses == 0)
    return _orders(ours - 1, theirs, losses - theirs) + _orders(ours, theirs - 1, losses)


def ratio(over: Sequence[float], under: Sequence[float]) -> tuple[float, float, float]:
    """Of the medians, and its 95% interval by resampling."""
    draw = random.Random(0).choices
    ratios = sorted(median(draw(over, k=len(over))) / median(draw(under, k=len(under))) for _ in range(_RESAMPLES))
    return median(over) / median(under), ratios[_RESAMPLES // 40], ratios[-1 - _RESAMPLES // 40]
