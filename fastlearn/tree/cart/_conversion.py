"""Fitted trees and forests as scikit-learn's own objects."""

import copy
from typing import Any

import numpy as np
import sklearn

from fastlearn._compat.scikit_learn import empty_tree, fit_category_encoder, node_dtype
from fastlearn.tree.cart._structure import Tree

_HAS_CATEGORIES = "left_cat_bitset" in node_dtype().names
_MAX_CATEGORIES = 255
_FITTED = (
    "n_features_in_",
    "feature_names_in_",
    "n_outputs_",
    "classes_",
    "n_classes_",
    "max_features_",
    "oob_score_",
    "oob_decision_function_",
    "oob_prediction_",
)


def convert_tree(estimator: Any, approximate: bool, names: Any) -> Any:
    """`names` are those of the features, for messages, or None."""
    twin = start_twin(estimator)
    twin.tree_ = _convert_structure(estimator.tree_, approximate, names)
    return twin


def start_twin(estimator: Any) -> Any:
    """Return the estimator's namesake, with its parameters and its plain fitted attributes."""
    namesake = next(
        each
        for each in type(estimator).__mro__
        if each.__module__.startswith(("sklearn.tree", "sklearn.ensemble"))
    )
    twin = namesake()
    params = estimator.get_params(deep=False)
    twin.set_params(**{name: params[name] for name in twin.get_params(deep=False)})
    for name in _FITTED:
        if hasattr(estimator, name):
            setattr(twin, name, copy.deepcopy(getattr(estimator, name)))
    twin.is_categorical_ = estimator.is_categorical_
    if estimator.categories_ is not None:
        _check_categories(estimator)
        if twin.categorical_features is None:  # scikit-learn would not find them itself
            twin.categorical_features = estimator.is_categorical_
        fit_category_encoder(twin, _table_of_categories(estimator))
    return twin


def _check_categories(estimator: Any) -> None:
    if not _HAS_CATEGORIES:
        raise ValueError(
            f"scikit-learn {sklearn.__version__} cannot express categorical splits; 1.10 can. "
            "Upgrade it, or fit on one-hot encoded columns."
        )
    names = getattr(estimator, "feature_names_in_", None)
    for feature, categories in enumerate(estimator.categories_):
        if categories is not None and len(categories) > _MAX_CATEGORIES:
            raise ValueError(
                f"Feature {_name(names, feature)} has {len(categories):,} categories, and "
                f"scikit-learn's trees can express at most {_MAX_CATEGORIES}."
            )


def _table_of_categories(estimator: Any) -> Any:
    """Return a table that shows every category, for scikit-learn's encoder to learn them from."""
    import pandas as pd

    columns = {
        feature: np.zeros(_MAX_CATEGORIES)
        if categories is None
        else np.resize(categories if len(categories) else np.nan, _MAX_CATEGORIES).tolist()
        for feature, categories in enumerate(estimator.categories_)
    }
    table = pd.DataFrame(columns)
    return table.set_axis(getattr(estimator, "feature_names_in_", table.columns), axis="columns")


def _convert_structure(tree: Tree, approximate: bool, names: Any) -> Any:
    ours = tree._nodes
    blurred = ours["feature"][ours["is_blurred"]]
    if len(blurred) and not approximate:
        raise ValueError(
            f"A split on feature {_name(names, blurred[0])} parts values that scikit-learn "
            "cannot tell apart, since it rounds X to float32. Fit on float32 data, or pass "
            "approximate=True to let such values go the wrong way."
        )
    nodes = np.zeros(tree.node_count, node_dtype())
    for name in set(node_dtype().names) & set(ours.dtype.names or ()):
        nodes[name] = ours[name]
    exact = ours["threshold"]
    rounded = exact.astype(np.float32).astype(np.float64)
    just_under = np.minimum(exact, np.nextafter(rounded, -np.inf))
    nodes["threshold"] = np.where(ours["rounds_right"], just_under, np.maximum(exact, rounded))
    arguments = [tree.n_features, tree.n_classes, tree.n_outputs]
    if _HAS_CATEGORIES:
        arguments.append(tree._n_categories.astype(np.intp))
        nodes["split_kind"], nodes["left_cat_bitset"] = tree.split_kind, tree._left_cat_bitset
    converted = empty_tree(*arguments)
    state = {"max_depth": tree.max_depth, "node_count": tree.node_count, "nodes": nodes}
    converted.__setstate__(state | {"values": np.array(tree.value, order="C")})
    return converted


def _name(names: Any, feature: int) -> str:
    return str(feature) if names is None else repr(names[feature])
