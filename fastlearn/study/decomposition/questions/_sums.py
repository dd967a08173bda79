"""What the questions' collectors share.

Their arrays start with length 0. So a configuration that a question does not apply to takes no memory
for it, and studies that asked different questions can be joined.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastlearn.study.decomposition._loss import Cases, Loss
from fastlearn.study.design._resampling import Draw
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Sums
from fastlearn_kernels.arrays import Array, Floats

_ROUNDS_FOR_THE_POOL = 4


def opened(sums: Sums, name: str, length: int) -> Array:
    """Return one of the sums, after filling it with zeros if it was empty."""
    if not len(empty := sums[name]):
        sums[name] = np.zeros((length, *empty.shape[1:]), empty.dtype)
    return sums[name]


def append(sums: Sums, name: str, item: Array | float) -> None:
    sums[name] = np.concatenate([sums[name], np.asarray(item, sums[name].dtype)[None]])


def start_pairs(shape: tuple[int, ...], dtype: type) -> Sums:
    return {"waiting": np.empty((0, *shape), dtype), "waiting_number": np.empty(0, np.int64)}


def partner_of(sums: Sums, number: int, part: int, values: Array) -> Array | None:
    """Pair the fits of a round, which are independent. For the second, return the first's values."""
    waiting, numbers = sums["waiting"], sums["waiting_number"]
    sums.update(start_pairs(waiting.shape[1:], waiting.dtype.type))
    if part % 2 == 0:
        append(sums, "waiting", values)
        append(sums, "waiting_number", number)
        return None
    return waiting[0] if numbers.tolist() == [number - 1] else None  # the first may have failed


class Tallied(NamedTuple):
    """A loss's sums over some models of one replicate."""

    sums: Array
    notes: Floats

    def term(self, name: str, loss: Loss, truth: Truth) -> Floats:
        """Return a term of each case, or NaN where the models were not tested."""
        with np.errstate(invalid="ignore", divide="ignore"):
            values = loss._split(self.sums, self.notes, truth)[1][name]
        return np.where(loss._count(self.sums) > 0, values, np.nan)


def start_wide(loss: Loss, n_groups: int, truth: Truth) -> Sums:
    """Return a loss's empty sums, with room for the votes of many members."""
    sums, notes = loss._start_growing(n_groups, truth).values()
    return {"sums": sums.astype(np.promote_types(sums.dtype, np.uint32)), "notes": notes}


def running_tally(
    loss: Loss, truth: Truth, cases: Cases, predictions: Iterable[Array]
) -> Iterator[Tallied]:
    """Yield the tally after each model has been added to it. The next model may change its arrays."""
    collected = start_wide(loss, 1, truth)
    for each in predictions:
        added = loss._make_room(collected, cases, each, truth)
        tallied = Tallied(collected["sums"][0], collected["notes"])
        if len(added):
            loss._add(*tallied, cases, added, truth)
        yield tallied


def start_means(truth: Truth) -> Sums:
    """Return the sums of a number that some replicates give for each case.

    Those of the wanted size give its mean. Under the default sampler, a few of the largest disjoint fits
    show how much that would differ on another pool.
    """
    by_case = np.empty((0, truth.observed.size))
    return {"by_case": by_case, "by_replicate": np.empty(0), "by_part": np.empty(0)}


def counts_in_means(draw: Draw) -> bool:
    return draw.stage == 0 or _shows_the_pool(draw)


def _shows_the_pool(draw: Draw) -> bool:
    return draw.place is not None and draw.halvings == 0 and draw.place.round < _ROUNDS_FOR_THE_POOL


def part_of_means(draw: Draw, values: Floats, truth: Truth) -> dict[str, Any]:
    """`values` is NaN for the cases that the replicate did not test."""
    weights = ~np.isnan(values) * case_weights(truth)
    if not weights.any():
        return {}
    mean = np.average(np.nan_to_num(values), weights=weights)
    part = {"by_case": values, "by_replicate": mean} if draw.stage == 0 else {}
    return part | {"by_part": mean} if _shows_the_pool(draw) else part


def add_to_means(sums: Sums, part: dict[str, Any]) -> None:
    for name, values in part.items():
        if name == "by_case":
            opened(sums, name, 2)[:] += ~np.isnan(values), np.nan_to_num(values)
        else:
            append(sums, name, values)


def case_weights(truth: Truth) -> Floats:
    by_row = np.ones(len(truth.observed)) if truth.weights is None else truth.weights
    return np.repeat(by_row, truth.observed.size // len(by_row))
