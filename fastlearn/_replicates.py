"""The private protocol between studies and learners.

A learner that can share work between replicates defines, in its own class body,

    @classmethod
    def _prepare_pool(cls, settings, pool, workers) -> PreparedPool | None

where `settings` are unfitted instances of the class, with checked parameters. It returns None to
decline, and is then cloned and refitted. A subclass does not inherit the offer, since it may fit or
predict differently.

The law of replicates: a prepared pool predicts what `replicate.seeded(setting)` predicts after a
fit on the pool's rows, each repeated `replicate.counts` times.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone

from fastlearn._random import stream_key
from fastlearn._threads import Workers
from fastlearn_kernels.arrays import Array, Floats, Indices


class Pool(NamedTuple):
    """The rows that replicates are drawn from, and the rows that they predict."""

    X: Any  # as the user gave it: array, sparse matrix, frame or list
    y: Array  # [row] or [row, output], in the user's labels
    sample_weight: Floats | None
    X_test: Any
    classes: Array | None  # sorted; None if predictions are to be numbers
    memory_limit: int | None = None  # bytes for what replicates share

    def encode(self, predictions: Array) -> Array:
        """Return labels as positions among the classes, or numbers as float64."""
        if self.classes is None:
            return predictions.astype(np.float64, copy=False)
        positions = np.searchsorted(self.classes, predictions).clip(max=len(self.classes) - 1)
        unknown = predictions[self.classes[positions] != predictions]
        if len(unknown):
            raise ValueError(f"The estimator predicted {unknown[0]!r}, which is not a label in y.")
        return positions


class Replicate(NamedTuple):
    """One resample of the pool."""

    counts: Indices  # [row]
    seed: int

    def random_state(self, explicit: Any, name: str = "random_state") -> Any:
        """Return the value of a seed parameter: its own, or one derived from this replicate's."""
        return int(stream_key(self.seed, name)) % 2**31 if explicit is None else explicit

    def seeded(self, estimator: Any) -> Any:
        """Return an unfitted clone with this replicate's seeds, in nested estimators and splitters too."""
        fresh = clone(estimator)
        seeds = {}
        for name, value in fresh.get_params(deep=True).items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                seeds[name] = self.random_state(None, name)
            elif hasattr(value, "get_n_splits") and getattr(value, "shuffle", True):  # noqa: SIM102
                # A splitter has no `get_params`, and the clone has its own copy of it.
                if hasattr(value, "random_state"):
                    value.random_state = self.random_state(value.random_state, name)
        return fresh.set_params(**seeds) if seeds else fresh


class PreparedPool(Protocol):
    """A pool made ready for some settings of one learner. Threads may call it at the same time."""

    @property
    def block_size(self) -> int:
        """How many replicates to pass to `predict` at once."""

    def predict(self, replicates: Sequence[Replicate]) -> list[list[Array]]:
        """Return the predictions for `X_test`, encoded by the pool, as [replicate][setting]."""


def prepare_pool(settings: Sequence[Any], pool: Pool, workers: Workers) -> PreparedPool | None:
    """Return the learner's shared preparation of the pool, if it offers one."""
    learner = type(settings[0])
    if "_prepare_pool" not in vars(learner):
        return None
    for setting in settings:
        setting._validate_params()
    prepared: PreparedPool | None = learner._prepare_pool(settings, pool, workers)
    return prepared
