"""Solve dual problems. `fastlearn_kernels/svm/smo.py` states them."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn._parallel.threads import Workers, blocks, stop_if_abandoned
from fastlearn.svm._cache import WORKING_SET, RowCache
from fastlearn_kernels.arrays import Floats, Ints
from fastlearn_kernels.neighbors.heaps import Heaps
from fastlearn_kernels.svm import smo
from fastlearn_kernels.svm.smo import Problems, Solutions

# A working set is left once its gap is this share of the whole problem's.
_INNER_SHARE = 0.01
_STEPS_PER_SET = 20 * WORKING_SET
# Sets in a row that neither narrow the gap nor lower the objective beyond rounding.
_STALLED_SETS = 30
_MOST_STEPS = 10**8
# Small problems share this much work in one kernel call. A step costs its members, and this many more.
_SMALL_WORK, _STEP_OVERHEAD = 2**28, 64
# Kernel values in one update, below which a second thread costs more than it saves.
_THREADED_VALUES = 2**19


class Solver(NamedTuple):
    """The settings of a solve. A row whose box is [0, 0] is absent."""

    function: Any
    epsilon: float
    tol: float
    max_iter: int

    def solve_pairs(self, cache: RowCache, problems: Problems, workers: Workers) -> Solutions:
        """Solve small problems in one call. Large ones, and those left unfinished, go one by one."""
        starts, members, signs, boxes = problems
        solutions = allocate_solutions(len(members), len(starts) - 1)
        is_member = np.zeros(cache.size, bool)
        is_member[members] = True
        if len(rows := np.flatnonzero(is_member)) <= WORKING_SET:
            limit = _SMALL_WORK // (len(members) + _STEP_OVERHEAD * len(starts))
            limit = min(limit, self.max_iter if self.max_iter >= 0 else _MOST_STEPS)
            a, b, c, d = np.empty((4, cache.size))
            scratch = smo.Dual(a, b, c, d, 0.0), _allocate_working_set(len(rows)), rows.copy()
            function, slot_of = cache.adapt(self.function), np.empty(cache.size, np.int64)
            with cache.holding(rows, workers) as slots:
                slot_of[rows] = slots
                smo.solve_small(
                    function, cache.values, slot_of, problems, solutions, *scratch, self.tol, limit
                )
        for problem in np.flatnonzero(~solutions.converged):
            part = slice(starts[problem], starts[problem + 1])
            own, (targets, ends) = members[part], np.zeros((2, cache.size))
            targets[own], ends[own] = signs[part], signs[part] * boxes[part]
            one = self.solve(cache, targets, np.minimum(ends, 0), np.maximum(ends, 0), workers)
            solutions.coefficients[part] = one.coefficients[own]
            solutions.decisions[part] = one.decisions[own]
            for by_problem, (value,) in zip(solutions[2:], one[2:], strict=True):
                by_problem[problem] = value
        return solutions

    def solve(
        self, cache: RowCache, targets: Floats, lower: Floats, upper: Floats, workers: Workers
    ) -> Solutions:
        """Solve one problem, whose members are all the rows of the cache."""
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
        intercept = smo.find_intercept(dual, present)
        decisions = targets - residuals[: cache.size] + intercept
        ending = intercept, n_steps, gap < self.tol, n_stalled >= _STALLED_SETS
        return Solutions._make([dual.coefficients, decisions, *map(np.atleast_1d, ending)])


def allocate_solutions(n_members: int, n_problems: int) -> Solutions:
    by_member = [np.zeros(n_members) for _ in range(2)]
    by_problem = [np.zeros(n_problems, dtype) for dtype in (np.float64, np.int64, bool, bool)]
    return Solutions._make(by_member + by_problem)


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
        vectors[1],
        vectors[2],
        vectors[3],
        vectors[4],
        np.zeros(size, bool),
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
