"""Forests on a pool."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlearn._parallel.threads import current_workers
from fastlearn.ensemble._averaging import Averages
from fastlearn.ensemble._forest_bags import ForestBags
from fastlearn.ensemble._members import Members, with_own_classes
from fastlearn.replicates import Capabilities, Pool, SharedFit, group_settings
from fastlearn.tree.cart._pool import Trees, capacity_of_trees, rank_pools
from fastlearn_kernels.arrays import Indices


def prepare_forests(settings: Sequence[Any], pool: Pool) -> list[SharedFit]:
    """Rank the pool once for all the forests."""
    inner = with_own_classes(settings[0], pool)
    groups = group_settings(settings, ignoring=("n_estimators",))
    trees = [settings[positions[0]]._tree() for positions in groups]
    y = pool.y.reshape(len(pool.y), -1)
    codes: Indices = np.zeros((1, len(y)), np.uint32)
    if inner.classes is not None:
        codes = inner.encode(y).T.astype(np.uint32)
    return [
        Averages(
            [settings[at] for at in positions],
            positions,
            pool,
            Members(tree, inner, Trees([tree], [0], ranked)),
            ForestBags(settings[positions[0]], y, codes, pool.sample_weight),
        )
        for positions, tree, ranked in zip(
            groups, trees, rank_pools(trees, inner, current_workers()), strict=True
        )
    ]


CAPABILITIES = Capabilities(
    prepare_forests, capacity=functools.partial(capacity_of_trees, is_one_tree=False)
)
