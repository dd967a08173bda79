"""How trees and their ensembles read X."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from fastlearn._compat.scikit_learn import StrOptions, find_categorical_features
from fastlearn._compat.versioned import Versioned
from fastlearn._data.columns import (
    Categories,
    Encoder,
    encode_known_columns,
    find_nominal_columns,
    learn_columns,
)
from fastlearn._data.validation import check_features
from fastlearn_kernels.arrays import Array


class TreeFeatures(Versioned):
    """A mixin for estimators with `categorical_features`."""

    _feature_constraints: ClassVar[dict[str, Any]] = {
        "categorical_features": ["array-like", StrOptions({"from_dtype"}), None]
    }

    categorical_features: Any
    categories_: Categories | None
    is_categorical_: Array | None
    n_features_in_: int
    # True for an ensemble's trees, which are grown on the codes that the ensemble made.
    _borrows_categories = False

    @property
    def _preprocessor(self) -> Encoder | None:
        """The encoder of whole tables that this estimator learnt itself, if any.

        This and the next two are scikit-learn 1.10's names, which code that wraps trees relies on.
        """
        if self.categories_ is None or self._borrows_categories:
            return None
        return Encoder(self.categories_)

    @property
    def _categorical_encoder(self) -> Encoder | None:
        """The same, for a table of the categorical columns alone."""
        whole = self._preprocessor
        return whole and Encoder([each for each in whole.categories_ if each is not None])

    def _preprocess_X(self, X: Any, *, reset: bool) -> Any:
        return self._check_features(X, reset=reset)

    def _check_features(self, X: Any, *, reset: bool) -> Any:
        """Return X as numbers, with categories as their codes. `reset` learns the features."""
        if reset:
            self._learn_categories(X, self.categorical_features)
        if self.categories_ is None:
            sparse_format = "csc" if reset else "csr"
            try:
                return check_features(
                    self, X, reset=reset, sparse_format=sparse_format, allow_nan=True
                )
            except (TypeError, ValueError):
                if not (reset and hasattr(X, "columns")):
                    raise
                # Only a frame that is not all numbers has its categories found, so that one which
                # scikit-learn accepts is read as it would read it.
                if self.categorical_features is not None:
                    learn_columns(self, X, None)  # which names a column of text
                    raise
                self._learn_categories(X, find_nominal_columns(X))
                if self.categories_ is None:
                    raise
        _refuse_sparse(X)
        if reset:
            return Encoder(self.categories_).transform(X)
        return encode_known_columns(self, X, self.categories_)

    def _learn_categories(self, X: Any, named: Any) -> None:
        vars(self).pop("_borrows_categories", None)
        self.categories_ = self.is_categorical_ = None
        if named is None:
            return
        table = X if hasattr(X, "shape") else np.asarray(X, object)
        if len(table.shape) != 2:
            return  # which `check_features` refuses
        self.is_categorical_ = find_categorical_features(table, named)
        if self.is_categorical_ is not None:
            _refuse_sparse(X)
            self.categories_ = learn_columns(self, X, self.is_categorical_)

    def _lend_features(self, tree: Any) -> Any:
        """Return the tree, made ready to grow on the numbers that this ensemble made of X."""
        tree.set_params(categorical_features=self.is_categorical_)
        tree.n_features_in_ = self.n_features_in_
        tree.categories_, tree.is_categorical_ = self.categories_, self.is_categorical_
        tree._borrows_categories = True
        return tree


def _refuse_sparse(X: Any) -> None:
    if sparse.issparse(X):
        raise NotImplementedError("Categorical features not supported with sparse inputs")
