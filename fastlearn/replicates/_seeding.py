"""Give an estimator the seeds of one replicate."""

import dataclasses
import numbers
from typing import Any

from sklearn.base import clone
from sklearn.preprocessing import TargetEncoder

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
        elif _shuffles_unseeded(value):
            own = random_state_of(seed, None, prefix + f"{name}__cv".removeprefix("__"))
            value.cv = ShuffledFolds(value.cv, value.target_type != "continuous", own)
        elif hasattr(value, "get_n_splits") and getattr(value, "shuffle", True):  # noqa: SIM102
            # A splitter has no `get_params`, and the clone has its own copy of it.
            if hasattr(value, "random_state"):
                value.random_state = random_state_of(seed, value.random_state, prefix + name)
    return fresh.set_params(**seeds) if seeds else fresh


def _shuffles_unseeded(value: Any) -> bool:
    """A TargetEncoder shuffles its folds with NumPy's global generator, and warns if given a seed."""
    return (
        isinstance(value, TargetEncoder)
        and isinstance(value.cv, numbers.Integral)
        and vars(value).get("random_state", "deprecated") == "deprecated"
        and vars(value).get("shuffle", "deprecated") in ("deprecated", True)
    )


@dataclasses.dataclass
class ShuffledFolds:
    """The folds that a `TargetEncoder` makes from a number, with a replicate's seed.

    Parameters
    ----------
    n_splits : int
    may_stratify : bool
        Keep the classes' proportions, if the targets are classes.
    random_state : int
    """

    n_splits: int
    may_stratify: bool
    random_state: int

    def get_n_splits(self, *_: Any) -> int:
        """Return `n_splits`."""
        return self.n_splits

    def split(self, X: Any, y: Any) -> Any:
        """Yield the training and test rows of each fold.

        Parameters
        ----------
        X, y : array-like
        """
        from sklearn.model_selection import check_cv

        seeding = {"shuffle": True, "random_state": self.random_state}
        return check_cv(self.n_splits, y, classifier=self.may_stratify, **seeding).split(X, y)
