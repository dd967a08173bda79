"""Fit an ensemble's members on one preparation of the data, where the learner offers one."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from fastlearn._compat.scikit_learn import find_categorical_features, take_rows
from fastlearn._data.frames import as_pandas, column_names, frame_like
from fastlearn._data.validation import encode_labels, trusted_copy
from fastlearn.replicates import FittedModel, Pool, Replicate, SharedFit, prepare_pool
from fastlearn.replicates._capabilities import Capabilities, capabilities_of
from fastlearn.replicates._degenerate import Constant, only_class
from fastlearn.replicates._refit import Refit, is_pairwise
from fastlearn_kernels.arrays import Array, Floats, Ints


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
    return all(dtype.kind in "biuf" for dtype in as_pandas(frame).dtypes)


class Members:
    """Fits a learner to replicates of a pool. One that holds a single class predicts it."""

    def __init__(self, base: Any, pool: Pool, shared_fit: SharedFit | None) -> None:
        self.base, self.pool, self._refit = base, pool, Refit(base, 0, pool)
        self._shared_fit = shared_fit or self._refit
        self.is_shared = shared_fit is not None
        self._labels: Array | None = pool.encode(pool.y) if is_classifier(base) else None

    @classmethod
    def sharing(cls, base: Any, pool: Pool) -> "Members":
        shared_fits = prepare_pool([base], pool) if capabilities_of(base).serves_ensembles else []
        return cls(base, pool, shared_fits[0] if shared_fits else None)

    @classmethod
    def to_keep(cls, base: Any, pool: Pool) -> "Members":
        """Like `sharing`, for a plain fit, which keeps each member as an estimator."""
        capabilities = capabilities_of(base)
        gains = capabilities.gives_estimators or capabilities.is_lazy
        return cls.sharing(base, pool) if gains else cls(base, pool, None)

    def fit(self, replicate: Replicate) -> FittedModel:
        label = self._only_class(replicate)
        return self._shared_fit.fit([replicate])[0] if label is None else Constant(self.pool, label)

    def estimator(self, replicate: Replicate, model: FittedModel | None = None) -> Any:
        """Return the fitted estimator of a replicate, whose model may be at hand."""
        capabilities = capabilities_of(self.base) if self.is_shared else Capabilities()
        label = self._only_class(replicate)
        if label is not None and not capabilities.fits_one_class:
            assert self.pool.classes is not None
            return constant_classifier(self.pool.classes[label])
        shared_fit: Any = self._shared_fit if capabilities.gives_estimators else self._refit
        if model is None or shared_fit is not self._shared_fit or label is not None:
            model = shared_fit.fit([replicate])[0]
        return shared_fit.estimator(model)

    def _only_class(self, replicate: Replicate) -> Array | None:
        return None if self._labels is None else only_class(self._labels, replicate, None)


def align_alike(pool: Pool, probabilities: Floats, outcomes: Any) -> Floats:
    """Like `Pool.align`, for [row, (output,) outcome], where all outputs have the same outcomes."""
    by_output = probabilities.reshape(len(probabilities), -1, len(outcomes)).swapaxes(0, 1)
    return pool.align(list(by_output), [outcomes] * len(by_output))


def constant_classifier(label: Any) -> Any:
    return DummyClassifier(strategy="most_frequent").fit([[0]], np.array([label]))


def with_own_classes(setting: Any, pool: Pool) -> Pool:
    """Return the pool as an ensemble's members see it: with its own classes, and no weights."""
    classes = encode_labels(pool.y.ravel())[0] if is_classifier(setting) else None
    return pool._replace(classes=classes, sample_weight=None)


def with_checked_rows(ensemble: Any, base: Any, pool: Pool) -> Pool:
    """Return the pool with its matrices as the ensemble would hand them to its members."""
    X = check_rows(ensemble, base, pool.X, reset=True)
    queries = pool.read_queries(lambda each: check_rows(ensemble, base, each, reset=False))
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
    if (names := column_names(X)) is None or len(set(features)) == len(features):
        return take_rows(X, features, axis=1)
    # A frame's names must differ, also where a column is drawn twice.
    columns = {
        f"{names[feature]}_{at}": take_rows(X, int(feature), axis=1)
        for at, feature in enumerate(features)
    }
    return frame_like(X, columns)


def is_every_column(features: Ints, n_features: int) -> bool:
    return np.array_equal(features, np.arange(n_features))


def forward_input_tags(tags: Any, base: Any) -> Any:
    inner = get_tags(base).input_tags
    for name in ("sparse", "allow_nan", "pairwise"):
        setattr(tags.input_tags, name, getattr(inner, name))
    return tags
