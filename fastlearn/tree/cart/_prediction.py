"""From leaves to predictions."""

from collections.abc import Sequence

import numpy as np

from fastlearn.tree.cart._structure import Tree
from fastlearn_kernels.arrays import Array, Floats, Ints


def leaf_predictions(values: Floats, leaves: Ints, classes: Sequence[Array]) -> Array:
    """Return the label or value at each leaf. `classes` is by output, and empty for regression."""
    if not classes:
        predictions = values[:, :, 0].take(leaves, axis=0)
        return predictions[:, 0] if values.shape[1] == 1 else predictions
    if len(leaves) > len(values):  # then labelling every node is less work
        return leaf_predictions(values, np.arange(len(values)), classes).take(leaves, axis=0)
    codes = values.take(leaves, axis=0).argmax(axis=2)
    labels = [each.take(codes[:, output]) for output, each in enumerate(classes)]
    return labels[0] if len(labels) == 1 else np.stack(labels, axis=1)


def leaf_shares(tree: Tree, leaves: Ints) -> list[Floats]:
    """Return the share of each class at each leaf, by output."""
    return [
        tree.value[:, output, :n_classes].take(leaves, axis=0)
        for output, n_classes in enumerate(tree.n_classes)
    ]
