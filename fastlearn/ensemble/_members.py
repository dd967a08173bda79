"""Fit an ensemble's members on one preparation of the data, where the learner offers one."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from fastlearn._refit import Constant, Refit, is_pairwise
from fastlearn._replicates import Family, Model, Pool, Replicate, only_class, prepare_pool
from fastlearn._sklearn import find_categorical_features, take_rows
from fastlearn._threads import Workers
from fastlearn._validation import encode_labels, trusted_copy
from fastlearn.ensemble._base import Ensemble
from fastlearn_kernels.arrays import Array, Ints


def unseeded(estimator: Any) -> Any:
    """Return a clone whose seeds are all None, so that each member gets its own."""
    names = [name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"]
    return clone(estimator).set_params(**dict.fromkeys(names)) if names else clone(estimator)


def check_rows(ensemble: Any, base: Any, X: Any, *, reset: bool, allow_nd: bool = False) -> Any:
    """Return X as an array or CSR matrix. A frame stays one if an array would lose its categories."""
    if hasattr(X, "columns") and (
        getattr(base, "categorical_features", None) is not None or not _is_numeric(X)
    ):
        return validate_data(ensemble, X, reset=reset, skip_check_array=True)
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.asarray(X, object)  # NumPy would turn the numbers among text into text
    return validate_data(
        ensemble,
        trusted_copy(X) if sparse.issparse(X) else X,
        reset=reset,
        accept_sparse=["csr", "csc"],
        dtype=None,
        ensure_all_finite=False,
        allow_nd=allow_nd,
    )


def _is_numeric(frame: Any) -> bool:
    return all(
        dtype.is_numeric() if hasattr(dtype, "is_numeric") else dtype.kind in "biuf"
        for dtype in frame.dtypes
    )


class Members:
    """Fits a learner to replicates of a pool. One that holds a single class predicts it."""

    def __init__(self, base: Any, pool: Pool, family: Family | None) -> None:
        self.base, self.pool, self._refit = base, pool, Refit(base, 0, pool)
        self._family = family or self._refit
        self.is_shared = family is not None
        self._labels: Array | None = pool.encode(pool.y) if is_classifier(base) else None

    @classmethod
    def sharing(cls, base: Any, pool: Pool, workers: Workers) -> "Members":
        # A prepared ensemble cannot take the weights that another gives it.
        families = [] if isinstance(base, Ensemble) else prepare_pool([base], pool, workers)
        return cls(base, pool, families[0] if families else None)

    @classmethod
    def to_keep(cls, base: Any, pool: Pool, workers: Workers) -> "Members":
        """Like `sharing`, for a plain fit, which keeps each member as an estimator."""
        gains = not getattr(base, "_fits_in_one_pass", False)
        return cls.sharing(base, pool, workers) if gains else cls(base, pool, None)

    def fit(self, replicate: Replicate) -> Model:
        label = self._only_class(replicate)
        return self._family.fit([replicate])[0] if label is None else Constant(self.pool, label)

    def estimator(self, replicate: Replicate, model: Model | None = None) -> Any:
        """Return the fitted estimator of a replicate, whose model may be at hand."""
        label = self._only_class(replicate)
        if label is not None and not getattr(self._family, "fits_one_class", False):
            assert self.pool.classes is not None
            return constant_classifier(self.pool.classes[label])
        family: Any = self._family if hasattr(self._family, "estimator") else self._refit
        if model is None or family is not self._family or label is not None:
            model = family.fit([replicate])[0]
        return family.estimator(model)

    def _only_class(self, replicate: Replicate) -> Array | None:
        return None if self._labels is None else only_class(self._labels, replicate, None)


def constant_classifier(label: Any) -> Any:
    return DummyClassifier(strategy="most_frequent").fit([[0]], np.array([label]))


def with_own_classes(setting: Any, pool: Pool) -> Pool:
    """Return the pool as an ensemble's members see it: with its own classes, and no weights."""
    classes = encode_labels(pool.y.ravel())[0] if is_classifier(setting) else None
    return pool._replace(classes=classes, sample_weight=None)


def with_checked_rows(ensemble: Any, base: Any, pool: Pool) -> Pool:
    """Return the pool with its matrices as the ensemble would hand them to its members."""
    X = check_rows(ensemble, base, pool.X, reset=True)
    queries = [check_rows(ensemble, base, each, reset=False) for each in pool.queries]
    return pool._replace(X=X, queries=queries)


def refuse_pairwise(base: Any, reason: str) -> None:
    if is_pairwise(base):
        raise ValueError(
            f"{reason}, which a precomputed matrix does not allow. Give {type(base).__name__} the "
            "features."
        )


def on_columns(base: Any, X: Any, features: Ints) -> Any:
    """Return the learner with its parameters by feature cut down to some columns of X."""
    params, changes = base.get_params(deep=False), {}
    for name in ("monotonic_cst", "feature_weights", "min_categories"):
        if np.ndim(params.get(name)) == 1:
            changes[name] = np.asarray(params[name])[features]
    if np.ndim(params.get("categorical_features")) == 1:
        mask = find_categorical_features(X, params["categorical_features"])
        changes["categorical_features"] = (np.zeros(X.shape[1], bool) if mask is None else mask)[
            features
        ]
    return clone(base).set_params(**changes) if changes else base


def columns_of(X: Any, features: Ints) -> Any:
    if is_every_column(features, X.shape[1]):
        return X
    if not hasattr(X, "columns") or len(set(features)) == len(features):
        return take_rows(X, features, axis=1)
    # A frame's names must differ, also where a column is drawn twice.
    names = [f"{X.columns[feature]}_{at}" for at, feature in enumerate(features)]
    columns = [X.iloc[:, each] if hasattr(X, "iloc") else X[:, int(each)] for each in features]
    return type(X)(dict(zip(names, columns, strict=True)))


def is_every_column(features: Ints, n_features: int) -> bool:
    return np.array_equal(features, np.arange(n_features))


def forward_input_tags(tags: Any, base: Any) -> Any:
    inner = get_tags(base).input_tags
    for name in ("sparse", "allow_nan", "pairwise"):
        setattr(tags.input_tags, name, getattr(inner, name))
    return tags
