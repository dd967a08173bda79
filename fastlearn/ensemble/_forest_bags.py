"""The rows and weights of a forest's trees."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastlearn._data.class_weight import RowWeights, balanced_row_weights
from fastlearn.ensemble._bags import IndexSampler, Repeats, count_draws_of, draw_seed
from fastlearn.ensemble._out_of_bag import check_out_of_bag
from fastlearn.replicates import Replicate
from fastlearn_kernels.arrays import Array, Floats, Indices


class ForestBags:
    """A `BagSampler`. As in scikit-learn, weights steer the draws, or weigh the rows if there are none."""

    def __init__(self, forest: Any, y: Array, codes: Indices, sample_weight: Floats | None) -> None:
        """`y` is [row, output], and `codes` is [output, row]."""
        if not forest.bootstrap and forest.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to "
                "`bootstrap=True` or set `max_sample=None`."
            )
        check_out_of_bag(forest)
        self._forest, self._codes = forest, codes
        class_weight = getattr(forest, "class_weight", None)
        self._balances_bags = forest.bootstrap and class_weight == "balanced_subsample"
        self._balances_rows = isinstance(class_weight, str) and not self._balances_bags
        fixed = None if isinstance(class_weight, str) else class_weight
        self._weights = RowWeights(sample_weight, fixed, y, codes).for_counts(codes[0])

    def weigh(self, repeats: Repeats) -> Floats | None:
        """Return the weight of each position."""
        weights = None if self._weights is None else repeats.expand(self._weights)
        if not self._balances_rows:
            return weights
        weights = np.ones(repeats.size) if weights is None else weights
        return weights * balanced_row_weights(
            [repeats.expand(each) for each in self._codes], weights
        )

    def __call__(self, repeats: Repeats) -> Callable[[int], Replicate]:
        return self.bag_sampler(repeats, self.weigh(repeats))

    def bag_sampler(
        self, repeats: Repeats, weights: Floats | None, n_draws: int | None = None
    ) -> Callable[[int], Replicate]:
        """`weights` are those that `weigh` gave, and `n_draws` is the size of a bag, if known."""
        if not self._forest.bootstrap:
            by_row = None if weights is None else repeats.contract(weights)
            return lambda seed: Replicate(repeats.counts, seed, by_row)
        if n_draws is None:
            n_draws = count_draws_of(self._forest.max_samples, repeats.size, weights)
        sampler = IndexSampler(repeats.size, n_draws, weights)

        def draw_bag(seed: int) -> Replicate:
            bag = repeats.fold(sampler.draw(draw_seed(seed)))
            by_class = balanced_row_weights(self._codes, bag.draws) if self._balances_bags else None
            return Replicate(repeats.counts, seed, by_class, bag)

        return draw_bag
