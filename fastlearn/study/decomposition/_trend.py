"""The mean loss and spread at the wanted size, from those that were measured, and their doubt.

The *spread* is how much independent fits differ: their variance or, for labels, half the chance that
two disagree. The rest of the loss is the part that they *share*. A *step* is the logarithm of the
factor by which doubling the rows changes one of them. The step from quarters to halves is taken once
more. The anchors then show how far the sum of the two is off, and each is scaled to close a part of that
gap, in proportion to its doubt.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fastlearn_kernels.arrays import Floats

# The variance of a mean halves when the rows are doubled, and that of a sum doubles.
_HALVING, _DOUBLING = math.log(0.5), math.log(2)
# A spread that rises or falls more steeply than this is on the way to a peak, or down from one.
_RISING, _COLLAPSING = math.log(1.1), math.log(0.45)
# The *bend* is how much the last two steps differ. One of this size is more than chance.
_SHARP_BEND = 0.3
# The standard error of a step: this share of it and of the bend, and a floor.
_DOUBT_OF_STEP, _LEAST_DOUBT = 0.25, 0.03
# The loss is never further from the anchors' than about this share of it.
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


class _Point(NamedTuple):
    """A point of the learning curve."""

    size: int
    loss: float
    spread: float

    @property
    def shared(self) -> float:
        return max(self.loss - self.spread, 0)


class _Guess(NamedTuple):
    value: float
    doubt: float  # its standard error, as a share of it


class _Step(NamedTuple):
    size: float
    doubt: float  # its standard error

    def carry(self, value: float, doublings: float) -> _Guess:
        """Return a value after some doublings of the rows."""
        return _Guess(value * math.exp(self.size * doublings), self.doubt * doublings)


class Trend:
    """What the stages, largest first, say of training sets of the first one's size or more.

    Attributes
    ----------
    estimate : Estimate
        For the first stage's size.
    is_smooth : bool
        Whether the stages show a trend that leads to the anchors' loss.
    is_rising : bool
        Whether the spread grows with the rows. It must fall in the end, and nothing shows when.
    """

    def __init__(self, stages: Sequence[Scores], is_small: bool) -> None:
        self.size, parted = stages[0].size, [each for each in stages if not each.is_anchor]
        self._measured = points = [
            _Point(each.size, float(each.losses.mean()), float(each.spreads.mean()))
            for each in parted
        ]
        steps = _next_steps(points)
        self.is_smooth = len(parted) > 1 and not is_small
        self.is_rising = steps[0].size > _RISING
        loss = float(stages[0].losses.mean())
        if not stages[0].is_anchor:
            self.estimate = Estimate(loss, min(points[0].spread, loss))
            return
        if not parted:
            by_seed = float(stages[0].spreads.mean())
            self.estimate = Estimate(loss, min(by_seed, loss), loss / 8, loss / 2)
            return
        largest = points[0]
        doublings = math.log2(self.size / largest.size)
        spread = steps[0].carry(largest.spread, doublings)
        rest = steps[1].carry(largest.shared, doublings)
        # Near a peak of the loss, or with rows in time order, a huge scatter would excuse any gap.
        scatter = min(each.scatter() for each in parted)
        most_ratio = min(math.exp(3 * math.hypot(scatter, _LEAST_DOUBT)), 2)
        expected = spread.value + rest.value
        self.is_smooth &= max(loss, expected) <= most_ratio * min(loss, expected)
        # Chance can put the spread above the loss, and what the fits share is then unknown.
        self.is_smooth &= largest.spread <= largest.loss * (1 + 1e-9)
        if not self.is_smooth:
            least_shared = min(each.shared for each in points)
            self.estimate = _without_trend(spread.value, rest.value, least_shared, loss)
            return
        loss, found, _, doubt = _reconciled(spread, rest, _Guess(loss, min(scatter, _MOST_PULL)))
        of_peak = self.is_rising * found / 4
        self.estimate = Estimate(loss, found, of_peak, max(doubt, of_peak))

    def forecast(self, size: float) -> Estimate:
        """Return the estimate for a larger size. Neither part of the loss is expected to rise."""
        doublings, now = math.log2(size / self.size), self.estimate
        # A step between two sizes that are close would be mostly noise.
        smaller = [each for each in self._measured if 1.5 * each.size <= self.size]
        steps = _next_steps([_Point(self.size, now.loss, now.spread), *smaller])
        if not self.is_smooth:
            steps = _Step(_HALVING, 0), _Step(0, 0)
        spread, rest = (
            step._replace(size=min(step.size, 0)).carry(value, doublings)
            for step, value in zip(steps, (now.spread, now.loss - now.spread), strict=True)
        )
        loss, of_spread = spread.value + rest.value, spread.value * spread.doubt
        if not self.is_smooth:
            of_spread = doublings * loss / 2
        elif self.is_rising or steps[0].size > _RISING:
            of_spread = doublings * spread.value
        return Estimate(
            loss,
            spread.value,
            math.hypot(now.loss_doubt, of_spread + rest.value * rest.doubt),
            math.hypot(now.spread_doubt, of_spread),
        )


def share(part: float, whole: float) -> float:
    return float(part / whole) if whole > 0 else 0.0


def _last_steps(sizes: Sequence[int], values: Sequence[float]) -> tuple[float, float]:
    """Return the step up to the largest size, and the one before. One that is unknown is 0."""
    last, before = (
        math.log(values[at] / values[at + 1]) / math.log2(sizes[at] / sizes[at + 1])
        if at + 1 < len(values) and min(values[at : at + 2]) > 0
        else 0.0
        for at in (0, 1)
    )
    return last, before


def _next_steps(points: Sequence[_Point]) -> tuple[_Step, _Step]:
    """Return the next step of the spread and of the shared part. The points are largest first."""
    sizes = [each.size for each in points]
    spread = _last_steps(sizes, [each.spread for each in points])
    shared = _last_steps(sizes, [each.shared for each in points])
    return _next_of_spread(*spread), _next_of_shared(*shared, spread[0])


def _next_of_spread(last: float, before: float) -> _Step:
    step = min(last, _DOUBLING)
    if last < _HALVING:  # as for least squares, whose variance goes as 1 / (rows - features)
        step = -math.log(3 - 2 * math.exp(last))
    elif last < min(before - _SHARP_BEND, 0):  # just past a peak, it goes on bending down
        step = max(2 * last - before, _HALVING)
    return _Step(step, _doubt_of(step, last - before))


def _next_of_shared(last: float, before: float, of_spread: float) -> _Step:
    step, is_rising = min(last, _RISING), of_spread > _RISING
    if of_spread < _COLLAPSING:  # beside so large a spread, the shared part was poorly measured
        step = 0.0
    elif last < 0 and before < 0:
        # A fall that has slowed nears a floor. One may speed up only while the spread rises: the
        # learner then has too few rows for its features, and each row takes as much off as the last.
        step *= min(last / before, 2 if is_rising else 1)
    # Any other steep fall may meet its floor, the noise, with no warning.
    of_floor = 0 if is_rising else min(step, 0) ** 2
    return _Step(step, _doubt_of(step, last - before) + of_floor)


def _doubt_of(step: float, bend: float) -> float:
    return _DOUBT_OF_STEP * (abs(step) + min(abs(bend), 1)) + _LEAST_DOUBT


def _reconciled(spread: _Guess, shared: _Guess, anchor: _Guess) -> Estimate:
    """Scale three values, each in proportion to its squared doubt, until two add up to the third."""
    expected = spread.value + shared.value
    if expected == 0:
        return Estimate(0, 0)
    gap, weight = math.log(anchor.value / expected), spread.value / expected
    # A large gap is itself a reason to doubt the trend.
    of_spread, of_shared = (each.doubt**2 + gap**2 / 2 for each in (spread, shared))
    total = weight**2 * of_spread + (1 - weight) ** 2 * of_shared + anchor.doubt**2
    pull = share(gap, total)
    loss = anchor.value * math.exp(-pull * anchor.doubt**2)
    moved = spread.value * math.exp(pull * weight * of_spread)
    moved *= loss / (moved + shared.value * math.exp(pull * (1 - weight) * of_shared))
    left = of_spread * (1 - share(weight**2 * of_spread, total))
    return Estimate(loss, moved, 0, moved * math.sqrt(max(left, 0)))


def _without_trend(spread: float, shared: float, least_shared: float, anchor: float) -> Estimate:
    """The anchors give the loss. The trend, which expected `spread` and `shared`, gives a guess.

    Only the spread can grow or collapse suddenly, so the shared part is the better guide.
    """
    guess, gap = (least_shared + min(shared, least_shared)) / 2, anchor - spread - shared
    found = anchor - guess if guess < anchor else anchor * share(spread, spread + shared)
    # A loss that rises with the rows is near a peak, where it varies widely between pools.
    doubt = min(abs(gap), anchor) / (2 if gap > 0 else 4)
    return Estimate(anchor, found, doubt, max(anchor / 4, doubt))
