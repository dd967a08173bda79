"""How replicates are drawn from the pool. Replicate b depends only on the seed and b."""

from dataclasses import dataclass

import numpy as np

from fastlearn._random import stream_key
from fastlearn._replicates import Replicate
from fastlearn_kernels.random import count_draws


@dataclass(frozen=True)
class Bootstrap:
    """As many draws as the pool has rows, with replacement."""

    n_rows: int
    seed: int

    def draw(self, index: int) -> Replicate:
        counts = np.zeros(self.n_rows, np.uint32)
        count_draws(stream_key(self.seed, "rows", index), self.n_rows, counts)
        return Replicate(counts, int(stream_key(self.seed, "learner", index)))
