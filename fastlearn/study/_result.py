"""The result of a study."""

import operator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlearn._replicates import Replicate
from fastlearn.study._losses import TERMS, Tally
from fastlearn.study._samplers import Bootstrap
from fastlearn_kernels.arrays import Array, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Run:
    """How the replicates of a decomposition came about."""

    estimator: Any
    sampler: Bootstrap
    pool_indices: Ints
    test_indices: Ints | None
    path: str
    n_degenerate: int


class Decomposition:
    """A loss, split into bias and variance. `bias_variance` and `decompose` return it.

    The terms add up, overall, per example and per class: `loss = bias + net_variance + noise`,
    where an unknown noise counts as 0. With observed targets the noise is unknown, and the bias
    includes it.

    Attributes
    ----------
    loss : float
        The mean loss of a replicate.
    bias : float
        The loss of the main prediction: the replicates' majority vote, or their mean.
    variance : float
        The mean loss of a replicate against the main prediction.
    net_variance : float
        What the variance adds to the loss. Under 0/1 loss it can be negative.
    unbiased_variance, biased_variance : float or None
        Under 0/1 loss: the variance that hurts, where the main prediction is right, and that
        which helps, where it is wrong. Their difference is `net_variance`.
    noise, bayes_error : float or None
        None where the true distribution of the targets is unknown.
    loss_name : str
        "zero_one" or "squared_error".
    n_replicates : int
        The number of replicates.
    n_degenerate : int
        How many of them held only one class, and so predicted it.
    params : dict
        The estimator's parameters.
    predictions : ndarray of shape (n_replicates, n_test[, n_outputs]) or None
        In the user's labels, if they were kept.
    test_indices : ndarray or None
        The positions in X of the held-out rows, ascending. None if a test set was given.
    path : {"shared", "refit"} or None
        Whether the replicates shared one preparation of the pool, or were fitted from nothing.
    random_state : int or None
        The study's seed, also if it was drawn. Passing it again repeats the study.
    """

    loss: float
    bias: float
    variance: float
    net_variance: float
    unbiased_variance: float | None
    biased_variance: float | None
    noise: float | None
    bayes_error: float | None

    def __init__(
        self,
        *,
        loss_name: str,
        tally: Tally,
        truth: Array,
        classes: Array | None,
        n_replicates: int,
        weights: Floats | None = None,
        predictions: Array | None = None,
        run: Run | None = None,
    ) -> None:
        shape = (len(truth), -1)
        self._terms = {name: values.reshape(shape) for name, values in tally.terms().items()}
        self._truth = truth.reshape(shape).copy()
        self._main = tally.main_predictions().reshape(shape)
        self._classes, self._weights, self._run = classes, weights, run
        for name in TERMS:
            by_case = self._terms.get(name)
            mean = None if by_case is None else float(np.average(by_case.mean(1), weights=weights))
            setattr(self, name, mean)
        self.loss_name = loss_name
        self.n_replicates = n_replicates
        self.predictions = predictions
        self.n_degenerate = run.n_degenerate if run else 0
        self.params: dict[str, Any] = run.estimator.get_params(deep=False) if run else {}
        self.test_indices = run.test_indices if run else None
        self.path = run.path if run else None
        self.random_state = run.sampler.seed if run else None

    def per_example(self) -> "pd.DataFrame":
        """Return the terms of each test row.

        Returns
        -------
        DataFrame
            Indexed by the row's position in X, or in the given test set. Besides the terms it has
            `y_true` and `main_prediction` (numbered, for several outputs), and `weight` if the rows
            are weighted.
        """
        import pandas as pd

        columns = {}
        for name, values in (("y_true", self._truth), ("main_prediction", self._main)):
            shown = values if self._classes is None else self._classes[values]
            for output, column in enumerate(shown.T):
                columns[name if shown.shape[1] == 1 else f"{name}_{output}"] = column
        if self._weights is not None:
            columns["weight"] = self._weights
        columns |= {name: values.mean(axis=1) for name, values in self._terms.items()}
        return pd.DataFrame(columns, index=self.test_indices).rename_axis("row")

    def per_class(self) -> "pd.DataFrame":
        """Return the terms averaged over the test rows of each true class.

        Returns
        -------
        DataFrame
            Indexed by class, with the number of `examples` and their `share` of the test set's
            weight. Averaging a term by `share` gives its overall value.
        """
        import pandas as pd

        if self._classes is None:
            raise ValueError(f"per_class needs a classification loss, not {self.loss_name!r}.")
        labels = self._truth.ravel()
        row_weights = np.ones(len(self._truth)) if self._weights is None else self._weights
        weights = np.repeat(row_weights, self._truth.shape[1])
        class_weights = np.bincount(labels, weights)
        tested = np.flatnonzero(class_weights)
        columns = {
            "examples": np.bincount(labels)[tested],
            "share": class_weights[tested] / class_weights.sum(),
        }
        for name, values in self._terms.items():
            sums = np.bincount(labels, weights * values.ravel())
            columns[name] = sums[tested] / class_weights[tested]
        return pd.DataFrame(columns, index=self._classes[tested]).rename_axis("class")

    def train_indices(self, b: int) -> Ints:
        """Return the positions in X of replicate `b`'s training rows: ascending, with repeats."""
        run, replicate = self._replicate(b)
        return np.repeat(run.pool_indices, replicate.counts)

    def replicate_estimator(self, b: int) -> Any:
        """Return an unfitted clone of the estimator, with the seeds that replicate `b` used."""
        run, replicate = self._replicate(b)
        return replicate.seeded(run.estimator)

    def _replicate(self, b: int) -> tuple[Run, Replicate]:
        if self._run is None:
            raise ValueError("This decomposition is of given predictions, so it has no replicates.")
        if not -self.n_replicates <= operator.index(b) < self.n_replicates:
            raise IndexError(f"There is no replicate {b}: the study has {self.n_replicates}.")
        return self._run, self._run.sampler.draw(operator.index(b) % self.n_replicates)

    def __repr__(self) -> str:
        subject = f" of {self._run.estimator!r}" if self._run else ""
        facts = f"{self.loss_name} loss, {self.n_replicates:,} replicates"
        facts += f" ({self.n_degenerate:,} with one class)" if self.n_degenerate else ""
        lines = [f"Decomposition{subject}", f"{facts}, {len(self._truth):,} test rows"]
        for name in self._terms:
            remark = "  (includes noise)" if name == "bias" and self.noise is None else ""
            lines.append(f"  {name:<18}{getattr(self, name):>#10.4g}{remark}")
        return "\n".join(lines)
