"""The results of a study side by side: found by name, as a frame, and compared in pairs."""

import copy
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, overload

from fastlearn.study.decomposition._intervals import check_confidence
from fastlearn.study.decomposition._loss import TERMS
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._state import StudyState
from fastlearn.study.decomposition.questions._seeds import SEED_TERMS

if TYPE_CHECKING:
    import pandas as pd

Item = TypeVar("Item", bound=Result, covariant=True)

_FACTS = ("model_size", "fit_time", "predict_time", "n_degenerate", "path")
_COLUMNS = {
    "name",
    "model",
    "loss_name",
    "train_size",
    "train_loss",
    "train_gap",
    *TERMS,
    *SEED_TERMS,
    *_FACTS,
}


def column_of(parameter: str) -> str:
    """Return a parameter's column in a table of results."""
    return f"param_{parameter}" if parameter in _COLUMNS else parameter


def remarks_of(results: Sequence[Result]) -> list[str]:
    """Return each remark once, with the names of the results that have it, unless all do."""
    holders: dict[str, list[str]] = {}
    for result in results:
        for remark in result.remarks:
            holders.setdefault(remark, []).append(str(result.name))
    remarks = []
    for remark, names in holders.items():
        shown = ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
        remarks.append(remark if len(names) == len(results) else f"{shown}: {remark}")
    return remarks


class Results(Sequence[Item]):
    """Each configuration under each loss. `Study` documents it, and adds its pictures and its file."""

    _item: ClassVar[type[Any]] = Result

    def __init__(self, state: StudyState) -> None:
        self._state = state
        self._results: list[Item] = [
            self._item(state, position, loss)
            for position in range(len(state.configurations))
            for loss in state.losses
        ]

    def by_loss(self) -> dict[str, Self]:
        """Return a study for each of the losses, by its name."""
        state, positions = self._state, range(len(self._state.configurations))
        if len(state.losses) == 1:
            return {state.losses[0].name: self}
        return {each.name: type(self)(state.select(positions, each)) for each in state.losses}

    @property
    def settings(self) -> dict[str, Any]:
        """A copy of the record of what was run."""
        settings = copy.deepcopy(self._state.settings)
        for name in ("identity", "guards_leaks", "remarks", "typical"):
            settings.pop(name, None)
        return settings

    @property
    def notes(self) -> list[str]:
        """Remarks that are saved with the study."""
        return self._state.notes

    @notes.setter
    def notes(self, notes: Sequence[str]) -> None:
        self._state.notes = [notes] if isinstance(notes, str) else list(notes)

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, key: int | str) -> Item: ...
    @overload
    def __getitem__(self, key: slice) -> list[Item]: ...
    def __getitem__(self, key: int | str | slice) -> Item | list[Item]:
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
        """Return a row for each configuration, under each loss.

        Parameters
        ----------
        confidence : float, default=None
            If given, add each term's interval, as `<term>_low` and `<term>_high`.

        Returns
        -------
        DataFrame
            `model`, each parameter of the grid, `loss_name` if there are several losses, `train_size`
            if it was set, and the terms that apply.
            With `return_train_loss`, `train_loss` and `train_gap`, which is `loss` less that. Then
            `model_size`, `fit_time`, `predict_time`, `n_degenerate` and `path`. A parameter that has
            another column's name, such as `loss`, is `param_loss`.
        """
        import pandas as pd

        columns = self._coordinates()
        known = {term for each in self for term in each._term_names}
        for term in (term for term in (*TERMS, *SEED_TERMS) if term in known):
            columns[term] = pd.Series([getattr(each, term) for each in self], dtype=float)
            if confidence is not None:
                intervals = (
                    each.interval(term, confidence) if term in each._term_names else (math.nan,) * 2
                    for each in self
                )
                columns[f"{term}_low"], columns[f"{term}_high"] = zip(*intervals, strict=True)
        frame = pd.DataFrame(columns)
        if self[0].train_loss is not None:
            frame["train_loss"] = [each.train_loss for each in self]
            frame["train_gap"] = frame["loss"] - frame["train_loss"]
        for name in _FACTS:
            frame[name] = [getattr(each, name) for each in self]
        return frame.astype({"model_size": float})

    def _coordinates(self) -> dict[str, Any]:
        """Return the columns that tell the results apart."""
        import pandas as pd

        columns: dict[str, Any] = {"model": [each.model for each in self]}
        for name in dict.fromkeys(name for each in self for name in each.varied):
            values = [each.varied.get(name, pd.NA) for each in self]
            # With a gap, pandas would turn whole numbers into floats, and None into NaN.
            has_gaps = any(each is None or each is pd.NA for each in values)
            column = pd.Series(values, dtype=object if has_gaps else None)
            columns[column_of(name)] = column
        if len(self._state.losses) > 1:
            columns["loss_name"] = [each.loss_name for each in self]
        if any(each.train_size is not None for each in self):
            columns["train_size"] = [each.train_size for each in self]
        return columns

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
        if first.loss_name != second.loss_name:
            raise ValueError(f"{first.name} and {second.name} are under different losses.")
        rows = {
            term: (
                getattr(first, term) - getattr(second, term),
                *first._estimate.difference(second._estimate, term, confidence),
            )
            for term in first._terms
        }
        names = ["difference", "low", "high"]
        return pd.DataFrame.from_dict(rows, "index", columns=names).rename_axis("term")

    def __repr__(self) -> str:
        first, frame = self[0], self.to_frame()
        table = frame.drop(columns=list(_FACTS)).to_string(
            index=False, float_format="{:#.4g}".format
        )
        remark = "\nThe bias includes the noise." if first.noise is None else ""
        losses, n = " and ".join(each.name for each in self._state.losses), len(self._state.totals)
        counts = sorted({each.n_replicates for each in self})
        shown = " to ".join(f"{each:,}" for each in dict.fromkeys([counts[0], counts[-1]]))
        facts = f"{losses} loss, {shown} replicates, seed {first.random_state}"
        title = f"Study of {n} configuration{'s' * (n > 1)}: {facts}"
        return "\n".join([title, *remarks_of(self), table + remark])
