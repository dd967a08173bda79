"""The votes that fits of the wanted size would cast, made from those of smaller fits.

More rows do two things to the votes on a test case: they favour the right class, and they make the
fits agree. So every count is raised to one power, and the right class's is multiplied by one factor.
These two numbers are chosen so that the votes have a given mean loss and a given mean spread.
A rare class gains more from more rows than a common one, so each class first gets a factor of its own.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from fastlearn._data.seeds import numbers_of, stream_key
from fastlearn_kernels.arrays import Array, Floats, Ints

_MOST_POWER, _DUST = 32.0, 1e-12
_MOST_CLASS_FAVOUR, _BISECTIONS = 8.0, 12


class Votes:
    """The votes of many fits, and of the `largest` among them, both as [class, case].

    `right` is each case's observed class, and `weights` sum to 1. Cases with the same class and the
    same votes are one *pattern*, and are worked on once. Sparse votes are by [slot, case], with the
    observed class in slot 0, and so are the shares made from them.

    Attributes
    ----------
    pattern : ndarray
        The pattern of each case.
    right : ndarray
        The observed class of each pattern.
    """

    def __init__(
        self, votes: Array, largest: Array, right: Ints, weights: Floats, are_sparse: bool = False
    ) -> None:
        multipliers = numbers_of(stream_key(0, "patterns"), 1 + len(votes))
        keys = sum(
            a * b.astype(np.uint64) for a, b in zip(multipliers, [right, *votes], strict=True)
        )
        _, firsts, self.pattern = np.unique(keys, return_index=True, return_inverse=True)
        self.right, self._weights = right[firsts], np.bincount(self.pattern, weights)
        right_rows = np.zeros_like(right) if are_sparse else right
        wrong, self._own = votes[:, firsts], (right_rows[firsts], np.arange(len(firsts)))
        hits = wrong[self._own].astype(np.float64)
        wrong[self._own] = 0
        rival = wrong.max(axis=0).astype(np.float64)
        # Most classes have no vote on most cases, so only the wrong votes that were cast are kept.
        self._n_classes, self._cast = len(votes), np.nonzero(wrong)
        self._behind = np.log(wrong[self._cast] / rival[self._cast[1]])
        with np.errstate(divide="ignore"):
            self._lead = np.log(hits) - np.log(rival)
        missed = 1 - largest[right_rows, np.arange(len(right))] / largest.sum(axis=0)
        class_losses = np.bincount(right, weights * missed)
        self._lead += self._class_favours(class_losses, np.bincount(right))[self.right]

    def adjusted(self, loss: float, spread: float, may_flatten: bool) -> Floats:
        """Return each class's share of the votes, as [class, pattern].

        A class with no vote gets none, so a loss or a spread that is out of reach is met as nearly
        as it can be. The loss comes first. Unless `may_flatten`, the power is at least 1.
        """
        weights, patterns = self._weights, self._cast[1]

        def shares_at(log_power: float) -> tuple[Floats, Floats]:
            odds, rivals = self._sharpened(np.exp(log_power))
            missed = expit(-odds - self._favour(odds, loss))
            # A share that is 0 or 1 but for the solver's last step would pass for a rare event.
            missed = np.where(np.minimum(missed, 1 - missed) < _DUST, missed.round(), missed)
            return 1 - missed, rivals * missed[patterns]

        def lack_of_spread(log_power: float) -> float:
            hit, wrong = shares_at(log_power)
            agreement = (weights * hit**2).sum() + (weights[patterns] * wrong**2).sum()
            return float(spread - (1 - agreement) / 2)

        is_left = not may_flatten and lack_of_spread(0) >= 0
        log_power = 0 if is_left else _root(lack_of_spread, np.log(_MOST_POWER), 1e-4)
        shares = np.zeros((self._n_classes, len(weights)))
        shares[self._own], shares[self._cast] = shares_at(log_power)
        return shares

    def _sharpened(self, power: float) -> tuple[Floats, Floats]:
        """Return the right class's log odds, and each wrong class's share of the wrong votes."""
        wrong, patterns = np.exp(power * self._behind), self._cast[1]
        totals = np.maximum(np.bincount(patterns, wrong, len(self._lead)), 1)
        return power * self._lead - np.log(totals), wrong / totals[patterns]

    def _favour(self, odds: Floats, loss: float) -> float:
        """Return what must be added to the right class's log odds to give a mean loss."""
        reach = np.abs(odds[np.isfinite(odds)]).max(initial=0) + 40
        return _root(lambda x: loss - (self._weights * expit(-odds - x)).sum(), reach, 1e-10)

    def _class_favours(self, losses: Array, n_cases: Ints) -> Floats:
        """Return how much more than the others each class must be favoured to have its part of the loss.

        A class with few cases stays near the others: each unit of log odds must put a case right.
        And the factor is at most the ratio of the class's size to the usual one. Among classes of one
        size, which of them the largest fits get right is mostly the luck of the pool.
        """
        odds = self._sharpened(1)[0]
        odds += np.clip(self._favour(odds, losses.sum()), -_MOST_CLASS_FAVOUR, _MOST_CLASS_FAVOUR)
        case_weights = np.bincount(self.right, self._weights) / np.maximum(n_cases, 1)
        favours, step = np.zeros(len(losses)), _MOST_CLASS_FAVOUR
        for _ in range(_BISECTIONS):
            found = np.bincount(self.right, self._weights * expit(-odds - favours[self.right]))
            step /= 2
            favours += step * np.sign(found - losses - favours * case_weights)
        rarity = np.abs(np.log(np.maximum(n_cases, 1) / n_cases[n_cases > 0].mean()))
        return np.clip(favours, -rarity, rarity)


def _root(rising: Callable[[float], float], reach: float, tolerance: float) -> float:
    """Return where a rising function is 0, within `reach` of 0, or the end at which it comes nearest."""
    # Most roots are small, and a narrow bracket saves half the steps.
    for end in (min(1.0, reach), reach):
        if rising(-end) < 0 < rising(end):
            return float(brentq(rising, -end, end, xtol=tolerance))
    return reach if rising(reach) <= 0 else -reach
