"""Minimal cost-complexity pruning, and the renumbering of a tree's nodes."""

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints, record_dtype
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.tree.layout import LEAF

_NONE = -1

# One step of the pruning path: collapsing a node, with whatever of its subtree is left by then.
COLLAPSE = record_dtype(
    alpha=np.float64,  # the step happens at this ccp_alpha
    added_risk=np.float64,
    n_splits=np.int64,  # 0 if the node is a leaf, or goes with an ancestor
    # A skew heap of the subtree's steps, latest first.
    top=np.int64,
    left=np.int64,
    right=np.int64,
)


@kernel
def find_collapses(nodes: Array, risks: Floats, steps: Array) -> None:
    """Find at which alpha each node collapses. Children come after their parents in `nodes`.

    Going up the tree, a node absorbs the steps below it that would come after its own. That takes
    O(n log n), where searching for the weakest link again and again takes O(n²).
    """
    for index in range(len(nodes) - 1, -1, -1):
        node, step = nodes[index], steps[index]
        step.alpha, step.n_splits, step.top = 0.0, 0, _NONE
        if node.left_child == LEAF:
            continue
        step.added_risk = max(risks[index] - risks[node.left_child] - risks[node.right_child], 0.0)
        step.n_splits = 1
        top = _merge(steps, steps[node.left_child].top, steps[node.right_child].top)
        while top != _NONE and steps[top].alpha >= step.added_risk / step.n_splits:
            later = steps[top]
            step.added_risk += later.added_risk
            step.n_splits += later.n_splits
            later.n_splits = 0
            top = _merge(steps, later.left, later.right)
        step.alpha = step.added_risk / step.n_splits
        step.top, step.left, step.right = index, top, _NONE


@helper
def _merge(steps: Array, one: int, other: int) -> int:
    top = tail = _NONE
    while one != _NONE or other != _NONE:
        if one == _NONE or (other != _NONE and steps[other].alpha > steps[one].alpha):
            one, other = other, one
        if tail == _NONE:
            top = one
        else:
            steps[tail].left = one
        if other == _NONE:
            break
        tail, one = one, steps[one].right
        steps[tail].right, steps[tail].left = steps[tail].left, _NONE
    return top


@kernel
def list_preorder(nodes: Array, order: Ints, stack: Ints) -> int:
    """List the nodes that can be reached from the root in preorder, and return their number."""
    stack[0], n_stacked, n_listed = 0, 1, 0
    while n_stacked > 0:
        n_stacked -= 1
        index = stack[n_stacked]
        order[n_listed] = index
        n_listed += 1
        if nodes[index].left_child != LEAF:
            stack[n_stacked] = nodes[index].right_child
            stack[n_stacked + 1] = nodes[index].left_child
            n_stacked += 2
    return n_listed


@kernel
def renumber_children(nodes: Array, order: Ints, new_index: Ints) -> None:
    """Mend the links of nodes that were taken in `order`. `new_index` is scratch."""
    for at in range(len(order)):
        new_index[order[at]] = at
    for at in range(len(nodes)):
        node = nodes[at]
        if node.left_child != LEAF:
            node.left_child, node.right_child = (
                new_index[node.left_child],
                new_index[node.right_child],
            )
