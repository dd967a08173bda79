"""What is drawn: units (rows, or groups of rows) within strata."""

import functools
from typing import Any

import numpy as np

from fastlearn_kernels.arrays import Array, Ints
from fastlearn_kernels.bootstrap.resamples import BLOCK_UNITS, Blocks


class Resampling:
    """The layout of one sample, or of paired samples, once sorted by stratum and then by group.

    Stratum s is the units from `strata[s]` up to `strata[s + 1]`. If there are groups, unit u is
    the rows from `group_starts[u]` up to `group_starts[u + 1]`.
    """

    def __init__(self, n_rows: int, groups: Any = None, strata: Any = None) -> None:
        self.n_rows = self.n_units = n_rows
        self.group_starts: Ints | None = None
        self.strata = np.array([0, n_rows])
        self._order: Ints | None = None
        if groups is None and strata is None:
            return
        stratum = np.zeros(n_rows, np.int64) if strata is None else _codes(strata, "strata", n_rows)
        if groups is None:
            self._order = np.argsort(stratum, kind="stable")
            stratum = stratum[self._order]
        else:
            group = _codes(groups, "groups", n_rows)
            self.n_units = int(group.max()) + 1
            pairs = stratum * self.n_units + group
            self._order = np.argsort(pairs, kind="stable")
            self.group_starts = _run_starts(pairs[self._order])
            if len(self.group_starts) - 1 > self.n_units:
                raise ValueError("Each of `groups` must lie within one of `strata`.")
            stratum = stratum[self._order[self.group_starts[:-1]]]
        self.strata = _run_starts(stratum)
        if len(self.strata) - 1 == self.n_units:
            unit = "observations" if groups is None else "groups"
            where = "" if strata is None else " in some stratum"
            raise ValueError(f"There is nothing to resample: it takes two or more {unit}{where}.")

    @property
    def is_plain(self) -> bool:
        return self.n_units == self.n_rows and len(self.strata) == 2

    def arrange(self, sample: Array) -> Array:
        """Sort the observations, which lie along the last axis."""
        return sample if self._order is None else sample.take(self._order, axis=-1)

    @functools.cached_property
    def unit_sizes(self) -> Ints:
        if self.group_starts is None:
            return np.ones(self.n_units, np.int64)
        return np.diff(self.group_starts)

    @functools.cached_property
    def blocks(self) -> Blocks:
        stratum, place = _runs(-(-np.diff(self.strata) // BLOCK_UNITS))
        starts = np.append(self.strata[stratum] + place * BLOCK_UNITS, self.n_units)
        return Blocks(starts, self.strata[stratum], self.strata[stratum + 1])

    def rows_of(self, units: Ints) -> tuple[Ints, Ints]:
        """Return the rows of `units`, [resample, place], end to end, and where resamples start."""
        if self.group_starts is None:
            return units.ravel(), np.arange(len(units) + 1) * units.shape[1]
        sizes = self.unit_sizes[units]
        drawn, place = _runs(sizes.ravel())
        starts = np.append(0, sizes.sum(axis=1).cumsum())
        return self.group_starts[units.ravel()][drawn] + place, starts


def read_designs(lengths: list[int], groups: Any, strata: Any) -> list[Resampling]:
    """Return a resampling for each of the samples that are drawn independently."""

    def for_each(labels: Any, name: str) -> Any:
        if labels is None:
            return [None] * len(lengths)
        is_listed = isinstance(labels, tuple | list) and len(labels) == len(lengths)
        if is_listed and all(each is None or np.ndim(each) for each in labels):
            return labels
        if len(lengths) > 1:
            raise ValueError(
                f"With {len(lengths)} unpaired samples, `{name}` must be a tuple that has an array "
                "of labels, or None, for each."
            )
        return [labels]

    return list(map(Resampling, lengths, for_each(groups, "groups"), for_each(strata, "strata")))


def _codes(labels: Any, name: str, n_rows: int) -> Ints:
    import pandas as pd

    # A list goes through objects, since NumPy would turn a NaN among strings into text.
    labels = np.asarray(labels, object if isinstance(labels, tuple | list) else None)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"`{name}` must have one label for each of {n_rows} observations, got shape {labels.shape}."
        )
    codes: Ints = pd.factorize(labels)[0].astype(np.int64, copy=False)
    if codes.min() < 0:
        raise ValueError(f"`{name}` contains NaN or missing labels.")
    return codes


def _run_starts(values: Ints) -> Ints:
    return np.concatenate([[0], np.flatnonzero(np.diff(values)) + 1, [len(values)]])


def _runs(sizes: Ints) -> tuple[Ints, Ints]:
    """For runs of these sizes laid end to end, return each element's run and its place in it."""
    run = np.arange(len(sizes)).repeat(sizes)
    return run, np.arange(len(run)) - (sizes.cumsum() - sizes)[run]
