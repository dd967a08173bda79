"""Let shap's TreeExplainer take our trees and their ensembles. Other models pass through untouched."""

import copy
import functools
from typing import Any

import numpy as np

from fastlearn._compat.twins import is_ours


def adapt() -> None:
    from shap import TreeExplainer as explainer

    start, supports = explainer.__init__, explainer.supports_model_with_masker
    explain = explainer.shap_values

    @functools.wraps(start)
    def __init__(self: Any, model: Any, *args: Any, **kwargs: Any) -> None:
        readable = _readable(model)
        start(self, readable, *args, **kwargs)
        self._needs_ranks = readable is not model and self.feature_perturbation == "interventional"

    @functools.wraps(supports)
    def supports_model_with_masker(model: Any, masker: Any) -> Any:
        return supports(_readable(model), masker)

    @functools.wraps(explain)
    def shap_values(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if getattr(self, "_needs_ranks", False):
            self, X = _on_ranks(self, X)
        return explain(self, X, *args, **kwargs)

    explainer.__init__, explainer.shap_values = __init__, shap_values
    explainer.supports_model_with_masker = staticmethod(supports_model_with_masker)


def _readable(model: Any) -> Any:
    if not is_ours(model):
        return model
    from sklearn.utils.validation import check_is_fitted

    from fastlearn._tools._tree_sums import describe

    if hasattr(model, "fit"):
        check_is_fitted(model)
    return describe(model) or model


def _on_ranks(explainer: Any, X: Any) -> tuple[Any, Any]:
    """Return the explainer and the rows, with each value replaced by the number of thresholds under it.

    With background data, shap rounds the thresholds to float32, and rows near one would go the wrong
    way. Ranks take the same ways as the values, and lose nothing in float32.
    """
    ranked, trees = copy.copy(explainer), copy.copy(explainer.model)
    ranked.model, ranked.data = trees, np.array(explainer.data, np.float64)
    trees.thresholds, X = trees.thresholds.copy(), np.array(X, np.float64)
    is_split = trees.children_left >= 0
    features, thresholds = trees.features[is_split], trees.thresholds[is_split]
    for feature in np.unique(features):
        is_on_feature = features == feature
        cuts, thresholds[is_on_feature] = np.unique(thresholds[is_on_feature], return_inverse=True)
        for rows in (ranked.data, X):
            values = rows[..., feature]
            rows[..., feature] = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))
    trees.thresholds[is_split] = thresholds
    return ranked, X
