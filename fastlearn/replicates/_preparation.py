"""Ask a learner to prepare a pool."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from fastlearn.replicates._capabilities import capabilities_of
from fastlearn.replicates._protocol import Pool, SharedFit


def prepare_pool(settings: Sequence[Any], pool: Pool) -> list[SharedFit]:
    """Return the shared fits that a learner offers. A learner that wraps another calls this on it.

    Parameters
    ----------
    settings : sequence of estimators
        Unfitted instances of one class.
    pool : Pool
        The data.

    Returns
    -------
    list of SharedFit
        A setting that is in none of them has been declined, and must be refitted.
    """
    prepare = capabilities_of(settings[0]).prepare
    if prepare is None:
        return []
    # Refitting tells the user that the learner takes no weights.
    if pool.sample_weight is not None and not has_fit_parameter(settings[0], "sample_weight"):
        return []
    for setting in settings:
        if hasattr(setting, "_parameter_constraints"):
            setting._validate_params()
    return list(prepare(settings, pool))


def group_settings(settings: Sequence[Any], *, ignoring: Collection[str]) -> list[list[int]]:
    """Return the positions of the settings, in groups whose parameters are equal but for some.

    Parameters
    ----------
    settings : sequence of estimators
        Instances of one class.
    ignoring : collection of str
        The parameters that may differ within a group.
    """
    groups: list[tuple[dict[str, Any], list[int]]] = []
    for position, setting in enumerate(settings):
        params = {
            name: value
            for name, value in setting.get_params(deep=False).items()
            if name not in ignoring
        }
        for first, positions in groups:
            if are_equal(params, first):
                positions.append(position)
                break
        else:
            groups.append((params, [position]))
    return [positions for _, positions in groups]


def are_equal(one: Any, other: Any) -> bool:
    # 1 and 1.0 differ: as `max_features`, one is a number and the other a share.
    if type(one) is not type(other):
        return False
    if isinstance(one, np.random.RandomState):
        return are_equal(one.get_state(), other.get_state())
    if hasattr(one, "get_params"):
        return are_equal(one.get_params(deep=False), other.get_params(deep=False))
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(are_equal(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(are_equal, one, other))
    return one is other or np.array_equal(one, other)
