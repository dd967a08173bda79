"""Refuse numbers that are too small or too large for the powers that are taken of them."""

from typing import Any

import numpy as np

# Powers above this leave room for differences that are far smaller than the values themselves.
_LEAST_POWER = 1e-280
# A study's intervals take up to the sixth power of the targets.
_MOST_TARGET = 1e45


def require_visible(X: Any, power: float = 2, *, name: str = "X") -> None:
    """Refuse a matrix whose powers all round to 0, which would make its rows look alike."""
    least = _LEAST_POWER ** (1 / power)
    # The first row nearly always settles it.
    if _largest(X[:1]) < least:
        refuse_under(least, _largest(X), name)


def refuse_under(least: float, largest: float, name: str) -> None:
    if 0 < largest < least:
        raise ValueError(
            f"The values of {name} are only about {largest:.0e} in size, so their powers underflow. "
            "Multiply them by a constant, so that they are nearer to 1."
        )


def require_moderate(targets: Any, name: str) -> None:
    """Refuse targets whose squared errors, or the variance and skew of those, float64 cannot hold."""
    largest = _largest(targets)
    refuse_under(1 / _MOST_TARGET, largest, name)
    if largest > _MOST_TARGET:
        raise ValueError(
            f"The values of {name} reach {largest:.0e}, so their powers overflow. "
            "Divide them by a constant, so that they are nearer to 1."
        )


def unit_of(values: Any) -> float:
    """Return a power of two near the largest magnitude. Dividing by it rounds nothing."""
    return float(np.ldexp(0.5, np.frexp(_largest(values))[1]))


def _largest(values: Any) -> float:
    """Return the largest magnitude in an array or a sparse matrix. NaN is skipped."""
    magnitudes = np.abs(values if isinstance(values, np.ndarray) else values.data)
    return float(np.fmax.reduce(magnitudes, axis=None, initial=0))
