"""What a Pipeline tells a learner that declares `prepare_rescaled`.

The learner's pool holds what the transformers give when they are fitted on all its rows. Those of a
replicate give nearly the same: each column is stretched and shifted, a gap may be filled with another
value, and the 0/1 column of a category that the replicate lacks is left out.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from fastlearn.replicates._protocol import Query
from fastlearn_kernels.arrays import Array, Floats, Indices, Ints


class NotCoveredError(Exception):
    """Only a plain fit can do this. The message says why, as a clause that can follow "because"."""


class Rescaling(Protocol):
    """How one replicate's columns differ from the pool's, apart from their shifts.

    Attributes
    ----------
    kept : ndarray
        The columns that it has, ascending. The others are constant in its rows.
    factors : ndarray of shape (n_features,)
        What the pool's values are multiplied by. It is 1 for a column that is not kept.
    moves : ndarray of shape (n_features,)
        What is added to the filled gaps before that.
    is_unchanged : bool
        Whether nothing is scaled, and the columns are the pool's to the bit.
    """

    kept: Ints
    factors: Floats
    moves: Floats
    is_unchanged: bool

    def table(self, query: Query) -> Any:
        """Return some rows as the replicate's transformers give them.

        Parameters
        ----------
        query : Query
            The rows. The name "train" always stands for the pool's own.
        """

    def with_gaps_moved(self, table: Any, name: str) -> Any:
        """Return one of the pool's tables with `moves` added to its filled gaps.

        Parameters
        ----------
        table : array or sparse matrix
            It is not changed.
        name : str
            Which of the queries it is, or "train".
        """

    def scale(self, columns: Sequence[Array]) -> list[Array]:
        """Return what the replicate's scalers make of some values.

        Parameters
        ----------
        columns : sequence of ndarray
            For each kept column, values as `Rescaler.unscaled` gives them.
        """


class Rescaler(Protocol):
    """Fits a Pipeline's transformers to replicates. Several threads may call it at once.

    Attributes
    ----------
    moves_gaps : bool
        Whether nearly every replicate fills the gaps with values of its own.
    noise : float
        About how much the scalers round, as a share of a column's spread. Each replicate's round in
        their own way, which its factors do not tell. It is large for float32.
    """

    moves_gaps: bool
    noise: float

    @property
    def rounding(self) -> Floats:
        """For each column, how far rounding may move a value, in the pool's units."""

    def unscaled(self, name: str) -> Any:
        """Return one of the pool's tables as it is before any scaler.

        Parameters
        ----------
        name : str
            One of the queries, or "train".
        """

    def fit(
        self,
        counts: Indices,
        *,
        is_exact: bool = False,
        moments: tuple[Floats, Floats] | None = None,
    ) -> Rescaling:
        """Return a replicate's rescaling, or raise `NotCoveredError` if it changes more than that.

        Parameters
        ----------
        counts : ndarray of shape (n,)
            The replicate's.
        is_exact : bool, default=False
            Whether its tables must have the very bits of a plain fit's, which takes longer.
        moments : pair of ndarray, default=None
            The unweighted means and variances of the pool's columns in the replicate. A learner that
            has them anyway saves the scalers a pass over the rows.
        """

    def fit_block(self, all_counts: Sequence[Indices]) -> Sequence[Rescaling]:
        """Like `fit`, for several replicates. Their scalers share one pass over the rows.

        Parameters
        ----------
        all_counts : sequence of ndarray
            Each replicate's.
        """
