"""Digits on a faulty seven-segment display."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from fastlearn.sources._base import LabelSource, check_amount, check_count
from fastlearn_kernels.arrays import Array, Floats, Ints

# [digit, segment]: top, upper left, upper right, middle, lower left, lower right, bottom.
_LIT = np.array(
    [
        [1, 1, 1, 0, 1, 1, 1],
        [0, 0, 1, 0, 0, 1, 0],
        [1, 0, 1, 1, 1, 0, 1],
        [1, 0, 1, 1, 0, 1, 1],
        [0, 1, 1, 1, 0, 1, 0],
        [1, 1, 0, 1, 0, 1, 1],
        [1, 1, 0, 1, 1, 1, 1],
        [1, 0, 1, 0, 0, 1, 0],
        [1, 1, 1, 1, 1, 1, 1],
        [1, 1, 1, 1, 0, 1, 1],
    ],
    bool,
)
_N_DIGITS, _N_SEGMENTS = 10, 7


@dataclass(frozen=True, kw_only=True)
class LED(LabelSource):
    """Ten equally likely digits, on a display whose seven segments each fail now and then.

    This is the digit problem of Breiman, Friedman, Olshen and Stone. Its Bayes error is 26.0%.

    Parameters
    ----------
    segment_noise : float, default=0.1
        The probability that a segment shows the opposite of what it should.
    n_irrelevant : int, default=0
        Further features that are fair coins. 17 gives the problem known as LED-24.
    label_noise : float, default=0.0
        The probability that a label is replaced by one of the other classes.

    Attributes
    ----------
    classes : ndarray
        The digits 0 to 9.
    """

    segment_noise: float = 0.1
    n_irrelevant: int = 0
    label_noise: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_amount(self.segment_noise, "segment_noise", 1)
        check_count(self.n_irrelevant, "n_irrelevant", 0)

    @property
    def classes(self) -> Array:
        """The digits 0 to 9."""
        return np.arange(_N_DIGITS)

    @property
    def _width(self) -> int:
        return _N_SEGMENTS + self.n_irrelevant

    def _draw(self, n: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        digits = rng.integers(_N_DIGITS, size=n)
        shown = _LIT[digits] ^ (rng.random((n, _N_SEGMENTS)) < self.segment_noise)
        coins = rng.integers(2, size=(n, self.n_irrelevant))
        return np.hstack([shown, coins], dtype=np.float64), digits

    def _log_joint(self, X: Floats) -> Floats:
        if ((X != 0) & (X != 1)).any():
            raise ValueError("The features of LED are 0 or 1, but X holds other values.")
        # From whole counts, so that equally likely digits tie exactly.
        n_faults = (X[:, None, :_N_SEGMENTS] != _LIT).sum(axis=2)
        log_joint: Floats = xlogy(n_faults, self.segment_noise)
        log_joint += xlogy(_N_SEGMENTS - n_faults, 1 - self.segment_noise)
        return log_joint
