"""Solve dual problems. `fastlearn_kernels/svm/smo.py` states them."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn._parallel.threads import Workers, stop_if_abandoned
from fastlearn.svm._cache import WORKING_SET, RowCache
from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.neighbors.heaps import Heaps
from fastlearn_kernels.svm import smo
from fastlearn_kernels.svm.smo import Problems, Solutions

# A working set is left once its gap is this share of the whole problem's.
_INNER_SHARE = 0.05
_STEPS_PER_SET = 20 * WORKING_SET
# Sets in a row that neither narrow the gap nor lower the objective beyond rounding.
_STALLED_SETS = 30
_MOST_STEPS = 10**8
# Small problems share this much work in one kernel call. A step costs its members, and this many more.
_SMALL_WORK, _STEP_OVERHEAD = 2**28, 64
# Shrinking waits until the gap is this share of the targets' spread, and then cuts it by that much.
_SHRINKING_GAP, _SHRUNK_GAP = 0.5, 0.002
# It keeps this many variables for each that is free or violates its condition, and at least so many.
_KEPT_PER_VIOLATOR, _FEWEST_KEPT = 1.5, 2 * WORKING_SET
# The cache of those may cost this share of the solve's updates so far, and take this much memory.
_SHRINKING_BUDGET, _SHRUNK_BYTES = 0.25, 2**26


class Solver(NamedTuple):
    """The settings of a solve. A row whose box is [0, 0] is absent."""

    function: Any
    epsilon: float
    tol: float
    max_iter: int

    def solve_pairs(
        self, cache: RowCache, problems: Problems, workers: Workers, guess: Floats | None = None
    ) -> Solutions:
        """Solve small problems in one call. Large ones, and those left unfinished, go one by one.

        Those start from the `guess`, which is as in `solve`, by member.
        """
        starts, members, signs, boxes = problems
        solutions = allocate_solutions(len(members), len(starts) - 1)
        is_member = np.zeros(cache.size, bool)
        is_member[members] = True
        rows = np.flatnonzero(is_member)
        if np.diff(starts).max() <= WORKING_SET:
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
            own, (targets, ends), start = members[part], np.zeros((2, cache.size)), None
            targets[own], ends[own] = signs[part], signs[part] * boxes[part]
            if guess is not None:
                start = np.zeros(cache.size)
                start[own] = guess[part]
            lower, upper = np.minimum(ends, 0), np.maximum(ends, 0)
            one = self.solve(cache, targets, lower, upper, workers, start)
            solutions.coefficients[part] = one.coefficients[own]
            solutions.decisions[part] = one.decisions[own]
            for by_problem, (value,) in zip(solutions[2:], one[2:], strict=True):
                by_problem[problem] = value
        return solutions

    def solve(
        self,
        cache: RowCache,
        targets: Floats,
        lower: Floats,
        upper: Floats,
        workers: Workers,
        guess: Floats | None = None,
    ) -> Solutions:
        """Solve one problem, whose members are all the rows of the cache.

        The `guess` has a coefficient in each box, but their sum need not be 0.
        """
        dual = _new_dual(cache, np.zeros(cache.size), targets, lower, upper, self.epsilon)
        descent = _Descent(cache.adapt(self.function), cache, dual, workers)
        present = descent.present
        if guess is not None:
            descent.move_to(present, _balanced(guess[present], (upper - lower)[present]))
        steps_left = self.max_iter if self.max_iter >= 0 else max(_MOST_STEPS, 1000 * len(present))
        shrinking_gap = 0.0
        if len(present) > 2 * _FEWEST_KEPT:
            shrinking_gap = _SHRINKING_GAP * float(targets[present].std())
        gap = descent.run(self.tol, steps_left, shrinking_gap)

        require_finite(dual.residuals)
        if guess is not None:
            _snap(dual)
        intercept = smo.find_intercept(dual, present)
        decisions = targets - dual.residuals[: cache.size] + intercept
        ending = intercept, descent.n_steps, gap < self.tol, descent.n_stalled >= _STALLED_SETS
        return Solutions._make([dual.coefficients, decisions, *map(np.atleast_1d, ending)])


class _Descent:
    """The way to a dual's optimum. No choice on it depends on what is cached, or on absent rows."""

    def __init__(self, function: Any, cache: RowCache, dual: smo.Dual, workers: Workers) -> None:
        self._function, self._cache, self._dual, self._workers = function, cache, dual, workers
        (self.present,) = (dual.lower < dual.upper).nonzero()
        self.n_steps = self.n_stalled = self._n_updates = 0
        self.fall = self._shrinking_cost = 0.0
        self._memory: dict[str, Array] = {}

    def run(self, tol: float, most_steps: int, shrinking_gap: float = 0) -> float:
        """Optimise one working set after another, and return the gap that is left."""
        cache, dual, present = self._cache, self._dual, self.present
        work, is_small = _allocate_working_set(cache.size), len(present) <= WORKING_SET
        shape = (2, 1 if is_small else WORKING_SET // 4)
        heaps = Heaps(np.empty(shape), np.empty(shape, np.int64))
        n_members, least_gap = 0, math.inf
        while True:
            stop_if_abandoned()
            n_members, gain, cost = smo.select(dual, work, n_members, WORKING_SET // 2, heaps)
            gap, steps_left = gain - cost, most_steps - self.n_steps
            if not gap >= tol or steps_left <= 0 or self.n_stalled >= _STALLED_SETS:
                return gap
            if gap < shrinking_gap and (kept := self._unsettled()) is not None:
                steps, fall = self._run_among(kept, max(tol, _SHRUNK_GAP * gap), steps_left)
            else:
                inner_tol = max(tol, _INNER_SHARE * gap)
                if is_small:
                    n_members, inner_tol = len(present), tol
                    work.members[:n_members] = present
                steps, fall = self._optimise(work, n_members, inner_tol, steps_left)
            self.n_steps, self.fall = self.n_steps + steps, self.fall + fall
            has_moved = gap < least_gap or fall > 1e-15 * self.fall
            self.n_stalled, least_gap = 0 if has_moved else self.n_stalled + 1, min(least_gap, gap)

    def move_to(self, variables: Ints, coefficients: Floats) -> None:
        changes = coefficients - self._dual.coefficients[variables]
        self._dual.coefficients[variables] = coefficients
        (moved,) = changes.nonzero()
        self._cache.subtract(
            self._function, variables[moved], changes[moved], self._dual.residuals, self._workers
        )
        self._n_updates += len(moved)

    def _optimise(
        self, work: smo.WorkingSet, n_members: int, tol: float, steps_left: int
    ) -> tuple[int, float]:
        cache, limit = self._cache, min(_STEPS_PER_SET, steps_left)
        with cache.holding(work.members[:n_members], self._workers) as slots:
            done = smo.optimise(self._function, cache.values, slots, self._dual, work, tol, limit)
            (moved,) = work.changes[:n_members].nonzero()
            slots, changes = slots[moved], work.changes[moved]
            cache.subtract_held(self._function, slots, changes, self._dual.residuals, self._workers)
        self._n_updates += len(moved)
        require_finite(work.diagonal)
        return done

    def _unsettled(self) -> Ints | None:
        """Return the variables that may still move, if they are few enough to shrink to."""
        violations = np.empty(len(self.present))
        smo.measure_violations(self._dual, self.present, violations)
        n_kept = max(int(_KEPT_PER_VIOLATOR * np.count_nonzero(violations >= 0)), _FEWEST_KEPT)
        cost = self._shrinking_cost + n_kept**2 * self._cache.entry_cost
        budget = _SHRINKING_BUDGET * self._n_updates * len(self.present)
        if 2 * n_kept > len(self.present) or cost > budget:
            return None
        self._shrinking_cost = cost
        # Ties are all kept, so that the choice is the same with any NumPy.
        kept: Ints = self.present[violations >= np.partition(violations, -n_kept)[-n_kept]]
        return kept

    def _run_among(self, kept: Ints, tol: float, steps_left: int) -> tuple[int, float]:
        """Solve for some variables on a narrow cache, and update the others' residuals only once."""
        n_bytes = min(_SHRUNK_BYTES, self._cache.values.nbytes / 4)
        cache, whole = self._cache.among(kept, n_bytes, WORKING_SET, self._memory), self._dual
        coefficients, residuals, lower, upper = (each[kept] for each in whole[:4])
        dual = _new_dual(cache, coefficients, residuals, lower, upper, whole.epsilon)
        shrunk = _Descent(self._function, cache, dual, self._workers)
        shrunk.run(tol, steps_left)
        self.move_to(kept, dual.coefficients)
        return shrunk.n_steps, shrunk.fall


def _new_dual(
    cache: RowCache,
    coefficients: Floats,
    residuals: Floats,
    lower: Floats,
    upper: Floats,
    epsilon: float,
) -> smo.Dual:
    padded = np.zeros(cache.width)
    padded[: cache.size] = residuals
    return smo.Dual(coefficients, padded, lower, upper, epsilon)


def _balanced(coefficients: Floats, widths: Floats) -> Floats:
    """Make the sum 0, by taking from those of the heavier sign that use least of their box."""
    excess = coefficients.sum()
    (heavier,) = (coefficients * excess > 0).nonzero()
    heavier = heavier[np.argsort(np.abs(coefficients / widths)[heavier], kind="stable")]
    sizes = np.abs(coefficients[heavier])
    coefficients[heavier] -= np.sign(excess) * (abs(excess) - sizes.cumsum() + sizes).clip(0, sizes)
    return coefficients


def _snap(dual: smo.Dual) -> None:
    """A guess sums to 0 only up to rounding. What is left short of a bound would pin the intercept."""
    rounding = 1e-13 * np.abs(dual.coefficients).sum()
    for bound in (dual.lower, dual.upper, 0.0):
        np.copyto(dual.coefficients, bound, where=np.abs(dual.coefficients - bound) < rounding)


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
