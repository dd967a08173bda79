"""Fit each step of some Pipelines once for a replicate, however many settings come after it."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastlearn._compat.scikit_learn import take_rows
from fastlearn.replicates._capabilities import shares_work
from fastlearn.replicates._members import count_members
from fastlearn.replicates._preparation import prepare_pool
from fastlearn.replicates._protocol import FittedModel, Pool, Query, Replicate, SharedFit
from fastlearn.replicates._refit import (
    Refit,
    RefitAloneError,
    aligned_probabilities,
    copy_rows,
    encoded_predictions,
    model_size,
)
from fastlearn.replicates.pipelines._blocks import Block
from fastlearn.replicates.pipelines._chains import Chain, grouped
from fastlearn.replicates.pipelines._front import REFUSALS, Front
from fastlearn.replicates.pipelines._sources import POOL
from fastlearn_kernels.arrays import Array, Floats

# Gives the rows of a query as some step gets them. The caller may overwrite them.
Reader = Callable[[Query], Any]


class Refitting:
    """The `SharedFit` of Pipelines that start alike. The front, if any, is fitted from counts."""

    block_size = 1
    refits = True

    def __init__(
        self, chains: Sequence[Chain], pool: Pool, front: Front | None, reason: str
    ) -> None:
        self._chains, self._pool, self._front, self.reason = chains, pool, front, reason
        self.positions = [each.position for each in chains]
        self._n_covered = chains[0].n_covered
        self.path = "refit" if front is None else "partly shared"

    def fit(self, replicates: Sequence[Replicate]) -> list["Joined"]:
        return [self.fit_one(each, self.reason) for each in replicates]

    def fit_one(self, replicate: Replicate, reason: str) -> "Joined":
        depth, read = 0, functools.partial(_read_pool, self._pool)
        if self._front is not None:
            try:
                blocks = self._front.fit(replicate.counts)
            except REFUSALS:
                pass  # the real transformers then do the same, or raise their own error
            else:
                depth, read = self._n_covered, functools.partial(_read_front, self._front, blocks)
        table = read(Query(POOL.name, replicate.rows()))
        try:
            parts = list(self._fit_from(depth, self._chains, table, read, replicate))
        except ValueError as error:
            if len(self._chains) == 1:
                raise
            raise RefitAloneError from error
        return Joined([([*map(self.positions.index, own)], model) for own, model in parts], reason)

    def _fit_from(
        self, depth: int, chains: Sequence[Chain], table: Any, read: Reader, replicate: Replicate
    ) -> Iterator[tuple[list[int], FittedModel]]:
        """Fit the steps from `depth` on. Yield models, each with the positions that it serves."""
        keys = [
            each.transformers[depth : depth + 1] or (each.last.prefix, type(each.last.estimator))
            for each in chains
        ]
        groups, y = grouped(chains, keys), self._pool.y[replicate.rows()]
        for group in groups:
            own = table if group is groups[-1] else copy.deepcopy(table)
            if depth == len(group[0].transformers):
                yield from self._fit_last(group, own, read, replicate)
                continue
            prefix, transformer = group[0].transformers[depth]
            fitted = replicate._replace(prefix=prefix).seeded(transformer)
            if hasattr(fitted, "fit_transform"):
                own = fitted.fit_transform(own, y)
            else:
                own = fitted.fit(own, y).transform(own)
            following = _Transformed(fitted, read, is_read_again=len(group) > 1)
            yield from self._fit_from(depth + 1, group, own, following, replicate)

    def _fit_last(
        self, chains: Sequence[Chain], table: Any, read: Reader, replicate: Replicate
    ) -> Iterator[tuple[list[int], FittedModel]]:
        pool, rows = self._pool, replicate.rows()
        weights = None if pool.sample_weight is None else pool.sample_weight[rows]
        own = pool._replace(
            X=table, y=pool.y[rows], sample_weight=weights, train_share=1.0, serves_once=True
        )
        once = Replicate(
            np.ones(len(rows), np.uint32), replicate.seed, prefix=chains[0].last.prefix
        )
        lasts, left = [each.last.estimator for each in chains], dict(enumerate(chains))
        # On its fast path, an ensemble also tells what its members predict.
        if shares_work(lasts[0]) and (len(chains) > 1 or count_members(lasts[0])):
            for shared_fit in _prepared(lasts, own, read):
                served = [left.pop(at).position for at in shared_fit.positions]
                yield served, shared_fit.fit([once])[0]
        for at, chain in left.items():
            given = table if len(chains) == 1 else copy.deepcopy(table)
            fitted = Refit(lasts[at], 0, own._replace(X=given)).fit_in_place(once)
            yield [chain.position], _Last(fitted, own._replace(X=None), read)


def _prepared(lasts: Sequence[Any], pool: Pool, read: Reader) -> list[SharedFit]:
    try:
        queries = {name: read(Query(name)) for name in pool.queries}
    except ValueError:  # such as an unknown category, in a row that may never be asked for
        return []
    return prepare_pool(lasts, pool._replace(queries=queries))


def _read_pool(pool: Pool, query: Query) -> Any:
    whole = pool.X if query.name == POOL.name else pool.queries[query.name]
    return copy_rows(whole) if query.positions is None else take_rows(whole, query.positions)


def _read_front(front: Front, blocks: list[Block], query: Query) -> Any:
    table = front.form.write(blocks, query)
    return copy.deepcopy(table) if query.positions is None and len(blocks) == 1 else table


class _Transformed:
    """The `Reader` after a fitted transformer. It remembers its last answer for the other settings."""

    def __init__(self, fitted: Any, read: Reader, *, is_read_again: bool) -> None:
        self._fitted, self._read, self._is_read_again = fitted, read, is_read_again
        self._query: Query | None = None

    def __call__(self, query: Query) -> Any:
        if not self._is_read_again:
            return self._fitted.transform(self._read(query))
        if query is not self._query:
            self._query, self._table = query, self._fitted.transform(self._read(query))
        return copy.deepcopy(self._table)


class _Last:
    """The `FittedModel` of a last step that was fitted plainly."""

    def __init__(self, estimator: Any, pool: Pool, read: Reader) -> None:
        self._estimator, self._pool, self._read = estimator, pool, read

    def sizes(self) -> list[float]:
        return [model_size(self._estimator)]

    def predict(self, query: Query) -> list[Array]:
        return [encoded_predictions(self._estimator, self._read(query), self._pool)]

    def predict_proba(self, query: Query) -> list[Floats]:
        return [aligned_probabilities(self._estimator, self._read(query), self._pool)]

    def decision_function(self, query: Query) -> list[Array]:
        return [self._estimator.decision_function(self._read(query))]

    def attribute(self, name: str) -> list[Any] | None:
        return [getattr(self._estimator, name)] if hasattr(self._estimator, name) else None


class Joined:
    """The `FittedModel` of settings whose last steps were fitted apart."""

    def __init__(self, parts: Sequence[tuple[list[int], FittedModel]], reason: str) -> None:
        """Each part is a model, with the places of the settings that it answers for."""
        self.parts, self.reason = parts, reason

    def _ask(self, method: str, *arguments: Any) -> Any:
        """Return the answers in the order of the settings, or None if some model has none."""
        answers: dict[int, Any] = {}
        for places, model in self.parts:
            if not hasattr(model, method) or (own := getattr(model, method)(*arguments)) is None:
                return None
            answers.update(zip(places, own, strict=True))
        return [answers[at] for at in sorted(answers)]

    def sizes(self) -> list[float]:
        return list(self._ask("sizes"))

    def predict(self, query: Query) -> list[Array]:
        return list(self._ask("predict", query))

    def predict_proba(self, query: Query) -> list[Floats]:
        return list(self._ask("predict_proba", query))

    def decision_function(self, query: Query) -> Any:
        return self._ask("decision_function", query)

    def attribute(self, name: str) -> Any:
        return self._ask("attribute", name)
