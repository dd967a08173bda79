"""Check a tree's training data, and turn it and the parameters into a problem for the builder."""

import copy
import math
import numbers
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from fastlearn._data.class_weight import RowWeights
from fastlearn._data.validation import (
    check_real_targets,
    check_targets,
    check_weights,
    encode_outputs,
    require_some_weight,
)
from fastlearn.replicates import Bag
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints, readonly
from fastlearn_kernels.tree.growth import list_samples
from fastlearn_kernels.tree.layout import LIMITS, RankedFeatures
from fastlearn_kernels.tree.medians import allocate_medians
from fastlearn_kernels.tree.nodes import Problem
from fastlearn_kernels.tree.targets import Labels, Values

_UNLIMITED = 2**62
# Beyond this, a float64 is whole for lack of digits.
_WHOLE_WEIGHT = 2**52
_NO_WEIGHTS = readonly([], np.float64)
_NO_SIZES, _SINGLE_SIZES = readonly([], np.uint32), readonly([1], np.uint32)


class Training:
    """One estimator's view of checked targets and weights. It serves any counts of the rows."""

    def __init__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any, order: Ints | None = None
    ) -> None:
        """`order` lists the rows as their ranks are stored, if that is not as they stand in X."""
        self.estimator, self._order = estimator, order
        n_rows, n_features = X.shape
        y = check_targets(estimator, y, n_rows)
        self.n_outputs = y.shape[1]
        self.classes: list[Array] = []
        if is_classifier(estimator):
            self.classes, codes = encode_outputs(y)
            self._y: Array = self._as_stored(codes)
        else:
            self._set_numbers(y)
        # The builder wants the rows of a class together. NumPy sorts narrow integers by their digits.
        self._rows = np.arange(n_rows)
        if self.classes:
            narrow = self._y[0].astype(np.min_scalar_type(len(self.classes[0])))
            self._rows = np.argsort(narrow, kind="stable")
        self.n_classes = [len(classes) for classes in self.classes] or [1] * self.n_outputs
        self.max_features = _count_features(estimator.max_features, n_features)
        self._directions = self._check_directions(n_features)
        # The weights stay in the order of X, as do the counts that they are asked for.
        given = check_weights(sample_weight, X)
        class_weight = getattr(estimator, "class_weight", None)
        self._weights = RowWeights(given, class_weight, y, codes if self.classes else self._y)

    def _as_stored(self, by_row: Array) -> Array:
        return readonly(by_row if self._order is None else by_row.take(self._order, axis=-1))

    def _set_numbers(self, y: Array) -> None:
        self._y = self._as_stored(check_real_targets(y).T)
        if self.estimator.criterion == "absolute_error":
            self._y_ranks = readonly([_dense_ranks(column) for column in self._y], np.uint32)
        if self.estimator.criterion == "poisson" and self._y.min() < 0:
            raise ValueError(
                "Some value(s) of y are negative which is not allowed for Poisson regression."
            )

    def with_targets(self, y: Floats) -> "Training":
        """Return a regressor's training on the same rows, with other targets of the same shape."""
        if self.classes or len(y) != self._y.shape[1] or y.size != self._y.size:
            raise ValueError("A replicate's targets must be numbers, in the shape of the pool's y.")
        twin = copy.copy(self)
        twin._set_numbers(y.reshape(len(y), -1))
        return twin

    def with_features(self, n_features: int) -> "Training":
        """Return the training of the same rows with another number of columns."""
        twin = copy.copy(self)
        twin.max_features = _count_features(self.estimator.max_features, n_features)
        twin._directions = self._check_directions(n_features)
        return twin

    def check_categorical(self, is_categorical: Array | None) -> None:
        if is_categorical is None:
            return
        if self.estimator.criterion == "absolute_error":
            raise ValueError(
                "Categorical features are not supported with criterion='absolute_error'."
            )
        if self._directions[is_categorical].any():
            raise ValueError("Categorical features cannot have monotonic constraints.")

    def allocate_target(self, n_rows: int) -> Any:
        """Return the criterion's state for one thread. Its type selects the compiled builder."""
        if self.classes:
            most = max(self.n_classes)
            return Labels(self._y, np.empty(most, np.int64), *np.zeros((2, most), np.uint32))
        if self.estimator.criterion == "absolute_error":
            return allocate_medians(self._y, self._y_ranks, n_rows)
        return Values(self._y)

    def problem(
        self,
        features: RankedFeatures,
        counts: Indices,
        weights: Floats | None = None,
        bag: Bag | None = None,
    ) -> Problem:
        """Return the problem of fitting the rows, each repeated `counts` times.

        `weights` and `bag` are those of a `Replicate`.
        """
        own = self._weights.for_counts(counts)
        if own is not None:
            weights = own if weights is None else own * weights
        weights = (
            _NO_WEIGHTS if weights is None else self._as_stored(np.asarray(weights, np.float64))
        )
        multiplicities = counts = self._as_stored(counts)
        sizes = _NO_SIZES
        if bag is not None:
            multiplicities = self._as_stored(bag.draws)
            sizes = _SINGLE_SIZES if bag.n_drawn.max() == 1 else self._as_stored(bag.n_drawn)
        samples = np.empty(len(counts), np.int64)
        samples = samples[: list_samples(self._rows, multiplicities, weights, samples)]
        require_some_weight(len(samples))
        if self.estimator.criterion == "poisson" and not self._y[:, counts > 0].any():
            where = "" if counts.all() else " This resample of y holds only zeros."
            raise ValueError(
                f"Sum of y is not positive which is necessary for Poisson regression.{where}"
            )
        least_share = _least_share(self.estimator.min_weight_fraction_leaf, multiplicities, weights)
        limits = self._limits(int(counts.sum()), least_share)
        return Problem(features, samples, weights, sizes, self._directions, limits)

    def _limits(self, n_samples: int, least_share: float) -> Array:
        estimator = self.estimator
        min_leaf = _count_samples(estimator.min_samples_leaf, n_samples)
        min_split = _count_samples(estimator.min_samples_split, n_samples)
        limits = np.zeros(1, LIMITS)
        fields = limits[0]
        fields["max_depth"] = min(estimator.max_depth or _UNLIMITED, _UNLIMITED)
        fields["min_samples_split"] = max(min_split, 2 * min_leaf)
        fields["min_samples_leaf"] = min_leaf
        fields["max_features"] = min(self.max_features, _UNLIMITED)
        fields["max_leaves"] = min(estimator.max_leaf_nodes or 0, _UNLIMITED)
        fields["min_weight_fraction"] = least_share
        fields["min_impurity_decrease"] = estimator.min_impurity_decrease
        fields["random_cuts"] = estimator.splitter == "random"
        fields["is_monotonic"] = estimator.monotonic_cst is not None
        fields["sums_sides"] = estimator.criterion != "absolute_error" and len(self.classes) < 2
        fields["logarithmic"] = estimator.criterion in ("entropy", "log_loss", "poisson")
        return limits

    def _check_directions(self, n_features: int) -> Array:
        if self.estimator.monotonic_cst is None:
            return np.zeros(n_features, np.int8)
        if self.n_outputs > 1:
            raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
        directions = np.asarray(self.estimator.monotonic_cst)
        if directions.shape != (n_features,):
            shape = len(directions) if directions.ndim == 1 else directions.shape
            raise ValueError(
                f"monotonic_cst has shape {shape} but the input data X has {n_features} features."
            )
        if not np.isin(directions, (-1, 0, 1)).all():
            raise ValueError(
                "monotonic_cst must be None or an array-like of -1, 0 or 1, but got "
                f"{np.unique(directions)}"
            )
        if self.n_classes[0] > 2:
            raise ValueError(
                "Monotonicity constraints are not supported with multiclass classification"
            )
        # The builder constrains the first class's share; users speak of the second's.
        return -directions.astype(np.int8) if self.classes else directions.astype(np.int8)


def _least_share(fraction: float, multiplicities: Indices, weights: Floats) -> float:
    """Return the share of the weight that a leaf needs.

    The builder forgives a shortfall as small as the rounding of a sum. Equal or whole weights add up
    exactly, so their limit is raised to the next whole number, where that changes nothing.
    """
    if fraction == 0:
        return 0.0
    units: Array = multiplicities
    if len(weights):
        counted = (multiplicities > 0) & (weights > 0)
        units, weights = multiplicities[counted], weights[counted]
        if weights.min() != weights.max():
            if weights.max() > _WHOLE_WEIGHT or (weights != np.rint(weights)).any():
                return fraction
            units = units * weights
    total = float(units.sum())
    return math.ceil(fraction * total) / total


def _dense_ranks(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _count_samples(limit: Any, n_samples: int) -> int:
    if isinstance(limit, numbers.Integral):
        return min(int(limit), n_samples + 1)
    return int(math.ceil(limit * n_samples))  # noqa: RUF046


def _count_features(max_features: Any, n_features: int) -> int:
    if max_features is None:
        return n_features
    if isinstance(max_features, numbers.Integral):
        return int(max_features)
    if isinstance(max_features, str):
        return max(
            1, int(math.sqrt(n_features) if max_features == "sqrt" else math.log2(n_features))
        )
    return max(1, int(max_features * n_features))
