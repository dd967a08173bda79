"""What the two bagging estimators share."""

import functools
import numbers
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fastlearn._compat.fitting import fit_method
from fastlearn._compat.scikit_learn import (
    HasMethods,
    Interval,
    RealNotInt,
    refuse_unrouted,
    take_rows,
)
from fastlearn._compat.warnings import warn
from fastlearn._data.seeds import as_seed
from fastlearn._data.validation import check_targets, check_weights
from fastlearn._parallel.processes import Processes, count_passes, on_one_thread, processes_pay
from fastlearn._parallel.threads import Workers, serial
from fastlearn.ensemble._averaging import answer_of
from fastlearn.ensemble._bags import IndexSampler, Repeats, count_draws_of, draw_seed, member_seed
from fastlearn.ensemble._base import THREADED_WORK, Ensemble, check_warm_start
from fastlearn.ensemble._members import (
    Members,
    check_rows,
    columns_of,
    constant_classifier,
    forward_input_tags,
    is_every_column,
    on_columns,
    refuse_pairwise,
    unseeded,
)
from fastlearn.ensemble._out_of_bag import check_out_of_bag, forget_out_of_bag, set_out_of_bag
from fastlearn.ensemble._tree_sums import are_trees, mean_of_trees
from fastlearn.replicates import Pool, Query, Replicate
from fastlearn.replicates._capabilities import capabilities_of, shares_work
from fastlearn.replicates._degenerate import only_class
from fastlearn.replicates._refit import fit_clone
from fastlearn_kernels.arrays import Array, Floats, Ints


class Bagging(Ensemble, MetaEstimatorMixin, BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": [HasMethods(["fit", "predict"]), None],
        "n_estimators": [Interval(numbers.Integral, 1, None, closed="left")],
        "max_samples": [
            None,
            Interval(numbers.Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="right"),
        ],
        "max_features": [
            Interval(numbers.Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="right"),
        ],
        "bootstrap": ["boolean"],
        "bootstrap_features": ["boolean"],
        "oob_score": ["boolean"],
        "warm_start": ["boolean"],
        "n_jobs": [numbers.Integral, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    estimator: Any
    max_samples: Any
    max_features: Any
    bootstrap: bool
    bootstrap_features: bool
    oob_score: bool
    warm_start: bool
    n_jobs: int | None
    random_state: Any

    def _get_estimator(self) -> Any:
        raise NotImplementedError

    def _learn_targets(self, y: Array, is_flat: bool) -> Array:
        """Record the classes, and return the targets that members get."""
        raise NotImplementedError

    def _answer(self, member: Any, X: Any, params: Any = None) -> Floats:
        """Return the numbers, probabilities or votes that a member adds to the mean."""
        raise NotImplementedError

    def _by_vote(self) -> bool:
        return False

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit the members.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            The targets. A regressor may have several.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' chances to be drawn.
        **fit_params
            For the members' `fit`, if metadata routing is on.

        Returns
        -------
        self
        """
        fit_params = self._routed("fit", fit_params).get("fit", {})
        self._check_options(sample_weight)
        before, members = vars(self).copy(), self._kept_members()
        if len(members) == self.n_estimators:
            return self
        self.estimator_ = self._get_estimator()
        X = check_rows(self, self.estimator_, X, reset=True)
        y = self._learn_targets(check_targets(self, y, X.shape[0]), np.asarray(y).ndim == 1)
        if members:
            check_warm_start(self, before)
        self._n_samples = len(y)
        self._sample_weight = check_weights(sample_weight, X)
        self._max_samples = count_draws_of(self.max_samples, len(y), self._sample_weight)
        self._replaces, self._max_features = self.bootstrap, self._count_features(X.shape[1])

        seed = as_seed(self.random_state)
        seeds = [member_seed(seed, index) for index in range(len(members), self.n_estimators)]
        features = [self._draw_features(draw_seed(each)) for each in seeds]
        self._seeds = [*(before["_seeds"] if members else ()), *map(draw_seed, seeds)]
        self.estimators_features_ = [
            *(before["estimators_features_"] if members else ()),
            *features,
        ]
        # A lazy learner works when it predicts, and its members can share that work.
        is_lazy = capabilities_of(self.estimator_).is_lazy and self._can_share(X.shape[1])
        self._pool = (
            (take_rows(X, np.arange(len(y))), y.copy()) if is_lazy and not members else None
        )

        with self._workers(X) as workers:
            for member in self._fit_members(X, y, seeds, features, fit_params, workers):
                members.append(member)
                self._report(len(members))
            self.estimators_, self._as_fitted = members, list(members)
            forget_out_of_bag(self)
            if self.oob_score:
                self._score_out_of_bag(X, y, workers)
        return self

    def _check_options(self, sample_weight: Any) -> None:
        base = self._get_estimator()
        takes_all = isinstance(self.max_features, float) and self.max_features == 1
        if self.bootstrap_features or not takes_all:
            refuse_pairwise(base, "Here bagging draws columns")
        if not _takes_weights(base):
            refuse_pairwise(base, "Here bagging resamples the rows")
        check_out_of_bag(self)
        if self.oob_score and self.warm_start:
            raise ValueError("Out of bag estimate only available if warm_start=False")
        if sample_weight is not None and not self.bootstrap:
            warn(
                f"When fitting {type(self).__name__} with sample_weight it is recommended to use "
                "bootstrap=True, got False.",
            )

    def _count_features(self, n_features: int) -> int:
        if not isinstance(self.max_features, numbers.Integral):
            return max(int(self.max_features * n_features), 1)
        if int(self.max_features) > n_features:
            raise ValueError("max_features must be <= n_features")
        return int(self.max_features)

    def _draw_features(self, seed: int) -> Ints:
        sampler = IndexSampler(
            self.n_features_in_, self._max_features, None, self.bootstrap_features
        )
        return sampler.list_draws(seed, "features")

    def _can_share(self, n_features: int) -> bool:
        """Say whether all members are one of our learners on the same columns."""
        whole = not self.bootstrap_features and self._count_features(n_features) == n_features
        return whole and shares_work(self._get_estimator())

    def _workers(self, X: Any) -> Workers:
        is_large = X.shape[0] * X.shape[1] * self.n_estimators >= THREADED_WORK
        return Workers(self.n_jobs, worthwhile=is_large or not shares_work(self.estimator_))

    def _bag_sampler(
        self, sample_weight: Floats | None, repeats: Repeats
    ) -> Callable[[int], Replicate]:
        weights = None if sample_weight is None else repeats.expand(sample_weight)
        n_draws = count_draws_of(self.max_samples, repeats.size, weights)
        return self._bags_from(
            repeats, IndexSampler(repeats.size, n_draws, weights, self.bootstrap)
        )

    def _bags_from(self, repeats: Repeats, sampler: IndexSampler) -> Callable[[int], Replicate]:
        return functools.partial(_draw_bag, repeats, sampler, _takes_weights(self._get_estimator()))

    def _fit_members(
        self,
        X: Any,
        y: Array,
        seeds: list[int],
        features: list[Ints],
        fit_params: dict[str, Any],
        workers: Workers,
    ) -> Iterator[Any]:
        base = unseeded(self.estimator_)
        draw_bag = self._bags_from(Repeats(np.ones(len(y), np.uint32)), self._row_sampler())
        if self._can_share(X.shape[1]) and not fit_params:
            shared = Members.to_keep(base, self._pool_of(X, y, {}))
            yield from workers.stream(lambda seed: shared.estimator(draw_bag(seed)), seeds)
            return
        fit = functools.partial(_fit_member, base, X, y, draw_bag, fit_params)
        tasks = list(zip(seeds, features, strict=True))
        n_passes, n_cells = len(tasks) * count_passes(base), X.shape[0] * X.shape[1]
        if shares_work(base):
            yield from workers.stream(fit, tasks)
            return
        with Processes(workers.n_threads) as processes:
            pays = workers.n_threads > 1 and processes_pay(None, n_passes, n_cells)
            if remote := pays and processes.remote(fit):
                yield from workers.stream(remote, tasks)
                return
        with on_one_thread():
            members = [fit(task) for task in tasks]
        yield from members

    def _pool_of(self, X: Any, y: Array, queries: dict[str, Any]) -> Pool:
        classes = np.arange(self.n_classes_) if is_classifier(self) else None
        return Pool(X, y, None, queries, classes, train_share=self._max_samples / len(y))

    def _row_sampler(self) -> IndexSampler:
        return IndexSampler(self._n_samples, self._max_samples, self._sample_weight, self._replaces)

    @property
    def estimators_samples_(self) -> list[Ints]:
        """Each member's rows: ascending, with repeats."""
        check_is_fitted(self, "estimators_")
        sampler = self._row_sampler()
        return [sampler.list_draws(seed) for seed in self._seeds]

    def _score_out_of_bag(self, X: Any, y: Array, workers: Workers) -> None:
        sampler, shared = self._row_sampler(), self._lazy_answers(X)

        def answer(index: int) -> tuple[Ints, Floats]:
            rows = np.flatnonzero(sampler.draw(self._seeds[index]) == 0)
            if len(rows) == 0:
                return rows, np.empty(0)
            if shared is not None:
                return rows, shared(index, rows)
            left_out = columns_of(take_rows(X, rows), self.estimators_features_[index])
            return rows, self._answer(self.estimators_[index], left_out)

        answers = self._member_workers(workers).stream(answer, range(len(self.estimators_)))
        set_out_of_bag(self, answers, y.reshape(len(y), -1), getattr(self, "n_classes_", None))

    def _member_workers(self, workers: Workers) -> Workers:
        """Another library's estimators may not be safe on threads."""
        return workers if shares_work(self.estimator_) else Workers(1)

    def _lazy_answers(self, X: Any) -> Callable[..., Floats] | None:
        """Return a function that gives a member's answer for some rows, from one shared search."""
        if self._pool is None or list(map(id, self.estimators_)) != list(map(id, self._as_fitted)):
            return None
        members = Members.sharing(self._a_member(), self._pool_of(*self._pool, {"test": X}))
        if not members.is_shared:
            return None
        sampler = self._row_sampler()

        def answer(index: int, rows: Ints | None = None) -> Floats:
            model = members.fit(Replicate(sampler.draw(self._seeds[index]), 0))
            return answer_of(model, Query("test", rows), members.pool.classes, self._by_vote())

        return answer

    def _a_member(self) -> Any:
        """Return a member as it was fitted, whatever has since happened to `estimator`."""
        return next((each for each in self.estimators_ if shares_work(each)), self.estimator_)

    def _check_queries(self, X: Any) -> Any:
        check_is_fitted(self, "estimators_")
        return check_rows(self, self.estimator_, X, reset=False)

    def _mean_answer(self, X: Any, params: Any) -> Floats:
        X, members = self._check_queries(X), self.estimators_
        if not params and self._are_plain_trees():
            X = members[0]._check_features(X, reset=False)
            mean = mean_of_trees([each.tree_ for each in members], X, self.n_jobs)
            return mean[:, 0] if is_classifier(self) else mean[:, :, 0]
        with self._workers(X) as workers:
            shared = None if params else self._lazy_answers(X)
            if shared is not None:
                return mean_of(workers.stream(shared, range(len(members))))
        return mean_of(self._ask(X, lambda member, rows: self._answer(member, rows, params)))

    def _are_plain_trees(self) -> bool:
        """Say whether the answer is the mean of our trees' leaves, on all of X."""
        return (
            are_trees(self.estimators_)
            and is_classifier(self.estimators_[0]) == is_classifier(self)
            and not self._by_vote()
            and all(
                is_every_column(each, self.n_features_in_) for each in self.estimators_features_
            )
        )

    def _ask(self, X: Any, question: Callable[[Any, Any], Floats]) -> Iterator[Floats]:
        """Yield each member's answer for its own columns of X."""
        with self._workers(X) as workers, serial():
            yield from self._member_workers(workers).stream(
                lambda pair: question(pair[0], columns_of(X, pair[1])),
                zip(self.estimators_, self.estimators_features_, strict=False),
            )

    def _routed(self, method: str, params: dict[str, Any]) -> Any:
        """Return the keyword arguments for the members, by their method."""
        refuse_unrouted(params, self, method)
        if not get_config()["enable_metadata_routing"]:
            return {}
        routed = process_routing(self, method, **params).estimator
        return {name: each for name, each in routed.items() if each}

    def get_metadata_routing(self) -> Any:
        """Return how metadata reaches the members."""
        base, mapping = self._get_estimator(), MethodMapping()
        mapping.add(caller="fit", callee="fit")
        mapping.add(caller="decision_function", callee="decision_function")
        asked = "predict_proba" if is_classifier(self) and not self._by_vote() else "predict"
        mapping.add(caller="predict", callee=asked).add(caller="predict_proba", callee=asked)
        has_logs = asked == "predict_proba" and hasattr(base, "predict_log_proba")
        mapping.add(caller="predict_log_proba", callee="predict_log_proba" if has_logs else asked)
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=base, method_mapping=mapping)

    def __sklearn_tags__(self) -> Any:
        return forward_input_tags(super().__sklearn_tags__(), self._get_estimator())


def _takes_weights(base: Any) -> bool:
    if get_config()["enable_metadata_routing"] and not shares_work(base):
        return bool(get_routing_for_object(base).consumes("fit", ("sample_weight",)))
    return bool(has_fit_parameter(base, "sample_weight"))


def _draw_bag(repeats: Repeats, sampler: IndexSampler, as_weights: bool, seed: int) -> Replicate:
    bag = repeats.fold(sampler.draw(draw_seed(seed)))
    return Replicate(repeats.counts, seed, bag=bag) if as_weights else Replicate(bag.draws, seed)


def _fit_member(
    base: Any,
    X: Any,
    y: Array,
    draw_bag: Callable[[int], Replicate],
    fit_params: dict[str, Any],
    task: tuple[int, Ints],
) -> Any:
    seed, features = task
    replicate = draw_bag(seed)
    label = only_class(y, replicate, None) if is_classifier(base) else None
    if label is not None:
        return constant_classifier(label)
    return fit_clone(
        on_columns(base, X, features), replicate, columns_of(X, features), y, fit_params
    )


def mean_of(answers: Iterator[Floats]) -> Floats:
    total: Any = 0.0
    n_answers = 0
    for answer in answers:
        total, n_answers = total + answer, n_answers + 1
    mean: Floats = total / n_answers
    return mean
