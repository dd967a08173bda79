"""A sampler applied to a pool: how many replicates there are, how large, and which rows each has."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastlearn._data.seeds import stream_key
from fastlearn._data.spelling import option
from fastlearn._data.validation import MAX_ROWS
from fastlearn.replicates import Replicate
from fastlearn.study.design._rounds import MIN_REPLICATES, Place, Rounds
from fastlearn.study.design._samplers import (
    Auto,
    Disjoint,
    Folds,
    RepeatedCV,
    Sampler,
    Stratified,
    Subsample,
    Units,
    rounds_of,
)
from fastlearn_kernels.arrays import Array, Ints

DEFAULT_REPLICATES = 200
_DEFAULT_DISJOINT_SETS = 10


class Draw(NamedTuple):
    number: int
    replicate: Replicate
    tested: Ints | None  # the rows of the test set that it predicts; None for all
    place: Place | None = None  # in the default sampler's rounds
    n_parts: int = 1  # the fits in its round
    halvings: int | None = (
        None  # of a round of several fits: 0 in the largest such stage, then 1, 2
    )

    @property
    def stage(self) -> int:
        """0 for a replicate of the wanted size, and more for the default sampler's smaller ones."""
        return 0 if self.place is None else self.place.stage


def learner_seed(seed: int, index: int) -> int:
    """Return a replicate's seed. Its rows come from other streams, so either can change alone."""
    return int(stream_key(seed, "learner", index))


def other_seed(seed: int, repeat: int) -> int:
    """Return the seed of a replicate's fit number `repeat`, on the same rows. The first has its own."""
    return int(stream_key(seed, "repeat", repeat)) if repeat else seed


@dataclass(frozen=True, eq=False)
class Design:
    sampler: Sampler
    units: Units
    pool_indices: Ints  # the pool's rows, as positions in X
    groups: Ints | None  # [row]: its unit, unless that is the row itself
    tests_the_pool: bool

    def draw(self, index: int, train_size: int | None) -> Draw:
        """Return a replicate. It depends on nothing but its number, its size and the study's seed."""
        counts, is_tested = self.sampler._draw(self.units, index, self._in_units(train_size))
        if self.groups is not None:
            counts = counts[self.groups]
            is_tested = None if is_tested is None else is_tested[self.groups]
        tested = (
            np.flatnonzero(is_tested) if self.tests_the_pool and is_tested is not None else None
        )
        replicate = Replicate(counts, learner_seed(self.units.seed, index))
        if (rounds := self.rounds(train_size)) is None:
            return Draw(index, replicate, tested)
        place = rounds.place(index)
        n_parts = rounds.stages[place.stage].n_parts
        halvings = sum(each.n_parts > 1 for each in rounds.stages[: place.stage])
        return Draw(index, replicate, tested, place, n_parts, halvings if n_parts > 1 else None)

    def rounds(self, train_size: int | None) -> Rounds | None:
        """Return the default sampler's schedule, or None for another sampler."""
        if not isinstance(self.sampler, Auto):
            return None
        n_units = self.units.size
        return rounds_of(n_units, self._in_units(train_size) or n_units, self.units.seed)

    def in_rows(self, n_units: int) -> int:
        """Return how many rows so many units hold, on average."""
        return round(n_units * len(self.pool_indices) / self.units.size)

    def _in_units(self, n_rows: int | None) -> int | None:
        if n_rows is None or self.groups is None:
            return n_rows
        return max(round(n_rows * self.units.size / len(self.groups)), 1)

    def train_share(self, sizes: Sequence[int | None]) -> float:
        """Return about how many rows the smallest replicates have for each of the pool's."""
        if schedules := [each for each in map(self.rounds, sizes) if each is not None]:
            return min(each.stages[-1].size for each in schedules) / self.units.size
        counts = (self.draw(0, size).replicate.counts for size in sizes)
        return min(float(each.mean()) for each in counts)

    def resolve(
        self, n_replicates: int | None, sizes: Sequence[Any]
    ) -> tuple[int, list[int | None]]:
        """Return the number of replicates and their sizes in rows, or say why there can be none."""
        n_rows, sampler = len(self.pool_indices), self.sampler
        in_rows = [None if each is None else count_training_rows(each, n_rows) for each in sizes]
        largest = max((self._in_units(each) or 0) for each in in_rows)
        what = "rows" if self.groups is None else "groups"
        if isinstance(sampler, Disjoint):
            return self._resolve_disjoint(n_replicates, in_rows, largest, what)
        if isinstance(sampler, Stratified):
            self._check_strata(in_rows)
        if isinstance(sampler, RepeatedCV) and sampler.n_splits > self.units.size:
            raise ValueError(
                f"{sampler.n_splits} folds need as many {what}, not {self.units.size}."
            )
        if largest > (room := self._room()):
            raise ValueError(
                f"{option('train_size')} asks for {largest:,} {what}, but this sampler draws without "
                f"replacement from {room:,}."
            )
        if isinstance(sampler, Auto):
            return max(n_replicates or DEFAULT_REPLICATES, MIN_REPLICATES), in_rows
        if not isinstance(sampler, Folds):
            return n_replicates or DEFAULT_REPLICATES, in_rows
        if (n_replicates or 0) > len(sampler.planes):
            raise ValueError(
                f"{option('n_replicates', n_replicates)}, but the splitter gives only "
                f"{len(sampler.planes)} splits."
            )
        return len(sampler.planes), in_rows

    def _room(self) -> int:
        """Return the most units that a replicate can have."""
        sampler, size = self.sampler, self.units.size
        if isinstance(sampler, Folds):
            trained = np.bitwise_or.reduce(sampler.planes[:, 1:], axis=1)
            return int(np.bitwise_count(trained).sum(axis=1).min())
        if isinstance(sampler, RepeatedCV):
            return size - -(-size // sampler.n_splits)
        return size if isinstance(sampler, Auto | Subsample) else MAX_ROWS

    def _check_strata(self, sizes: list[int | None]) -> None:
        if self.units.strata is None:
            raise ValueError(
                f"{option('sampler', 'stratified')} needs one column of class labels, with one "
                "class in each group."
            )
        n_classes = len(np.unique(self.units.strata))
        if any((self._in_units(each) or n_classes) < n_classes for each in sizes):
            raise ValueError(
                f"{option('train_size')} is too small to hold each of the {n_classes} classes."
            )

    def _resolve_disjoint(
        self, n_replicates: int | None, sizes: list[int | None], largest: int, what: str
    ) -> tuple[int, list[int | None]]:
        n_units = self.units.size
        n_sets = n_replicates or (max(n_units // largest, 2) if largest else _DEFAULT_DISJOINT_SETS)
        if n_sets * max(largest, 1) > n_units:
            raise ValueError(
                f"{n_sets:,} disjoint sets need {n_sets * max(largest, 1):,} {what}, but the pool "
                f"holds {n_units:,}. "
                f"Lower {option('n_replicates')} or {option('train_size')}."
            )
        return n_sets, [each or self.in_rows(n_units // n_sets) for each in sizes]


def count_training_rows(size: Any, n_rows: int | None) -> int:
    """`n_rows` is the size of the pool, or None if there is none to take a fraction of."""
    if isinstance(size, numbers.Real) and not isinstance(size, bool):
        if isinstance(size, numbers.Integral) and 1 <= int(size) <= MAX_ROWS:
            return int(size)
        if n_rows is not None and 0 < float(size) <= 1:
            return max(int(round(float(size) * n_rows, 6)), 1)
    kinds = "a number of rows" + (" or a fraction of the pool" if n_rows is not None else "")
    raise ValueError(f"{option('train_size')} must be {kinds}, got {size!r}.")


def strata_of(labels: Array | None, groups: Ints | None) -> Array | None:
    """Return each unit's class, or None if there are no classes or a group has several."""
    if labels is None or labels.ndim > 1:
        return None
    # NumPy sorts 16-bit numbers by radix, which is many times quicker.
    labels = labels.astype(np.uint16 if labels.max() < 2**16 else np.uint32)
    if groups is None:
        return labels
    strata = np.zeros(groups.max() + 1, labels.dtype)
    strata[groups] = labels
    return strata if (strata[groups] == labels).all() else None
