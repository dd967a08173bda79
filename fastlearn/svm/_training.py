"""From rows with counts to a solved machine. A plain fit has all counts 1."""

import copy
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastlearn._compat.warnings import warn
from fastlearn._data.class_weight import balanced_weights
from fastlearn._data.magnitudes import require_visible
from fastlearn._parallel.memory import require_memory
from fastlearn._parallel.threads import Workers
from fastlearn.metrics._kernels import kernel_function
from fastlearn.metrics._rows import densified
from fastlearn.svm._batches import NO_CLASSES, Batch, plan_batches, position_of
from fastlearn.svm._cache import WORKING_SET, RowCache
from fastlearn.svm._machine import Machine
from fastlearn.svm._probability import deal_folds, fit_platt
from fastlearn.svm._solver import Solver, allocate_solutions
from fastlearn.svm._variances import RowVariances
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints
from fastlearn_kernels.svm.smo import Solutions

# Given a batch and every row's box: a cache of the rows that it needs.
CacheSource = Callable[[Batch, Floats], RowCache]


class Trained(NamedTuple):
    machine: Machine
    classes: Ints  # the codes of those that were present
    gamma: float
    function: Any
    n_steps: Ints
    converged: bool
    sigmoids: Floats  # [pair, 2], or no rows without probabilities
    boxes: Floats  # [row]

    def box_shares(self) -> Floats:
        """Return every row's coefficients as signed shares of its box, in `Machine`'s layout."""
        support, _, coefficients, _ = self.machine
        shares = np.zeros((len(coefficients), len(self.boxes)))
        shares[:, support] = coefficients / self.boxes[support]
        return shares


class Training:
    """Checked rows and targets. `targets` holds class codes, or numbers if `n_classes` is 0."""

    def __init__(
        self, kernel: str, X: Any, targets: Array, n_classes: int, weights: Floats | None
    ) -> None:
        if kernel != "precomputed":
            require_visible(X)
        self.kernel, self.targets, self.n_classes = kernel, targets, n_classes
        self.X = X if kernel == "precomputed" else densified(X).astype(np.float64, copy=False)
        self.weights = np.ones(len(targets)) if weights is None else weights
        self.batches = [NO_CLASSES]
        if n_classes:
            class_sizes = np.bincount(targets, minlength=n_classes)
            self.batches = plan_batches(class_sizes.tolist())
            self._by_class = np.argsort(targets, kind="stable")
            self._class_starts = np.append(0, class_sizes.cumsum())
        self._variances = None if kernel == "precomputed" else RowVariances(self.X)

    def reweighted(self, weights: Floats | None) -> "Training":
        """Return the same rows with other weights, if any are given."""
        if weights is None:
            return self
        twin = copy.copy(self)
        twin.weights = weights
        return twin

    def rows_of(self, batch: Batch) -> Ints:
        """Return the rows of a batch's classes, in ascending order."""
        if len(self.batches) == 1:
            return np.arange(len(self.targets))
        starts = self._class_starts
        parts = [self._by_class[starts[each.start] : starts[each.stop]] for each in set(batch)]
        return np.sort(np.concatenate(parts))

    def new_cache(
        self, rows: Ints, n_bytes: float, n_users: int = 1, columns: Any = None
    ) -> RowCache:
        unit = 1.0 if self._variances is None else self._variances.typical
        return RowCache(self.kernel, self.X, rows, unit, n_bytes, n_users * WORKING_SET, columns)

    def class_weights(self, class_weight: Floats | None, counts: Array) -> Floats:
        """Return the weight of each class: as given, or for None, balanced among the rows present."""
        if class_weight is not None:
            return class_weight
        return balanced_weights(self.targets, counts * (self.weights > 0))

    def train(
        self,
        setting: Any,
        counts: Indices,
        class_weight: Floats | None,
        cache_for: CacheSource,
        workers: Workers,
        seed: int | None = None,
        start: Floats | None = None,
    ) -> Trained:
        """With a `seed` for their folds, Platt's sigmoids are fitted too.

        `start` is the `box_shares` of a fit that had these classes, and maybe more.
        """
        shares = counts * self.weights
        if self.n_classes and shares.any():
            shares *= self.class_weights(class_weight, counts)[self.targets]
        if not shares.any():
            raise ValueError("Invalid input - all samples have zero or negative weights.")
        boxes = np.multiply(shares, setting.C, out=np.zeros(len(shares)), where=shares > 0)
        gamma = self._gamma(setting.gamma, counts)
        function = kernel_function(self.kernel, gamma, setting.coef0, setting.degree)
        solver = Solver(
            function,
            float(getattr(setting, "epsilon", 0)),
            float(setting.tol),
            int(setting.max_iter),
        )
        if self.n_classes:
            classes = np.flatnonzero(np.bincount(self.targets, shares))
            start = start if start is not None and len(start) == len(classes) - 1 else None
            solved, sigmoids = self._solve_pairs(
                solver, classes, boxes, cache_for, workers, seed, start
            )
            coefficients = solved.coefficients
            support = self._by_class[np.take(coefficients.any(axis=0), self._by_class)]
            group_sizes = np.bincount(self.targets[support], minlength=self.n_classes)[classes]
        else:
            cache = cache_for(NO_CLASSES, boxes)
            box = boxes[cache.rows]
            guess = None if start is None else start[0, cache.rows] * box
            solved = solver.solve(cache, self.targets[cache.rows], -box, box, workers, guess)
            classes, sigmoids = np.empty(0, np.int64), np.empty((0, 2))
            coefficients = np.zeros((1, len(boxes)))
            coefficients[0, cache.rows] = solved.coefficients
            support = np.flatnonzero(coefficients)
            group_sizes = np.array([len(support)])

        if not (converged := bool(solved.converged.all())):
            _warn_of_early_end(setting.max_iter, solved)
        machine = Machine(support, group_sizes, coefficients[:, support], solved.intercepts)
        return Trained(
            machine, classes, gamma, function, solved.n_steps, converged, sigmoids, boxes
        )

    def _solve_pairs(
        self,
        solver: Solver,
        classes: Ints,
        boxes: Floats,
        cache_for: CacheSource,
        workers: Workers,
        seed: int | None,
        start: Floats | None,
    ) -> tuple[Solutions, Floats]:
        """Return the solutions, with every row's coefficients in `Machine`'s layout, and the sigmoids."""
        if len(classes) < 2:
            raise ValueError(
                "The number of classes has to be greater than one; got 1 class. Invalid input - all "
                "samples with positive weights belong to the same class."
            )
        n_pairs = math.comb(len(classes), 2)
        require_memory(
            16 * len(classes) * len(boxes) + 64 * n_pairs, f"An SVC of {len(classes):,} classes"
        )
        coefficients = np.zeros((len(classes) - 1, len(boxes)))
        whole = allocate_solutions(0, n_pairs)._replace(coefficients=coefficients)
        sigmoids = np.empty((0 if seed is None else n_pairs, 2))
        # The threads go to the batches, or else into the one solve.
        across, within = (Workers(1), workers) if len(self.batches) == 1 else (workers, Workers(1))

        def solve_batch(batch: Batch) -> None:
            firsts, seconds = (classes.searchsorted([each.start, each.stop]) for each in batch)
            if firsts[0] == firsts[1] or seconds[1] <= max(seconds[0], firsts[0] + 1):
                return  # no pair has both its classes
            cache = cache_for(batch, boxes)
            pairs, problems = batch.problems(self.targets[cache.rows], boxes[cache.rows])
            solve = functools.partial(solver.solve_pairs, cache, workers=within)
            rows, sizes = cache.rows[problems.members], np.diff(problems.starts)
            first, second = classes.searchsorted(pairs.T)
            places = np.where(problems.signs > 0, (second - 1).repeat(sizes), first.repeat(sizes))
            guess = None if start is None else start[places, rows] * problems.boxes
            solved = solve(problems, guess=guess)
            coefficients[places, rows] = solved.coefficients
            positions = position_of(first, second, len(classes))
            for by_pair, own in zip(whole[2:], solved[2:], strict=True):
                by_pair[positions] = own
            if seed is not None:
                folds = deal_folds(problems, rows, positions, seed)
                sigmoids[positions] = fit_platt(solve, problems, folds)

        across.map(solve_batch, self.batches)
        return whole, sigmoids

    def _gamma(self, gamma: float | str, counts: Indices) -> float:
        if self._variances is None:
            return 0.0
        if not isinstance(gamma, str):
            return float(gamma)
        if gamma == "auto":
            return float(1 / self.X.shape[1])
        spread = self._variances.among(counts * (self.weights > 0))
        return 1 / spread if spread > 0 else 1.0


def _warn_of_early_end(max_iter: int, solved: Solutions) -> None:
    limits = solved.n_steps[~(solved.converged | solved.stalled)].tolist()
    if not limits:
        reason = "it made no progress"
    elif max_iter >= 0:
        reason = f"max_iter={max_iter}"
    else:
        reason = f"it reached its limit of {max(limits):,} steps, which a larger max_iter raises"
    warn(
        f"Solver terminated early ({reason}).  Consider pre-processing your data with StandardScaler "
        "or MinMaxScaler. Besides scaling, a lower C or a higher tol helps.",
        ConvergenceWarning,
    )
