"""Send rows down a finished multiway tree."""

import math
from typing import NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.compiler import helper, kernel
from fastlearn_kernels.multiway.layout import reaches

_NOWHERE, _EVERYWHERE = -1, -2


class Branches(NamedTuple):
    """A checked tree. A node's children are consecutive, in the order of their categories."""

    feature: Ints
    threshold: Floats  # NaN where the test is categorical
    first_child: Ints
    n_children: Ints
    category: Ints
    weight: Floats
    class_weights: Floats  # [node, class]
    category_starts: Ints  # [feature + 1], into `is_seen`
    is_seen: Array


@kernel
def add_class_shares(
    tree: Branches, X: Floats, shares: Floats, waiting: Ints, fractions: Floats
) -> None:
    """Add each row's probabilities to `shares`, which starts as zeros. The rest is scratch, by node."""
    for row in range(len(X)):
        waiting[0], fractions[0], n_waiting = 0, 1.0, 1
        while n_waiting > 0:
            n_waiting -= 1
            node = child = waiting[n_waiting]
            while child >= 0:
                node, child = child, _next_node(tree, child, X[row])
            # What each row of the node's training weight is worth to this row.
            worth = fractions[n_waiting] / tree.weight[node]
            if child == _NOWHERE:
                for label in range(shares.shape[1]):
                    shares[row, label] += worth * tree.class_weights[node, label]
                continue
            first = tree.first_child[node]
            for child in range(first, first + tree.n_children[node]):
                waiting[n_waiting], fractions[n_waiting] = child, worth * tree.weight[child]
                n_waiting += 1
        _settle(shares[row])


@helper
def _next_node(tree: Branches, index: int, row: Floats) -> int:
    node = np.uint64(index)
    if tree.n_children[node] == 0:
        return _NOWHERE
    feature, low = np.uint64(tree.feature[node]), tree.first_child[node]
    value = row[feature]
    if math.isnan(value):
        return _EVERYWHERE
    if not math.isnan(tree.threshold[node]):
        return int(low + (value > tree.threshold[node]))
    size = tree.n_children[node]
    while size > 1:
        half = size >> 1
        low += half * (tree.category[low + half] <= value)
        size -= half
    if tree.category[low] == value:
        return int(low)
    is_seen = tree.is_seen[tree.category_starts[feature] : tree.category_starts[1:][feature]]
    return _NOWHERE if 0 <= value < len(is_seen) and is_seen[int(value)] else _EVERYWHERE


@kernel
def settle_shares(shares: Floats) -> None:
    """Turn each row of class weights into the probabilities that a prediction would give."""
    for row in range(len(shares)):
        _settle(shares[row])


@helper
def _settle(shares: Floats) -> None:
    """Scale to a sum of 1, with tied leaders exactly equal, so that the first of them wins."""
    highest = total = 0.0
    for share in shares:
        highest = max(highest, share)
    for label in range(len(shares)):
        if reaches(shares[label], highest):
            shares[label] = highest
        total += shares[label]
    for label in range(len(shares)):
        shares[label] /= total
