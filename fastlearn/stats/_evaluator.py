"""The protocol between `bootstrap` and the ways of computing a statistic."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from fastlearn._parallel.threads import stop_if_abandoned
from fastlearn_kernels.arrays import Floats

# The draws in one call of a kernel: a few milliseconds.
_CALL_DRAWS = 2**22
_MAX_CALL_DRAWS = 2**27


class Evaluator(Protocol):
    """A statistic of some data. The statistic's own axes come first in every answer."""

    @property
    def estimate(self) -> Floats: ...

    @property
    def batch_size(self) -> int:
        """How many resamples to ask for at once. No value depends on it."""

    @property
    def is_threaded(self) -> bool:
        """Whether threads may call `resample` at once, and gain by it."""

    def resample(self, resamples: slice) -> Floats:
        """Return the statistics of the resamples with these numbers, [..., resample]."""

    def resample_with_errors(self, resamples: slice) -> tuple[Floats, Floats]:
        """Return each one's own estimate of its standard error too."""

    def error(self) -> Floats:
        """Return the data's standard error, estimated in the same way."""

    def jackknife(self) -> list[Floats]:
        """Return for each resampling the statistic without each unit, [..., unit], plus any constant."""


def batch_of_draws(n_draws: int, at_least: int = 1) -> int:
    """Return how many resamples, of this many draws each, make one call of a kernel."""
    wanted = max(_CALL_DRAWS // (n_draws + 32), at_least)
    return max(min(wanted, _MAX_CALL_DRAWS // n_draws), 1)


class Slices:
    """One evaluator for each slice across the data's other axes. They all draw the same rows."""

    is_threaded = True

    def __init__(self, evaluators: Sequence[Evaluator], shape: tuple[int, ...]) -> None:
        self._evaluators, self._shape = evaluators, shape
        self._n_axes = np.ndim(evaluators[0].estimate)
        self.estimate = self._stack([each.estimate for each in evaluators])
        self.batch_size = evaluators[0].batch_size

    def _in_turn(self) -> Iterator[Evaluator]:
        for evaluator in self._evaluators:
            stop_if_abandoned()
            yield evaluator

    def _stack(self, answers: Sequence[Floats]) -> Floats:
        shape, at = np.shape(answers[0]), self._n_axes
        return np.stack(answers, axis=at).reshape(*shape[:at], *self._shape, *shape[at:])

    def resample(self, resamples: slice) -> Floats:
        return self._stack([each.resample(resamples) for each in self._in_turn()])

    def resample_with_errors(self, resamples: slice) -> tuple[Floats, Floats]:
        answers = [each.resample_with_errors(resamples) for each in self._in_turn()]
        values, errors = zip(*answers, strict=True)
        return self._stack(values), self._stack(errors)

    def error(self) -> Floats:
        return self._stack([each.error() for each in self._evaluators])

    def jackknife(self) -> list[Floats]:
        return [self._stack([each.jackknife()[0] for each in self._evaluators])]
