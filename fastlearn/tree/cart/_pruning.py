"""Cost-complexity pruning of a node array."""

import numpy as np

from fastlearn.tree.cart._growth import Grown
from fastlearn_kernels.arrays import Array, Floats, readonly
from fastlearn_kernels.tree.layout import LEAF, UNDEFINED
from fastlearn_kernels.tree.pruning import (
    COLLAPSE,
    find_collapses,
    list_preorder,
    renumber_children,
)


def prune(nodes: Array, ccp_alpha: float) -> None:
    """Make a leaf of every node that collapses by `ccp_alpha`. Descendants stay, unlinked."""
    if ccp_alpha > 0:
        collapse(nodes, _collapses(nodes)["alpha"] <= ccp_alpha)


def collapse(nodes: Array, collapsed: Array) -> None:
    nodes["left_child"][collapsed] = nodes["right_child"][collapsed] = LEAF
    nodes["feature"][collapsed] = nodes["threshold"][collapsed] = UNDEFINED
    for flag in ("missing_go_to_left", "rounds_right", "is_blurred"):
        nodes[flag][collapsed] = 0


def pruning_path(nodes: Array) -> tuple[Floats, Floats]:
    """Return the alphas at which subtrees collapse, and the total impurity of the leaves after."""
    steps = _collapses(nodes)
    steps = steps[steps["n_splits"] > 0]
    steps = steps[np.argsort(steps["alpha"], kind="stable")]
    full_risk = _risks(nodes)[nodes["left_child"] == LEAF].sum()
    return np.append(0.0, steps["alpha"]), np.cumsum(np.append(full_risk, steps["added_risk"]))


def in_preorder(tree: Grown) -> Grown:
    """Return a copy of the nodes that are linked to the root, numbered depth-first."""
    order, new_index = np.empty((2, len(tree.nodes) + 1), np.int64)
    order = order[: list_preorder(readonly(tree.nodes), order, new_index)]
    tree = tree.take(order)
    renumber_children(tree.nodes, order, new_index)
    return tree


def _risks(nodes: Array) -> Floats:
    weights = nodes["weighted_n_node_samples"]
    risks: Floats = weights / weights[0] * nodes["impurity"]
    return risks


def _collapses(nodes: Array) -> Array:
    steps = np.empty(len(nodes), COLLAPSE)
    find_collapses(readonly(nodes), _risks(nodes), steps)
    return steps
