"""The one solver: L-BFGS that starts from a measured curvature, and keeps to an orthant under L1.

The curvature is measured again once the steps since have cost as much as measuring does. A better
kind is taken once that costs less than the steps that seem to be left. So a small problem gets
Newton's method, a huge one gets scaled L-BFGS, and a hard one climbs from one to the other.
"""

import collections
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastlearn.linear_model.logistic._curvature import (
    Curvature,
    Diagonal,
    Exact,
    Penalty,
    Shared,
    best_within,
)
from fastlearn.linear_model.logistic._loss import Loss
from fastlearn_kernels.arrays import Array, Floats

_MEMORY = 10
# The passes that the first curvature may cost.
_FIRST_BUDGET = 12
_ROUNDING = 2e-15
# How far from the optimum's a typical score may be left by a fit that started from other rows' solution.
_SCORE_ERROR = 0.05
_BORROWED_STEPS = 5
_LEAST_WORKING_SET = 100
# The share of `tol` by which a column outside the working set may want to come in.
_LEFT_OUT = 0.01


class Limits(NamedTuple):
    """When to stop. An iteration is one Newton step, or `steps_per_iteration` cheaper ones."""

    tol: float
    max_iter: int
    steps_per_iteration: int
    should_stop: Callable[[Floats], bool] = lambda _: False  # asked after each step


class Solution(NamedTuple):
    coef: Floats
    objective: float
    n_iter: int
    has_converged: bool
    last_step: Floats


class _Point(NamedTuple):
    coef: Floats
    objective: float
    gradient: Floats  # of all but the L1 penalty


def minimise(
    loss: Loss, penalty: Penalty, limits: Limits, start: Floats, borrowed: Curvature | None = None
) -> Solution:
    """Return the coefficients of least loss plus penalty.

    `borrowed` is the curvature of similar rows, whose solution `start` is. Such a fit needs an L2
    penalty, and has converged only if it has surely forgotten what those rows taught it.
    """
    with np.errstate(all="ignore"):
        if penalty.l1.any():
            # Which coefficients are 0 is settled only once the slopes are small beside the penalty.
            limits = limits._replace(tol=limits.tol * np.clip(1000 * penalty.l1[0, 0], 0.01, 1))
            if len(start) > 2 * _LEAST_WORKING_SET:
                return _by_working_sets(loss, penalty, limits, start)
        return _Descent(loss, penalty, start, borrowed).run(limits)


def _by_working_sets(loss: Loss, penalty: Penalty, limits: Limits, start: Floats) -> Solution:
    """Under L1 most coefficients stay 0. Solve on the columns that matter, until no other does."""
    centre = Diagonal(loss, penalty, start).centre

    def excesses(coef: Floats) -> Floats:
        """Return by how much the slope of each column that is not in use exceeds its penalty."""
        _, gradient = loss.at(coef)
        excess = (np.abs(gradient - centre * gradient[-1]) - penalty.l1).max(axis=1)
        return np.where(coef.any(axis=1), 0, excess)[:-1]

    coef, excess, n_iter = start, excesses(start), 0
    while True:
        is_used = np.any(coef[:-1], axis=1)
        size = min(max(2 * is_used.sum(), _LEAST_WORKING_SET), (is_used | (excess > 0)).sum() + 1)
        rest = limits._replace(max_iter=limits.max_iter - n_iter)
        if 2 * size > len(coef) or not rest.max_iter:
            whole = _Descent(loss, penalty, coef, None).run(rest)
            return whole._replace(n_iter=n_iter + whole.n_iter)
        columns = np.sort(np.lexsort((-excess, ~is_used))[:size])
        kept = np.append(columns, len(coef) - 1)
        part = Penalty(penalty.l1[kept], penalty.l2[kept], penalty.has_intercept)
        # While columns are still coming in, precision would be wasted.
        is_rough = excess.max() > 10 * limits.tol
        rest = rest._replace(tol=excess.max() / 3) if is_rough else rest
        found = _Descent(loss.of_columns(columns), part, coef[kept], None).run(rest)
        coef, n_iter = np.zeros_like(coef), n_iter + 1
        coef[kept] = found.coef
        excess = excesses(coef)
        if not is_rough and np.delete(excess, columns).max() <= _LEFT_OUT * limits.tol:
            return found._replace(coef=coef, n_iter=n_iter, last_step=np.zeros_like(coef))


class _Descent:
    def __init__(
        self, loss: Loss, penalty: Penalty, start: Floats, borrowed: Curvature | None
    ) -> None:
        self._loss, self._penalty, self._has_l1 = loss, penalty, bool(penalty.l1.any())
        self._movable = None
        if not penalty.has_intercept:
            self._movable = np.ones(loss.shape, bool)
            self._movable[-1] = False
        self._point = self._evaluate(self._balanced(start.copy()))
        # The last moves, each with the change in the gradient and the product of the two.
        self._pairs = collections.deque[tuple[Floats, Floats, float]](maxlen=_MEMORY)
        self._n_steps = self._measured_at = 0
        self._distances: list[float] = []  # from the goal before each step, as logarithms
        self._damping = 0.01 if self._has_l1 else 0.0
        self._borrowed = borrowed
        self._curvature = borrowed or self._measured(best_within(_FIRST_BUDGET, loss, penalty))

    @property
    def _is_borrowed(self) -> bool:
        return self._curvature is self._borrowed

    def run(self, limits: Limits) -> Solution:
        spent, least_gain, n_stalls = 0, np.inf, 0
        step, is_done = np.zeros(self._loss.shape), False
        while not is_done and spent < limits.max_iter * limits.steps_per_iteration:
            self._renew_curvature()
            is_fresh = self._measured_at == self._n_steps and not self._is_borrowed
            is_newton = is_fresh and isinstance(self._curvature, Exact) and not self._has_l1
            spent += limits.steps_per_iteration if is_newton else 1
            slope = self._slope()
            step = self._step(slope)
            gain = -np.vdot(slope, step) / 2  # what the step promises
            # scikit-learn's Newton solvers end nearer to the optimum than its L-BFGS does.
            is_strict = limits.steps_per_iteration > 1 and not self._has_l1
            n_parts = 1 if is_strict else np.count_nonzero(step)
            goal = max(0.01 * limits.tol**2 * n_parts, _ROUNDING**2)
            self._distances.append(math.log(max(gain / goal, 1)))
            n_stalls += least_gain <= gain <= _ROUNDING
            least_gain = min(gain, least_gain)
            # The slope of a column of huge values may never be small, even at the optimum.
            is_level = np.abs(slope).max() <= limits.tol or gain <= 1e-4 * goal
            is_done = n_stalls > 3 or (gain <= goal and is_level)
            if is_done and self._borrowed:
                is_done = self._is_surely_near(slope, self._borrowed)
                if is_done or n_stalls > 3:
                    self._point = self._point._replace(coef=self._moved(step))
                    break
            if not self._search(step, slope) and not is_done:
                if is_fresh and not self._pairs:  # nothing better can be tried
                    is_done = not self._borrowed and gain <= max(goal, math.sqrt(_ROUNDING))
                    break
                self._pairs.clear()
                self._curvature = self._measured(type(self._curvature))
            is_done |= limits.should_stop(self._point.coef)
        n_iter = min(math.ceil(spent / limits.steps_per_iteration), limits.max_iter)
        return Solution(self._point.coef, self._point.objective, n_iter, bool(is_done), step)

    def _evaluate(self, coef: Floats) -> _Point:
        objective, gradient = self._loss.at(coef)
        pull = self._penalty.l2 * coef
        objective += np.vdot(pull, coef) / 2
        if self._has_l1:
            objective += (self._penalty.l1 * np.abs(coef)).sum()
        gradient += pull
        gradient[-1] *= self._penalty.has_intercept
        return _Point(coef, objective, gradient)

    def _balanced(self, coef: Floats) -> Floats:
        """Adding the same to every class changes no probability. Make the sums over classes zero."""
        if coef.shape[1] > 1:
            shifted = coef[-1:] if self._has_l1 else coef
            shifted -= shifted @ np.full((coef.shape[1], 1), 1 / coef.shape[1])
        return coef

    def _measured(self, kind: type[Curvature]) -> Curvature:
        self._measured_at = self._n_steps
        if kind is Exact:
            self._pairs.clear()
        return kind(self._loss, self._penalty, self._point.coef)

    def _renew_curvature(self) -> None:
        age, kind = self._n_steps - self._measured_at, type(self._curvature)
        budget = min(_FIRST_BUDGET + 2 * self._n_steps, self._steps_left())
        best = best_within(max(budget, _FIRST_BUDGET), self._loss, self._penalty)
        best = kind if issubclass(kind, Shared) and best is not Exact else best
        if self._is_borrowed:
            is_due = age >= _BORROWED_STEPS + kind.cost(self._loss)
        elif kind is Exact:
            is_due, best = age + 1 >= kind.cost(self._loss) / (3 if self._has_l1 else 1), Exact
        else:  # a rough one gains little from being recent
            is_due = best is not kind or age >= 2 * (kind.cost(self._loss) + self._measured_at)
        if age and is_due:
            self._curvature = self._measured(best)

    def _steps_left(self) -> float:
        """Guess, from the latest progress, how many more steps the fit will take."""
        recent = self._distances[-_MEMORY:]
        if len(recent) < 3:
            return 0
        progress = (recent[0] - recent[-1]) / (len(recent) - 1)
        return recent[-1] / progress if progress > 0 else np.inf

    def _is_surely_near(self, slope: Floats, borrowed: Curvature) -> bool:
        """Say whether the L2 penalty's curvature alone puts the optimum close by.

        A small slope does not. Only the penalty pulls back what was learnt from rows that are not here,
        and it may pull very weakly.
        """
        diagonal, centre = borrowed.diagonal, borrowed.centre
        spreads = np.sqrt(diagonal[:-1] / diagonal[-1])
        distances = (slope - centre * slope[-1])[:-1] / self._penalty.l2[:-1]
        errors = np.linalg.norm(distances * np.maximum(spreads, 1), axis=0)
        return bool(errors.max() <= _SCORE_ERROR)

    def _slope(self) -> Floats:
        """Return the objective's gradient; at a kink, its shortest subgradient."""
        (coef, _, gradient), l1 = self._point, self._penalty.l1
        if not self._has_l1:
            return gradient
        return gradient + np.where(coef == 0, -gradient.clip(-l1, l1), l1 * np.sign(coef))

    def _step(self, slope: Floats) -> Floats:
        if not self._has_l1:
            return self._balanced(-self._divide(slope, self._movable))
        at_kink = (self._point.coef == 0) & (self._penalty.l1 > 0)
        free = ~at_kink | (slope != 0)
        free[-1] &= self._penalty.has_intercept
        # A zero may only leave downhill. Those that would not are held, and the rest solved again.
        for _ in range(4 if isinstance(self._curvature, Exact) else 1):
            step = -self._divide(slope, free)
            uphill = at_kink & (step * slope > 0)
            if not uphill.any():
                break
            free &= ~uphill
        return self._zeroed(step, uphill)

    def _zeroed(self, values: Floats, chosen: Array) -> Floats:
        """Set some to zero, and let the intercept make up for the offsets of their columns."""
        values[-1] += self._curvature.centre[:, 0] @ (values * chosen)
        values[chosen] = 0
        return values

    def _divide(self, slope: Floats, free: Array | None) -> Floats:
        """Return the slope over the curvature, as corrected by the last steps: the two-loop recursion."""
        rest, history = slope.copy() if free is None else slope * free, []
        for move, change, bend in reversed(self._pairs):
            if bend > 0:
                share = np.vdot(move, rest) / bend
                rest -= share * change
                history.append((move, change, bend, share))
        result = self._curvature.solve(rest, free, self._damping)
        if history and not self._is_borrowed:
            _, change, bend, _ = history[0]
            result *= bend / np.vdot(change, self._curvature.solve(change, free, self._damping))
        for move, change, bend, share in reversed(history):
            result += (share - np.vdot(change, result) / bend) * move
        return result if free is None else self._zeroed(result, ~free)

    def _moved(self, step: Floats) -> Floats:
        """Return the coefficients after a step, in which none under an L1 penalty passes zero."""
        coef = self._point.coef + step
        if self._has_l1:
            has_crossed = (coef * self._point.coef < 0) & (self._penalty.l1 > 0)
            self._balanced(self._zeroed(coef, has_crossed))
        return coef

    def _search(self, step: Floats, slope: Floats) -> bool:
        """Shorten the step until it lowers the objective, and take it. Say whether that worked."""
        here = self._point
        # The objective is positive, so a step that promises more than all of it is far too long.
        length = min(1.0, float(2 * here.objective / abs(np.vdot(slope, step))))
        for _ in range(40):
            there = self._evaluate(self._moved(length * step))
            move, rise = there.coef - here.coef, there.objective - here.objective
            promised = np.minimum(np.vdot(slope, move), 0)
            if rise <= 1e-4 * promised + _ROUNDING * (1 + here.objective):
                change = there.gradient - here.gradient
                self._pairs.append((move, change, float(np.vdot(move, change))))
                self._point, self._n_steps = there, self._n_steps + 1
                # The free columns may be dependent, and then only damping keeps a step in its orthant.
                self._damping = min(self._damping * (0.1 if length == 1 else 2 / length), 1)
                return True
            # Go to the bottom of the parabola that fits, within limits. NaN gives the lower one.
            length *= min(0.5, max(0.1, float(promised / (2 * (promised - rise)))))
        return False
