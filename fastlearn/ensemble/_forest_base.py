"""What the four forests share.

They subclass their namesakes because the ecosystem checks `isinstance`, and run none of their
fitting or prediction code.
"""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import sparse_output
from fastlearn._compat.warnings import warn
from fastlearn._data.scoring import RegressorMixin
from fastlearn._data.seeds import as_seed
from fastlearn._data.validation import (
    check_real_targets,
    check_targets,
    check_weights,
    encode_outputs,
)
from fastlearn._parallel.threads import Workers
from fastlearn.ensemble._bags import IndexSampler, Repeats, count_draws_of, member_seed
from fastlearn.ensemble._base import THREADED_WORK, Ensemble, check_warm_start
from fastlearn.ensemble._forest_bags import ForestBags
from fastlearn.ensemble._out_of_bag import forget_out_of_bag, set_out_of_bag
from fastlearn.ensemble._tree_sums import mean_of_trees
from fastlearn.replicates import Pool
from fastlearn.replicates._preparation import are_equal
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from fastlearn.tree.cart._conversion import convert_tree, start_twin
from fastlearn.tree.cart._features import TreeFeatures
from fastlearn.tree.cart._pool import RankedPool, Trees
from fastlearn.tree.cart._queries import Queries
from fastlearn_kernels.arrays import Array, Floats, Ints


class Forest(Ensemble, TreeFeatures):
    _splitter: ClassVar[str]
    estimator_params = (
        "criterion",
        "max_depth",
        "min_samples_split",
        "min_samples_leaf",
        "min_weight_fraction_leaf",
        "max_features",
        "max_leaf_nodes",
        "min_impurity_decrease",
        "ccp_alpha",
        "monotonic_cst",
        "categorical_features",
    )

    criterion: str
    bootstrap: bool
    max_samples: Any
    oob_score: Any
    warm_start: bool
    random_state: Any
    n_jobs: int | None
    n_features_in_: int

    @property
    def estimator(self) -> Any:
        """An unfitted tree of the forest's kind."""
        learner = (
            DecisionTreeClassifier if isinstance(self, ForestClassifier) else DecisionTreeRegressor
        )
        return learner(splitter=self._splitter)

    def _tree(self) -> Any:
        return self.estimator.set_params(
            **{name: getattr(self, name) for name in self.estimator_params}
        )

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. A dense X may hold NaN.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            With `bootstrap`, the rows' chances to be drawn. Without it, their weights.

        Returns
        -------
        self
        """
        if sparse.issparse(y):
            raise ValueError("sparse multilabel-indicator for y is not supported.")
        before, trees = vars(self).copy(), self._kept_members()
        if len(trees) == self.n_estimators and (not self.oob_score or "oob_score_" in before):
            return self
        checked = self._check_features(X, reset=True)
        targets = check_targets(self, y, checked.shape[0])
        if targets.shape[1] == 1 and np.asarray(y).ndim == 2:
            column_or_1d(targets, warn=True)
        truth = self._learn_targets(targets)
        if trees:
            self._check_warm_start(before)
        bags = ForestBags(self, targets, truth.T, check_weights(sample_weight, checked))
        repeats = Repeats(np.ones(len(truth), np.uint32))
        self.estimator_ = self.estimator
        self._n_samples, self._sample_weight = repeats.size, bags.weigh(repeats)
        n_draws = count_draws_of(self.max_samples, repeats.size, self._sample_weight)
        self._n_samples_bootstrap = n_draws if self.bootstrap else None
        draw_bag = bags.bag_sampler(repeats, self._sample_weight, n_draws)
        seed = as_seed(self.random_state)

        with self._workers(checked.size) as workers:
            shared_fit = self._prepare_trees(checked, truth, workers)

            def grow(index: int) -> Any:
                return shared_fit.estimator(shared_fit.fit([draw_bag(member_seed(seed, index))])[0])

            for tree in workers.stream(grow, range(len(trees), self.n_estimators)):
                trees.append(tree)
                self._report(len(trees))
            self.estimators_ = trees
            forget_out_of_bag(self)
            if self.oob_score:
                self._set_oob_score_and_attributes(checked, truth, workers)
        return self

    def _workers(self, n_cells: int) -> Workers:
        return Workers(self.n_jobs, worthwhile=n_cells * self.n_estimators >= THREADED_WORK)

    def _learn_targets(self, y: Array) -> Array:
        """Record the outputs and classes, and return y as class positions or numbers."""
        self.n_outputs_ = y.shape[1]
        if not is_classifier(self):
            values = check_real_targets(y)
            if self.criterion == "poisson" and not values.any():
                raise ValueError(
                    "Sum of y is not strictly positive which is necessary for Poisson regression."
                )
            return values
        classes, codes = encode_outputs(y)
        sizes = [len(each) for each in classes]
        self.classes_: Any = classes[0] if self.n_outputs_ == 1 else classes
        self.n_classes_: Any = sizes[0] if self.n_outputs_ == 1 else sizes
        return codes.T

    def _check_warm_start(self, before: dict[str, Any]) -> None:
        check_warm_start(self, before)
        if isinstance(getattr(self, "class_weight", None), str):
            warn(
                'class_weight presets "balanced" or "balanced_subsample" are not recommended for '
                "warm_start if the fitted data differs from the full dataset. Pass the weights "
                "that compute_class_weight gives for the full dataset.",
            )

    def _prepare_trees(self, X: Any, truth: Array, workers: Workers) -> Trees:
        # As in scikit-learn, the trees know no feature names, and their classes are 0.0, 1.0, ...
        tree = self._lend_features(self._tree())
        pool = Pool(X, truth.astype(np.float64), None, {}, None)
        return Trees([tree], [0], RankedPool(tree, X, pool, workers))

    def _set_oob_score_and_attributes(self, X: Any, truth: Array, workers: Workers) -> None:
        n_classes = max(np.atleast_1d(self.n_classes_)) if is_classifier(self) else None
        if n_classes and n_classes > 2 and self.n_outputs_ > 1:
            raise ValueError(
                "The type of target cannot be used to compute OOB estimates. Got "
                "multiclass-multioutput; several outputs must be numbers or have two classes."
            )
        sampler, X = self._row_sampler(), X.tocsr() if sparse.issparse(X) else X

        def answer(tree: Any) -> tuple[Ints, Floats]:
            rows = np.flatnonzero(sampler.draw(tree.random_state) == 0)
            leaves = Queries(X[rows]).leaves(tree.tree_._route(), Workers(1))
            return rows, tree.tree_.value.take(leaves, axis=0)

        metric = self.oob_score if callable(self.oob_score) else None
        set_out_of_bag(self, workers.stream(answer, self.estimators_), truth, n_classes, metric)

    def _row_sampler(self) -> IndexSampler:
        assert self._n_samples_bootstrap is not None
        return IndexSampler(self._n_samples, self._n_samples_bootstrap, self._sample_weight)

    @property
    def estimators_samples_(self) -> list[Ints]:
        """Each tree's rows: ascending, with repeats."""
        check_is_fitted(self, "estimators_")
        if self._n_samples_bootstrap is None:
            return [np.arange(self._n_samples, dtype=np.int32) for _ in self.estimators_]
        sampler = self._row_sampler()
        return [sampler.list_draws(tree.random_state).astype(np.int32) for tree in self.estimators_]

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the decrease in impurity, averaged over the trees."""
        check_is_fitted(self, "estimators_")
        total: Floats = np.sum([tree.feature_importances_ for tree in self.estimators_], axis=0)
        return total / total.sum() if total.any() else total

    def _validate_X_predict(self, X: Any) -> Any:
        check_is_fitted(self, "estimators_")
        for tree in self.estimators_:
            if tree.categories_ is not self.categories_ and not are_equal(
                tree.categories_, self.categories_
            ):
                raise ValueError("A tree of this forest was grown on other categories.")
        return self._check_features(X, reset=False)

    def _mean(self, X: Any) -> Floats:
        """Return the mean of the trees' leaves, as [row, output, class]."""
        X = self._validate_X_predict(X)
        return mean_of_trees([each.tree_ for each in self.estimators_], X, self.n_jobs)

    def apply(self, X: Any) -> Ints:
        """Return the leaf that each row reaches in each tree, as (n_samples, n_estimators).

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        X = self._validate_X_predict(X)
        with self._workers(X.shape[0]) as workers:
            return np.transpose(workers.map(lambda each: each.tree_.apply(X), self.estimators_))

    def decision_path(self, X: Any) -> tuple[Any, Ints]:
        """Return a sparse matrix of the nodes that each row passes, and each tree's first column.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        X = self._validate_X_predict(X)
        with self._workers(X.shape[0]) as workers:
            paths = workers.map(lambda each: each.tree_.decision_path(X), self.estimators_)
        starts = np.cumsum([0, *(each.shape[1] for each in paths)])
        return sparse_output(sparse.hstack(paths, format="csr")), starts

    def to_sklearn(self, *, approximate: bool = False) -> Any:
        """Return this fitted forest as scikit-learn's own estimator, for tools such as shap.

        It predicts the same, but for new values within float32's rounding of a threshold. It cannot
        tell which rows its trees were grown on.

        Parameters
        ----------
        approximate : bool, default=False
            Accept splits between values that are equal once scikit-learn has made them float32.

        Raises
        ------
        ValueError
            If scikit-learn cannot express a tree.
        """
        check_is_fitted(self, "estimators_")
        twin = start_twin(self)
        twin.estimator_ = twin.estimator
        names = getattr(self, "feature_names_in_", None)
        twin.estimators_ = [convert_tree(each, approximate, names) for each in self.estimators_]
        for tree in twin.estimators_:
            tree._preprocessor = None  # the forest encodes the categories for them
        return twin


class ForestClassifier(Forest):
    def predict_proba(self, X: Any) -> Floats | list[Floats]:
        """Return the mean of the trees' class probabilities; a list of them for several outputs.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        mean = self._mean(X)
        sizes = np.atleast_1d(self.n_classes_)
        shares = [mean[:, output, :size] for output, size in enumerate(sizes)]
        return shares[0] if self.n_outputs_ == 1 else shares

    def predict_log_proba(self, X: Any) -> Floats | list[Floats]:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        shares = self.predict_proba(X)
        return [np.log(each) for each in shares] if isinstance(shares, list) else np.log(shares)

    def predict(self, X: Any) -> Array:
        """Return each row's most probable class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        codes = self._mean(X).argmax(axis=2)
        if self.n_outputs_ == 1:
            labels: Array = self.classes_.take(codes[:, 0])
            return labels
        return np.stack([each.take(codes[:, at]) for at, each in enumerate(self.classes_)], axis=1)


class ForestRegressor(Forest, RegressorMixin):
    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        super()._keep_parameters(arguments)
        if isinstance(self.criterion, str) and self.criterion == "friedman_mse":
            warn(
                'criterion="friedman_mse" is deprecated. Use "squared_error", which is the same.',
                FutureWarning,
            )
            self.criterion = "squared_error"

    def predict(self, X: Any) -> Floats:
        """Return the mean of the trees' predictions.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        """
        mean = self._mean(X)
        return mean[:, 0, 0] if self.n_outputs_ == 1 else mean[:, :, 0]

    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Floats:
        sums = np.zeros(len(grid))
        for tree in self.estimators_:
            tree.tree_.compute_partial_dependence(grid, target_features, sums)
        return sums / len(self.estimators_)
