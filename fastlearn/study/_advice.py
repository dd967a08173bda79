"""Warnings about studies that would mislead, or take longer than they need."""

import time
from collections.abc import Sequence
from typing import Any

from fastlearn._accelerate import would_help
from fastlearn._warnings import warn
from fastlearn.study._configurations import Configuration

# A refitted study has run this long before it is worth a word.
_LONG_SECONDS = 10.0


def warn_of_repeats(configurations: Sequence[Configuration]) -> None:
    """For a sampler that repeats rows."""
    nearest, validating = (
        next((each.name for each in configurations if test(each.estimator)), None)
        for test in (_uses_one_neighbor, _validates_inside)
    )
    if nearest:
        warn(
            f"The bootstrap understates the variance of one nearest neighbour ({nearest}): a test "
            "row's nearest is in 63% of the replicates, and wins the vote. Use sampler='subsample' "
            "with a small train_size, or 'disjoint'.",
        )
    if validating:
        warn(
            f"{validating} cross-validates inside its fit. The bootstrap repeats rows, which leak "
            "across those folds and favour models that memorise. Use sampler='subsample'.",
        )


def _parameters(estimator: Any) -> list[tuple[str, Any]]:
    return [(name.rpartition("__")[2], each) for name, each in estimator.get_params().items()]


def _uses_one_neighbor(estimator: Any) -> bool:
    return any(name == "n_neighbors" and str(each) == "1" for name, each in _parameters(estimator))


def _validates_inside(estimator: Any) -> bool:
    return any(
        (name == "cv" and str(each) != "prefit")
        or (name in ("early_stopping", "probability") and each is True)
        or (name == "validation_fraction" and _stops_early(estimator))
        for name, each in _parameters(estimator)
    )


def _stops_early(estimator: Any) -> bool:
    """Gradient boosting holds rows out once `n_iter_no_change` is set."""
    params = dict(_parameters(estimator))
    return "early_stopping" not in params and params.get("n_iter_no_change") is not None


class Accelerator:
    """Mentions `accelerate` once, when refitting has taken long and it would help."""

    def __init__(self) -> None:
        self._last, self._seconds, self._considered = time.monotonic(), 0.0, set[str]()
        self._has_spoken = False

    def observe(self, configuration: Configuration, path: str) -> None:
        now = time.monotonic()
        self._seconds, self._last = self._seconds + (now - self._last) * (path == "refit"), now
        if self._has_spoken or path != "refit" or self._seconds < _LONG_SECONDS:
            return
        if configuration.name not in self._considered and would_help(configuration.estimator):
            self._has_spoken = True
            warn(
                f"{configuration.name} is refitted for each replicate with scikit-learn's code. "
                "fastlearn.accelerate(estimator) gives the same model on much faster learners.",
            )
        self._considered.add(configuration.name)
