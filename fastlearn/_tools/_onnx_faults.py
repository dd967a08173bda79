"""Where skl2onnx would write a file that predicts something else, and say nothing.

Each case is either mended or refused. A mend wraps one of its functions, which is the first argument.
"""

from typing import Any

import numpy as np


def refuse_unwritable(estimator: Any) -> None:
    state, cause = vars(estimator), None
    has_many_classes = len(state.get("classes_", ())) > 2
    if state.get("is_categorical_") is not None:
        cause = "categorical features. Fit on one-hot encoded columns"
    elif "_fit_X" in state and state.get("metric_params"):
        cause = "metric_params. Scale the columns in a Pipeline instead"
    elif "_fit_X" in state and state.get("feature_weights") is not None:
        cause = "feature_weights. Scale the columns in a Pipeline instead"
    elif has_many_classes and state.get("break_ties"):
        cause = "break_ties=True"
    elif has_many_classes and state.get("init") == "zero":
        cause = "init='zero' with more than two classes"
    elif "voting" in state and "estimators_" in state and estimator._by_vote():
        cause = "votes. Use soft voting, and members that have predict_proba"
    if cause:
        raise ValueError(f"skl2onnx cannot express this {type(estimator).__name__}'s {cause}.")


def _add_tree(
    add: Any, nodes: Any, is_classifier: bool, tree: Any, *args: Any, **kwargs: Any
) -> None:
    add(nodes, is_classifier, tree, *args, **kwargs)
    _route_missing_values(nodes, tree)


def _describe_tree(describe: Any, model: Any, name: str, dtype: Any) -> Any:
    """This serves several outputs, and rounds each threshold to the nearest float32, maybe upwards."""
    from skl2onnx.common.tree_ensemble import sklearn_threshold

    nodes = describe(model, name, dtype)
    thresholds = nodes["nodes_values"]
    thresholds[:] = [
        sklearn_threshold(each, dtype or np.float32, "BRANCH_LEQ") for each in thresholds
    ]
    _route_missing_values(nodes, model.tree_)
    return nodes


def _route_missing_values(nodes: Any, tree: Any) -> None:
    """skl2onnx sends them all to the right. The tree's nodes are the last that were added."""
    if np.any(getattr(tree, "split_kind", 0) > 0):
        raise ValueError(
            "skl2onnx cannot express categorical splits. Fit on one-hot encoded columns."
        )
    goes_left = tree.missing_go_to_left * (tree.children_left >= 0)
    nodes["nodes_missing_value_tracks_true"][-tree.node_count :] = goes_left.tolist()


def _round_threshold(round_it: Any, threshold: float, *args: Any) -> Any:
    """An infinite one parts the missing values from the rest. Rounding it for doubles never ends."""
    return threshold if np.isinf(threshold) else round_it(threshold, *args)


def _find_neighbors(find: Any, operator: Any, container: Any, *args: Any, **kwargs: Any) -> Any:
    """skl2onnx takes weights from negated distances, which makes them all equal."""
    from skl2onnx.algebra import onnx_ops
    from skl2onnx.common.data_types import DoubleTensorType

    rows, distances, targets, weights, totals, axis = find(operator, container, *args, **kwargs)
    model, opset = operator.raw_operator, {"op_version": container.target_opset}
    if getattr(model, "weights", None) == "distance" and getattr(model, "n_neighbors", None):
        dtype = np.float64 if isinstance(operator.inputs[0].type, DoubleTensorType) else np.float32
        lengths = onnx_ops.OnnxAbs(distances, **opset)
        lengths = onnx_ops.OnnxMax(lengths, np.array([1e-20], dtype), **opset)
        weights = onnx_ops.OnnxReciprocal(lengths, **opset)
        totals = onnx_ops.OnnxReduceSumApi11(weights, axes=[1], keepdims=0, **opset)
    return rows, distances, targets, weights, totals, axis


# A module of skl2onnx, a function there, and its mend.
MENDS = [
    ("common.tree_ensemble", "sklearn_threshold", _round_threshold),
    ("operator_converters.decision_tree", "add_tree_to_attribute_pairs", _add_tree),
    ("operator_converters.decision_tree", "populate_tree_attributes", _describe_tree),
    ("operator_converters.gradient_boosting", "add_tree_to_attribute_pairs", _add_tree),
    ("operator_converters.nearest_neighbours", "_convert_nearest_neighbors", _find_neighbors),
    ("operator_converters.random_forest", "add_tree_to_attribute_pairs", _add_tree),
]
