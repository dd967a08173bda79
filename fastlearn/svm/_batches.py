"""Pairs of classes in batches, so that many small classes share a cache and a call of the solver."""

import itertools
from typing import NamedTuple

import numpy as np

from fastlearn.svm._cache import BATCH_ROWS, WORKING_SET
from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.svm.smo import Problems


class Batch(NamedTuple):
    """Every pair of one of the `firsts` with a later class among the `seconds`."""

    firsts: range
    seconds: range

    def problems(self, labels: Array, boxes: Floats) -> tuple[Ints, Problems]:
        """Return the pairs whose classes are present among some rows, as [pair, 2], and their problems."""
        (present,) = boxes.nonzero()
        order = present[labels[present].argsort(kind="stable")]
        class_sizes = np.bincount(labels[present], minlength=self.seconds.stop)
        firsts, seconds = (
            each.start + class_sizes[each.start : each.stop].nonzero()[0] for each in self
        )
        one, other = np.nonzero(firsts[:, None] < seconds)
        pairs = np.stack([firsts[one], seconds[other]], axis=1)
        # Each pair lists the rows of its first class, and then those of its second.
        sizes = class_sizes[pairs.ravel()]
        ends = sizes.cumsum()
        shifts = class_sizes.cumsum()[pairs.ravel()] - ends
        members = order[np.arange(sizes.sum()) + shifts.repeat(sizes)]
        signs = np.tile([1.0, -1.0], len(pairs)).repeat(sizes)
        return pairs, Problems(np.append(0, ends[1::2]), members, signs, boxes[members])


# A regressor's one problem, on all the rows.
NO_CLASSES = Batch(range(0), range(0))


def plan_batches(class_sizes: list[int]) -> list[Batch]:
    """Return batches that hold each pair once. Each is a single pair, or has only small ones."""

    def is_small(classes: set[int]) -> bool:
        sizes = sorted(class_sizes[each] for each in classes)
        return sum(sizes) <= BATCH_ROWS and sum(sizes[-2:]) <= WORKING_SET

    classes = range(len(class_sizes))
    if is_small(set(classes)):
        return [Batch(classes, classes)]
    # A group has half a batch's rows, and a large class stands alone.
    starts, total = list[int](), BATCH_ROWS
    for code, size in enumerate(class_sizes):
        room = size if 2 * size <= WORKING_SET else BATCH_ROWS
        if 2 * (total + room) > BATCH_ROWS:
            starts.append(code)
            total = 0
        total += room
    groups = itertools.starmap(range, itertools.pairwise([*starts, len(class_sizes)]))
    batches = []
    for one, other in itertools.combinations_with_replacement(groups, 2):
        if one == other:
            batches += [Batch(one, one)] * (len(one) > 1)
        elif is_small({*one, *other}):
            batches.append(Batch(one, other))
        else:
            batches += [Batch(range(i, i + 1), range(j, j + 1)) for i in one for j in other]
    return batches


def position_of(first: Ints, second: Ints, n_classes: int) -> Ints:
    """Return where some pairs stand among all, which are in lexical order."""
    return first * (2 * n_classes - first - 3) // 2 + second - 1
