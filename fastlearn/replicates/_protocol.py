"""What passes between a learner and those who refit it: studies and ensembles.

The law of replicates: a shared fit's model predicts what `replicate.seeded(setting)` predicts after a
plain fit on the pool's rows, each repeated `replicate.counts` times.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastlearn.replicates._seeding import random_state_of, seeded_clone
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints


class Pool(NamedTuple):
    """The rows that replicates are drawn from, and the rows that they predict.

    Attributes
    ----------
    X : array, sparse matrix, data frame or list
        The features, as the user gave them. They are not checked, and must not be changed.
    y : ndarray of shape (n,) or (n, n_outputs)
        The targets, in the user's labels.
    sample_weight : ndarray of shape (n,) or None
        The user's weights. A learner whose `fit` takes none never sees any.
    queries : dict
        The tables that a model may be asked to predict, by name: "test", "train" (X itself), "grid".
    classes : ndarray or None
        The sorted labels, or None if predictions are numbers.
    memory_limit : int or None
        The bytes for what replicates share, if the user set a limit.
    train_share : float
        About how many rows the smallest replicates have for each row of the pool.
    serves_once : bool
        Whether only the settings of one replicate share it: it is a source's fresh sample, or what a
        Pipeline's refitted steps gave.
    """

    X: Any
    y: Array
    sample_weight: Floats | None
    queries: Mapping[str, Any]
    classes: Array | None
    memory_limit: int | None = None
    train_share: float = 1.0
    serves_once: bool = False

    def read_queries(self, read: Callable[[Any], Any]) -> dict[str, Any]:
        """Return each of the queries in the learner's own form, for `Query.of` to pick from.

        Parameters
        ----------
        read : callable
            Checks and converts one table.
        """
        return {name: read(table) for name, table in self.queries.items()}

    def encode(self, predictions: Array) -> Array:
        """Return labels as positions among the classes, or numbers as float64.

        Parameters
        ----------
        predictions : ndarray
            Labels or numbers, in any shape.
        """
        if self.classes is None:
            return predictions.astype(np.float64, copy=False)
        positions = np.searchsorted(self.classes, predictions).clip(max=len(self.classes) - 1)
        unknown = predictions[self.classes[positions] != predictions]
        if len(unknown):
            raise ValueError(f"The estimator predicted {unknown[0]!r}, which is not a label in y.")
        return positions

    def align(self, probabilities: Sequence[Floats], outcomes: Sequence[Array]) -> Floats:
        """Return probabilities as [row, (output,) class], with 0 for the classes that a model lacks.

        Parameters
        ----------
        probabilities : sequence of ndarray of shape (n_rows, n_outcomes)
            One for each output.
        outcomes : sequence of ndarray of shape (n_outcomes,)
            For each output, the encoded class of each column.
        """
        assert self.classes is not None
        n_rows, n_classes = len(probabilities[0]), len(self.classes)
        if len(outcomes) == 1 and np.array_equal(outcomes[0], np.arange(n_classes)):
            return probabilities[0]
        aligned = np.zeros((n_rows, len(outcomes), n_classes))
        for output, columns in enumerate(outcomes):
            aligned[:, output, columns] = probabilities[output]
        return aligned.reshape(n_rows, *self.y.shape[1:], n_classes)


class Query(NamedTuple):
    """The rows that a model is asked to predict.

    Attributes
    ----------
    name : str
        Which of the pool's `queries` they are in.
    positions : ndarray or None
        Their positions there, or None for all.
    """

    name: str = "test"
    positions: Ints | None = None

    def of(self, tables: Mapping[str, Any]) -> Any:
        """Return these rows.

        Parameters
        ----------
        tables : dict of arrays or CSR matrices
            One for each of the pool's queries, as `Pool.read_queries` gives them.
        """
        whole = tables[self.name]
        return whole if self.positions is None else whole[self.positions]


class Bag(NamedTuple):
    """Whole weights, which bagging gives to the repeats of each row one by one.

    Attributes
    ----------
    draws : ndarray of shape (n,)
        For each row of the pool, the sum of its repeats' weights.
    n_drawn : ndarray of shape (n,)
        For each row, how many of its repeats have a weight.
    """

    draws: Indices
    n_drawn: Indices


class Replicate(NamedTuple):
    """One resample of the pool. `weights`, `bag` and `targets` are set only as `Capabilities` allow.

    Attributes
    ----------
    counts : ndarray of shape (n,)
        How often it holds each row of the pool.
    seed : int
        What its learner's random numbers derive from.
    weights : ndarray of shape (n,) or None
        From an ensemble, on a pool without weights: the weight of each repeat of a row.
    bag : Bag or None
        From an ensemble, on a pool without weights: whole weights that differ among the repeats.
    targets : ndarray of shape (n,) or None
        Numbers that a regressor is fitted to in place of the pool's y, such as residuals.
    prefix : str
        From a Pipeline: what the names of the learner's parameters start with there.
    """

    counts: Indices
    seed: int
    weights: Floats | None = None
    bag: Bag | None = None
    targets: Floats | None = None
    prefix: str = ""

    def rows(self) -> Ints:
        """Return the positions of its rows in the pool: ascending, with repeats."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def totals(self, sample_weight: Floats | None) -> Array:
        """Return each row's weight, summed over its repeats.

        Parameters
        ----------
        sample_weight : ndarray or None
            The pool's.
        """
        if self.bag is not None:
            return self.bag.draws
        weights = sample_weight if self.weights is None else self.weights
        return self.counts if weights is None else self.counts * weights

    def random_state(self, explicit: Any) -> Any:
        """Return the value that the learner's `random_state` has in this replicate.

        Parameters
        ----------
        explicit : int, RandomState or None
            The setting's own value, which is kept unless it is None.
        """
        return random_state_of(self.seed, explicit, f"{self.prefix}random_state")

    def seeded(self, estimator: Any) -> Any:
        """Return an unfitted clone with this replicate's seeds, in nested estimators too.

        Parameters
        ----------
        estimator : estimator
            It is not changed.
        """
        return seeded_clone(estimator, self.seed, self.prefix)


class Declined(NamedTuple):
    """Settings that `prepare` leaves to be refitted.

    Attributes
    ----------
    positions : sequence of int
        Where they are among those that it was given.
    reason : str
        A sentence for the user, which becomes the result's `path_reason`.
    """

    positions: Sequence[int]
    reason: str


class DegenerateError(ValueError):
    """The learner cannot fit these rows, through no fault of the user's. A study counts it and goes on."""


class FittedModel(Protocol):
    """A shared fit's result for one replicate. Each answer is a list, with an item for each setting.

    Three more methods are optional. Without them, a study that needs the answer makes a plain fit.

    - `attribute(name)` returns a fitted attribute, such as "coef_", or None in place of the list.
    - `decision_function(query)` returns what the estimator's method does, or None in place of the list.
    - `predict_members(query, probabilities)` yields the predictions of each member of an ensemble that
      averages them. A setting's members are the first `n_estimators`.
    """

    def sizes(self) -> Sequence[float]:
        """Return the number of leaves, support vectors, stored rows or fitted numbers."""

    def predict(self, query: Query) -> list[Array]:
        """Return predictions as [row] or [row, output], passed through `Pool.encode`.

        Parameters
        ----------
        query : Query
            The rows.
        """

    def predict_proba(self, query: Query) -> list[Floats]:
        """Return probabilities, passed through `Pool.align`. Needed only if the estimator has them.

        Parameters
        ----------
        query : Query
            The rows.
        """


class SharedFit(Protocol):
    """Settings that share each fit, on a prepared pool. Several threads may call it at once."""

    @property
    def positions(self) -> Sequence[int]:
        """Where these settings are among those that `prepare` was given."""

    @property
    def block_size(self) -> int:
        """How many replicates it would like to fit at once. No model may depend on the others."""

    def fit(self, replicates: Sequence[Replicate]) -> Sequence[FittedModel]:
        """Return a model for each replicate.

        Parameters
        ----------
        replicates : sequence of Replicate
            One or more.
        """
