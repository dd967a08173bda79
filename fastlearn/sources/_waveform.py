"""Noisy blends of triangular waves."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from fastlearn.sources._base import LabelSource, check_count
from fastlearn_kernels.arrays import Array, Floats, Ints

_N_POINTS = 21
_WAVES = np.maximum(6.0 - np.abs(np.arange(1, _N_POINTS + 1) - np.array([[11], [15], [7]])), 0)
# Before the noise, each class is uniform on the line from one wave to another.
_STARTS = _WAVES[[0, 0, 1]]
_SPANS = _WAVES[[1, 2, 2]] - _STARTS


@dataclass(frozen=True, kw_only=True)
class Waveform(LabelSource):
    """Three equally likely classes, each a random blend of two of three triangular waves.

    A wave is read at 21 points, each with standard normal noise. This is the waveform problem of
    Breiman, Friedman, Olshen and Stone. Its Bayes error is 13.3%.

    Parameters
    ----------
    n_irrelevant : int, default=0
        Further features of pure noise. 19 gives the problem known as waveform-40.
    label_noise : float, default=0.0
        The probability that a label is replaced by one of the other classes.

    Attributes
    ----------
    classes : ndarray
        0, 1 and 2.

    Examples
    --------
    >>> from fastlearn.sources import Waveform
    >>> X, y = Waveform().sample(300, 0)
    >>> X.shape, Waveform().class_probabilities(X).shape
    ((300, 21), (300, 3))
    """

    n_irrelevant: int = 0
    label_noise: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(self.n_irrelevant, "n_irrelevant", 0)

    @property
    def classes(self) -> Array:
        """0, 1 and 2."""
        return np.arange(len(_STARTS))

    @property
    def _width(self) -> int:
        return _N_POINTS + self.n_irrelevant

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        labels = rng.integers(len(_STARTS), size=n)
        X = rng.standard_normal((n, self._width))
        X[:, :_N_POINTS] += _STARTS[labels] + rng.random((n, 1)) * _SPANS[labels]
        return X, labels

    def _log_joint(self, X: Floats) -> Floats:
        waves = X[:, :_N_POINTS]
        return np.column_stack(
            [_log_density(waves - start, span) for start, span in zip(_STARTS, _SPANS, strict=True)]
        )


def _log_density(offsets: Floats, span: Floats) -> Floats:
    """Integrate the noise over the line: normal across it, and a difference of Φ along it."""
    length = np.linalg.norm(span)
    along = (offsets * span).sum(axis=1) / length
    across_squared = (offsets**2).sum(axis=1) - along**2
    # Measured from the nearer end, both values of Φ are lower tails, which keep their precision.
    inside = np.minimum(along, length - along)
    near, far = log_ndtr(inside), log_ndtr(inside - length)
    density: Floats = near + np.log1p(-np.exp(far - near)) - np.log(length) - across_squared / 2
    return density
