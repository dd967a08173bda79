"""A model as a constant plus a sum of trees, in the plain form that shap takes from any library."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from fastlearn.ensemble import AdaBoostClassifier
from fastlearn.ensemble._bagging_base import Bagging
from fastlearn.ensemble._boosting import decisions_of
from fastlearn.ensemble._forest_base import Forest
from fastlearn.ensemble.gradient._base import GradientBoosting
from fastlearn.ensemble.gradient._booster import first_scores
from fastlearn.tree import Tree
from fastlearn_kernels.arrays import Floats, Ints


class _Term(NamedTuple):
    estimator: Any
    values: Floats  # [node, output]
    columns: Ints | None = None  # the model's column for each of the tree's, if they differ


def describe(model: Any) -> dict[str, Any] | None:
    """Return None if the model is no sum of binary trees."""
    members = getattr(model, "estimators_", [model])
    members = members.ravel() if isinstance(members, np.ndarray) else members
    if not all(isinstance(getattr(each, "tree_", None), Tree) for each in members):
        return None
    if any(each.categories_ is not None for each in members):
        raise ValueError(
            "shap's TreeExplainer cannot express categorical splits. Fit on one-hot encoded columns, "
            "or give shap the model's `predict` or `predict_proba` in place of the model."
        )
    output, offset = "probability" if is_classifier(model) else "raw_value", np.zeros(0)
    if isinstance(model, GradientBoosting):
        terms, offset = _stages(model), _first_scores(model)
        output = "log_odds" if model.loss == "log_loss" and len(offset) == 1 else "raw_value"
    elif isinstance(model, AdaBoostClassifier):
        terms, output = _weighted_votes(model), "raw_value"
    elif isinstance(model, Bagging):
        terms = _bagged(model)
    elif isinstance(model, Forest) or members[0] is model:
        terms = [_Term(each, _values(each) / len(members)) for each in members]
    else:
        return None
    loss = getattr(model, "loss", getattr(model, "criterion", None))
    objective = "squared_error" if loss == "squared_error" else None
    return {
        "trees": [_arrays(term) for term in terms],
        "base_offset": offset if len(offset) else 0.0,
        "tree_output": output,
        "objective": "binary_crossentropy" if output == "log_odds" else objective,
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
    }


def _values(tree: Any) -> Floats:
    values: Floats = tree.tree_.value.reshape(tree.tree_.node_count, -1)
    return values


def _stages(model: Any) -> list[_Term]:
    steps = model.learning_rate * np.eye(model.estimators_.shape[1])
    trees = np.ndenumerate(model.estimators_)
    return [_Term(tree, _values(tree) * steps[column]) for (_, column), tree in trees]


def _first_scores(model: Any) -> Floats:
    first = model.init_
    is_dummy = type(first) in (DummyClassifier, DummyRegressor)
    if not (
        isinstance(first, str) or (is_dummy and first.strategy not in ("stratified", "uniform"))
    ):
        raise ValueError(
            f"shap's TreeExplainer cannot express init={first!r}, which is not a constant. Give shap "
            "the model's `predict` or `predict_proba` in place of the model."
        )
    return first_scores(first, model._fitted_loss(), np.zeros((1, model.n_features_in_)))[:, 0]


def _votes(tree: Any, classes: Any) -> Floats:
    winners = tree.classes_[_values(tree).argmax(axis=1)]
    votes: Floats = (winners[:, None] == classes).astype(np.float64)
    return votes


def _weighted_votes(model: Any) -> list[_Term]:
    """AdaBoost's decision is the weighted mean of those that each member would give alone."""
    shares = model.estimator_weights_ / model.estimator_weights_.sum()
    terms = []
    for tree, share in zip(model.estimators_, shares, strict=False):
        decisions = decisions_of(_votes(tree, model.classes_))
        terms.append(_Term(tree, share * decisions.reshape(len(decisions), -1)))
    return terms


def _bagged(model: Any) -> list[_Term]:
    terms = []
    for tree, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        values = _values(tree)
        if model._by_vote():
            values = _votes(tree, np.arange(model.n_classes_))
        elif is_classifier(model):
            values = model._spread(tree, values, 0.0)
        terms.append(_Term(tree, values / len(model.estimators_), columns))
    return terms


def _arrays(term: _Term) -> dict[str, Any]:
    nodes = term.estimator.tree_._nodes.copy()  # shap writes to what it is given
    left, right, features = nodes["left_child"], nodes["right_child"], nodes["feature"]
    if term.columns is not None:
        features[left >= 0] = term.columns[features[left >= 0]]
    return {
        "children_left": left,
        "children_right": right,
        "children_default": np.where(nodes["missing_go_to_left"], left, right),
        "features": features,
        "thresholds": nodes["threshold"].copy(),
        "values": term.values,
        "node_sample_weight": nodes["weighted_n_node_samples"].copy(),
    }
