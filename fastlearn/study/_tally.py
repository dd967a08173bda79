"""What a study keeps of one configuration's replicates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastlearn._warnings import warn
from fastlearn.study._losses import TERMS, LogLoss, Loss, Terms
from fastlearn.study._truth import Truth
from fastlearn_kernels.arrays import Array, Ints

# Replicate b is summed in group b mod this. Intervals come from the differences between groups.
N_GROUPS = 8
# The clip matters once this share of the log loss comes from clipped probabilities.
_CLIPPED_SHARE = 0.01


class Figures(NamedTuple):
    """What is measured of a replicate besides its predictions, or the totals over several."""

    fit_time: float = 0.0
    predict_time: float = 0.0
    model_size: float = 0.0
    train_loss: float = 0.0
    n_degenerate: float = 0


def _prediction_shape(loss: Loss, truth: Truth) -> tuple[int, ...]:
    if loss._takes == "probabilities":
        assert truth.classes is not None
        return (*truth.observed.shape, len(truth.classes))
    return truth.observed.shape


def tally_bytes(loss: Loss, truth: Truth, n_kept: int) -> int:
    """Return the memory for a tally and its result, with the predictions of `n_kept` replicates."""
    one_row = loss._start(N_GROUPS, truth._replace(observed=truth.observed[:1]))[0].nbytes
    # Labels are kept as codes, and again as they are shown.
    cell = (
        4 + truth.classes.itemsize if loss._takes == "labels" and truth.classes is not None else 8
    )
    kept = n_kept * math.prod(_prediction_shape(loss, truth)) * cell
    return len(truth.observed) * one_row + truth.observed.size * 8 * len(TERMS) + kept


class Tally:
    """Takes replicates in order, so that its bits do not depend on who fitted them or when."""

    def __init__(self, loss: Loss, truth: Truth) -> None:
        self.loss, self.truth, self.n_replicates = loss, truth, 0
        self.sums, self.notes = loss._start(N_GROUPS, truth)
        self.totals, self.path = Figures(), ""
        self.kept: Array | None = None  # [replicate, row, ...], with -1 or NaN where not tested

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        return _prediction_shape(self.loss, self.truth)

    def restore(
        self,
        n_replicates: int,
        sums: Array,
        notes: Array,
        kept: Array | None,
        totals: Figures,
        path: str,
    ) -> None:
        """Take over a saved tally. A kernel writes to the sums, so their shape is checked."""
        fits = sums.shape == self.sums.shape and sums.dtype.kind == self.sums.dtype.kind
        fits &= kept is None or kept.shape == (n_replicates, *self.prediction_shape)
        if not fits or notes.shape != self.notes.shape or not n_replicates >= 0:
            raise ValueError("its tallies do not fit its test rows")
        self.n_replicates, self.notes, self.kept = n_replicates, notes, kept
        self.sums = np.require(sums, sums.dtype.newbyteorder("="), ["C", "W"])
        self.totals, self.path = totals, path

    def keep(self, n_replicates: int) -> None:
        """Make room to keep the predictions of this many replicates in all."""
        shape, earlier = (n_replicates, *self.prediction_shape), self.kept
        is_coded = self.loss._takes == "labels"
        self.kept = np.full(shape, -1, np.int32) if is_coded else np.full(shape, np.nan)
        if earlier is not None:
            self.kept[: self.n_replicates] = earlier[: self.n_replicates]

    def add(
        self, predictions: Array, tested: Ints | None = None, figures: Sequence[float] = ()
    ) -> None:
        """Count the next replicate's predictions, for all rows or for those `tested`."""
        rows = cases = slice(None) if tested is None else tested
        if tested is not None and self.truth.observed.ndim == 2:
            n_outputs = self.truth.observed.shape[1]
            cases = (tested[:, None] * n_outputs + np.arange(n_outputs)).ravel()
        if self.sums.dtype == np.uint16 and self.n_replicates >= N_GROUPS * (2**16 - 1):
            self.sums = self.sums.astype(np.uint32)
        if len(predictions):
            sums = self.sums[self.n_replicates % N_GROUPS]
            self.loss._add(sums, self.notes, cases, predictions, self.truth)
        if self.kept is not None:
            self.kept[self.n_replicates, rows] = predictions
        if figures:
            self.totals = Figures(*map(sum, zip(self.totals, figures, strict=True)))
        self.n_replicates += 1

    def split(self, groups: Sequence[int] = range(N_GROUPS)) -> tuple[Array, Array, Terms]:
        """Return which rows some groups have tested, and their main predictions and terms.

        Those two are by [row, output], and are meaningless for the other rows.
        """
        sums = np.zeros(self.sums.shape[1:], np.promote_types(self.sums.dtype, np.int64))
        for group in groups:
            sums += self.sums[group]
        with np.errstate(invalid="ignore", divide="ignore"):
            main, terms = self.loss._split(sums, self.notes, self.truth)
        shape = (len(self.truth.observed), -1)
        is_tested = self.loss._count(sums).reshape(shape)[:, 0] > 0
        return is_tested, main.reshape(shape), {k: v.reshape(shape) for k, v in terms.items()}

    def warn_of_clipping(self, loss: float, subject: str | None) -> None:
        if isinstance(self.loss, LogLoss):
            counts = self.sums[:, 0].sum(axis=0)
            clipped = np.mean(self.notes[counts > 0] / counts[counts > 0])
            if clipped > _CLIPPED_SHARE * loss:
                share, subject = min(clipped / loss, 1), subject or "these predictions"
                warn(
                    f"{share:.0%} of the log loss of {subject} comes from probabilities that were "
                    f"raised to clip={self.loss.clip:g}, so its terms depend on that number. "
                    "Set it with LogLoss(clip=...), or use loss='brier'.",
                )
