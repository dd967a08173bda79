"""The result of a study."""

import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastlearn._replicates import seeded_clone
from fastlearn.study._configurations import Configuration
from fastlearn.study._description import Unsaved, parameters_of
from fastlearn.study._design import Design, learner_seed
from fastlearn.study._intervals import Spread, check_confidence
from fastlearn.study._losses import TERMS, KohaviWolpert
from fastlearn.study._samplers import Bootstrap, Units
from fastlearn.study._tally import Tally
from fastlearn_kernels.arrays import Array, Ints

if TYPE_CHECKING:
    import pandas as pd

# With n predictions for a row, about 1 / n of its variance passes for bias.
_FEW_PREDICTIONS = 10


class Origin(NamedTuple):
    """How the replicates of a decomposition came about."""

    configuration: Configuration
    seed: int
    design: Design | None  # None for a source
    test_indices: Ints | None
    test_features: Any


class Run:
    """What the first release's pickles of a decomposition hold in place of an `Origin`."""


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
        "zero_one", "kohavi_wolpert", "brier", "log_loss" or "squared_error".
    n_replicates : int
        The number of replicates.
    n_degenerate : int
        How many of them could not be fitted, and so predicted their commonest class: they held no
        other, or boosting's first learner was no better than chance.
    n_untested : int
        The rows that no replicate was tested on, and that are left out.
    params : dict
        The estimator's parameters.
    name, model, varied, train_size
        Its name in a `Study`, its estimator's name, the values of the grid, and the rows asked for.
    train_loss : float or None
        The mean loss of a replicate on its own rows, with `return_train_loss`.
    model_size : float or None
        The mean number of leaves, support vectors, stored rows or fitted numbers.
    fit_time, predict_time : float or None
        Seconds for a replicate on one thread. Settings that share a fit split its time evenly, and
        the preparation of the pool is not counted.
    predictions : ndarray of shape (n_replicates, n_test[, n_outputs]) or None
        In the user's labels, if they were kept. Under a loss of probabilities, those, with a last
        axis for `classes`. Masked where a replicate was not tested on a row.
    classes : ndarray or None
        The sorted labels.
    test_indices : ndarray or None
        The positions in X of the test rows, ascending. None for a given test set or a source.
    test_features : ndarray or None
        The test rows that a source drew.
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
    n_degenerate = n_untested = 0
    _spread: Spread | None = None
    _rows: Ints | None = None

    def __init__(self, tally: Tally, origin: Origin | None = None) -> None:
        self._tally, self._origin, truth = tally, origin, tally.truth
        is_tested, main, terms = tally.split()
        rows: Any = slice(None) if is_tested.all() else np.flatnonzero(is_tested)
        self._terms = {name: terms[name][rows] for name in TERMS if name in terms}
        self._truth, self._main = truth.observed.reshape(main.shape)[rows], main[rows]
        self._classes = self.classes = truth.classes
        self._weights = None if truth.weights is None else truth.weights[rows]
        if len(self._truth) == 0 or (self._weights is not None and not self._weights.any()):
            raise ValueError(
                "No replicate left out a row to be tested on, or all such rows have weight 0."
            )
        for name in TERMS:
            by_case = self._terms.get(name)
            mean = None if by_case is None else np.average(by_case.mean(1), weights=self._weights)
            setattr(self, name, None if mean is None else float(mean))
        self.loss_name, self.n_replicates = tally.loss.name, tally.n_replicates
        self.n_untested = int(np.count_nonzero(~is_tested))
        self._rows = rows if self.n_untested else None
        self.params: dict[str, Any] = {}
        self.varied: dict[str, Any] = {}
        is_partial = (
            origin is not None and origin.design is not None and origin.design.tests_the_pool
        )
        self.predictions = None if tally.kept is None else _shown(tally, rows, is_partial)
        if origin is not None:
            self._record(origin, rows)

    def _record(self, origin: Origin, rows: Any) -> None:
        self.name, self.model, self.varied, estimator, self.train_size = origin.configuration
        is_unsaved = isinstance(estimator, Unsaved)
        self.params = (
            parameters_of(estimator.description) if is_unsaved else estimator.get_params(deep=False)
        )
        self.test_indices = None if origin.test_indices is None else origin.test_indices[rows]
        self.test_features, self.random_state = origin.test_features, origin.seed
        self.path, totals = self._tally.path, self._tally.totals._asdict()
        self.n_degenerate = int(totals.pop("n_degenerate"))
        for name, total in totals.items():
            setattr(self, name, None if np.isnan(total) else float(total / self.n_replicates))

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
        if not hasattr(self, "_tally"):
            raise ValueError("This result was made before intervals existed. Run the study again.")
        self._spread = self._spread or Spread([self._tally])
        value, margin = getattr(self, term), self._spread.margin(term, confidence)
        is_vote = self._tally.loss._takes == "labels"
        is_signed = (self.loss_name == "zero_one" and term in ("net_variance", "noise")) or (
            self._tally.loss == KohaviWolpert(correction=True) and term == "bias"
        )
        low = max(value - margin, -np.inf if is_signed else 0.0)
        return low, min(value + margin, 1.0 if is_vote else np.inf)

    def plot(
        self, kind: str = "auto", *, confidence: float | None = 0.95, ax: Any = None, **options: Any
    ) -> Any:
        """Draw the terms.

        Parameters
        ----------
        kind : {"auto", "classes", "bars"}, default="auto"
            "classes" draws the parts of the loss on each class, and "bars" each overall term with its
            interval. "auto" is the first for classification and the second for regression.
        confidence : float or None, default=0.95
            The level of the intervals of "bars". None leaves them out.
        ax : Axes or empty Figure, default=None
            Where to draw; by default in a new pyplot figure.
        **options
            For `fastlearn.plots.plot_classes` or `plot_bars`, such as `terms` and `max_bars`.

        Returns
        -------
        Axes
        """
        from fastlearn.study._pictures import plot_decomposition

        return plot_decomposition(self, kind, confidence=confidence, ax=ax, **options)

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
        """Return the positions in X of replicate `b`'s training rows: ascending, with repeats.

        Parameters
        ----------
        b : int
            The replicate's number, from 0. A negative one counts from the last.
        """
        origin, index = self._replicate(b)
        if origin.design is None:
            raise ValueError("A source draws fresh rows, which have no positions in any X.")
        replicate, _ = origin.design.draw(index, origin.configuration.train_size)
        return np.repeat(origin.design.pool_indices, replicate.counts)

    def replicate_estimator(self, b: int) -> Any:
        """Return an unfitted clone of the estimator, with the seeds that replicate `b` used.

        Parameters
        ----------
        b : int
            The replicate's number, from 0. A negative one counts from the last.
        """
        origin, index = self._replicate(b)
        estimator = origin.configuration.estimator
        if isinstance(estimator, Unsaved):
            raise ValueError(f"A saved study holds only a description of {estimator!r}.")
        return seeded_clone(estimator, learner_seed(origin.seed, index))

    def _remark_on_few_predictions(self) -> str | None:
        design = self._origin and self._origin.design
        if not design or not design.tests_the_pool:
            return None
        mean = self._tally.loss._count(self._tally.sums.sum(axis=0)).sum() / self._truth.size
        if mean >= _FEW_PREDICTIONS:
            return None
        return (
            f"A row is tested by only {mean:.2g} replicates on average, so the variance is understated "
            "and the bias overstated; the loss is right. Use more replicates or splits, or a test set."
        )

    def _replicate(self, b: int) -> tuple[Origin, int]:
        if self._origin is None:
            raise ValueError("This decomposition is of given predictions, so it has no replicates.")
        if not -self.n_replicates <= operator.index(b) < self.n_replicates:
            raise IndexError(f"There is no replicate {b}: the study has {self.n_replicates}.")
        return self._origin, operator.index(b) % self.n_replicates

    def __repr__(self) -> str:
        subject = f" of {self._origin.configuration.estimator!r}" if self._origin else ""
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

    def _repr_html_(self) -> str:
        from fastlearn.study._report import notebook_view

        return notebook_view(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_run" in state:
            run = state.pop("_run")
            state |= {
                "_origin": run and _origin_of(run),
                "varied": {},
                "classes": state["_classes"],
            }
        vars(self).update(state)


def _origin_of(run: Any) -> Origin:
    name, seed = type(run.estimator).__name__, run.sampler.seed
    design = Design(
        Bootstrap(), Units(len(run.pool_indices), None, seed), run.pool_indices, None, False
    )
    return Origin(
        Configuration(name, name, {}, run.estimator, None), seed, design, run.test_indices, None
    )


def _shown(tally: Tally, rows: Any, is_partial: bool) -> Array:
    """Return the kept predictions in the user's labels, masked where there are none."""
    assert tally.kept is not None
    kept, classes = tally.kept[:, rows], tally.truth.classes
    is_coded = tally.loss._takes == "labels" and classes is not None
    shown: Array = classes[kept] if classes is not None and is_coded else kept
    return (
        np.ma.masked_array(shown, kept < 0 if is_coded else np.isnan(kept)) if is_partial else shown
    )
