"""Merge: add the replicates' parts to their configurations' sums, in the order of their numbers.

A sum of floats depends on its order. Keeping that order is why neither threads, nor a cluster, nor
resuming change a bit of the result.
"""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from fastlearn.study.engine._collectors import Collector, Sums


class PartialSums(NamedTuple):
    """What one replicate adds to one configuration."""

    position: int  # of the configuration
    number: int  # of the replicate
    path: str
    parts: tuple[Any, ...]  # by collector
    error: str = ""  # in place of the parts, from a replicate that was too small to be fitted
    reason: str = ""  # why the path is not "shared"


@dataclass
class Totals:
    """The merged sums of a configuration's first `n_replicates` replicates."""

    sums: dict[str, Sums]  # by collector
    n_replicates: int = 0
    path: str = ""
    n_failed: int = 0
    first_error: str = ""
    path_reason: str = ""
    # JSON: what the extra fits for its advice found, after the last replicate.
    probes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def start(cls, collectors: Iterable[Collector]) -> Self:
        return cls({each.name: each.start() for each in collectors})


class Merger:
    """Takes partial sums in any order, from any thread. That thread does the adding."""

    def __init__(self, collectors: Sequence[Collector], totals: dict[int, Totals]) -> None:
        """`totals` are by position. They are changed in place."""
        self.collectors, self.totals = collectors, totals
        self._early: dict[tuple[int, int], PartialSums] = {}
        self._locks = {position: threading.Lock() for position in totals}
        self._half_merged: set[int] = set()

    def add(self, partial_sums: Iterable[PartialSums]) -> int:
        """Return how many were new. A resumed study may repeat some."""
        n_new = 0
        for partial in partial_sums:
            position, totals = partial.position, self.totals[partial.position]
            with self._locks[position]:
                if partial.number >= totals.n_replicates:
                    self._early[position, partial.number] = partial
                    n_new += 1
                while following := self._early.pop((position, totals.n_replicates), None):
                    self._merge(totals, following)
        return n_new

    def _merge(self, totals: Totals, partial: PartialSums) -> None:
        self._half_merged.add(partial.position)
        for collector, part in zip(self.collectors, partial.parts, strict=False):
            collector.merge(totals.sums[collector.name], partial.number, part)
        totals.n_replicates = partial.number + 1
        if partial.path:
            totals.path = partial.path if totals.path in ("", partial.path) else "partly shared"
            totals.path_reason = totals.path_reason or partial.reason
        totals.n_failed += bool(partial.error)
        totals.first_error = totals.first_error or partial.error
        self._half_merged.remove(partial.position)

    @contextlib.contextmanager
    def paused(self) -> Iterator[bool]:
        """Hold back all merging. Yield whether the totals are whole: Ctrl-C can end a merge halfway."""
        with contextlib.ExitStack() as stack:
            for lock in self._locks.values():
                stack.enter_context(lock)
            yield not self._half_merged
