"""Bagging on a pool."""

import functools
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from fastlearn.ensemble._averaging import Averages
from fastlearn.ensemble._members import (
    Members,
    unseeded,
    with_checked_rows,
    with_own_classes,
)
from fastlearn.replicates import Capabilities, Pool, SharedFit, group_settings
from fastlearn.replicates._capabilities import shares_work


def prepare_bagging(settings: Sequence[Any], pool: Pool) -> list[SharedFit]:
    """Share the members' preparation, unless they see different columns."""
    shared_fits: list[SharedFit] = []
    for positions in group_settings(settings, ignoring=("n_estimators",)):
        setting = clone(settings[positions[0]])
        base = unseeded(setting._get_estimator())
        # Members know classes by their positions, which shift where a replicate lacks one.
        if not shares_work(base) or isinstance(getattr(base, "class_weight", None), dict):
            continue
        setting._check_options(pool.sample_weight)
        inner = with_checked_rows(setting, base, with_own_classes(setting, pool))
        if not setting._can_share(inner.X.shape[1]) or (
            inner.classes is not None and pool.y.ndim > 1
        ):
            continue
        members = Members.sharing(base, inner)
        if members.is_shared:
            bag_sampler = functools.partial(setting._bag_sampler, pool.sample_weight)
            chosen = [settings[at] for at in positions]
            shared_fits.append(
                Averages(chosen, positions, pool, members, bag_sampler, by_vote=setting._by_vote())
            )
    return shared_fits


CAPABILITIES = Capabilities(prepare_bagging)
