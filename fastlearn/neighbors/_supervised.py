"""Classification and regression by neighbours, whether k is given or cross-validated."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import column_or_1d

from fastlearn._compat.scikit_learn import StrOptions
from fastlearn._data.scoring import RegressorMixin
from fastlearn._data.validation import check_real_targets, check_targets, encode_outputs
from fastlearn.neighbors import _voting
from fastlearn.neighbors._base import NeighborsBase
from fastlearn_kernels.arrays import Array, Floats


class Supervised(NeighborsBase):
    """Keeps `_targets` as [output, row]: positions among `_classes[output]`, or numbers."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NeighborsBase._parameter_constraints,
        "weights": [StrOptions({"uniform", "distance"}), callable, None],
    }

    weights: Any
    _targets: Array
    _classes: list[Array]
    _is_flat: bool

    def _fit_both(self, X: Any, y: Any) -> None:
        self._fit_rows(X)
        self._fit_targets(check_targets(self, y, self.n_samples_fit_), np.asarray(y).ndim == 1)

    def _fit_targets(self, y: Array, is_flat: bool) -> None:
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """Predict from each row's nearest training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), or None
            The rows. None predicts each training row from the others: leave-one-out.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
        """
        found = self._nearest(X)
        (predictions,) = _voting.predict(
            found, [found.rows.shape[1]], self.weights, self._targets, self._classes
        )
        return predictions[:, 0] if self._is_flat else predictions

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_targets" in state:
            sizes = [len(classes) for classes in self._classes]
            if self._targets.shape[1] != self._index.n_rows or (
                sizes and (self._targets.max(axis=1) >= sizes).any()
            ):
                raise ValueError(
                    "This saved estimator is damaged: its targets do not match its rows."
                )


class Classifier(ClassifierMixin, Supervised):
    def _fit_targets(self, y: Array, is_flat: bool) -> None:
        if y.shape[1] == 1 and not is_flat:
            column_or_1d(y, warn=True)
        self._classes, self._targets = encode_outputs(y)
        self._is_flat = y.shape[1] == 1
        self.outputs_2d_ = not self._is_flat
        self.classes_ = self._classes[0] if self._is_flat else self._classes

    def predict_proba(self, X: Any) -> Floats | list[Floats]:
        """Return each class's share of the neighbours' weight.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), or None
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_queries, n_classes), or a list of them for several outputs
            Columns follow `classes_`.
        """
        found = self._nearest(X)
        shares = _voting.shares(
            found, found.rows.shape[1], self.weights, self._targets, self._classes
        )
        return shares[0] if self._is_flat else shares

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Supervised):
    def _fit_targets(self, y: Array, is_flat: bool) -> None:
        self._targets, self._classes, self._is_flat = check_real_targets(y).T.copy(), [], is_flat
