"""The one module that imports private names from scikit-learn."""

from typing import Any

from sklearn.base import _fit_context as fit_context
from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils._sparse import _align_api_if_sparse as sparse_output
from sklearn.utils.multiclass import _check_partial_fit_first_call as is_first_batch
from sklearn.utils.multiclass import _ovr_decision_function as ovr_decisions
from sklearn.utils.validation import _check_categorical_features as find_categorical_features
from sklearn.utils.validation import _check_sample_weight as check_sample_weight
from sklearn.utils.validation import _num_samples as count_rows

__all__ = [
    "Interval",
    "StrOptions",
    "check_sample_weight",
    "count_rows",
    "find_categorical_features",
    "fit_context",
    "fit_sigmoid",
    "is_first_batch",
    "ovr_decisions",
    "sparse_output",
    "take_rows",
]


def fit_sigmoid(decisions: Any, signs: Any) -> Any:
    """Return Platt's A and B. The import is slow, and seldom needed."""
    from sklearn.calibration import _sigmoid_calibration

    return _sigmoid_calibration(decisions, signs)
