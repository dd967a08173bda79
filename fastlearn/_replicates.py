"""The private protocol between learners and those who refit them: studies and ensembles.

A learner that can share work between replicates defines, in its own class body,

    @classmethod
    def _prepare_pool(cls, settings, pool, workers) -> list[Family]

where `settings` are unfitted instances of the class, with checked parameters. It declines a setting
by leaving it out of every family, and that one is cloned and refitted. A subclass does not inherit
the offer, since it may fit or predict differently.

The law of replicates: a family's model predicts what `replicate.seeded(setting)` predicts after a
fit on the pool's rows, each repeated `replicate.counts` times.

A learner's `_in_replicates` holds parameters that it must have in any replicate, so that a class or
category that one lacks is no error.

Ensembles use some optional extras:

- A family's `estimator(model)` returns the model of its one setting as a fitted estimator, and its
  `fits_one_class` says that this also works for a replicate of one class.
- A learner's `_is_lazy` says that its work is in predicting, so that is what members should share.
- A learner's `_fits_in_one_pass` says that a few members gain nothing from a prepared pool.
- A learner's `_has_exact_law` says that no rounding changes what `predict` returns. Boosting needs that.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone

from fastlearn._random import stream_key
from fastlearn._threads import Workers
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints

# Nearly every replicate shows two classes among this many rows.
_GLANCE_ROWS = 256


class Pool(NamedTuple):
    """The rows that replicates are drawn from, and the rows that they predict."""

    X: Any  # as the user gave it: array, sparse matrix, frame or list
    y: Array  # [row] or [row, output], in the user's labels
    sample_weight: Floats | None
    queries: Sequence[Any]  # the matrices to predict, such as a test set or X itself
    classes: Array | None  # sorted; None if predictions are to be numbers
    memory_limit: int | None = None  # bytes for what replicates share
    train_share: float = 1.0  # about how many rows a replicate has for each of the pool's

    def encode(self, predictions: Array) -> Array:
        """Return labels as positions among the classes, or numbers as float64."""
        if self.classes is None:
            return predictions.astype(np.float64, copy=False)
        positions = np.searchsorted(self.classes, predictions).clip(max=len(self.classes) - 1)
        unknown = predictions[self.classes[positions] != predictions]
        if len(unknown):
            raise ValueError(f"The estimator predicted {unknown[0]!r}, which is not a label in y.")
        return positions

    def spread(self, probabilities: Sequence[Floats], outcomes: Sequence[Array]) -> Floats:
        """Give each output's probabilities, of the encoded `outcomes`, a column for every class."""
        assert self.classes is not None
        n_rows, n_classes = len(probabilities[0]), len(self.classes)
        if len(outcomes) == 1 and np.array_equal(outcomes[0], np.arange(n_classes)):
            return probabilities[0]
        spread = np.zeros((n_rows, len(outcomes), n_classes))
        for output, columns in enumerate(outcomes):
            spread[:, output, columns] = probabilities[output]
        return spread.reshape(n_rows, *self.y.shape[1:], n_classes)

    def widen(self, probabilities: Floats, outcomes: Any) -> Floats:
        """Like `spread`, for [row, (output,) outcome], where all outputs have the same outcomes."""
        by_output = probabilities.reshape(len(probabilities), -1, len(outcomes)).swapaxes(0, 1)
        return self.spread(list(by_output), [outcomes] * len(by_output))


class Rows(NamedTuple):
    """Rows of one of a pool's `queries`."""

    matrix: int = 0
    positions: Ints | None = None  # None for all

    def of(self, matrices: Sequence[Any]) -> Any:
        """Pick them from arrays or CSR matrices, one for each of the queries."""
        whole = matrices[self.matrix]
        return whole if self.positions is None else whole[self.positions]


class Bag(NamedTuple):
    """Whole weights, which bagging gives to the repeats of each row one by one."""

    draws: Indices  # [row]: the sum of its repeats' weights
    n_drawn: Indices  # [row]: how many of its repeats have a weight


class Replicate(NamedTuple):
    """One resample of the pool. An ensemble may add one of two kinds of `sample_weight`.

    It does so only on a pool that has none, and for a learner whose `fit` takes them.
    """

    counts: Indices  # [row]
    seed: int
    weights: Floats | None = None  # [row]: of each of its repeats
    bag: Bag | None = None

    def totals(self, sample_weight: Floats | None) -> Array:
        """Return each row's weight, summed over its repeats. `sample_weight` is the pool's."""
        if self.bag is not None:
            return self.bag.draws
        weights = sample_weight if self.weights is None else self.weights
        return self.counts if weights is None else self.counts * weights

    def random_state(self, explicit: Any) -> Any:
        return random_state_of(self.seed, explicit)

    def seeded(self, estimator: Any) -> Any:
        return seeded_clone(estimator, self.seed)


def random_state_of(seed: int, explicit: Any = None, name: str = "random_state") -> Any:
    """Return the value of a seed parameter: its own, or one derived from `seed`."""
    return int(stream_key(seed, name)) % 2**31 if explicit is None else explicit


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Return an unfitted clone with seeds derived from one, in nested estimators and splitters too."""
    fresh = clone(estimator)
    seeds = {}
    for name, value in {"": fresh, **fresh.get_params(deep=True)}.items():
        for param, forced in getattr(type(value), "_in_replicates", {}).items():
            seeds[f"{name}__{param}".removeprefix("__")] = forced
        if name.rpartition("__")[2] == "random_state" and value is None:
            seeds[name] = random_state_of(seed, None, name)
        elif hasattr(value, "get_n_splits") and getattr(value, "shuffle", True):  # noqa: SIM102
            # A splitter has no `get_params`, and the clone has its own copy of it.
            if hasattr(value, "random_state"):
                value.random_state = random_state_of(seed, value.random_state, name)
    return fresh.set_params(**seeds) if seeds else fresh


class DegenerateError(ValueError):
    """The learner cannot fit these rows, through no fault of the user's. A study counts it and goes on."""


def is_degenerate(error: Exception) -> bool:
    # scikit-learn's own AdaBoost has no class for it.
    return isinstance(error, DegenerateError) or "is worse than random" in str(error)


def only_class(labels: Array, replicate: Replicate, sample_weight: Floats | None) -> Array | None:
    """Return the label of a replicate that has just one. Many learners refuse to fit that."""
    factors = (
        replicate.counts,
        sample_weight,
        replicate.weights,
        replicate.bag and replicate.bag.draws,
    )
    for rows in (slice(_GLANCE_ROWS), slice(None)):
        present = np.logical_and.reduce([each[rows] > 0 for each in factors if each is not None])
        seen = labels[rows][present]
        if (seen != seen[:1]).any():
            return None
    return np.asarray(seen[0]) if len(seen) else None


class Model(Protocol):
    """A family's fit to one replicate. Each answer is a list, by setting."""

    def sizes(self) -> Sequence[float]:
        """Return the number of leaves, support vectors, stored rows or fitted numbers."""

    def predict(self, rows: Rows) -> list[Array]:
        """Return [row] or [row, output], encoded by the pool."""

    def predict_proba(self, rows: Rows) -> list[Floats]:
        """Return probabilities, spread by the pool. Only called if the settings have the method."""


class Family(Protocol):
    """Settings that share each fit, on a prepared pool. Threads may call it at the same time."""

    @property
    def positions(self) -> Sequence[int]:
        """Where they are among the settings that `_prepare_pool` was given."""

    @property
    def block_size(self) -> int:
        """How many replicates to fit at once. No model may depend on the others in its block."""

    def fit(self, replicates: Sequence[Replicate]) -> Sequence[Model]: ...


def prepare_pool(settings: Sequence[Any], pool: Pool, workers: Workers) -> list[Family]:
    """Return the families in which settings of one learner share work, if it offers any."""
    learner = type(settings[0])
    if not shares_work(settings[0]):
        return []
    for setting in settings:
        setting._validate_params()
    families: list[Family] = learner._prepare_pool(settings, pool, workers)
    return families


def shares_work(estimator: Any) -> bool:
    return "_prepare_pool" in vars(type(estimator))


def group_settings(settings: Sequence[Any], *, ignoring: Collection[str]) -> list[list[int]]:
    """Return the positions of settings whose parameters are equal, but for some."""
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
