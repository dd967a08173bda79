"""Any other statistic: resamples are gathered in bounded batches, and passed to the function."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core.errors import TypingError
from numba.extending import is_jitted

from fastlearn._data.seeds import stream_key
from fastlearn._parallel.threads import Workers, blocks, stop_if_abandoned
from fastlearn.stats._intervals import deviation
from fastlearn.stats._resampling import Resampling
from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.bootstrap.compiled import apply_statistic
from fastlearn_kernels.bootstrap.resamples import draw_units

# By default a batch has about this many values, and stays in the cache.
_BATCH_VALUES = 2**17
# A resample's standard error is that of this many resamples of it.
_INNER_RESAMPLES = 100
_DATA_TURNS = 20


class Function:
    """The `Evaluator` of a user's function. There is one resampling for all samples, or one for each."""

    def __init__(
        self,
        statistic: Callable[..., Any],
        samples: Sequence[Array],
        designs: Sequence[Resampling],
        seed: int,
        *,
        vectorized: bool,
        batch: int | None,
        workers: Workers,
    ) -> None:
        self._statistic, self._designs, self._seed = statistic, designs, seed
        self._vectorized, self._workers = vectorized, workers
        self._design_of = [at % len(designs) for at in range(len(samples))]
        self._samples = [
            np.ascontiguousarray(designs[at].arrange(sample))
            for at, sample in zip(self._design_of, samples, strict=True)
        ]
        self._slices = samples[0].shape[:-1]
        self.batch_size = batch or max(_BATCH_VALUES // sum(each.size for each in samples), 1)
        self._is_compiled = is_jitted(statistic) and not vectorized
        # Numba's own threads must not be started from several others.
        options = getattr(statistic, "targetoptions", {})
        self.is_threaded = self._is_compiled and not options.get("parallel")
        # The function gets copies, since it may sort or overwrite them.
        self.estimate = self._of_one([np.array(each, order="C") for each in samples])

    def _of_one(self, samples: Sequence[Array]) -> Floats:
        if self._vectorized:
            return _as_real(self._statistic(*samples, axis=-1))
        if not self._slices:
            return _as_real(self._statistic(*samples))
        values = [
            _as_real(self._statistic(*(each[index] for each in samples)))
            for index in np.ndindex(self._slices)
        ]
        return np.stack(values, axis=-1).reshape(*values[0].shape, *self._slices)

    def _of_units(self, units: Sequence[Ints]) -> Floats:
        """Return the statistic of resamples whose units, for each resampling, are [resample, place]."""
        drawn = list(map(Resampling.rows_of, self._designs, units))
        count, starts = len(units[0]), np.array([drawn[at][1] for at in self._design_of])
        values = [
            sample.take(drawn[at][0], axis=-1)
            for at, sample in zip(self._design_of, self._samples, strict=True)
        ]
        if self._is_compiled:
            return self._run_compiled(values, starts)
        sizes = np.diff(starts)
        if self._vectorized and (sizes == sizes[:, :1]).all():
            shape = (*self._slices, count, -1)
            results = _as_real(self._statistic(*(each.reshape(shape) for each in values), axis=-1))
            if results.shape != (*self.estimate.shape, count):
                raise ValueError(
                    f"`statistic` gave shape {results.shape} for {count} resamples, and "
                    f"{self.estimate.shape} for the data. If it ignores `axis`, pass vectorized=False."
                )
            return results
        resamples = (
            [each[..., start:stop] for start, stop in itertools.pairwise(cuts)]
            for each, cuts in zip(values, starts.tolist(), strict=True)
        )
        answers = [self._of_one(resample) for resample in zip(*resamples, strict=True)]
        if any(each.shape != self.estimate.shape for each in answers):
            raise ValueError("`statistic` must give a result of the same shape for every resample.")
        return np.moveaxis(np.array(answers), 0, -1)

    def _run_compiled(self, values: Sequence[Array], starts: Ints) -> Floats:
        count, own_shape = starts.shape[1] - 1, self.estimate.shape[: -len(self._slices) or None]
        results = np.empty((math.prod(self._slices), count, *own_shape))
        for out, index in zip(results, np.ndindex(self._slices), strict=True):
            try:
                apply_statistic(self._statistic, tuple(each[index] for each in values), starts, out)
            except TypingError as error:
                raise TypeError(
                    "An @njit statistic must return a number, an array, or a tuple of numbers of one "
                    "type. Convert its results to floats, or pass its `py_func`."
                ) from error
        return np.moveaxis(results, (0, 1), (-2, -1)).reshape(*self.estimate.shape, count)

    def _draw(self, resamples: slice, *purpose: int | str) -> list[Ints]:
        drawn = []
        for at, resampling in enumerate(self._designs):
            units = np.empty((resamples.stop - resamples.start, resampling.n_units), np.int64)
            draw_units(
                stream_key(self._seed, at, *purpose), resamples.start, resampling.strata, units
            )
            drawn.append(units)
        return drawn

    def resample(self, resamples: slice) -> Floats:
        return self._of_units(self._draw(resamples))

    def _inner_error(self, units: Sequence[Ints], name: int | str) -> Floats:
        stop_if_abandoned()
        # Each place holds a unit of its own stratum, so drawing places resamples the resample.
        parts = [
            self._of_units(list(map(np.take, units, self._draw(part, "inner", name))))
            for part in blocks(_INNER_RESAMPLES, self.batch_size)
        ]
        return deviation(np.concatenate(parts, axis=-1))

    def resample_with_errors(self, resamples: slice) -> tuple[Floats, Floats]:
        units = self._draw(resamples)
        errors = [
            self._inner_error([each[at] for each in units], resamples.start + at)
            for at in range(len(units[0]))
        ]
        return self._of_units(units), np.stack(errors, axis=-1)

    def error(self) -> Floats:
        """The data's own error scales the whole interval, so it is worth more resamples."""
        units = [np.arange(resampling.n_units) for resampling in self._designs]
        errors = [self._inner_error(units, f"data {turn}") for turn in range(_DATA_TURNS)]
        return np.asarray(np.hypot.reduce(errors, axis=0) / math.sqrt(len(errors)))

    def jackknife(self) -> list[Floats]:
        return [self._without_each(at) for at in range(len(self._designs))]

    def _without_each(self, chosen: int) -> Floats:
        def of_batch(part: slice) -> Floats:
            left_out = np.arange(part.start, part.stop)[:, None]
            units = [np.tile(np.arange(each.n_units), left_out.shape) for each in self._designs]
            kept = units[chosen][:, :-1]
            units[chosen] = kept + (kept >= left_out)
            return self._of_units(units)

        parts = blocks(self._designs[chosen].n_units, self.batch_size)
        workers = self._workers if self.is_threaded else Workers(1)
        return np.concatenate(list(workers.stream(of_batch, parts)), axis=-1)


def _as_real(result: Any) -> Floats:
    values = np.asarray(result)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"`statistic` must return real numbers, got {result!r:.100}.")
    return values.astype(np.float64)
