"""The mean loss and spread at the wanted size, from those that were measured, and their doubt.

The *spread* is how much independent fits differ: their variance or, for labels, half the chance that
two disagree. The rest of the loss is the part that they *share*. Each changes by a steady factor when
the rows are doubled, so the step from quarters to halves is taken once more. The anchors then show how
far the sum of the two is off, and each takes a part of that gap in proportion to its doubt.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Floats

# What doubling the rows may do. The variance of a mean halves, and few things fall much faster.
_LEAST_FACTOR, _MOST_FACTOR = 0.45, 1.1
# The standard error of a step that is carried on: these shares of the step, and of what it leads to.
_DOUBT_OF_STEP, _DOUBT_OF_LEVEL = 0.25, 0.03
# The loss is never further from the anchors' than this share of it.
_MOST_PULL = 0.05


class Scores(NamedTuple):
    """The means over the test set in each complete round of a stage."""

    size: int
    losses: Floats  # [round, part]
    spreads: Floats  # [round]

    @property
    def is_anchor(self) -> bool:
        return bool(self.losses.shape[1] == 1)

    def scatter(self) -> float:
        """Return the standard deviation of the loss among independent fits, as a share of it."""
        return share(math.sqrt(self.losses.var(axis=1, ddof=1).mean()), self.losses.mean())


class Estimate(NamedTuple):
    loss: float
    spread: float
    # The standard errors that carrying the trend on adds to each.
    loss_doubt: float = 0.0
    spread_doubt: float = 0.0


class _Guess(NamedTuple):
    value: float
    doubt: float  # its standard error


class Trend:
    """What the stages, largest first, say of training sets of the first one's size or more."""

    def __init__(self, stages: Sequence[Scores], is_small: bool) -> None:
        self.size, parted = stages[0].size, [each for each in stages if not each.is_anchor]
        sizes = [each.size for each in parted]
        spreads = [float(each.spreads.mean()) for each in parted]
        shared = [max(float(each.losses.mean() - each.spreads.mean()), 0) for each in parted]
        factor = _factor(sizes, spreads)
        # A spread that collapses comes down from a peak, beside which the shared part cannot be told.
        self._factors = factor, _slowing_factor(sizes, shared) if factor > _LEAST_FACTOR else 1.0
        self.is_smooth = bool(parted)
        anchor = float(stages[0].losses.mean())
        if not stages[0].is_anchor:
            self.estimate = Estimate(anchor, min(spreads[0], anchor))
        elif not parted:
            by_seed = float(stages[0].spreads.mean())
            self.estimate = Estimate(anchor, min(by_seed, anchor), anchor / 8, anchor / 2)
        else:
            doublings = math.log2(self.size / sizes[0])
            spread = _carried(spreads[0], self._factors[0], doublings)
            rest = _carried(shared[0], self._factors[1], doublings)
            # Near a peak of the loss the scatter is huge, and would excuse any gap.
            scatter = min(each.scatter() for each in parted)
            expected = spread.value + rest.value
            allowed = 3 * math.hypot(scatter, _DOUBT_OF_LEVEL) * (anchor + expected) / 2
            self.is_smooth = abs(anchor - expected) <= allowed and not is_small
            self.estimate = (
                _reconciled(spread, rest, _Guess(anchor, min(scatter, _MOST_PULL) * anchor))
                if self.is_smooth
                else _without_trend(spread.value, rest.value, min(shared), anchor)
            )

    def forecast(self, size: float) -> Estimate:
        """Return the estimate for a larger size. Neither part of the loss is expected to rise."""
        doublings, now = math.log2(size / self.size), self.estimate
        factors = self._factors if self.is_smooth else (0.5, 1.0)
        spread = _carried(now.spread, min(factors[0], 1), doublings)
        rest = _carried(now.loss - now.spread, min(factors[1], 1), doublings)
        loss, of_loss, of_spread = (
            spread.value + rest.value,
            spread.doubt + rest.doubt,
            spread.doubt,
        )
        # A spread that has been rising may be on its way to a peak.
        if not self.is_smooth or factors[0] >= _MOST_FACTOR:
            of_loss = of_spread = doublings * (spread.value if self.is_smooth else loss / 2)
            of_loss += rest.doubt
        return Estimate(
            loss,
            spread.value,
            math.hypot(now.loss_doubt, of_loss),
            math.hypot(now.spread_doubt, of_spread),
        )


def _without_trend(spread: float, shared: float, least_shared: float, anchor: float) -> Estimate:
    """The anchors give the loss. The trend, which expected `spread` and `shared`, gives a guess.

    Only the spread can grow or collapse suddenly, so the shared part is the better guide.
    """
    guess, gap = (least_shared + min(shared, least_shared)) / 2, anchor - spread - shared
    found = anchor - guess if guess <= anchor else anchor * share(spread, spread + shared)
    # A loss that rises with the rows is near a peak, where it varies widely between pools.
    doubt = min(abs(gap), anchor) / (2 if gap > 0 else 4)
    return Estimate(anchor, found, doubt, max(anchor / 4, doubt))


def _reconciled(spread: _Guess, shared: _Guess, anchor: _Guess) -> Estimate:
    """Move three values, each in proportion to its squared doubt, until two add up to the third."""
    gap = anchor.value - spread.value - shared.value
    # A large gap is itself a reason to doubt the spread.
    of_spread = spread.doubt**2 + (gap / 2) ** 2
    total = of_spread + shared.doubt**2 + anchor.doubt**2
    loss = anchor.value - gap * share(anchor.doubt**2, total)
    moved = min(max(spread.value + gap * share(of_spread, total), 0), loss)
    return Estimate(loss, moved, 0, math.sqrt(of_spread * (1 - share(of_spread, total))))


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else 0.0


def _factor(sizes: Sequence[int], values: Sequence[float]) -> float:
    """Return what doubling the rows did to a value, between the two largest sizes."""
    if len(values) < 2 or values[1] <= 0:
        return 1.0
    factor = (values[0] / values[1]) ** (1 / math.log2(sizes[0] / sizes[1]))
    return float(np.clip(factor, _LEAST_FACTOR, _MOST_FACTOR))


def _slowing_factor(sizes: Sequence[int], values: Sequence[float]) -> float:
    """Return the next factor for a value that nears a floor: a fall that has slowed goes on slowing."""
    last, earlier = _factor(sizes, values), _factor(sizes[1:], values[1:])
    return float(last ** math.log(last, earlier)) if earlier < last < 1 else last


def _carried(value: float, factor: float, doublings: float) -> _Guess:
    """Return a value after some doublings of the rows."""
    carried = value * factor**doublings
    doubt = _DOUBT_OF_STEP * abs(carried - value) + _DOUBT_OF_LEVEL * doublings * carried
    return _Guess(carried, doubt)
