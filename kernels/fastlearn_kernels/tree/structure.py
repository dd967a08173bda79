"""Questions about a fitted tree's nodes.

Users may edit a fitted tree, and a pickle may be damaged. So a node counts as a leaf unless its
feature exists and its children come after it, and no tree leads a kernel out of bounds.
"""

import math

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.compiler import helper, kernel


@helper
def is_split(nodes: Array, index: int, n_features: int) -> bool:
    node = nodes[index]
    return bool(
        (min(node.left_child, node.right_child) > index)
        & (max(node.left_child, node.right_child) < len(nodes))
        & (np.uint64(node.feature) < np.uint64(n_features))
    )


@kernel
def find_parents(nodes: Array, n_features: int, parents: Ints, depths: Ints) -> None:
    """Write each node's parent and depth. Both start as zeros."""
    for index in range(len(nodes)):
        if is_split(nodes, index, n_features):
            for child in (nodes[index].left_child, nodes[index].right_child):
                parents[child], depths[child] = index, depths[index] + 1


@kernel
def list_paths(parents: Ints, leaves: Ints, path_starts: Ints, paths: Ints) -> None:
    """Write the nodes from the root to each leaf."""
    for row in range(len(leaves)):
        index = leaves[row]
        for at in range(path_starts[row + 1] - 1, path_starts[row] - 1, -1):
            paths[at], index = index, parents[index]


@kernel
def add_partial_dependence(
    nodes: Array, values: Floats, grid: Floats, places: Ints, shares: Floats, out: Floats
) -> None:
    """Add the mean prediction at each grid point, over the training rows' other features.

    `places[feature]` is the feature's column in `grid`, or -1. `shares` is scratch, by node.
    """
    for point in range(len(grid)):
        for index in range(len(nodes)):
            shares[index] = index == 0
        for index in range(len(nodes)):
            node, share = nodes[index], shares[index]
            if share == 0.0:
                continue
            if not is_split(nodes, index, len(places)):
                out[point] += share * values[index]
            elif places[node.feature] >= 0:
                value = grid[point, places[node.feature]]
                goes_left = (
                    node.missing_go_to_left if math.isnan(value) else value <= node.threshold
                )
                shares[node.left_child if goes_left else node.right_child] = share
            else:
                for child in (node.left_child, node.right_child):
                    fraction = nodes[child].weighted_n_node_samples / node.weighted_n_node_samples
                    shares[child] = share * fraction
