"""Each fitted learner as its namesake. The result may share arrays and members with the learner."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import VALID_METRICS

from fastlearn._compat.twins import all_twins, namesake_of
from fastlearn._conversion._parameters import unfitted_namesake

_MINKOWSKI_POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}


def convert(estimator: Any, approximate: bool) -> Any:
    """Return one of our estimators, fitted or not, as scikit-learn's."""
    learner = type(estimator)
    if learner.__module__.partition(".")[0] != "fastlearn":
        raise ValueError(
            f"{learner.__name__} is a subclass of a fastlearn estimator, and scikit-learn's own class "
            "would lack whatever it adds."
        )
    if learner.__name__ in ("KNeighborsClassifierCV", "KNeighborsRegressorCV"):
        return _chosen_neighbors(estimator, approximate)
    if namesake_of(learner) is None:
        raise ValueError(f"scikit-learn has nothing that can express a {learner.__name__}.")
    if not _fitted_attributes(estimator):
        return unfitted_namesake(estimator)
    name = learner.__name__.removesuffix("Classifier").removesuffix("Regressor")
    return _CONVERTERS[name](estimator, approximate)


def _fitted_attributes(estimator: Any) -> dict[str, Any]:
    state = vars(estimator)
    return {name: state[name] for name in state if name.endswith("_") and not name.startswith("_")}


def _with_attributes(estimator: Any, _: bool = False, **changes: Any) -> Any:
    """For a namesake that predicts from public attributes alone."""
    theirs = unfitted_namesake(estimator, **changes)
    hasattr(estimator, "singular_")  # which LinearRegression finds when it is first asked
    vars(theirs).update(_fitted_attributes(estimator))
    return theirs


def _trees(estimator: Any, approximate: bool) -> Any:
    return estimator.to_sklearn(approximate=approximate)


def _adaboost(estimator: Any, _: bool) -> Any:
    _refuse_frames(estimator)
    # M1 and SAMME choose their members' weights differently, and then predict alike.
    changes: dict[str, Any] = {"algorithm": "SAMME"} if is_classifier(estimator) else {}
    return _with_attributes(estimator, **changes)


def _bagging(estimator: Any, _: bool) -> Any:
    _refuse_frames(estimator)
    changes: dict[str, Any] = {"n_estimators": len(estimator.estimators_)}
    if is_classifier(estimator) and not hasattr(estimator.estimator_, "predict_proba"):
        changes["voting"] = "soft"  # which counts votes too, for want of probabilities
    return _with_attributes(estimator, **changes)


def _refuse_frames(ensemble: Any) -> None:
    if any(hasattr(member, "feature_names_in_") for member in ensemble.estimators_):
        raise ValueError(
            f"The members of this {type(ensemble).__name__} read a frame with text or categories, "
            "and scikit-learn would hand them an array. Encode those columns before the ensemble."
        )


def _gaussian_naive_bayes(estimator: Any, _: bool) -> Any:
    theirs, is_seen = _with_attributes(estimator), estimator.class_count_ > 0
    if not estimator.var_[is_seen].all():
        raise ValueError(
            "A feature has a variance of 0, by which scikit-learn's GaussianNB would divide. Raise "
            "var_smoothing, or drop the constant features."
        )
    # We never predict a class that had no rows, whatever its prior is.
    theirs.class_prior_ = np.where(is_seen, estimator.class_prior_, 0)
    theirs.var_ = np.where(is_seen[:, None] | (estimator.var_ > 0), estimator.var_, 1)
    return theirs


def _categorical_naive_bayes(estimator: Any, approximate: bool) -> Any:
    if estimator.handle_unknown != "error" and not approximate:
        raise ValueError(
            "scikit-learn's CategoricalNB cannot express handle_unknown='ignore'. Pass "
            "approximate=True to get one that raises an error on an unseen category."
        )
    theirs = _with_attributes(estimator, handle_unknown="error")
    theirs.class_log_prior_ = np.where(theirs.class_count_ > 0, theirs.class_log_prior_, -np.inf)
    return theirs


def _support_vectors(estimator: Any, _: bool) -> Any:
    """libsvm reads private attributes, and trusts their types and shapes."""
    theirs, kernel = _with_attributes(estimator), estimator._kernel
    state, sizes = vars(theirs), vars(theirs).pop("n_support_")
    coefficients = np.array(estimator._dual_coef_, np.float64, order="C")
    if is_sparse := sparse.issparse(estimator.support_vectors_):
        theirs.support_vectors_ = _for_libsvm(estimator.support_vectors_)
        # It reads `data` as the whole matrix, so the zeros must be stored too.
        stored = _for_libsvm(np.ones(coefficients.shape))
        stored.data, coefficients = coefficients.ravel(), stored
    else:
        theirs.support_vectors_ = np.ascontiguousarray(estimator.support_vectors_)
    state.update(
        coef0=kernel["coef0"],
        degree=kernel["degree"],
        _gamma=kernel["gamma"],
        _sparse=is_sparse,
        _n_support=sizes if is_classifier(estimator) else np.repeat(sizes, 2),
        _dual_coef_=coefficients,
        _intercept_=np.ascontiguousarray(estimator._intercept_, np.float64),
        _probA=np.ascontiguousarray(state.pop("probA_", [])),
        _probB=np.ascontiguousarray(state.pop("probB_", [])),
        _num_iter=np.atleast_1d(estimator.n_iter_),
    )
    theirs._effective_probability = len(theirs._probA) > 0
    if callable(estimator.kernel):
        state["_BaseLibSVM__Xfit"] = estimator._fit_X
    return theirs


def _for_libsvm(matrix: Any) -> Any:
    rows = sparse.csr_array(matrix).sorted_indices()
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return rows


def _neighbors(estimator: Any, _: bool, namesake: Any = None, **changes: Any) -> Any:
    """scikit-learn builds its own index, from the rows that the estimator kept."""
    changes |= _metric_parameters(estimator)
    rows, metric = estimator._fit_X, changes.get("metric", estimator.metric)
    is_named = isinstance(metric, str)
    if is_named and metric not in VALID_METRICS["brute"]:
        raise ValueError(f"scikit-learn's neighbours cannot express metric={metric!r}.")
    # Every algorithm of ours takes every metric, and each of scikit-learn's takes only some.
    is_plain = is_named and not changes.get("metric_params", estimator.metric_params)
    is_plain &= not sparse.issparse(rows) and (estimator.p or 1) >= 1
    if estimator.algorithm != "auto" and not (
        is_plain and metric in VALID_METRICS[estimator.algorithm]
    ):
        changes["algorithm"] = "auto" if isinstance(metric, DistanceMetric) else "brute"
    theirs = unfitted_namesake(estimator, namesake, **changes).fit(rows, _targets(estimator))
    if hasattr(estimator, "feature_names_in_"):
        theirs.feature_names_in_ = estimator.feature_names_in_
    return theirs


def _metric_parameters(estimator: Any) -> dict[str, Any]:
    """Return the changes that spell out feature weights, and a scale that came from the rows."""
    metric, weights = estimator.effective_metric_, estimator._fitted_with["feature_weights"]
    if metric in ("seuclidean", "mahalanobis"):
        return {"metric_params": estimator._index.metric._params}
    if weights is None:
        return {}
    power = _MINKOWSKI_POWERS.get(metric, estimator.effective_metric_params_.get("p"))
    if power in (None, math.inf) or sparse.issparse(estimator._fit_X):
        raise ValueError(
            "scikit-learn can express feature_weights only for Euclidean, Manhattan and Minkowski "
            "distances between dense rows. Scale the columns in a Pipeline instead."
        )
    weighted = {"w": np.asarray(weights, np.float64)}
    return {"metric": "minkowski", "p": power, "metric_params": weighted, "feature_weights": None}


def _targets(estimator: Any) -> Any:
    if not hasattr(estimator, "_targets"):
        return None
    columns = list(estimator._targets)
    for output, classes in enumerate(estimator._classes):
        columns[output] = classes[columns[output]]
    return columns[0] if estimator._is_flat else np.column_stack(columns)


def _chosen_neighbors(estimator: Any, approximate: bool) -> Any:
    """Once it has chosen k, a cross-validating estimator predicts as a plain one does."""
    name = type(estimator).__name__
    if not _fitted_attributes(estimator):
        raise ValueError(f"scikit-learn has nothing that can express an unfitted {name}.")
    namesake = next(each for each in all_twins().values() if f"{each.__name__}CV" == name)
    return _neighbors(estimator, approximate, namesake, n_neighbors=estimator.n_neighbors_, cv=None)


# By the learner's name, less "Classifier" or "Regressor".
_CONVERTERS: dict[str, Callable[[Any, bool], Any]] = {
    "AdaBoost": _adaboost,
    "Bagging": _bagging,
    "CategoricalNB": _categorical_naive_bayes,
    "GaussianNB": _gaussian_naive_bayes,
    **dict.fromkeys(["DecisionTree", "ExtraTrees", "GradientBoosting", "RandomForest"], _trees),
    **dict.fromkeys(["KNeighbors", "NearestNeighbors"], _neighbors),
    **dict.fromkeys(["LinearRegression", "LogisticRegression", "Ridge"], _with_attributes),
    **dict.fromkeys(["SVC", "SVR"], _support_vectors),
}
