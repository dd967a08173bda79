"""How replicates are drawn from the pool. Replicate b depends only on the seed and b.

A sampler draws *units*: rows, or whole groups of them.
"""

import copy
import dataclasses
import functools
import numbers
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fastlearn._data.seeds import choose, permutation, stream_key
from fastlearn.replicates._seeding import random_state_of
from fastlearn.study.design._description import describe
from fastlearn.study.design._rounds import Rounds
from fastlearn_kernels.arrays import Array, Indices, Ints
from fastlearn_kernels.random import count_draws


class Units(NamedTuple):
    size: int
    strata: Array | None  # [unit]: its class, if each has one
    seed: int


class Sampler:
    name: ClassVar[str]
    _repeats_rows: ClassVar[bool] = False
    _tests_the_pool: ClassVar[bool] = False

    def _options(self) -> dict[str, Any]:
        """Return its parameters, as JSON."""
        shown = (each.name for each in dataclasses.fields(self) if each.repr)  # type: ignore[arg-type]
        return {name: describe(getattr(self, name)) for name in shown}

    def _draw(self, units: Units, index: int, n_draws: int | None) -> tuple[Indices, Array | None]:
        """Return each unit's count in a replicate, and whether it is tested, if the sampler says."""
        raise NotImplementedError


@dataclass(frozen=True)
class Auto(Sampler):
    """The default: gives the terms for fresh training sets, from fits of disjoint parts of the pool."""

    name = "auto"

    def _draw(self, units: Units, index: int, n_draws: int | None) -> tuple[Indices, Array | None]:
        return rounds_of(units.size, n_draws or units.size, units.seed).counts(index), None


rounds_of = functools.lru_cache(maxsize=64)(Rounds)


@dataclass(frozen=True)
class Bootstrap(Sampler):
    """Draws with replacement, by default as many rows as the pool has."""

    name = "bootstrap"
    _repeats_rows = True

    def _draw(self, units: Units, index: int, n_draws: int | None) -> tuple[Indices, Array | None]:
        counts = np.zeros(units.size, np.uint32)
        count_draws(stream_key(units.seed, "rows", index), n_draws or units.size, counts)
        return counts, None


@dataclass(frozen=True)
class OutOfBag(Bootstrap):
    """The bootstrap, tested on the rows that it did not draw. It needs no test set."""

    name = "out_of_bag"
    _tests_the_pool = True

    def _draw(self, units: Units, index: int, n_draws: int | None) -> tuple[Indices, Array | None]:
        counts, _ = super()._draw(units, index, n_draws)
        return counts, counts == 0


@dataclass(frozen=True)
class Stratified(Sampler):
    """A bootstrap within each class, so that the classes keep their proportions and none is lost."""

    name = "stratified"
    _repeats_rows = True

    def _draw(self, units: Units, index: int, n_draws: int | None) -> tuple[Indices, Array | None]:
        assert units.strata is not None
        sizes = np.bincount(units.strata)
        quotas = _apportion(sizes, n_draws or units.size)
        by_class = np.zeros(units.size, np.uint32)
        for stratum, counts in enumerate(np.split(by_class, sizes.cumsum()[:-1])):
            count_draws(stream_key(units.seed, "rows", index, stratum), quotas[stratum], counts)
        counts = np.empty_like(by_class)
        counts[np.argsort(units.strata, kind="stable")] = by_class
        return counts, None


def _apportion(sizes: Ints, total: int) -> list[int]:
    """Share out `total` in proportion to the sizes, by largest remainder, with at least 1 for each."""
    exact = sizes * total / sizes.sum()
    quotas = np.maximum(exact.astype(np.int64), sizes > 0)
    quotas[np.argsort(quotas - exact, kind="stable")[: max(total - quotas.sum(), 0)]] += 1
    for _ in range(quotas.sum() - total):
        quotas[np.argmax(np.where(quotas > 1, quotas - exact, -np.inf))] -= 1
    shares: list[int] = quotas.tolist()
    return shares


@dataclass(frozen=True)
class Subsample(Sampler):
    """Draws without replacement, by default half the pool."""

    name = "subsample"

    def _draw(self, units: Units, index: int, n_draws: int | None) -> tuple[Indices, Array | None]:
        n_draws = n_draws or max(units.size // 2, 1)
        return _thinned(np.ones(units.size, np.uint32), units, index, n_draws), None


@dataclass(frozen=True)
class Disjoint(Sampler):
    """Training sets that share no row: as many as the pool holds, or 10 if no size is given."""

    name = "disjoint"

    def _draw(self, units: Units, index: int, n_draws: int | None) -> tuple[Indices, Array | None]:
        assert n_draws is not None
        counts = np.zeros(units.size, np.uint32)
        counts[_shuffled(units.seed, 0, units.size)[index * n_draws : (index + 1) * n_draws]] = 1
        return counts, None


@dataclass(frozen=True)
class RepeatedCV(Sampler):
    """Shuffled cross-validation, again and again. A replicate is one fold, and no test set is needed.

    Parameters
    ----------
    n_splits : int, default=5
        The folds in each round. They keep the proportions of the classes.
    """

    name = "repeated_cv"
    _tests_the_pool = True
    n_splits: int = 5

    def __post_init__(self) -> None:
        if not isinstance(self.n_splits, numbers.Integral) or self.n_splits < 2:
            raise ValueError(f"n_splits must be an integer of at least 2, got {self.n_splits!r}.")

    def _draw(self, units: Units, index: int, n_draws: int | None) -> tuple[Indices, Array | None]:
        repeat, fold = divmod(index, self.n_splits)
        order = _shuffled(units.seed, repeat, units.size)
        if units.strata is not None:
            order = order[np.argsort(units.strata[order], kind="stable")]
        is_tested = np.zeros(units.size, bool)
        is_tested[order[fold :: self.n_splits]] = True
        return _thinned((~is_tested).astype(np.uint32), units, index, n_draws), is_tested


@dataclass(frozen=True, eq=False)
class Folds(Sampler):
    """The splits of a scikit-learn splitter, which can only be had in order, kept as bits."""

    name = "splitter"
    _tests_the_pool = True
    # [split, plane, byte]. Plane 0 marks the test rows, and the others are the bits of the counts.
    planes: Array = field(repr=False)

    @classmethod
    def of(
        cls,
        splitter: Any,
        X: Any,
        y: Array,
        groups: Any,
        copies: Ints | None,
        seed: int,
        most: int | None,
    ) -> "Folds":
        """`copies` numbers the rows, alike if they are equal. None of a test row's is trained on."""
        splitter = copy.deepcopy(splitter)
        if getattr(splitter, "shuffle", True) and getattr(splitter, "random_state", 0) is None:
            splitter.random_state = random_state_of(seed, name="splitter")
        splits = []
        for train, test in splitter.split(X, y) if groups is None else splitter.split(X, y, groups):
            counts = np.bincount(np.arange(len(y))[train], minlength=len(y))
            is_tested = np.zeros(len(y), bool)
            is_tested[test] = True
            if copies is not None:
                counts[np.isin(copies, copies[is_tested])] = 0
            bits = [counts >> bit & 1 for bit in range(int(counts.max()).bit_length())]
            splits.append(np.packbits([is_tested, *bits], axis=1))
            if len(splits) == most:
                break
        if not splits or min(map(len, splits)) < 2:
            raise ValueError(f"{splitter!r} gives no splits, or one with no rows to train on.")
        planes = np.zeros((len(splits), max(map(len, splits)), splits[0].shape[1]), np.uint8)
        for place, split in zip(planes, splits, strict=True):
            place[: len(split)] = split
        return cls(planes)

    def _draw(self, units: Units, index: int, n_draws: int | None) -> tuple[Indices, Array | None]:
        is_tested, *bits = np.unpackbits(self.planes[index], axis=1, count=units.size)
        counts: Any = np.sum(
            [each.astype(np.uint32) << at for at, each in enumerate(bits)], 0, np.uint32
        )
        return _thinned(counts, units, index, n_draws), is_tested.astype(bool)


def _thinned(counts: Indices, units: Units, index: int, n_draws: int | None) -> Indices:
    """Keep `n_draws` of the units that have a count. A smaller number keeps a subset of a larger."""
    if n_draws is None:
        return counts
    present, thinned = np.flatnonzero(counts), np.zeros_like(counts)
    kept = present[choose(stream_key(units.seed, "rows", index), len(present), n_draws)]
    thinned[kept] = counts[kept]
    return thinned


@functools.lru_cache(maxsize=2)
def _shuffled(seed: int, repeat: int, size: int) -> Ints:
    return permutation(stream_key(seed, "order", repeat), size)


SAMPLERS: dict[str, type[Sampler]] = {
    each.name: each
    for each in (Auto, Bootstrap, Stratified, Subsample, Disjoint, OutOfBag, RepeatedCV)
}


def check_sampler(sampler: Any) -> Any:
    """Return one of our samplers, or a splitter."""
    if isinstance(sampler, str) and sampler in SAMPLERS:
        return SAMPLERS[sampler]()
    if not isinstance(sampler, str | type) and (
        isinstance(sampler, Sampler) or hasattr(sampler, "split")
    ):
        return sampler
    raise ValueError(
        f"sampler must be one of {', '.join(map(repr, SAMPLERS))}, a sampler object or a "
        f"scikit-learn splitter; got {sampler!r}."
    )
