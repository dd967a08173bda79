"""Replicates that cannot be fitted, through no fault of the user's, predict their commonest class."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastlearn._refit import Constant
from fastlearn._replicates import Family, Model, Pool, Replicate, is_degenerate, only_class
from fastlearn._warnings import warn
from fastlearn_kernels.arrays import Array


class Fallback:
    """Stands in for the models that a pool's replicates cannot give."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.targets = pool.encode(pool.y)

    def fit(
        self,
        family: Family,
        replicates: Sequence[Replicate],
        naming: Callable[[int], contextlib.AbstractContextManager[Any]],
    ) -> list[Model]:
        """Return a model or a `Constant` for each. Errors pass through `naming(its position)`."""
        labels = [self._only_class(each) for each in replicates]
        sound = [at for at, label in enumerate(labels) if label is None]
        models = dict(zip(sound, self._fit(family, replicates, sound, naming), strict=True))
        return [
            models[at] if label is None else Constant(self._pool, label)
            for at, label in enumerate(labels)
        ]

    def _fit(
        self,
        family: Family,
        replicates: Sequence[Replicate],
        chosen: list[int],
        naming: Callable[[int], contextlib.AbstractContextManager[Any]],
    ) -> Sequence[Model]:
        if len(chosen) > 1:
            # Then one by one, to find the replicate. Any other error is a bug, which that might hide.
            with contextlib.suppress(ValueError, MemoryError):
                return family.fit([replicates[at] for at in chosen])
        models: list[Model] = []
        for at in chosen:
            with naming(at):
                try:
                    models += family.fit([replicates[at]])
                except Exception as error:
                    models.append(self.excuse(error, replicates[at]))
        return models

    def excuse(self, error: Exception, replicate: Replicate) -> Constant:
        """Return the model for a replicate whose fit raised `error`, if it is degenerate; or raise."""
        # scikit-learn's error for a bad parameter is both of these.
        blames_data = isinstance(error, ValueError) and not isinstance(error, TypeError)
        is_one_class = blames_data and self._only_class(replicate) is not None
        if self._pool.classes is None or not (is_degenerate(error) or is_one_class):
            raise error
        weights = replicate.totals(self._pool.sample_weight)
        commonest = np.apply_along_axis(
            lambda codes: np.bincount(codes, weights).argmax(), 0, self.targets
        )
        return Constant(self._pool, commonest)

    def _only_class(self, replicate: Replicate) -> Array | None:
        if self._pool.classes is None:
            return None
        return only_class(self.targets, replicate, self._pool.sample_weight)


def warn_of_degenerate(n_degenerate: int, among: str) -> None:
    if n_degenerate:
        warn(
            f"{n_degenerate} of {among} held only one class, or gave boosting a first learner no "
            "better than chance. They predict their commonest class.",
        )
