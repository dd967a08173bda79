"""A collector is anything that a study adds up over its replicates.

It takes a *part* from each replicate, wherever that is fitted, and merges the parts into its *sums*,
which are named arrays. The engine and the file format know no more of it than that.
"""

import copy
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from fastlearn.replicates import FittedModel, Pool, Query, Replicate
from fastlearn.replicates._degenerate import Constant
from fastlearn.replicates._members import count_members, member_predictions
from fastlearn.replicates._refit import Refit, Refitted, single_threaded
from fastlearn.study.design._resampling import Draw
from fastlearn.study.design._truth import are_probabilities
from fastlearn_kernels.arrays import Array

Sums = dict[str, Array]

# An interval of a squared error takes the sixth power of a prediction, which must stay finite.
_LARGEST = 1e48


class Fitter(NamedTuple):
    """How a replicate was fitted, for the collectors that need another fit like it."""

    settings: Sequence[Any]  # unfitted estimators
    fit: Callable[[Draw], FittedModel]
    refits: bool


class FittedReplicate:
    """A replicate's model for some settings, as collectors see it. They share its predictions."""

    def __init__(
        self, model: FittedModel, pool: Pool, draw: Draw, fitter: Fitter, fit_seconds: float
    ) -> None:
        self.pool, self.draw, self.fitter, self.n_settings = (
            pool,
            draw,
            fitter,
            len(fitter.settings),
        )
        self.fit_seconds, self.predict_seconds = fit_seconds, 0.0
        self._model, self.is_degenerate = model, isinstance(model, Constant)
        self._predictions: dict[str, list[Array]] = {}
        self._others: dict[tuple[int, int], FittedReplicate] = {}
        self._plain: dict[int, Refitted] = {0: model} if isinstance(model, Refitted) else {}

    def sizes(self) -> list[float]:
        return list(self._model.sizes()) * (self.n_settings if self.is_degenerate else 1)

    def on_test_rows(self, kind: str) -> list[Array]:
        """Return each setting's "labels", "probabilities" or "numbers" for the rows that it tests."""
        if kind not in self._predictions:
            start = time.perf_counter()
            self._predictions[kind] = self.predict(kind, Query("test", self.draw.tested))
            self.predict_seconds += time.perf_counter() - start
        return self._predictions[kind]

    def predict(self, kind: str, query: Query) -> list[Array]:
        if query.positions is not None and len(query.positions) == 0:
            return [np.empty(0)] * self.n_settings
        model = self._model
        predictions = (
            model.predict_proba(query) if kind == "probabilities" else model.predict(query)
        )
        if kind != "labels" and not all(_is_moderate(each) for each in predictions):
            raise ValueError(
                "The estimator predicted NaN, infinity or a number too large to square."
            )
        if kind == "probabilities" and not all(map(are_probabilities, predictions)):
            raise ValueError("The estimator's probabilities are negative, or do not sum to 1.")
        return predictions * self.n_settings if self.is_degenerate else predictions

    def another(self, replicate: Replicate) -> "FittedReplicate":
        """Return the same settings, fitted with another seed or on more rows. Collectors share it."""
        key = replicate.seed, int(replicate.counts is self.draw.replicate.counts)
        if key not in self._others:
            draw = self.draw._replace(replicate=replicate)
            self._others[key] = FittedReplicate(
                self.fitter.fit(draw), self.pool, draw, self.fitter, 0
            )
        return self._others[key]

    def predicting(self, kind: str, predictions: Array) -> "FittedReplicate":
        """Return a replicate on the same draw whose one setting predicts this for the test rows."""
        other = copy.copy(self)
        other.n_settings, other._predictions = 1, {kind: [predictions]}
        return other

    def plain(self, at: int) -> Refitted:
        """Return a setting as a fitted estimator. On a fast path, that takes one more fit."""
        if at not in self._plain:
            refit = Refit(single_threaded(self.fitter.settings[at]), 0, self.pool)
            (self._plain[at],) = refit.fit([self.draw.replicate])
        return self._plain[at]

    def parts(self) -> list[tuple[Sequence[int], "FittedReplicate"]]:
        """Return the models of a Pipeline's last steps, each with the places of its settings."""
        parts = []
        for places, model in getattr(self._model, "parts", ()):
            fitter = self.fitter._replace(settings=[self.fitter.settings[at] for at in places])
            parts.append((places, FittedReplicate(model, self.pool, self.draw, fitter, 0)))
        return parts

    def offered(self, method: str, *arguments: Any) -> Any:
        """Return the answer of one of a model's optional methods, or None if it has none."""
        return getattr(self._model, method)(*arguments) if hasattr(self._model, method) else None

    def members(self, kind: str, *, may_refit: bool) -> Iterator[Array] | None:
        """Return the predictions for the test rows of an ensemble's members, if they can be had.

        The settings have the first of them. A degenerate replicate is its own members.
        """
        query, probabilities = Query("test", self.draw.tested), kind == "probabilities"
        if self.is_degenerate or (query.positions is not None and len(query.positions) == 0):
            return itertools.repeat(self.on_test_rows(kind)[0])
        members = self.offered("predict_members", query, probabilities)
        if members is None and may_refit:
            sizes = [count_members(each) for each in self.fitter.settings]
            plain = self.plain(sizes.index(max(sizes)))
            members = member_predictions(
                plain.estimator, plain._queries(query), self.pool, probabilities
            )
        return members and self._timed(members)

    def _timed(self, predictions: Iterator[Array]) -> Iterator[Array]:
        start = time.perf_counter()
        for each in predictions:
            self.predict_seconds += time.perf_counter() - start
            yield each
            start = time.perf_counter()


def _is_moderate(numbers: Array) -> bool:
    return bool(-_LARGEST <= numbers.min() <= numbers.max() <= _LARGEST)


class Collector(Protocol):
    @property
    def name(self) -> str:
        """What its sums are called in a study's state and in its file."""

    def start(self) -> Sums:
        """Return the sums of no replicate. An array of length 0 may grow along that axis."""

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        """Return the replicate's part, for each of its settings."""

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        """Add replicate `number`'s part. Those of all earlier replicates have been added."""


@dataclass(frozen=True)
class Predictions:
    """Keeps predictions as [replicate, row, ...], with -1 or NaN where a row was not tested."""

    name: str
    kind: str
    shape: tuple[int, ...]  # of one replicate's
    n_kept: int
    query: str = "test"

    def start(self) -> Sums:
        return {"kept": self._untested(0)}

    def _untested(self, n_replicates: int) -> Array:
        shape = (n_replicates, *self.shape)
        return np.full(shape, -1, np.int32) if self.kind == "labels" else np.full(shape, np.nan)

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        if fitted.draw.number >= self.n_kept:
            return [None] * fitted.n_settings
        if self.query != "test":
            return [(None, each) for each in fitted.predict(self.kind, Query(self.query))]
        return [(fitted.draw.tested, each) for each in fitted.on_test_rows(self.kind)]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        if part is None:
            return
        if number >= len(earlier := sums["kept"]):
            sums["kept"] = self._untested(self.n_kept)
            sums["kept"][: len(earlier)] = earlier
        tested, predictions = part
        if len(predictions):
            sums["kept"][number, slice(None) if tested is None else tested] = predictions


@dataclass(frozen=True)
class Costs:
    """Adds up times and sizes, by stage. It comes last, so that the other collectors have predicted."""

    n_stages: int = 1
    name: ClassVar = "costs"
    FIELDS: ClassVar = ("n_fits", "fit_time", "predict_time", "model_size", "n_degenerate")

    def start(self) -> Sums:
        return {"totals": np.zeros((self.n_stages, len(self.FIELDS)))}

    def collect(self, fitted: FittedReplicate) -> Sequence[Any]:
        n, stage = fitted.n_settings, fitted.draw.stage
        seconds = fitted.fit_seconds / n, fitted.predict_seconds / n
        return [(stage, (1, *seconds, size, fitted.is_degenerate)) for size in fitted.sizes()]

    def merge(self, sums: Sums, number: int, part: Any) -> None:
        stage, costs = part
        sums["totals"][stage] += costs
