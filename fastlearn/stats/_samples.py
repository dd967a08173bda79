"""Read and check the data."""

from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._data.validation import MAX_ROWS
from fastlearn_kernels.arrays import Array, Floats


def read_samples(data: Any, axis: int, paired: bool) -> list[Array]:
    """Return the samples with their observations along the last axis, and the other axes alike."""
    is_several = isinstance(data, tuple | list) and any(np.ndim(each) for each in data[:1])
    samples = [_as_array(each) for each in (data if is_several else [data])]
    n_axes = max(each.ndim for each in samples)
    if not -n_axes <= axis < n_axes:
        raise np.exceptions.AxisError(axis, n_axes)
    padded = (each.reshape((1,) * (n_axes - each.ndim) + each.shape) for each in samples)
    samples = [np.moveaxis(each, axis, -1) for each in padded]
    lengths = [each.shape[-1] for each in samples]
    if min(lengths) < 2:
        raise ValueError(
            "each sample in `data` must contain two or more observations along `axis`. "
            "An array is one sample; give several as a tuple."
        )
    if max(lengths) > MAX_ROWS:
        raise ValueError(f"A sample may have at most {MAX_ROWS:,} observations.")
    if paired and len(set(lengths)) > 1:
        raise ValueError(
            "When `paired is True`, all samples must have the same length along `axis`, "
            f"got {lengths}."
        )
    try:
        shape = np.broadcast_shapes(*(each.shape[:-1] for each in samples))
    except ValueError:
        raise ValueError("Array shapes are incompatible for broadcasting outside `axis`.") from None
    return [np.broadcast_to(each, (*shape, each.shape[-1])) for each in samples]


def precision_of(samples: list[Array]) -> float:
    """Return the machine epsilon of float32 if any sample has that dtype, and else of float64."""
    is_single = any(each.dtype == np.float32 for each in samples)
    return float(np.finfo(np.float32 if is_single else np.float64).eps)


def _as_array(sample: Any) -> Array:
    if sparse.issparse(sample):
        raise TypeError("A sample must be dense. Convert it with `.toarray()`.")
    array = np.asarray(sample)
    if array.ndim == 0:
        raise ValueError(f"`data` must be a sequence of samples, or one array; got {sample!r}.")
    if array.size == 0:
        raise ValueError("`data` must contain at least one sample, and none may be empty.")
    if np.ma.is_masked(sample) or _has_missing(array):
        raise ValueError("`data` contains NaN or missing values. Drop or fill them first.")
    return array


def _has_missing(array: Array) -> bool:
    if array.dtype != object:
        return array.dtype.kind in "fcmM" and bool(np.isnan(array).any())
    import pandas as pd

    return bool(pd.isna(array).any())


def as_finite_numbers(sample: Array, statistic: str) -> Floats:
    try:
        numbers = sample.astype(np.float64, copy=False) if sample.dtype.kind in "biufO" else None
    except (TypeError, ValueError):
        numbers = None
    if numbers is None:
        raise TypeError(
            f"The {statistic} needs real numbers, but a sample has dtype {sample.dtype}."
        )
    if not np.isfinite(numbers).all():
        raise ValueError(f"`data` contains infinity, so its {statistic} cannot be bootstrapped.")
    return numbers
