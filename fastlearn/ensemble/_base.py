"""What all ensembles share."""

from collections.abc import Iterator
from typing import Any

from fastlearn._compat.versioned import Versioned
from fastlearn._compat.warnings import warn
from fastlearn.replicates._preparation import are_equal

# Members times cells under which the work is over before threads have started.
THREADED_WORK = 2**17


class Ensemble(Versioned):
    """A mixin that makes an ensemble the sequence of its members."""

    estimators_: list[Any]
    n_estimators: int

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of `__init__`, given as its `locals()`."""
        for name, value in arguments.items():
            if value is not self:
                setattr(self, name, value)

    def _kept_members(self) -> list[Any]:
        """Return the members that a fit starts from: none, unless it is a warm start."""
        kept = list(getattr(self, "estimators_", ())) if getattr(self, "warm_start", False) else []
        if self.n_estimators < len(kept):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={len(kept)} when warm_start==True"
            )
        if self.n_estimators == len(kept):
            warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.",
            )
        return kept

    def _report(self, n_fitted: int) -> None:
        verbose = getattr(self, "verbose", 0)
        if verbose > 1 or (verbose and n_fitted == self.n_estimators):
            print(f"[{type(self).__name__}] fitted {n_fitted} of {self.n_estimators} members")

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)


def check_warm_start(ensemble: Any, before: dict[str, Any]) -> None:
    """Refuse to add members that would not fit the earlier ones. `before` is the earlier state."""
    for name in ("n_features_in_", "n_outputs_", "classes_", "categories_"):
        if not are_equal(before.get(name), getattr(ensemble, name, None)):
            raise ValueError(
                f"warm_start needs data with the same {name.rstrip('_')} as the first fit had."
            )
