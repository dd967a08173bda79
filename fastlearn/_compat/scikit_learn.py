"""The one module that imports private names from scikit-learn."""

from typing import Any

from sklearn.base import _fit_context as fit_context
from sklearn.utils import _safe_indexing
from sklearn.utils._metadata_requests import _raise_for_params as refuse_unrouted
from sklearn.utils._param_validation import (
    HasMethods,
    Interval,
    RealNotInt,
    StrOptions,
    validate_params,
)
from sklearn.utils._sparse import _align_api_if_sparse as sparse_output
from sklearn.utils.multiclass import _check_partial_fit_first_call as is_first_batch
from sklearn.utils.validation import _check_categorical_features as find_categorical_features
from sklearn.utils.validation import _check_method_params as index_fit_params
from sklearn.utils.validation import _check_sample_weight as check_sample_weight
from sklearn.utils.validation import _num_samples as count_rows

__all__ = [
    "HasMethods",
    "Interval",
    "RealNotInt",
    "StrOptions",
    "boosting_loss",
    "check_sample_weight",
    "count_rows",
    "empty_tree",
    "find_categorical_features",
    "fit_category_encoder",
    "fit_context",
    "index_fit_params",
    "is_first_batch",
    "neighbors_marker",
    "node_dtype",
    "refuse_unrouted",
    "sparse_output",
    "take_rows",
    "validate_params",
]


def take_rows(table: Any, indices: Any, *, axis: int = 0) -> Any:
    """Index any kind of table. Rows that are listed are copied, so a step may overwrite them."""
    taken = _safe_indexing(table, indices, axis=axis)
    # pandas shares its memory if all rows are taken in order, and scikit-learn writes into that.
    is_whole = axis == 0 and hasattr(taken, "iloc") and len(taken) == len(table)
    return taken.copy() if is_whole else taken


def node_dtype() -> Any:
    from sklearn.tree._tree import NODE_DTYPE

    return NODE_DTYPE


def empty_tree(*arguments: Any) -> Any:
    from sklearn.tree._tree import Tree

    return Tree(*arguments)


def fit_category_encoder(tree_or_forest: Any, table: Any) -> None:
    tree_or_forest._preprocess_X(table, reset=True)


def boosting_loss(gradient_boosting: Any, huber_delta: float | None) -> Any:
    loss = gradient_boosting._get_loss(sample_weight=None)
    if huber_delta is not None:
        loss.closs.delta = huber_delta
    return loss


def neighbors_marker() -> Any:
    """Return the class by which other code knows an estimator with `kneighbors`. We override all of it."""
    from sklearn.neighbors._base import KNeighborsMixin

    return KNeighborsMixin
