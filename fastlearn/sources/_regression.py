"""Known curves with normal noise."""

from dataclasses import dataclass

import numpy as np

from fastlearn.sources._base import CurveSource, check_count
from fastlearn_kernels.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class Friedman1(CurveSource):
    """Friedman's first problem: 10 sin(π x₀ x₁) + 20 (x₂ − ½)² + 10 x₃ + 5 x₄, plus noise.

    Parameters
    ----------
    n_features : int, default=10
        Each is uniform on [0, 1]. Those after the fifth are irrelevant.
    noise : float, default=1.0
        The standard deviation of the normal noise.
    """

    n_features: int = 10
    noise: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(self.n_features, "n_features", 5)

    @property
    def _width(self) -> int:
        return self.n_features

    def _curve(self, X: Floats) -> Floats:
        x = X.T
        curve: Floats = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2
        curve += 10 * x[3] + 5 * x[4]
        return curve


@dataclass(frozen=True, kw_only=True)
class Sine(CurveSource):
    """sin(2πx) plus noise, for one feature that is uniform on [0, 1].

    Parameters
    ----------
    noise : float, default=0.3
        The standard deviation of the normal noise.

    Examples
    --------
    >>> from fastlearn.sources import Sine
    >>> Sine().mean([[0.25]]), Sine().variance([[0.25]])
    (array([1.]), array([0.09]))
    """

    noise: float = 0.3

    @property
    def _width(self) -> int:
        return 1

    def _curve(self, X: Floats) -> Floats:
        return np.sin(2 * np.pi * X[:, 0])
