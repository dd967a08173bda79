"""Give an estimator the seeds of one replicate."""

from typing import Any

from sklearn.base import clone

from fastlearn._data.seeds import stream_key
from fastlearn.replicates._capabilities import capabilities_of


def random_state_of(seed: int, explicit: Any = None, name: str = "random_state") -> Any:
    """Return the value of a seed parameter: its own, or one derived from `seed`."""
    return int(stream_key(seed, name)) % 2**31 if explicit is None else explicit


def seeded_clone(estimator: Any, seed: int, prefix: str = "") -> Any:
    """Return an unfitted clone with seeds derived from one, in nested estimators and splitters too."""
    fresh = clone(estimator)
    seeds = {}
    for name, value in {"": fresh, **fresh.get_params(deep=True)}.items():
        for param, forced in capabilities_of(value).parameters.items():
            seeds[f"{name}__{param}".removeprefix("__")] = forced
        if name.rpartition("__")[2] == "random_state" and value is None:
            seeds[name] = random_state_of(seed, None, prefix + name)
        elif hasattr(value, "get_n_splits") and getattr(value, "shuffle", True):  # noqa: SIM102
            # A splitter has no `get_params`, and the clone has its own copy of it.
            if hasattr(value, "random_state"):
                value.random_state = random_state_of(seed, value.random_state, prefix + name)
    return fresh.set_params(**seeds) if seeds else fresh
