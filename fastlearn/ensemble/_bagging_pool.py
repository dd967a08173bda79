"""Bagging on a pool."""

import functools
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from fastlearn._replicates import (
    Family,
    Pool,
    group_settings,
    shares_work,
)
from fastlearn._threads import Workers
from fastlearn.ensemble._averaging import Averages
from fastlearn.ensemble._members import (
    Members,
    unseeded,
    with_checked_rows,
    with_own_classes,
)


def prepare_bagging(settings: Sequence[Any], pool: Pool, workers: Workers) -> list[Family]:
    """Share the members' preparation, unless they see different columns."""
    families: list[Family] = []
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
        members = Members.sharing(base, inner, workers)
        if members.is_shared:
            dealer = functools.partial(setting._dealer, pool.sample_weight)
            chosen = [settings[at] for at in positions]
            families.append(
                Averages(chosen, positions, pool, members, dealer, by_vote=setting._by_vote())
            )
    return families
