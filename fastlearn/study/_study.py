"""The results that users hold: plain data, with the methods that draw them and store them."""

import dataclasses
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fastlearn.study.advice._ranking import advice_for
from fastlearn.study.decomposition._answers import Answers
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._results import Results
from fastlearn.study.report._ranking import best_of
from fastlearn.study.storage._format import read_state, write_state
from fastlearn.study.storage._pickles import from_pickle, to_pickle

if TYPE_CHECKING:
    import pandas as pd


class Decomposition(Answers):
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
    seed_variance, data_variance : float or None
        With `n_seeds`: the variance among the seeds on the same rows, and the rest of `variance`.
    loss_name : str
        Such as "zero_one" or "squared_error".
    n_replicates : int
        The number of fits, of all sizes.
    n_degenerate : int
        How many of the wanted size could not be fitted, and so predicted their commonest class:
        they held no other, or boosting's first learner was no better than chance.
    n_untested : int
        The rows that no replicate was tested on, and that are left out.
    params : dict
        The estimator's parameters.
    name, model, varied, train_size
        Its name in a `Study`, its estimator's name, the values of the grid, and the rows asked for.
    train_loss : float or None
        The mean loss of a replicate on its own rows, with `return_train_loss`.
    model_size : float or None
        The mean, over the fits of the wanted size, of the number of leaves,
        support vectors, stored rows or fitted numbers.
    fit_time, predict_time : float or None
        Seconds for a replicate on one thread. Settings that share a fit split its time evenly, and
        the preparation of the pool is not counted.
    predictions : ndarray of shape (n_replicates, n_test[, n_outputs]) or None
        In the user's labels, if they were kept. Under a loss of probabilities, those, with a last
        axis for `classes`. Masked where a replicate was not tested on a row, or was too small to fit.
    classes : ndarray or None
        The sorted labels.
    test_indices : ndarray or None
        The positions in X of the test rows, ascending. None for a given test set or a source.
    test_features : ndarray or None
        The test rows that a source drew.
    path : {"shared", "partly shared", "refit"} or None
        Whether the replicates shared one preparation of the pool, or were fitted from nothing. In
        between, only some steps of a Pipeline shared it, or only some replicates.
    path_reason : str or None
        Why the path is not "shared".
    random_state : int or None
        The study's seed, also if it was drawn. Passing it again repeats the study.
    """

    @property
    def measured(self) -> "Study":
        """A `Study` of what the default sampler measured at each size, before any calibration.

        Its last result is that of the wanted size. If those fits share their rows, as fits of the whole
        pool do, they show only the variance that comes from the seeds.
        """
        return Study(self._measured_state())

    def advice(self, confidence: float = 0.95) -> "pd.DataFrame":
        """Return what to do next: actions, ranked by how much each was measured to lower the loss.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the intervals, and so of what counts as a clear gain.

        Returns
        -------
        DataFrame
            The `action`, its `gain` with `gain_low` and `gain_high`, and the `evidence` in words. The
            actions are "more_data", "average", "simplify", "enrich" and "switch". Clear gains come
            first, and if there is none, the action "none" does. An action that could not be measured
            comes last, with NaN and the reason. `attrs["changes"]` has each action's settings, such as
            `{"simplify": {"max_depth": 4}}`.
        """
        if self._configuration.stage_of is not None:
            self._require_whole("advice")
        state = self._state
        others = (at for at in range(len(state.configurations)) if at != self._position)
        return advice_for(self, [Result(state, at, self._loss) for at in others], confidence)

    def plot(
        self, kind: str = "auto", *, confidence: float | None = 0.95, ax: Any = None, **options: Any
    ) -> Any:
        """Draw the terms.

        Parameters
        ----------
        kind : str, default="auto"
            "classes" draws the parts of the loss on each class, and "bars" each overall term with its
            interval. "auto" is the first for classification and the second for regression. "forecast"
            draws the learning curve: what was measured, and the forecast up to four times the rows.
            "seeds", "diversity", "instability" and "stability" draw those answers, and "groups" draws
            `per_group` for the option `labels`.
        confidence : float or None, default=0.95
            The level of the intervals. None leaves them out.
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
        from fastlearn.study.report._notebook import notebook_view

        return notebook_view(f"Decomposition of {self._configuration.name}", [self])

    def __getstate__(self) -> dict[str, Any]:
        return to_pickle(self._state.select([self._position], self._loss)) | {"name": self.name}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        state = from_pickle(pickled)
        Result.__init__(self, state, 0, state.losses[0])
        self.name = pickled.get("name")


class Study(Results[Decomposition]):
    """Decompositions on the same draws, by position or by name. `run_study` and `load_study` return it.

    A name is that of a configuration, such as "tree(max_depth=2)", or of a model that has only one.
    In a study of several losses, each configuration has a result for each, as in "tree: brier".

    Attributes
    ----------
    settings : dict
        What was run: the sampler, loss, seed, numbers of rows, a fingerprint of the data, and the versions.
    notes : list of str
        Remarks of yours, which are saved with the study and shown in its report.
    """

    _item = Decomposition

    @property
    def diversity(self) -> "pd.DataFrame":
        """A row for each forest or bagging in the study: its parameters, and `Decomposition.diversity`."""
        import pandas as pd

        chosen = [at for at, each in enumerate(self) if each._has_diversity]
        terms = pd.DataFrame(
            [self[at].diversity for at in chosen or [0]]
        )  # raises if there is none
        places = pd.DataFrame(self._coordinates()).iloc[chosen].dropna(axis="columns", how="all")
        return pd.concat([places.infer_objects().set_axis(terms.index), terms], axis="columns")

    def advice(self, confidence: float = 0.95) -> "pd.DataFrame":
        """Return `Decomposition.advice` for the best configuration, which `attrs["subject"]` names.

        That is the report's: it has the lowest loss at the largest training size, but is no dummy, and
        ignores no rare class that another finds. Of several losses the first counts; see `by_loss`.

        Parameters
        ----------
        confidence : float, default=0.95

        Returns
        -------
        DataFrame
        """
        results = self[:: len(self._state.losses)]
        best = best_of(results)
        best._require_whole("advice")
        return advice_for(best, [each for each in results if each is not best], confidence)

    def plot(
        self,
        kind: str = "auto",
        *,
        x: str | None = None,
        y: str | None = None,
        where: Mapping[str, Any] | None = None,
        confidence: float | None = 0.95,
        ax: Any = None,
        **options: Any,
    ) -> Any:
        """Draw the picture that fits the study. Of several losses it shows the first; see `by_loss`.

        Parameters
        ----------
        kind : {"auto", "curves", "heat_map", "bars", "classes", "seeds", "diversity"}, default="auto"
            "auto" draws curves if the training size or one numeric parameter varies, a heat map if two
            parameters of one model do, and otherwise bars. One configuration is drawn as
            `Decomposition.plot` draws it. "classes" needs one configuration. "seeds" and "diversity"
            draw those terms, of the configurations that have them.
        x, y : str, default=None
            The parameter, or "train_size", along the x axis; and that along a heat map's y axis.
            Configurations that lack it are left out. Whatever else varies gets a curve for each value.
        where : dict, default=None
            Draw only the configurations with these values, such as `{"model": "tree", "max_depth": 4}`.
        confidence : float or None, default=0.95
            The level of the intervals. None leaves them out.
        ax : Axes, list of Axes or empty Figure, default=None
            Where to draw; by default in a new pyplot figure.
        **options
            For the function of `fastlearn.plots` that draws this kind, such as `terms` and `log_x`.

        Returns
        -------
        Axes, or an array of them if there are several panels
        """
        from fastlearn.study.report._pictures import plot_study

        first, *_ = self.by_loss().values()
        return plot_study(
            first, kind, x=x, y=y, where=where, confidence=confidence, ax=ax, **options
        )

    def report(self, path: str | os.PathLike[str], *, groups: Any = None) -> None:
        """Write one self-contained HTML page: the best model, what to do next, and then the details.

        It shows features of the 15 hardest test rows; `without_features` leaves them out.

        Parameters
        ----------
        path : str or path-like
            A file that is there already is replaced, once the new one is whole.
        groups : array-like or data frame, default=None
            Labels as for `Decomposition.per_group`. The page then has the terms of each group.
        """
        from fastlearn.study.report._page import write_report

        write_report(self, path, groups)

    def without_features(self) -> "Study":
        """Return this study without its hardest test rows' features, to save or show it to others."""
        bare = [each._replace(hardest=None) for each in self._state.configurations]
        return Study(dataclasses.replace(self._state, configurations=bare, notes=list(self.notes)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study to a file that `load_study` reads. It holds no pickle.

        Of X it holds only some features of the 15 hardest test rows; `without_features` leaves them out.

        Parameters
        ----------
        path : str or path-like
            A file that is there already is replaced, once the new one is whole.
        """
        write_state(self._state, path, compress=True)

    def _repr_html_(self) -> str:
        from fastlearn.study.report._notebook import notebook_view

        n = len(self._state.configurations)
        title = f"Study of {n:,} configuration{'s' * (n > 1)}"
        return "".join(notebook_view(title, each) for each in self.by_loss().values())

    def __getstate__(self) -> dict[str, Any]:
        return to_pickle(self._state)

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        Results.__init__(self, from_pickle(pickled))


def load_study(path: str | os.PathLike[str], *, loss: Any = None) -> Study:
    """Read a study that `Study.save` wrote, or the checkpoint of a finished one.

    No code in the file is run. An estimator that is not made of fastlearn's and scikit-learn's classes
    and plain values comes back as its description: all results are there, but not `replicate_estimator`.

    Parameters
    ----------
    path : str or path-like
    loss : CustomLoss or list of them, default=None
        Your own losses, if the study used any.

    Returns
    -------
    Study
    """
    state = read_state(path, loss)
    if state.n_missing:
        raise ValueError(
            f"{os.fspath(path)} is the checkpoint of a study that lacks {state.n_missing:,} fits. "
            "Run the same study again, with this checkpoint, to finish it."
        )
    return Study(state)
