"""From rows with counts to a solved machine. A plain fit has all counts 1."""

import copy
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastlearn._compat.warnings import warn
from fastlearn._data.class_weight import balanced_weights
from fastlearn._data.magnitudes import require_visible
from fastlearn._parallel.threads import Workers
from fastlearn.metrics._kernels import kernel_function
from fastlearn.metrics._rows import densified
from fastlearn.svm._cache import FEW_ROWS, RowCache
from fastlearn.svm._machine import Machine
from fastlearn.svm._solver import WORKING_SET, Convergence, Solution, Solver
from fastlearn.svm._variances import RowVariances
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints

# Given a pair of classes, or () for regression, and every row's box: a cache of the rows it needs.
CacheSource = Callable[[tuple[int, ...], Floats], RowCache]


class Trained(NamedTuple):
    machine: Machine
    classes: Ints  # the codes of those that were present
    gamma: float
    function: Any
    n_steps: list[int]
    converged: bool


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
        self.is_small = len(targets) <= FEW_ROWS
        self._rows_of_class = (
            [] if self.is_small else [np.flatnonzero(targets == code) for code in range(n_classes)]
        )
        self._whole_cache: RowCache | None = None
        self._variances = None if kernel == "precomputed" else RowVariances(self.X)

    def reweighted(self, weights: Floats | None) -> "Training":
        """Return the same rows with other weights, if any are given."""
        if weights is None:
            return self
        twin = copy.copy(self)
        twin.weights = weights
        return twin

    def rows_of(self, pair: tuple[int, ...]) -> Ints:
        """Return the rows of a pair's cache. With few rows, all pairs share one that has them all."""
        if not pair or self.is_small:
            return np.arange(len(self.targets))
        return np.sort(np.concatenate([self._rows_of_class[code] for code in pair]))

    def new_cache(self, rows: Ints, n_bytes: float, n_users: int = 1) -> RowCache:
        unit = 1.0 if self._variances is None else self._variances.typical
        cache = self._whole_cache or RowCache(
            self.kernel, self.X, rows, unit, n_bytes, n_users * WORKING_SET
        )
        if self.is_small:
            self._whole_cache = cache
        return cache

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
        after_pair: Callable[..., None] | None = None,
    ) -> Trained:
        """`after_pair(position, solve, targets, box)` runs while a pair's cache is still warm."""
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
            coefficients, convergences = self._solve_pairs(
                solver, classes, boxes, cache_for, workers, after_pair
            )
            support = np.flatnonzero(coefficients.any(axis=0))
            support = support[np.argsort(self.targets[support], kind="stable")]
            group_sizes = np.bincount(self.targets[support], minlength=self.n_classes)[classes]
        else:
            cache = cache_for((), boxes)
            box = boxes[cache.rows]
            solution = solver.solve(cache, self.targets[cache.rows], -box, box, workers)
            classes, convergences = np.empty(0, np.int64), [solution.convergence]
            coefficients = np.zeros((1, len(boxes)))
            coefficients[0, cache.rows] = solution.coefficients
            support = np.flatnonzero(coefficients)
            group_sizes = np.array([len(support)])

        intercepts, n_steps, converged, _ = zip(*convergences, strict=True)
        if not all(converged):
            _warn_of_early_end(setting.max_iter, convergences)
        machine = Machine(support, group_sizes, coefficients[:, support], np.array(intercepts))
        return Trained(machine, classes, gamma, function, list(n_steps), all(converged))

    def _solve_pairs(
        self,
        solver: Solver,
        classes: Ints,
        boxes: Floats,
        cache_for: CacheSource,
        workers: Workers,
        after_pair: Callable[..., None] | None,
    ) -> tuple[Floats, list[Convergence]]:
        """Return every row's coefficients in `Machine`'s layout, and each pair's convergence."""
        if len(classes) < 2:
            raise ValueError(
                "The number of classes has to be greater than one; got 1 class. Invalid input - all "
                "samples with positive weights belong to the same class."
            )
        coefficients = np.zeros((len(classes) - 1, len(boxes)))
        pairs = list(itertools.combinations(range(len(classes)), 2))
        # The threads go to the pairs, or else into the one solve.
        across, within = (Workers(1), workers) if len(pairs) == 1 else (workers, Workers(1))

        def solve_pair(position: int) -> Convergence:
            first, second = pairs[position]
            pair = int(classes[first]), int(classes[second])
            cache = cache_for(pair, boxes)
            rows, labels = cache.rows, self.targets[cache.rows]
            is_first, is_second = labels == pair[0], labels == pair[1]
            signs, box = (
                np.where(is_first, 1.0, -1.0),
                np.where(is_first | is_second, boxes[rows], 0.0),
            )

            def solve(box: Floats) -> Solution:
                ends = signs * box
                return solver.solve(
                    cache, signs, np.minimum(ends, 0.0), np.maximum(ends, 0.0), within
                )

            solution = solve(box)
            coefficients[second - 1][rows[is_first]] = solution.coefficients[is_first]
            coefficients[first][rows[is_second]] = solution.coefficients[is_second]
            if after_pair is not None:
                after_pair(position, solve, signs, box)
            return solution.convergence

        return coefficients, across.map(solve_pair, range(len(pairs)))

    def _gamma(self, gamma: float | str, counts: Indices) -> float:
        if self._variances is None:
            return 0.0
        if not isinstance(gamma, str):
            return float(gamma)
        if gamma == "auto":
            return float(1 / self.X.shape[1])
        spread = self._variances.among(counts * (self.weights > 0))
        return 1 / spread if spread > 0 else 1.0


def _warn_of_early_end(max_iter: int, convergences: list[Convergence]) -> None:
    limits = [each.n_steps for each in convergences if not (each.converged or each.stalled)]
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
