"""Fit and predict a block of replicates, in whichever thread, process or machine."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastlearn._degenerate import Fallback
from fastlearn._refit import Constant, Refit
from fastlearn._replicates import Family, Model, Pool, Replicate, Rows, prepare_pool
from fastlearn._threads import Workers, stop_if_abandoned
from fastlearn.study._configurations import Configuration
from fastlearn.study._data import Resampled, Sourced, are_probabilities
from fastlearn.study._losses import Loss
from fastlearn.study._tally import Figures
from fastlearn_kernels.arrays import Array, Ints


class Outcome(NamedTuple):
    position: int  # of the configuration, in the study
    replicate: int
    tested: Ints | None
    predictions: Array  # positions among the classes, probabilities or numbers
    figures: Figures
    path: str


class Draw(NamedTuple):
    number: int
    replicate: Replicate
    tested: Ints | None


@dataclass(frozen=True)
class Job:
    """Configurations of one learner on the same data."""

    configurations: Sequence[Configuration]  # all of the study's
    positions: list[list[int]]  # this job's, as [setting][size]
    data: Resampled | Sourced
    loss: Loss
    with_train_loss: bool

    def prepare(self, workers: Workers) -> "Prepared | Fresh":
        """Do the work that replicates share."""
        return (
            Fresh(self)
            if isinstance(self.data, Sourced)
            else Prepared(self, self.data.pool, workers)
        )

    @property
    def sizes(self) -> list[int | None]:
        return [self.configurations[at].train_size for at in self.positions[0]]

    @contextlib.contextmanager
    def naming(self, positions: Sequence[int], when: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            chosen = [self.configurations[at] for at in positions]
            names = (
                [each.name for each in chosen]
                if len(self.configurations) > 1
                else [repr(chosen[0].estimator)]
            )
            shown = " or ".join(names if len(names) < 5 else [names[0], "...", names[-1]])
            error.add_note(f"This happened in {when} of the study of {shown}.")
            raise


class Prepared:
    """A job's pool, made ready."""

    def __init__(
        self, job: Job, pool: Pool, workers: Workers, when: str = "the preparation"
    ) -> None:
        self._job, self._pool = job, pool
        settings = [job.configurations[each[0]].estimator for each in job.positions]
        with job.naming([each[0] for each in job.positions], when):
            self.shared = prepare_pool(settings, pool, workers)
            served = {at for family in self.shared for at in family.positions}
            self.refitted: list[Family] = [
                Refit(each, at, pool) for at, each in enumerate(settings) if at not in served
            ]
        self._fallback = Fallback(pool)

    @property
    def block_size(self) -> int:
        return min(family.block_size for family in self.shared + self.refitted)

    def __call__(self, block: slice) -> list[Outcome]:
        job, outcomes = self._job, []
        assert isinstance(job.data, Resampled)
        for at, size in enumerate(job.sizes):
            draws = [
                Draw(b, *job.data.design.draw(b, size)) for b in range(block.start, block.stop)
            ]
            outcomes += self.run(draws, at)
        return outcomes

    def run(self, draws: Sequence[Draw], size_index: int) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for family in self.shared + self.refitted:
            positions = [self._job.positions[at][size_index] for at in family.positions]
            path = "refit" if isinstance(family, Refit) else "shared"
            models, seconds = self._fit(family, draws, positions)
            for draw, model in zip(draws, models, strict=True):
                stop_if_abandoned()
                with self._job.naming(positions, f"replicate {draw.number}"):
                    measured = self._measure(model, draw, seconds, len(positions))
                outcomes += (
                    Outcome(position, draw.number, draw.tested, *each, path)
                    for position, each in zip(positions, measured, strict=True)
                )
        return outcomes

    def _fit(
        self, family: Family, draws: Sequence[Draw], positions: list[int]
    ) -> tuple[list[Model], float]:
        """Return each draw's model, and the seconds that one took."""
        start = time.perf_counter()
        models = self._fallback.fit(
            family,
            [each.replicate for each in draws],
            lambda at: self._job.naming(positions, f"replicate {draws[at].number}"),
        )
        return models, (time.perf_counter() - start) / len(draws)

    def _measure(
        self, model: Model, draw: Draw, fit_seconds: float, n_settings: int
    ) -> list[tuple[Array, Figures]]:
        start = time.perf_counter()
        predictions = self._predict(model, Rows(0, draw.tested))
        seconds = (fit_seconds / n_settings, (time.perf_counter() - start) / n_settings)
        train_losses = [np.nan] * len(predictions)
        if self._job.with_train_loss:
            train_losses = self._train_losses(model, draw.replicate)
        is_constant = isinstance(model, Constant)
        measured = [
            (each, Figures(*seconds, size, train_loss, is_constant))
            for each, size, train_loss in zip(predictions, model.sizes(), train_losses, strict=True)
        ]
        return measured * n_settings if is_constant else measured

    def _predict(self, model: Model, rows: Rows) -> list[Array]:
        if rows.positions is not None and len(rows.positions) == 0:
            return [np.empty(0)] * len(model.sizes())
        takes = self._job.loss._takes
        predictions = model.predict_proba(rows) if takes == "probabilities" else model.predict(rows)
        if takes != "labels" and not all(np.isfinite(each).all() for each in predictions):
            raise ValueError("The estimator predicted NaN or infinity.")
        if takes == "probabilities" and not all(map(are_probabilities, predictions)):
            raise ValueError("The estimator's probabilities are negative, or do not sum to 1.")
        return predictions

    def _train_losses(self, model: Model, replicate: Replicate) -> list[float]:
        weights = replicate.totals(self._pool.sample_weight)
        rows = np.flatnonzero(weights)
        observed = self._fallback.targets[rows]
        losses = (
            self._job.loss._of(each, observed).reshape(len(rows), -1).mean(axis=1)
            for each in self._predict(model, Rows(len(self._pool.queries) - 1, rows))
        )
        return [float(np.average(each, weights=weights[rows])) for each in losses]


class Fresh:
    """A job on a source. Each sample is a pool of its own, which the settings share."""

    block_size = 1

    def __init__(self, job: Job) -> None:
        self._job = job
        self.refitted = bool(self._prepare(0, 0)[0].refitted)

    def _prepare(self, index: int, size_index: int) -> tuple[Prepared, Replicate]:
        job, size = self._job, self._job.sizes[size_index]
        assert isinstance(job.data, Sourced)
        assert size is not None
        pool, replicate = job.data.draw(index, size, job.with_train_loss)
        return Prepared(job, pool, Workers(1), f"replicate {index}"), replicate

    def __call__(self, block: slice) -> list[Outcome]:
        outcomes = []
        for index in range(block.start, block.stop):
            for at in range(len(self._job.sizes)):
                prepared, replicate = self._prepare(index, at)
                outcomes += prepared.run([Draw(index, replicate, None)], at)
        return outcomes
