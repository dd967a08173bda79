"""The members of an ensemble that averages them, read from a plainly fitted estimator."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from fastlearn._compat.scikit_learn import take_rows
from fastlearn.replicates._protocol import Pool
from fastlearn_kernels.arrays import Array

# scikit-learn's and ours are known by name, which spares importing them all.
_AVERAGING = {
    family + task
    for family in ("Bagging", "ExtraTrees", "RandomForest")
    for task in ("Classifier", "Regressor")
}


def last_step(estimator: Any) -> Any:
    return last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def count_members(estimator: Any) -> int:
    """Return how many fits of one learner an estimator averages, or 0 if it is no such ensemble."""
    ensemble = last_step(estimator)
    is_averaging = any(each.__name__ in _AVERAGING for each in type(ensemble).__mro__)
    return int(ensemble.n_estimators) if is_averaging else 0


def member_predictions(ensemble: Any, X: Any, pool: Pool, probabilities: bool) -> Iterator[Array]:
    """Yield what each member of a fitted ensemble predicts, in the encoding of the pool."""
    while isinstance(ensemble, Pipeline):
        X, ensemble = ensemble[:-1].transform(X) if len(ensemble) > 1 else X, ensemble[-1]
    members = ensemble.estimators_
    if not any(hasattr(each, "feature_names_in_") for each in members):
        X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    columns = getattr(ensemble, "estimators_features_", [None] * len(members))
    shape = (-1, *pool.y.shape[1:])
    for member, features in zip(members, columns, strict=True):
        rows = X if features is None else take_rows(X, features, axis=1)
        if pool.classes is None:
            yield pool.encode(member.predict(rows).reshape(shape))
        elif probabilities:
            yield _probabilities(ensemble, member, rows, pool)
        else:
            yield _labels(ensemble, member, rows, pool).reshape(shape)


def _by_output(values: Any) -> list[Any]:
    return values if isinstance(values, list) else [values]


def _labels(ensemble: Any, member: Any, X: Any, pool: Pool) -> Array:
    """Members know a class by its position among the ensemble's."""
    classes = _by_output(ensemble.classes_)
    positions = member.predict(X).astype(np.intp).reshape(-1, len(classes))
    return np.column_stack([pool.encode(own)[positions[:, at]] for at, own in enumerate(classes)])


def _probabilities(ensemble: Any, member: Any, X: Any, pool: Pool) -> Array:
    assert pool.classes is not None
    if getattr(ensemble, "voting", None) == "hard" or not hasattr(member, "predict_proba"):
        return np.eye(len(pool.classes))[_labels(ensemble, member, X, pool)[:, 0]]
    known = zip(_by_output(ensemble.classes_), _by_output(member.classes_), strict=True)
    outcomes = [pool.encode(classes)[positions.astype(np.intp)] for classes, positions in known]
    return pool.align(_by_output(member.predict_proba(X)), outcomes)
