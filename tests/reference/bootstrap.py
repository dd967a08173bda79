"""Twins of the bootstrap's kernels: the resamples themselves, written out."""

import numpy as np

from fastlearn_kernels.arrays import Indices
from fastlearn_kernels.bootstrap.resamples import Blocks, count_resample
from fastlearn_kernels.compiler import kernel
from fastlearn_kernels.random import draw


@kernel
def _count(key: np.uint64, blocks: Blocks, counts: Indices) -> None:
    for resample in range(len(counts)):
        count_resample(draw(key, resample), blocks, counts[resample])


def unit_counts(key, design, n_resamples):
    """Return how often each resample holds each unit."""
    counts = np.empty((n_resamples, design.n_units), np.uint32)
    _count(key, design.blocks, counts)
    return counts


def rows_by_unit(design):
    rows = design.arrange(np.arange(design.n_rows))
    return np.split(rows, np.cumsum(design.unit_sizes)[:-1])


def resampled_rows(key, design, n_resamples):
    """Return each resample's rows, as positions in the user's data."""
    rows = design.arrange(np.arange(design.n_rows))
    return [
        rows.repeat(counts.repeat(design.unit_sizes))
        for counts in unit_counts(key, design, n_resamples)
    ]
