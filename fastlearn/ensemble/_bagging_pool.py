"""Bagging on a pool."""

import dataclasses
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
from fastlearn.replicates._capabilities import capacity_of, shares_work
from fastlearn.replicates._capacity import Capacity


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


def _capacity(setting: Any, n_rows: int) -> Capacity | None:
    """Bagging is as flexible as its members, but each of their settings needs fits of its own."""
    base = setting._get_estimator()
    if (inner := capacity_of(base, n_rows)) is None:
        return None
    # Every third value of a fine ladder reaches far enough in two steps.
    ladders = [
        each[1::3] or each if inner.shares_fits else each for each in (inner.simpler, inner.richer)
    ]
    if setting.estimator is None:  # its parameters cannot be set
        simpler, richer = (
            [clone(base).set_params(**{inner.parameter: value}) for value in each]
            for each in ladders
        )
        return Capacity("estimator", simpler, richer)
    own = dataclasses.replace(inner, simpler=ladders[0], richer=ladders[1], shares_fits=False)
    return own._inside("estimator__")


CAPABILITIES = Capabilities(prepare_bagging, capacity=_capacity)
