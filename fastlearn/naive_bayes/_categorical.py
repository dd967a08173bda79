"""Naive Bayes for numbered categories."""

import dataclasses
import numbers
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import validate_data

from fastlearn._compat.scikit_learn import Interval, StrOptions
from fastlearn._compat.warnings import warn
from fastlearn._parallel.threads import Workers
from fastlearn.naive_bayes import _tables
from fastlearn.naive_bayes._base import NaiveBayes, Summariser
from fastlearn.naive_bayes._pool import CAPABILITIES
from fastlearn.naive_bayes._scores import Scorer, check_priors, logarithm
from fastlearn.preprocessing._frequencies import Weighing
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints

_LEAST_ALPHA = 1e-10


class CategoricalNB(NaiveBayes):
    """Naive Bayes for categories numbered from 0: a faster `sklearn.naive_bayes.CategoricalNB`.

    Parameters
    ----------
    alpha : float, default=1.0
        The count that is added to every category of every class.
    force_alpha : bool, default=True
        If False, an `alpha` under 1e-10 is raised to that, with a warning.
    fit_prior : bool, default=True
        If False, the classes are equally probable.
    class_prior : array-like of shape (n_classes,), default=None
        The probabilities of the classes. It overrides `fit_prior`.
    min_categories : int or array-like of shape (n_features,), default=None
        The least number of categories of each feature.
    handle_unknown : {"error", "ignore"}, default="error"
        What a prediction does with a category of `n_categories_` or above: raise a `ValueError`,
        or skip that feature for the row. A study of this estimator always skips it.
    n_jobs : int, default=None
        Threads. None uses every core that the process may use. The result does not depend on it.

    Attributes
    ----------
    category_count_, feature_log_prob_ : list of n_features arrays
        Each is (n_classes, n_categories): the weights, and the smoothed log probabilities.
    n_categories_ : ndarray of shape (n_features,)
        One more than the highest category of any batch, and at least `min_categories`.
    class_count_, class_log_prior_, classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> from fastlearn.naive_bayes import CategoricalNB
    >>> CategoricalNB().fit([[0], [0], [1], [1]], [0, 0, 1, 1]).predict_proba([[0]])
    array([[0.75, 0.25]])
    """

    replicate_capabilities = dataclasses.replace(
        CAPABILITIES, parameters={"handle_unknown": "ignore"}
    )

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NaiveBayes._parameter_constraints,
        "alpha": [Interval(numbers.Real, 0, None, closed="left")],
        "force_alpha": ["boolean"],
        "fit_prior": ["boolean"],
        "class_prior": ["array-like", None],
        "min_categories": [None, "array-like", Interval(numbers.Integral, 1, None, closed="left")],
        "handle_unknown": [StrOptions({"error", "ignore"})],
    }
    _SMOOTHING = (
        "alpha",
        "force_alpha",
        "fit_prior",
        "class_prior",
        "min_categories",
        "handle_unknown",
    )

    category_count_: list[Floats]

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
        handle_unknown: str = "error",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    def _read_rows(self, X: Any, *, reset: bool) -> Array:
        codes: Array = validate_data(self, X, dtype=np.int64, reset=reset)
        if codes.min() < 0:
            raise ValueError("Negative values in data passed to CategoricalNB (input X).")
        return codes

    def _read_queries(self, X: Any) -> Array:
        codes = self._read_rows(X, reset=False)
        sizes = _tables.widths(self.feature_log_prob_)
        if self.handle_unknown != "ignore" and (codes >= sizes).any():
            row, at = np.argwhere(codes >= sizes)[0]
            name = repr(self.feature_names_in_[at]) if hasattr(self, "feature_names_in_") else at
            raise ValueError(
                f"Feature {name} has category {codes[row, at]}, which was not seen in training: the "
                f"highest known is {sizes[at] - 1}. Set min_categories, or handle_unknown='ignore'."
            )
        return codes

    def _summariser(
        self, X: Array, labels: Indices, workers: Workers, *, is_first: bool
    ) -> Summariser:
        highest = X.max(axis=0)
        _tables.require_room(highest + 1.0, len(self.classes_))
        sizes = highest + 1

        def count(weighing: Weighing, workers: Workers) -> list[Floats]:
            """Return each column's counts, up to the highest category of the rows present."""
            n_classes, totals, counts = len(self.classes_), weighing.totals, weighing.counts
            table = _tables.count(X, labels, n_classes, totals, sizes, workers)
            columns = _tables.by_column(table, sizes)
            if counts.all():
                return columns
            if np.count_nonzero(totals) < np.count_nonzero(counts):
                # A row without weight still shows that its category exists.
                table = _tables.count(X, labels, n_classes, counts, sizes, workers)
            starts, present = np.cumsum(sizes) - sizes, np.flatnonzero(table.any(axis=0))
            lasts = present[np.searchsorted(present, starts + sizes) - 1] - starts
            return [each[:, : last + 1] for each, last in zip(columns, lasts, strict=True)]

        return lambda weighings, workers: [count(each, workers) for each in weighings]

    def _absorb(self, sums: list[Floats], *, is_first: bool) -> None:
        n_classes, batches = (
            len(self.classes_),
            [sums] if is_first else [self.category_count_, sums],
        )
        sizes = self._at_least_min_categories(np.max([*map(_tables.widths, batches)], axis=0))
        _tables.require_room(sizes, n_classes)
        table = np.zeros((n_classes, sizes.sum()))
        self.n_categories_, self.category_count_ = sizes, _tables.by_column(table, sizes)
        for batch in batches:
            for total, counts in zip(self.category_count_, batch, strict=True):
                total[:, : counts.shape[1]] += counts
        logs = _tables.smoothed_logs(table, sizes, self._check_alpha())
        self.feature_log_prob_ = _tables.by_column(logs, sizes)

        self.class_count_ = self.category_count_[0].sum(axis=1)
        if self.class_prior is not None:
            priors = check_priors(self.class_prior, n_classes, must_sum_to_one=False)
        elif self.fit_prior:
            priors = self.class_count_ / self.class_count_.sum()
        else:
            priors = np.full(n_classes, 1 / n_classes)
        self.class_log_prior_ = logarithm(priors)

    def _at_least_min_categories(self, sizes: Ints) -> Ints:
        if self.min_categories is None:
            return sizes
        least = np.asarray(self.min_categories)
        if least.dtype.kind not in "iu":
            raise ValueError(
                f"'min_categories' should have integral type. Got {least.dtype} instead."
            )
        if least.shape not in ((), (1,), sizes.shape):
            raise ValueError(
                f"'min_categories' should have shape {sizes.shape} when an array-like is provided. "
                f"Got {least.shape} instead."
            )
        return np.maximum(sizes, least.astype(np.int64))

    def _check_alpha(self) -> float:
        if self.alpha < _LEAST_ALPHA and not self.force_alpha:
            warn(
                f"alpha too small will result in numeric errors, setting alpha = {_LEAST_ALPHA:.1e}. "
                "Use `force_alpha=True` to keep alpha unchanged.",
            )
            return _LEAST_ALPHA
        return self.alpha

    def _has_sound_shapes(self, n_classes: int, n_features: int) -> bool:
        return np.shape(self.class_log_prior_) == (n_classes,) and _tables.are_tables(
            self.feature_log_prob_, n_classes, n_features
        )

    def _scorer(self, *, relative: bool = True) -> Scorer:
        tables = _tables.Tables(self.feature_log_prob_)
        return Scorer(
            np.asarray(self.class_log_prior_, np.float64), self.class_count_ > 0, [tables]
        )

    def _size(self) -> float:
        return float(np.count_nonzero(self.class_count_) * (1 + self.n_categories_.sum()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True
        return tags
