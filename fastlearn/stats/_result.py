"""What `bootstrap` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fastlearn._compat.versioned import Versioned
from fastlearn_kernels.arrays import Floats


class ConfidenceInterval(NamedTuple):
    """The ends of an interval.

    Attributes
    ----------
    low, high : float or ndarray of the statistic's shape
    """

    low: Any
    high: Any


@dataclass(eq=False)
class BootstrapResult(Versioned):
    """The result of `bootstrap`. Its numbers are floats, or arrays of the statistic's shape.

    Attributes
    ----------
    confidence_interval : ConfidenceInterval
        A named tuple of `low` and `high`.
    bootstrap_distribution : ndarray
        The statistic of each resample, along the last axis.
    standard_error : float or ndarray
        The square root of `variance`.
    estimate : float or ndarray
        The statistic of the data.
    bias : float or ndarray
        The mean of the distribution, less `estimate`.
    variance : float or ndarray
        The variance of the distribution, with one less than its size as the divisor.
    """

    confidence_interval: ConfidenceInterval
    bootstrap_distribution: Floats = field(repr=False)
    standard_error: Any
    estimate: Any
    bias: Any
    variance: Any
    # Each resample's own standard error, so that a studentised result can be extended.
    _errors: Floats | None = field(default=None, repr=False)
