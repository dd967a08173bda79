"""Naive Bayes for a table of categories, numbers and gaps."""

import numbers
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from fastlearn._compat.scikit_learn import Interval, StrOptions
from fastlearn._data.columns import (
    Categories,
    encode_known_columns,
    infers_kinds,
    learn_columns,
    read_table,
)
from fastlearn._parallel.threads import Workers
from fastlearn.naive_bayes import _tables
from fastlearn.naive_bayes._base import NaiveBayes, Summariser
from fastlearn.naive_bayes._densities import Densities, Samples, choose_bandwidth
from fastlearn.naive_bayes._mixed_sums import (
    DENSITIES,
    DISCRETISATIONS,
    CutPoints,
    MixedRows,
    MixedSums,
)
from fastlearn.naive_bayes._moments import Moments, Normals, require_finite, require_visible
from fastlearn.naive_bayes._pool import CAPABILITIES
from fastlearn.naive_bayes._scores import Likelihood, Scorer, check_priors, logarithm
from fastlearn.preprocessing._cuts import Bins, Sample
from fastlearn.preprocessing._frequencies import weight_per_row
from fastlearn_kernels.arrays import Array, Floats, Indices


class MixedNB(NaiveBayes):
    """Naive Bayes for a table of qualitative and quantitative columns.

    A missing value is skipped, in training and in prediction. So is a category or an interval that
    no training row had.

    Parameters
    ----------
    numeric : {"gaussian", "kde", "mdl", "quantile", "uniform"}, default="gaussian"
        The model of a numeric column: a normal density, a Gaussian kernel density estimate, or
        intervals. These are cut as by `MDLDiscretizer`, to equal weights, or to equal widths.
        `partial_fit` keeps the cut points of the first batch in which a column has values.
    categorical_features : "auto", "from_dtype", array-like or None, default="auto"
        "auto" takes every column that holds anything but real numbers, and "from_dtype" those of
        a categorical dtype. An array-like is a mask, positions or names.
    alpha : float, default=1.0
        The count that is added to every category and interval of every class.
    var_smoothing : float, default=1e-9
        For densities: this share of a column's variance is added to its variance in each class.
    n_bins : int, default=10
        For "quantile" and "uniform": the most intervals of a column.
    bandwidth_adjust : float, default=1.0
        For "kde": a factor on the bandwidths, which follow Silverman's rule of thumb.
    priors : array-like of shape (n_classes,), default=None
        The probabilities of the classes. By default, their shares of the training weight.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use. The result does not depend on it.

    Attributes
    ----------
    categories_ : list of n_features
        A column's sorted categories, or None if it is numeric.
    cut_points_ : list of n_features
        A column's cut points, or None if it is not discretised.
    category_count_, feature_log_prob_ : list of n_features arrays
        Each is (n_classes, n_categories or n_intervals): the weights, and the smoothed log
        probabilities, with 0 for what is skipped. They are empty for a column that has a density.
    theta_, var_ : ndarray of shape (n_classes, n_features)
        The means and smoothed variances of the columns that have a density, and otherwise NaN.
    bandwidth_ : ndarray of shape (n_features,)
        The standard deviation of a column's kernel, which all classes share, or NaN.
    class_count_, class_prior_, classes_, n_features_in_, feature_names_in_
        As for `GaussianNB`.

    Notes
    -----
    Weights are frequencies. If they average less than 1, as boosting's do, then `alpha`, the MDL
    test and the bandwidths see them scaled up to average 1.

    Examples
    --------
    >>> from fastlearn.naive_bayes import MixedNB
    >>> X = [["sun", 29.0], ["sun", 27.0], ["rain", 18.0], ["rain", None], ["sun", 20.0]]
    >>> MixedNB().fit(X, ["no", "no", "yes", "yes", "yes"]).predict([["fog", 19.0]]).item()
    'yes'
    """

    replicate_capabilities = CAPABILITIES

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NaiveBayes._parameter_constraints,
        "numeric": [StrOptions({*DENSITIES, *DISCRETISATIONS})],
        "categorical_features": [StrOptions({"auto", "from_dtype"}), "array-like", None],
        "alpha": [Interval(numbers.Real, 0, None, closed="left")],
        "var_smoothing": [Interval(numbers.Real, 0, None, closed="left")],
        "n_bins": [Interval(numbers.Integral, 2, None, closed="left")],
        "bandwidth_adjust": [Interval(numbers.Real, 0, None, closed="neither")],
        "priors": ["array-like", None],
    }
    _SMOOTHING = ("alpha", "var_smoothing", "bandwidth_adjust", "priors")
    _THREADED_CELLS = 2**17

    categories_: Categories
    cut_points_: CutPoints
    category_count_: list[Floats]
    _fitted_numeric: str
    _n_weighted: int
    _moments: Floats  # `Moments`, stacked
    _samples: Samples

    def __init__(
        self,
        *,
        numeric: str = "gaussian",
        categorical_features: Any = "auto",
        alpha: float = 1.0,
        var_smoothing: float = 1e-9,
        n_bins: int = 10,
        bandwidth_adjust: float = 1.0,
        priors: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.numeric = numeric
        self.categorical_features = categorical_features
        self.alpha = alpha
        self.var_smoothing = var_smoothing
        self.n_bins = n_bins
        self.bandwidth_adjust = bandwidth_adjust
        self.priors = priors
        self.n_jobs = n_jobs

    def _read_rows(self, X: Any, *, reset: bool) -> Array:
        return np.asarray(read_table(self, X, reset=reset), np.float64)

    def _read_batch(self, X: Any) -> Array:
        if self.numeric != self._fitted_numeric:
            raise ValueError(
                f"Earlier batches were learned with numeric={self._fitted_numeric!r}. Call fit to "
                f"start again with {self.numeric!r}."
            )
        rows = self._read_rows(X, reset=False)
        is_categorical = np.array([each is not None for each in self.categories_])
        if not np.isnan(rows[:, is_categorical]).any():
            return rows
        # A column that has held only gaps shows its kind now.
        blank = [
            at for at, each in enumerate(self.categories_) if each is not None and not len(each)
        ]
        if blank and infers_kinds(self.categorical_features):
            inferred = learn_columns(BaseEstimator(), X)
            is_categorical[blank] = [inferred[at] is not None for at in blank]
        self._add_categories(learn_columns(BaseEstimator(), X, is_categorical))
        return self._read_rows(X, reset=False)

    def _add_categories(self, found: Categories) -> None:
        """Sort new categories in among the known ones, and move the counts to match."""
        categories, counts = list(found), list(self.category_count_)
        for at, (known, new) in enumerate(zip(self.categories_, found, strict=True)):
            if known is not None and new is not None and len(known):
                reader, both = BaseEstimator(), np.concatenate([known, new])[:, None]
                merged = learn_columns(reader, both, [0])
                codes = encode_known_columns(reader, both, merged)[:, 0].astype(np.int64)
                categories[at], counts[at] = (
                    merged[0],
                    np.zeros((len(self.classes_), codes.max() + 1)),
                )
                counts[at][:, codes[: len(known)]] = self.category_count_[at]
        self.categories_, self.category_count_ = categories, counts

    def _summariser(
        self, X: Array, labels: Indices, workers: Workers, *, is_first: bool
    ) -> Summariser:
        kept_cuts: CutPoints = [
            self.cut_points_[at] if not is_first and self.category_count_[at].any() else None
            for at in range(X.shape[1])
        ]
        return MixedRows(
            X,
            labels,
            len(self.classes_),
            self.categories_,
            workers,
            numeric=self.numeric,
            n_bins=self.n_bins,
            kept_cuts=kept_cuts,
        ).summarise

    def _absorb(self, sums: MixedSums, *, is_first: bool) -> None:
        if not is_first:
            sums = MixedSums(
                self.class_count_,
                self._n_weighted,
                self.cut_points_,
                self.category_count_,
                Moments(*self._moments),
                self._samples,
            ).joined(sums)
        self._fitted_numeric, self._n_weighted = self.numeric, sums.n_weighted
        self.cut_points_, self.category_count_ = sums.cut_points, sums.counts
        self._moments, self._samples = np.array(sums.moments), sums.samples

        self.class_count_, total = sums.class_weights, sums.class_weights.sum()
        self.class_prior_ = self.class_count_ / total
        if self.priors is not None:
            self.class_prior_ = check_priors(self.priors, len(self.classes_))
        row_weight = weight_per_row(total, sums.n_weighted)
        table, sizes = _tables.side_by_side(sums.counts)
        logs = _tables.smoothed_logs(table / row_weight, sizes, self.alpha, table.sum(axis=0) > 0)
        self.feature_log_prob_ = _tables.by_column(logs, sizes)
        self._smooth_densities(sums.moments, row_weight)

    def _smooth_densities(self, moments: Moments, row_weight: float) -> None:
        """A class that has no value in a column gets the density of all classes together."""
        pooled, has_values = moments.pooled(), moments.weights > 0
        require_finite(pooled.variances)
        sizes = moments.sizes
        smallest = int(np.where(sizes > 0, sizes, np.inf).argmin())
        require_visible(sizes[smallest], np.float64, f"column {smallest} of X")
        floors = self.var_smoothing * pooled.variances
        variances = np.where(has_values, moments.variances, pooled.variances)
        self.theta_ = np.where(has_values, moments.means, pooled.means)
        self.var_ = variances + floors
        self.theta_[:, pooled.weights == 0] = self.var_[:, pooled.weights == 0] = np.nan

        self.bandwidth_ = np.full(len(floors), np.nan)
        for at, samples in self._samples.items():
            if pooled.variances[at] > 0:
                bandwidth = choose_bandwidth(samples, variances[:, at], floors[at], row_weight)
                self.bandwidth_[at] = self.bandwidth_adjust * bandwidth
        self._prepare_densities()

    def _prepare_densities(self) -> None:
        self._densities = None
        if self._fitted_numeric == "kde":
            self._densities = Densities(self._samples, self.bandwidth_, self.class_count_ > 0)

    def _has_sound_shapes(self, n_classes: int, n_features: int) -> bool:
        return (
            np.shape(self.theta_) == np.shape(self.var_) == (n_classes, n_features)
            and np.shape(self.bandwidth_) == (n_features,)
            and np.shape(self.class_prior_) == (n_classes,)
            and len(self.categories_) == len(self.cut_points_) == n_features
            and _tables.are_tables(self.feature_log_prob_, n_classes, n_features)
        )

    def _scorer(self, *, relative: bool = True) -> Scorer:
        is_seen = self.class_count_ > 0
        parts: list[Likelihood] = [
            _tables.Tables(self.feature_log_prob_, Bins.of(self.cut_points_))
        ]
        if self._densities is not None:
            parts.append(self._densities)
        elif self._fitted_numeric == "gaussian":
            parts.append(Normals(self.theta_, self.var_, is_seen, relative=relative))
        return Scorer(logarithm(self.class_prior_), is_seen, [each for each in parts if each.cost])

    def _size(self) -> float:
        n_levels = np.count_nonzero(_tables.side_by_side(self.category_count_)[0].any(axis=0))
        n_normal = np.count_nonzero(~np.isnan(self.theta_[0])) * (
            self._fitted_numeric == "gaussian"
        )
        n_cuts = sum(len(cuts) for cuts in self.cut_points_ if cuts is not None)
        n_points = sum(len(each.values) for column in self._samples.values() for each in column)
        per_class = 1 + n_levels + 2 * n_normal
        return float(np.count_nonzero(self.class_count_) * per_class + n_cuts + n_points)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_samples" in state:
            del state["_densities"]  # which follow from the samples
            samples = self._samples.items()
            state["_samples"] = {at: [np.array(each) for each in column] for at, column in samples}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_samples" in state:
            samples = state["_samples"].items()
            self._samples = {at: [Sample(*each) for each in column] for at, column in samples}
            self._check_state()
            self._prepare_densities()
