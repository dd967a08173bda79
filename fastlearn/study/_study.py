"""The result of `run_study`."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from fastlearn.study._configurations import column_of
from fastlearn.study._intervals import Spread, check_confidence
from fastlearn.study._ledger import Ledger
from fastlearn.study._result import Decomposition, Origin
from fastlearn.study._storage import read_ledger, write_ledger

if TYPE_CHECKING:
    import pandas as pd

_FACTS = ("model_size", "fit_time", "predict_time", "n_degenerate", "path")


class Study(Sequence[Decomposition]):
    """Decompositions on the same draws, by position or by name. `run_study` and `load_study` return it.

    A name is that of a configuration, such as "tree(max_depth=2)", or of a model that has only one.

    Attributes
    ----------
    settings : dict
        What was run: the sampler, loss, seed, numbers of rows, a fingerprint of the data, and the versions.
    notes : list of str
        Remarks of yours, which are saved with the study and shown in its report.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._results = [
            Decomposition(
                tally,
                Origin(
                    configuration,
                    ledger.settings["seed"],
                    ledger.design,
                    ledger.test_indices,
                    ledger.test_features,
                ),
            )
            for configuration, tally in zip(ledger.configurations, ledger.tallies, strict=True)
        ]

    @property
    def settings(self) -> dict[str, Any]:
        """A copy of the record of what was run."""
        settings = copy.deepcopy(self._ledger.settings)
        del settings["identity"]
        return settings

    @property
    def notes(self) -> list[str]:
        """Remarks that are saved with the study."""
        return self._ledger.notes

    @notes.setter
    def notes(self, notes: Sequence[str]) -> None:
        self._ledger.notes = [notes] if isinstance(notes, str) else list(notes)

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, key: int | str) -> Decomposition: ...
    @overload
    def __getitem__(self, key: slice) -> list[Decomposition]: ...
    def __getitem__(self, key: int | str | slice) -> Decomposition | list[Decomposition]:
        if not isinstance(key, str):
            return self._results[key]
        found = [each for each in self._results if each.name == key]
        found = found or [each for each in self._results if each.model == key]
        if len(found) != 1:
            problem = "names several configurations" if found else "is not in this study"
            names = [each.name for each in found or self._results]
            raise KeyError(f"{key!r} {problem}. Give a position, or one of {names}.")
        return found[0]

    def to_frame(self, confidence: float | None = None) -> "pd.DataFrame":
        """Return a row for each configuration.

        Parameters
        ----------
        confidence : float, default=None
            If given, add each term's interval, as `<term>_low` and `<term>_high`.

        Returns
        -------
        DataFrame
            `model`, each parameter of the grid, `train_size` if it was set, and the terms that apply.
            With `return_train_loss`, `train_loss` and `train_gap`, which is `loss` less that. Then
            `model_size`, `fit_time`, `predict_time`, `n_degenerate` and `path`. A parameter that has
            another column's name, such as `loss`, is `param_loss`.
        """
        import pandas as pd

        columns: dict[str, Any] = {"model": [each.model for each in self]}
        for name in dict.fromkeys(name for each in self for name in each.varied):
            values = [each.varied.get(name, pd.NA) for each in self]
            # With a gap, pandas would turn whole numbers into floats, and None into NaN.
            has_gaps = any(each is None or each is pd.NA for each in values)
            column = pd.Series(values, dtype=object if has_gaps else None)
            columns[column_of(name)] = column
        if self[0].train_size is not None:
            columns["train_size"] = [each.train_size for each in self]
        for term in self[0]._terms:
            columns[term] = [getattr(each, term) for each in self]
            if confidence is not None:
                intervals = (each.interval(term, confidence) for each in self)
                columns[f"{term}_low"], columns[f"{term}_high"] = zip(*intervals, strict=True)
        frame = pd.DataFrame(columns)
        if self[0].train_loss is not None:
            frame["train_loss"] = [each.train_loss for each in self]
            frame["train_gap"] = frame["loss"] - frame["train_loss"]
        for name in _FACTS:
            frame[name] = [getattr(each, name) for each in self]
        return frame.astype({"model_size": float})

    def compare(self, a: int | str, b: int | str, confidence: float = 0.95) -> "pd.DataFrame":
        """Return the terms of configuration `a` less those of `b`.

        Both saw the same replicates and test rows, so the intervals are paired, and often much
        narrower than those of the two alone.

        Parameters
        ----------
        a, b : int or str
            Positions or names.
        confidence : float, default=0.95

        Returns
        -------
        DataFrame
            Indexed by term, with `difference`, and the `low` and `high` ends of its interval.
        """
        import pandas as pd

        check_confidence(confidence)
        first, second = self[a], self[b]
        spread, rows = Spread([first._tally, second._tally]), {}
        for term in first._terms:
            difference = getattr(first, term) - getattr(second, term)
            margin = spread.margin(term, confidence)
            rows[term] = difference, difference - margin, difference + margin
        names = ["difference", "low", "high"]
        return pd.DataFrame.from_dict(rows, "index", columns=names).rename_axis("term")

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
        """Draw the picture that fits the study.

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
        from fastlearn.study._pictures import plot_study

        return plot_study(
            self, kind, x=x, y=y, where=where, confidence=confidence, ax=ax, **options
        )

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page: what was run, tables, plots and a reading of them.

        Parameters
        ----------
        path : str or path-like
            A file that is there already is replaced, once the new one is whole.
        """
        from fastlearn.study._report import write_report

        write_report(self, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study to a file that `load_study` reads. It holds no pickle, and none of X.

        Parameters
        ----------
        path : str or path-like
            A file that is there already is replaced, once the new one is whole.
        """
        write_ledger(self._ledger, path, compress=True)

    def _repr_html_(self) -> str:
        from fastlearn.study._report import notebook_view

        return notebook_view(self)

    def __repr__(self) -> str:
        first, frame = self[0], self.to_frame()
        table = frame.drop(columns=list(_FACTS)).to_string(
            index=False, float_format="{:#.4g}".format
        )
        remark = "\nThe bias includes the noise." if first.noise is None else ""
        facts = (
            f"{first.loss_name} loss, {first.n_replicates:,} replicates, seed {first.random_state}"
        )
        return (
            f"Study of {len(self)} configuration{'s' * (len(self) > 1)}: {facts}\n{table}{remark}"
        )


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
    ledger = read_ledger(path)
    if ledger.n_missing:
        raise ValueError(
            f"{os.fspath(path)} is the checkpoint of a study that lacks {ledger.n_missing:,} fits. "
            "Run the same study again, with this checkpoint, to finish it."
        )
    return Study(ledger)
