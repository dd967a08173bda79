"""Prepare and map: do a learner's shared work once, and turn blocks of replicates into partial sums."""

import contextlib
import math
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import sklearn
from scipy import sparse

from fastlearn._parallel.processes import on_one_thread
from fastlearn._parallel.threads import stop_if_abandoned
from fastlearn.replicates import Declined, FittedModel, Pool, SharedFit
from fastlearn.replicates._degenerate import Fallback
from fastlearn.replicates._preparation import offers_for
from fastlearn.replicates._refit import Refit, RefitAloneError, single_threaded
from fastlearn.study.design._resampling import Draw
from fastlearn.study.design._sources import FreshSamples
from fastlearn.study.engine._collectors import Collector, FittedReplicate, Fitter
from fastlearn.study.engine._merging import PartialSums


class Mapper(Protocol):
    """Some of a job's settings, ready to be fitted together."""

    settings: Sequence[int]  # their places in the job
    block_size: int  # the replicates that it would like to fit at once
    refits: bool  # whether it runs an estimator's own `fit`, which may not be safe on threads

    def map(self, size_index: int, numbers: range) -> list[PartialSums]: ...


@dataclass(frozen=True, kw_only=True)
class Job:
    """The settings of one learner, each at every training size, on the same data."""

    estimators: Sequence[Any]  # [setting]
    sizes: Sequence[int | None]
    positions: Sequence[Sequence[int]]  # [setting][size]: the configuration's place in the study
    names: Sequence[Sequence[str]]  # [setting][size]: what an error calls it
    collectors: Sequence[Collector]
    # scikit-learn keeps this for each thread, so it has to travel with the work.
    config: dict[str, Any] = field(default_factory=sklearn.get_config)

    def prepare(self) -> Sequence[Mapper]:
        raise NotImplementedError

    def map(self, mapper: Mapper, size_index: int, numbers: range) -> list[PartialSums]:
        """Fit a block of replicates, in whichever thread, process or machine this is."""
        with contextlib.ExitStack() as stack:
            if sklearn.get_config() != self.config:
                stack.enter_context(sklearn.config_context(**self.config))
            if mapper.refits:
                stack.enter_context(on_one_thread())
            return mapper.map(size_index, numbers)

    def count_cells(self) -> int:
        """Return about how many cells a replicate reads, to fit and to predict."""
        raise NotImplementedError

    def mappers_on(
        self, pool: Pool, settings: Sequence[int], number: int | None
    ) -> list["PoolMapper"]:
        """Prepare a pool for some settings. Those that the learner declines are refitted."""
        estimators = [self.estimators[at] for at in settings]
        with self.naming(settings, 0, number):
            offers = offers_for(estimators, pool)
            shared_fits = [each for each in offers if not isinstance(each, Declined)]
            shared_fits += (
                Refit(single_threaded(estimators[at]), at, pool, each.reason)
                for each in offers
                if isinstance(each, Declined)
                for at in each.positions
            )
            fallback = Fallback(pool)
        return [
            PoolMapper(self, pool, fallback, each, [settings[at] for at in each.positions])
            for each in shared_fits
        ]

    @contextlib.contextmanager
    def naming(
        self, settings: Sequence[int], size_index: int, number: int | None
    ) -> Iterator[None]:
        """Add to an error the configurations and the replicate that it came from."""
        try:
            yield
        except Exception as error:
            error.add_note(self.locate([self.names[at][size_index] for at in settings], number))
            raise

    def locate(self, names: list[str], number: int | None) -> str:
        when = "the preparation" if number is None else f"replicate {number}"
        shown = " or ".join(names if len(names) < 5 else [names[0], "...", names[-1]])
        return f"This happened in {when} of the study of {shown}."


@dataclass(frozen=True, kw_only=True)
class PoolJob(Job):
    pool: Pool
    draw: Callable[[int, int | None], Draw]  # of a replicate's number and size

    def prepare(self) -> Sequence[Mapper]:
        return self.mappers_on(self.pool, range(len(self.estimators)), None)

    def count_cells(self) -> int:
        return count_cells(self.pool.X) + count_cells(self.pool.queries["test"])


@dataclass(frozen=True, kw_only=True)
class SourceJob(Job):
    """Each sample is a pool of its own, which only the settings share."""

    samples: FreshSamples
    with_own_rows: bool

    def prepare(self) -> Sequence[Mapper]:
        """The first sample shows which settings share work."""
        mappers = self.mappers_on(self.sample(0, 0)[0], range(len(self.estimators)), 0)
        shared = [at for each in mappers if not each.refits for at in each.settings]
        refitted = [SourceMapper(self, each.settings, True) for each in mappers if each.refits]
        return [SourceMapper(self, shared, False), *refitted] if shared else refitted

    def sample(self, number: int, size_index: int) -> tuple[Pool, Draw]:
        size = self.sizes[size_index]
        assert size is not None
        return self.samples.draw(number, size, self.with_own_rows)

    def count_cells(self) -> int:
        n_rows = max(each or 0 for each in self.sizes)
        return n_rows * self.samples.row_bytes // 8 + count_cells(self.samples.queries["test"])


def count_cells(table: Any) -> int:
    if sparse.issparse(table):
        return int(table.nnz)
    return int(
        math.prod(table.shape) if hasattr(table, "shape") else len(table) * np.size(table[0])
    )


class PoolMapper:
    """One shared fit on a pool."""

    def __init__(
        self,
        job: Job,
        pool: Pool,
        fallback: Fallback,
        shared_fit: SharedFit,
        settings: Sequence[int],
        *,
        tries_one_class: bool = False,
    ) -> None:
        """`tries_one_class` gives a replicate of a single class to the learner, in case it can fit that."""
        self._tries_one_class = tries_one_class
        self._job, self._pool, self._fallback, self._shared_fit = job, pool, fallback, shared_fit
        self.settings, self.block_size = settings, shared_fit.block_size
        self.refits: bool = getattr(shared_fit, "refits", False)
        self._path: str = getattr(shared_fit, "path", "shared")
        self._reason: str = getattr(shared_fit, "reason", "")

    def map(self, size_index: int, numbers: range) -> list[PartialSums]:
        job = self._job
        assert isinstance(job, PoolJob)
        size = job.sizes[size_index]
        return self.map_draws(size_index, [job.draw(number, size) for number in numbers])

    def map_draws(self, size_index: int, draws: Sequence[Draw]) -> list[PartialSums]:
        """A part of the pool may be too small for an estimator that suits the whole. It is left out."""
        try:
            return self._collect(size_index, draws)
        except (CancelledError, MemoryError):
            raise
        except Exception as error:
            if all(draw.stage == 0 for draw in draws) and not isinstance(error, RefitAloneError):
                raise
            cause = textwrap.shorten(f"{type(error).__name__}: {error}", 160)
            if len(draws) > 1:
                return [each for draw in draws for each in self.map_draws(size_index, [draw])]
        job, pool = self._job, self._pool
        if len(self.settings) == 1:
            position = job.positions[self.settings[0]][size_index]
            return [PartialSums(position, draws[0].number, "", (), cause)]
        # Some of the settings may do with so few rows, and must give what they would give alone.
        reason = (
            "A replicate was refitted, because a fit that it shared with other settings failed."
        )
        refits = {
            at: Refit(single_threaded(job.estimators[at]), 0, pool, reason) for at in self.settings
        }
        alone = (PoolMapper(job, pool, self._fallback, each, [at]) for at, each in refits.items())
        return [each for mapper in alone for each in mapper.map_draws(size_index, draws)]

    def _collect(self, size_index: int, draws: Sequence[Draw]) -> list[PartialSums]:
        job, start = self._job, time.perf_counter()
        models = self._fit(size_index, draws)
        seconds = (time.perf_counter() - start) / len(draws)
        partial_sums = []
        settings = [job.estimators[at] for at in self.settings]
        fitter = Fitter(settings, lambda draw: self._fit(size_index, [draw])[0], self.refits)
        for draw, model in zip(draws, models, strict=True):
            stop_if_abandoned()
            # A Pipeline may have had to refit this one replicate.
            reason = self._reason or getattr(model, "reason", "")
            path = "partly shared" if reason and not self.refits else self._path
            fitted = FittedReplicate(model, self._pool, draw, fitter, seconds)
            with job.naming(self.settings, size_index, draw.number):
                by_collector = [collector.collect(fitted) for collector in job.collectors]
                for setting, *parts in zip(self.settings, *by_collector, strict=True):
                    position = job.positions[setting][size_index]
                    partial_sums.append(
                        PartialSums(position, draw.number, path, tuple(parts), reason=reason)
                    )
        return partial_sums

    def _fit(self, size_index: int, draws: Sequence[Draw]) -> list[FittedModel]:
        """Return each draw's model. A degenerate one predicts its commonest class."""
        models: dict[int, FittedModel] = {}
        if not self._tries_one_class:
            for draw in draws:
                if constant := self._fallback.for_one_class(draw.replicate):
                    models[draw.number] = constant
        sound = {draw.number: draw.replicate for draw in draws if draw.number not in models}
        if len(sound) > 1:
            # After an error they are fitted one by one, to find which it is. Other errors are bugs.
            with contextlib.suppress(ValueError, MemoryError, RefitAloneError):
                models.update(zip(sound, self._shared_fit.fit(list(sound.values())), strict=True))
        for number, replicate in sound.items():
            if number not in models:
                with self._job.naming(self.settings, size_index, number):
                    try:
                        (models[number],) = self._shared_fit.fit([replicate])
                    except Exception as error:
                        models[number] = self._fallback.for_error(error, replicate)
        return [models[draw.number] for draw in draws]


@dataclass
class SourceMapper:
    job: SourceJob
    settings: Sequence[int]
    refits: bool
    block_size: int = 1

    def map(self, size_index: int, numbers: range) -> list[PartialSums]:
        partial_sums = []
        for number in numbers:
            pool, draw = self.job.sample(number, size_index)
            for mapper in self.job.mappers_on(pool, self.settings, number):
                partial_sums += mapper.map_draws(size_index, [draw])
        return partial_sums
