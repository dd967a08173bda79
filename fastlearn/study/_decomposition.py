"""The result of `bias_variance`."""

from typing import Any

from fastlearn.study.decomposition._result import Result
from fastlearn.study.storage._pickles import from_pickle, to_pickle


class Decomposition(Result):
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
        from fastlearn.study.report._pictures import plot_decomposition

        return plot_decomposition(self, kind, confidence=confidence, ax=ax, **options)

    def _repr_html_(self) -> str:
        from fastlearn.study.report._page import notebook_view

        return notebook_view(self)

    def __getstate__(self) -> dict[str, Any]:
        return to_pickle(self._state.select([self._position], self._tally.loss)) | {
            "name": self.name
        }

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        state = from_pickle(pickled)
        Result.__init__(self, state, 0, state.losses[0])
        self.name = pickled.get("name")
