"""Votes among many classes, of which a case gets only a few.

The votes are then counted by [group, slot, case], and the loss's notes hold the class of each
[slot, case]. Slot 0 is the observed class. The others are taken as classes get their first vote,
and are -1 until then.
"""

import numpy as np

from fastlearn._parallel.memory import require_memory
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Sums
from fastlearn_kernels.arrays import Array, Ints, readonly
from fastlearn_kernels.tallies import find_slots

# Up to this many, a count for each class is small enough, and quicker.
_FEW_CLASSES = 128


def suit(n_classes: int, true_probabilities: Array | None) -> bool:
    """Say whether votes should be sparse. A source's probabilities have every class anyway."""
    return n_classes > _FEW_CLASSES and true_probabilities is None


def are_sparse(notes: Array) -> bool:
    return notes.dtype.kind == "i"


def start(n_groups: int, n_cases: int) -> Sums:
    return {
        "sums": np.empty((n_groups, 0, n_cases), np.uint16),
        "notes": np.empty((0, n_cases), np.int32),
    }


def slots_for(collected: Sums, cases: Ints, predicted: Array, truth: Truth) -> Ints:
    """Return the slot of each predicted class, after making room. Empty `cases` means all."""
    codes, slots = readonly(predicted.ravel(), np.int64), np.empty(predicted.size, np.int64)
    if not len(collected["notes"]):
        collected["notes"] = truth.observed.reshape(1, -1).astype(np.int32)
    while not find_slots(codes, cases, labels := collected["notes"], slots):
        assert truth.classes is not None
        n_slots, votes = min(len(labels) * 3 // 2 + 1, len(truth.classes)), collected["sums"]
        if n_slots <= len(labels):
            raise ValueError("The stored votes name classes that the study does not have.")
        require_memory(
            n_slots * labels.shape[1] * (labels.itemsize + len(votes) * votes.itemsize),
            f"Counting the votes for up to {n_slots:,} classes of each test row",
        )
        collected["notes"] = np.pad(
            labels, [(0, n_slots - len(labels)), (0, 0)], constant_values=-1
        )
    if n_missing := len(labels) - collected["sums"].shape[1]:
        collected["sums"] = np.pad(collected["sums"], [(0, 0), (0, n_missing), (0, 0)])
    return slots


def absorb(collected: Sums, group: int, votes: Array, labels: Array, truth: Truth) -> None:
    """Add to a group some votes that have slots of their own."""
    for counts, classes in zip(votes, labels, strict=True):
        cases = readonly(np.flatnonzero(counts), np.int64)
        slots = slots_for(collected, cases, classes[cases], truth)
        collected["sums"][group, slots, cases] += counts[cases]


def in_class_order(votes: Array, labels: Array) -> tuple[Array, Array, Truth]:
    """Sort each case's slots, so that ties fall as among dense votes. The truth is in slots too."""
    order = labels.argsort(axis=0)
    truth = Truth(order.argmin(axis=0), np.arange(len(labels)))
    return np.take_along_axis(votes, order, 0), np.take_along_axis(labels, order, 0), truth


def to_dense(votes: Array, labels: Array, n_classes: int) -> Array:
    """Return [slot, case] as [class, case]."""
    dense, cast = np.zeros((n_classes, votes.shape[1]), votes.dtype), np.nonzero(votes)
    dense[labels[cast], cast[1]] = votes[cast]
    return dense


def from_dense(votes: Array, observed: Array) -> Sums:
    """Return the sums and the notes of votes by [group, class, case]."""
    # The observed class comes first, and then those with votes.
    rank = np.where(votes.any(axis=0), np.int8(1), np.int8(2))
    rank[observed.ravel(), np.arange(observed.size)] = 0
    order = rank.argsort(axis=0, kind="stable")[: (rank < 2).sum(axis=0).max()]
    labels = np.where(np.take_along_axis(rank, order, 0) < 2, order, -1).astype(np.int32, "C")
    sums = np.ascontiguousarray(np.take_along_axis(votes, order[None], 1))
    return {"sums": sums, "notes": labels}
