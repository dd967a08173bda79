"""Which units each replicate of the default sampler is fitted on. A unit is a row, or a group of rows.

Models that are fitted on disjoint parts of the pool are independent, so they differ as much as models
of fresh samples do. A *round* fits such parts, all of one size, and a *stage* is all the rounds of a
size. A *cycle* shuffles the pool and gives each stage one round: two halves, four quarters and eight
eighths. Two fits of the wanted size, the *anchors*, come before every seventh cycle.

The parts are not stratified, because the classes' proportions vary among fresh samples too.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastlearn._data.seeds import permutation, stream_key
from fastlearn_kernels.arrays import Indices, Ints

# The anchors and two cycles: the fewest fits that show how much the rounds differ.
MIN_REPLICATES = 30
_N_ANCHORS, _CYCLES_PER_ANCHORING = 2, 7


class Stage(NamedTuple):
    size: int  # the units of a fit
    n_parts: int  # the fits of a round: 1 for the anchors


class Place(NamedTuple):
    stage: int  # a position in `Rounds.stages`
    round: int  # counted within the stage
    part: int


@dataclass(frozen=True)
class Rounds:
    """The schedule for training sets of `size` out of `n_units`."""

    n_units: int
    size: int
    seed: int

    @functools.cached_property
    def stages(self) -> tuple[Stage, ...]:
        """The stages, largest first. The first has the wanted size.

        Where the pool holds two training sets, they are measured directly and need no anchors. The
        smaller stages then serve only the forecast.
        """
        n_sets = self.n_units // self.size
        largest = min(self.size, self.n_units // 2)
        parts = (8, 4, 2) if n_sets >= 8 else (4, 8, 2) if n_sets >= 4 else (2, 4, 8)
        stages: list[Stage] = []
        for halvings, n_parts in enumerate(parts):
            size = max(largest >> halvings, 1)
            if not stages or size < stages[-1].size:
                stages.append(Stage(size, max(min(n_parts, self.n_units // size), 2)))
        return tuple(stages) if n_sets >= 2 else (Stage(self.size, 1), *stages)

    def place(self, index: int) -> Place:
        """Return where a replicate belongs. The fits of a round are consecutive replicates."""
        n_anchors, cycle = self._layout
        period, at = divmod(index, n_anchors + _CYCLES_PER_ANCHORING * len(cycle))
        if at < n_anchors:
            return Place(0, period * n_anchors + at, 0)
        n_cycles, at = divmod(at - n_anchors, len(cycle))
        stage, part = cycle[at]
        return Place(stage, period * _CYCLES_PER_ANCHORING + n_cycles, part)

    def counts(self, index: int) -> Indices:
        """Return 1 for each unit that a replicate is fitted on, and 0 for the others."""
        stage, round_, part = self.place(index)
        size, n_parts = self.stages[stage]
        # The stages of a cycle share its shuffle, so that chance moves them together and not the trend.
        order = _shuffled(self.seed, "anchor" if n_parts == 1 else "cycle", round_, self.n_units)
        # Two parts overlap only in a pool of one unit.
        start = min(part * (self.n_units // n_parts), self.n_units - size)
        counts = np.zeros(self.n_units, np.uint32)
        counts[order[start : start + size]] = 1
        return counts

    def may_stop_at(self, n_replicates: int) -> bool:
        """Return whether so many replicates are enough, and end with a whole cycle."""
        stage, _, part = self.place(n_replicates - 1)
        return n_replicates >= MIN_REPLICATES and (stage, part) == self._layout[1][-1]

    @functools.cached_property
    def _layout(self) -> tuple[int, list[tuple[int, int]]]:
        """The number of anchors in a row, and the stage and part of each fit in a cycle."""
        cycle = [
            (at, part)
            for at, stage in enumerate(self.stages)
            for part in range(stage.n_parts)
            if stage.n_parts > 1
        ]
        return _N_ANCHORS if self.stages[0].n_parts == 1 else 0, cycle


@functools.lru_cache(maxsize=2)
def _shuffled(seed: int, purpose: str, round_: int, n_units: int) -> Ints:
    return permutation(stream_key(seed, purpose, round_), n_units)
