"""Check a test set's labels against those that can be learnt."""

import numpy as np

from fastlearn_kernels.arrays import Array

_MOST_SHOWN = 6


def label_mismatch(classes: Array, learnt: Array, tested: Array, name: str) -> str | None:
    """Say so if no test label can be learnt.

    `learnt` and `tested` are positions among the classes, and `name` is what the first is called.
    """
    learnt, tested = (np.flatnonzero(np.bincount(each.ravel())) for each in (learnt, tested))
    if np.isin(tested, learnt).any():
        return None
    return (
        f"No label of y_test is in {name}, so every prediction would be wrong. {name} has "
        f"{show_labels(classes[learnt])}, and y_test has {show_labels(classes[tested])}."
    )


def show_labels(labels: Array) -> str:
    return ", ".join(map(repr, labels[:_MOST_SHOWN].tolist())) + ", ..." * (
        len(labels) > _MOST_SHOWN
    )
