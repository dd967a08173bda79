"""The seeds that a user has set in an estimator, which a study keeps unless it has `n_seeds`."""

from typing import Any

from sklearn.base import clone

from fastlearn._data.spelling import option
from fastlearn.study.design._configurations import Setting


def _is_seed(name: str) -> bool:
    return name.rpartition("__")[2] == "random_state"


def fixed_seeds(estimator: Any) -> list[str]:
    """Return the names of the seed parameters that are set, in nested estimators too."""
    params = estimator.get_params()
    return [name for name, value in params.items() if _is_seed(name) and value is not None]


def with_free_seeds(setting: Setting) -> Setting:
    """Return the setting with all its seeds None, so that each fit gets its own."""
    if any(map(_is_seed, setting.varied)):
        raise ValueError(f"{option('n_seeds')} varies random_state, so the grid cannot set it too.")
    estimator = clone(setting.estimator).set_params(**dict.fromkeys(fixed_seeds(setting.estimator)))
    for value in estimator.get_params().values():
        if hasattr(value, "get_n_splits") and hasattr(value, "random_state"):
            value.random_state = None  # the clone has its own copy of a splitter
    return setting._replace(estimator=estimator)
