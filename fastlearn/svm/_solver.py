"""Solve one dual problem. `fastlearn_kernels/svm/smo.py` states it."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn._parallel.threads import Workers, blocks, stop_if_abandoned
from fastlearn.svm._cache import RowCache
from fastlearn_kernels.arrays import Floats, Ints
from fastlearn_kernels.neighbors.heaps import Heaps
from fastlearn_kernels.svm import smo

WORKING_SET = 512
# A working set is left once its gap is this share of the whole problem's.
_INNER_SHARE = 0.01
_STEPS_PER_SET = 20 * WORKING_SET
# Sets in a row that neither narrow the gap nor lower the objective beyond rounding.
_STALLED_SETS = 30
_MOST_STEPS = 10**8
# Kernel values in one update, below which a second thread costs more than it saves.
_THREADED_VALUES = 2**19


class Convergence(NamedTuple):
    intercept: float
    n_steps: int
    converged: bool
    stalled: bool  # if neither, the steps ran out


class Solution(NamedTuple):
    coefficients: Floats
    decisions: Floats  # for every row of the cache, those outside the problem too
    convergence: Convergence


class Solver(NamedTuple):
    """The settings of a solve. A row whose box is [0, 0] is absent."""

    function: Any
    epsilon: float
    tol: float
    max_iter: int

    def solve(
        self, cache: RowCache, targets: Floats, lower: Floats, upper: Floats, workers: Workers
    ) -> Solution:
        function = cache.adapt(self.function)
        residuals = np.zeros(cache.width)
        residuals[: cache.size] = targets
        dual = smo.Dual(np.zeros(cache.size), residuals, lower, upper, self.epsilon)
        (present,) = (lower < upper).nonzero()
        work = _allocate_working_set(cache.size)
        is_small = len(present) <= WORKING_SET
        shape = (2, 1 if is_small else WORKING_SET // 4)
        heaps = Heaps(np.empty(shape), np.empty(shape, np.int64))
        steps_left = self.max_iter if self.max_iter >= 0 else max(_MOST_STEPS, 1000 * len(present))
        n_members = n_steps = n_stalled = 0
        least_gap, total_fall = math.inf, 0.0

        while True:
            stop_if_abandoned()
            n_members, gain, cost = smo.select(dual, work, n_members, WORKING_SET // 2, heaps)
            gap = gain - cost
            if not gap >= self.tol or n_steps >= steps_left or n_stalled >= _STALLED_SETS:
                break
            tol = max(self.tol, _INNER_SHARE * gap)
            if is_small:
                n_members, tol = len(present), self.tol
                work.members[:n_members] = present
            with cache.holding(work.members[:n_members], workers) as slots:
                limit = min(_STEPS_PER_SET, steps_left - n_steps)
                steps, fall = smo.optimise(function, cache.values, slots, dual, work, tol, limit)
                _update(function, cache, slots, work.changes, residuals, workers)
            require_finite(work.diagonal)
            n_steps, total_fall = n_steps + steps, total_fall + fall
            n_stalled = 0 if gap < least_gap or fall > 1e-15 * total_fall else n_stalled + 1
            least_gap = min(least_gap, gap)

        require_finite(residuals)
        intercept = _intercept(dual, gain, cost)
        decisions = targets - residuals[: cache.size] + intercept
        convergence = Convergence(intercept, n_steps, gap < self.tol, n_stalled >= _STALLED_SETS)
        return Solution(dual.coefficients, decisions, convergence)


def require_finite(values: Floats) -> None:
    if not np.isfinite(values).all():
        raise ValueError(
            "The dual coefficients or intercepts are not finite. The input data may contain large "
            "values and need to be preprocessed."
        )


def _allocate_working_set(n_variables: int) -> smo.WorkingSet:
    size = min(WORKING_SET, n_variables + smo.LANES)
    vectors = np.zeros((5, size))
    return smo.WorkingSet(
        np.zeros(size, np.int64),
        np.zeros(n_variables, bool),
        vectors[0],
        np.empty(size * size),
        *vectors[1:],
    )


def _update(
    function: Any,
    cache: RowCache,
    slots: Ints,
    changes: Floats,
    residuals: Floats,
    workers: Workers,
) -> None:
    def update(part: slice) -> None:
        smo.update_residuals(
            function, cache.values, slots, changes, residuals, part.start, part.stop
        )

    if len(slots) * cache.width < _THREADED_VALUES:
        update(slice(0, cache.width))
    else:
        workers.map(
            update,
            blocks(cache.width, -(-cache.width // (smo.STRIDE * workers.n_threads)) * smo.STRIDE),
        )


def _intercept(dual: smo.Dual, gain: float, cost: float) -> float:
    """Free support vectors lie on the margin. Without any, the intercept is only bounded."""
    coefficients = dual.coefficients
    is_inside = (dual.lower < coefficients) & (coefficients < dual.upper)
    (free,) = np.logical_and(is_inside, coefficients).nonzero()
    if len(free):
        on_margin = dual.residuals[free]
        if dual.epsilon:
            on_margin -= dual.epsilon * np.sign(coefficients[free])
        return float(on_margin.sum()) / len(free)
    bounds = [bound for bound in (gain, cost) if math.isfinite(bound)]
    return sum(bounds) / max(len(bounds), 1)
