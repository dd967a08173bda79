"""Finalise: from a configuration's merged sums to its terms, intervals and frames."""

import functools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlearn.replicates._seeding import seeded_clone
from fastlearn.study.decomposition._intervals import Uncertainty, check_confidence
from fastlearn.study.decomposition._losses import TERMS, KohaviWolpert, Loss
from fastlearn.study.decomposition._state import StudyState
from fastlearn.study.decomposition._tally import TrainLoss
from fastlearn.study.design._description import Unsaved, parameters_of
from fastlearn.study.design._resampling import learner_seed
from fastlearn.study.engine._collectors import Costs
from fastlearn_kernels.arrays import Array, Ints

if TYPE_CHECKING:
    import pandas as pd

# With n predictions for a row, about 1 / n of its variance passes for bias.
_FEW_PREDICTIONS = 10


class Result:
    """One configuration under one loss. `Decomposition` documents it, and adds its pictures."""

    loss: float
    bias: float
    variance: float
    net_variance: float
    unbiased_variance: float | None
    biased_variance: float | None
    noise: float | None
    bayes_error: float | None

    name: str | None = None
    model: str | None = None
    train_size: int | None = None
    train_loss: float | None = None
    model_size: float | None = None
    fit_time: float | None = None
    predict_time: float | None = None
    path: str | None = None
    random_state: int | None = None
    test_indices: Ints | None = None
    test_features: Any = None
    n_degenerate = 0

    def __init__(self, state: StudyState, position: int, loss: Loss) -> None:
        self._state, self._position, truth = state, position, state.truth
        self._configuration = state.configurations[position]
        self._tally = state.tally(position, loss)
        is_tested, main, terms = self._tally.split()
        rows: Any = slice(None) if is_tested.all() else np.flatnonzero(is_tested)
        self._terms = {name: terms[name][rows] for name in TERMS if name in terms}
        self._truth, self._main = truth.observed.reshape(main.shape)[rows], main[rows]
        self.classes = truth.classes
        self._weights = None if truth.weights is None else truth.weights[rows]
        if len(self._truth) == 0 or (self._weights is not None and not self._weights.any()):
            raise ValueError(
                "No replicate left out a row to be tested on, or all such rows have weight 0."
            )
        for name in TERMS:
            by_case = self._terms.get(name)
            mean = None if by_case is None else np.average(by_case.mean(1), weights=self._weights)
            setattr(self, name, None if mean is None else float(mean))
        self.loss_name, self.n_replicates = loss.name, self._tally.n_replicates
        self.n_untested = int(np.count_nonzero(~is_tested))
        self._rows = rows if self.n_untested else None
        self.predictions = self._kept_predictions(rows)
        self.params: dict[str, Any] = {}
        self.varied: dict[str, Any] = {}
        if self._configuration.estimator is not None:
            self._record_origin(rows)

    def _kept_predictions(self, rows: Any) -> Array | None:
        """Return them in the user's labels, masked where there are none."""
        state, kind = self._state, self._tally.loss._takes
        if not state.settings["keep_predictions"]:
            return None
        kept = state.totals[self._position].sums[kind]["kept"][: self.n_replicates, rows]
        shown: Array = self.classes[kept] if self.classes is not None and kind == "labels" else kept
        is_partial = state.design is not None and state.design.tests_the_pool
        if is_partial or self._tally.counts().min() < self.n_replicates:
            return np.ma.masked_array(shown, kept < 0 if kind == "labels" else np.isnan(kept))
        return shown

    def _record_origin(self, rows: Any) -> None:
        state, totals = self._state, self._state.totals[self._position]
        self.name, self.model, self.varied, estimator, self.train_size = self._configuration
        if len(state.losses) > 1:
            self.name += f": {self.loss_name}"
        is_unsaved = isinstance(estimator, Unsaved)
        self.params = (
            parameters_of(estimator.description) if is_unsaved else estimator.get_params(deep=False)
        )
        self.test_indices = None if state.test_indices is None else state.test_indices[rows]
        self.test_features, self.random_state = state.test_features, state.settings["seed"]
        self.path = totals.path
        costs = dict(zip(Costs.FIELDS, totals.sums[Costs.name]["totals"], strict=True))
        self.n_degenerate = int(costs.pop("n_degenerate"))
        if state.settings["return_train_loss"]:
            (costs["train_loss"],) = totals.sums[TrainLoss(self._tally.loss).name]["total"]
        for name, total in costs.items():
            setattr(self, name, None if np.isnan(total) else float(total / self.n_replicates))

    @functools.cached_property
    def _uncertainty(self) -> Uncertainty:
        return Uncertainty([self._tally])

    def interval(self, term: str, confidence: float = 0.95) -> tuple[float, float]:
        """Return an interval for a term's expected value at this number of replicates.

        It covers the randomness of the replicates and of the test rows. It leaves out that of the
        pool, which other data of the same kind would show.

        Parameters
        ----------
        term : str
            "loss", "bias", "variance", or another term that is not None.
        confidence : float, default=0.95

        Returns
        -------
        low, high : float
        """
        if term not in self._terms:
            raise ValueError(
                f"term must be one of {', '.join(map(repr, self._terms))}; got {term!r}."
            )
        check_confidence(confidence)
        value, margin = getattr(self, term), self._uncertainty.margin(term, confidence)
        is_vote = self._tally.loss._takes == "labels"
        is_signed = (self.loss_name == "zero_one" and term in ("net_variance", "noise")) or (
            self._tally.loss == KohaviWolpert(correction=True) and term == "bias"
        )
        low = max(value - margin, -np.inf if is_signed else 0.0)
        return low, min(value + margin, 1.0 if is_vote else np.inf)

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
            shown = values if self.classes is None else self.classes[values]
            for output, column in enumerate(shown.T):
                columns[name if shown.shape[1] == 1 else f"{name}_{output}"] = column
        if self._weights is not None:
            columns["weight"] = self._weights
        columns |= {name: values.mean(axis=1) for name, values in self._terms.items()}
        return pd.DataFrame(
            columns, index=self._rows if self.test_indices is None else self.test_indices
        ).rename_axis("row")

    def per_class(self) -> "pd.DataFrame":
        """Return the terms averaged over the test rows of each true class.

        Returns
        -------
        DataFrame
            Indexed by class, with the number of `examples` and their `share` of the test set's
            weight. Averaging a term by `share` gives its overall value.
        """
        import pandas as pd

        if self.classes is None:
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
        return pd.DataFrame(columns, index=self.classes[tested]).rename_axis("class")

    def train_indices(self, b: int) -> Ints:
        """Return the positions in X of replicate `b`'s training rows: ascending, with repeats.

        Parameters
        ----------
        b : int
            The replicate's number, from 0. A negative one counts from the last.
        """
        index, design = self._check_replicate(b), self._state.design
        if design is None:
            raise ValueError("A source draws fresh rows, which have no positions in any X.")
        return design.pool_indices[design.draw(index, self.train_size).replicate.rows()]

    def replicate_estimator(self, b: int) -> Any:
        """Return an unfitted clone of the estimator, with the seeds that replicate `b` used.

        Parameters
        ----------
        b : int
            The replicate's number, from 0. A negative one counts from the last.
        """
        index, estimator = self._check_replicate(b), self._configuration.estimator
        if isinstance(estimator, Unsaved):
            raise ValueError(f"A saved study holds only a description of {estimator!r}.")
        return seeded_clone(estimator, learner_seed(self._state.settings["seed"], index))

    def _remark_on_few_predictions(self) -> str | None:
        design = self._state.design
        if not design or not design.tests_the_pool:
            return None
        mean = self._tally.counts().sum() / self._truth.size
        if mean >= _FEW_PREDICTIONS:
            return None
        return (
            f"A row is tested by only {mean:.2g} replicates on average, so the variance is understated "
            "and the bias overstated; the loss is right. Use more replicates or splits, or a test set."
        )

    def _check_replicate(self, b: int) -> int:
        if self._configuration.estimator is None:
            raise ValueError("This decomposition is of given predictions, so it has no replicates.")
        if not -self.n_replicates <= operator.index(b) < self.n_replicates:
            raise IndexError(f"There is no replicate {b}: the study has {self.n_replicates}.")
        return operator.index(b) % self.n_replicates

    def __repr__(self) -> str:
        estimator = self._configuration.estimator
        subject = "" if estimator is None else f" of {estimator!r}"
        facts = f"{self.loss_name} loss, {self.n_replicates:,} replicates"
        facts += f" of {self.train_size:,} rows" if self.train_size else ""
        facts += f" ({self.n_degenerate:,} degenerate)" if self.n_degenerate else ""
        facts += f", {len(self._truth):,} test rows"
        facts += f" ({self.n_untested:,} more were never tested)" if self.n_untested else ""
        lines = [f"Decomposition{subject}", facts]
        for name in self._terms:
            remark = "  (includes noise)" if name == "bias" and self.noise is None else ""
            lines.append(f"  {name:<18}{getattr(self, name):>#10.4g}{remark}")
        return "\n".join(lines)
