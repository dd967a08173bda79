"""Choose k by cross-validation, from one neighbour search per fold."""

import numbers
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import Interval
from fastlearn._data.magnitudes import unit_of
from fastlearn.neighbors import _voting
from fastlearn.neighbors._supervised import Classifier, Regressor, Supervised
from fastlearn_kernels.arrays import Floats, Ints
from fastlearn_kernels.neighbors.heaps import Heaps


class _ChosenCount(Supervised):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Supervised._parameter_constraints,
        "n_neighbors": [Interval(numbers.Integral, 1, None, closed="left"), "array-like"],
        "cv": ["cv_object"],
    }

    def __init__(
        self,
        n_neighbors: Any = 30,
        *,
        cv: Any = None,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        feature_weights: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.cv = cv
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.feature_weights = feature_weights
        self.n_jobs = n_jobs

    @fit_method
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Keep the training data, and choose k.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their square matrix of distances for `metric="precomputed"`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        groups : array-like of shape (n_samples,), default=None
            Passed to the splitter `cv`.

        Returns
        -------
        self
        """
        self._fit_both(X, y)
        folds = self._folds(groups)
        grid = self._grid(
            min(len(train) for train, _ in folds) if folds else self.n_samples_fit_ - 1
        )
        # In this unit, squared errors neither overflow nor underflow.
        unit = 1.0 if self._classes else unit_of(self._targets)
        searches = self._searches(folds, int(grid[-1]))
        errors = np.mean([self._errors(*each, grid, unit) for each in searches], axis=0)
        self.n_neighbors_grid_ = grid
        with np.errstate(over="ignore"):
            self.cv_errors_: Floats = errors * unit * unit
        self.n_neighbors_ = int(grid[errors.argmin()])
        return self

    def _default_count(self) -> int:
        return self.n_neighbors_

    def _folds(self, groups: Any) -> list[tuple[Ints, Ints]]:
        """Return the folds, or none for leave-one-out."""
        if self.cv is None:
            if groups is not None:
                raise ValueError("groups needs a splitter in cv, such as GroupKFold().")
            return []
        y = self._targets[0] if len(self._targets) == 1 else self._targets.T
        rows = np.arange(len(y))
        splits = check_cv(self.cv, y, classifier=is_classifier(self)).split(self._fit_X, y, groups)
        folds = [(np.sort(rows[train]), rows[test]) for train, test in splits]
        if not folds or not all(len(test) for _, test in folds):
            raise ValueError("cv must give at least one fold, and each must have rows to test.")
        return folds

    def _grid(self, n_available: int) -> Ints:
        if isinstance(self.n_neighbors, numbers.Integral):
            grid = np.arange(1, max(min(int(self.n_neighbors), n_available), 1) + 1)
        else:
            grid = np.unique(self.n_neighbors)
        if grid.size == 0 or grid.dtype.kind not in "iu" or grid[0] < 1:
            raise ValueError(f"n_neighbors must hold positive integers, got {self.n_neighbors!r}.")
        if grid[-1] > n_available:
            raise ValueError(
                f"Cannot try n_neighbors = {grid[-1]}: of n_samples = {self.n_samples_fit_}, a fold "
                f"trains on {n_available}."
            )
        return grid.astype(np.int64)

    def _searches(self, folds: list[tuple[Ints, Ints]], most: int) -> Iterator[tuple[Heaps, Ints]]:
        """Yield each fold's neighbours, as positions in the whole data, and its test rows."""
        if not folds:
            yield self._nearest(None, most), np.arange(self.n_samples_fit_)
        for train, test in folds:
            X, queries = self._fit_X[train], self._fit_X[test]
            if self.metric == "precomputed":
                X, queries = X[:, train], queries[:, train]
            found = self._make_index(X).nearest(queries, most, self.n_jobs)
            yield Heaps(found.distances, train[found.rows]), test

    def _errors(self, found: Heaps, test: Ints, grid: Ints, unit: float) -> list[float]:
        positions = [np.arange(len(classes)) for classes in self._classes]
        truth, errors = self._targets[:, test].T, []
        for predicted in _voting.predict(
            found, grid.tolist(), self.weights, self._targets, positions
        ):
            losses = predicted != truth if positions else ((predicted - truth) / unit) ** 2
            errors.append(float(np.mean(losses)))
        return errors


class KNeighborsClassifierCV(_ChosenCount, Classifier):
    """A `KNeighborsClassifier` that chooses k by cross-validation.

    Parameters
    ----------
    n_neighbors : int or array-like of int, default=30
        The values of k to try. An integer means 1 up to it, or up to as many rows as there are.
    cv : int, splitter or iterable of (train, test), default=None
        The folds. None is leave-one-out, from a single search.
    weights, algorithm, leaf_size, p, metric, metric_params, feature_weights, n_jobs
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    n_neighbors_ : int
        The k with the least error; the smallest, if several tie.
    n_neighbors_grid_ : ndarray of shape (n_values,)
        The values tried, ascending.
    cv_errors_ : ndarray of shape (n_values,)
        The error rate of each, averaged over outputs and folds.
    """


class KNeighborsRegressorCV(_ChosenCount, Regressor):
    """A `KNeighborsRegressor` that chooses k by cross-validation.

    Parameters
    ----------
    n_neighbors, cv, weights, algorithm, leaf_size, p, metric, metric_params, feature_weights, n_jobs
        As for `KNeighborsClassifierCV`.

    Attributes
    ----------
    n_neighbors_, n_neighbors_grid_
        As for `KNeighborsClassifierCV`.
    cv_errors_ : ndarray of shape (n_values,)
        The mean squared error of each k, averaged over outputs and folds.
    """
