"""The result of `run_study`."""

import os
from collections.abc import Mapping
from typing import Any

from fastlearn.study._decomposition import Decomposition
from fastlearn.study.decomposition._results import Results
from fastlearn.study.storage._format import read_state, write_state
from fastlearn.study.storage._pickles import from_pickle, to_pickle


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
        kind : {"auto", "curves", "heat_map", "bars", "classes"}, default="auto"
            "auto" draws curves if the training size or one numeric parameter varies, a heat map if two
            parameters of one model do, and otherwise bars. One configuration is drawn as
            `Decomposition.plot` draws it. "classes" needs one configuration.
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

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page: what was run, tables, plots and a reading of them.

        Parameters
        ----------
        path : str or path-like
            A file that is there already is replaced, once the new one is whole.
        """
        from fastlearn.study.report._page import write_report

        write_report(self, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study to a file that `load_study` reads. It holds no pickle, and none of X.

        Parameters
        ----------
        path : str or path-like
            A file that is there already is replaced, once the new one is whole.
        """
        write_state(self._state, path, compress=True)

    def _repr_html_(self) -> str:
        from fastlearn.study.report._page import notebook_view

        return notebook_view(self)

    def __getstate__(self) -> dict[str, Any]:
        return to_pickle(self._state)

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        Results.__init__(self, from_pickle(pickled))


def load_study(path: str | os.PathLike[str]) -> Study:
    """Read a study that `Study.save` wrote, or the checkpoint of a finished one.

    No code in the file is run. An estimator that is not made of fastlearn's and scikit-learn's classes
    and plain values comes back as its description: all results are there, but not `replicate_estimator`.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    Study
    """
    state = read_state(path)
    if state.n_missing:
        raise ValueError(
            f"{os.fspath(path)} is the checkpoint of a study that lacks {state.n_missing:,} fits. "
            "Run the same study again, with this checkpoint, to finish it."
        )
    return Study(state)
