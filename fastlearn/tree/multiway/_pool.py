"""Multiway trees in a study: the pool is encoded and ranked once, and replicates are weights."""

import copy
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

from sklearn.base import clone

from fastlearn._data.columns import infers_kinds
from fastlearn._parallel.threads import current_workers
from fastlearn.replicates import Capabilities, Pool, Query, Replicate, SharedFit, group_settings
from fastlearn.replicates._capacity import of_depth
from fastlearn.tree.multiway._builder import AFTER_GROWTH, MultiwayBuilder, rank_table
from fastlearn.tree.multiway._structure import MultiwayTree
from fastlearn_kernels.arrays import Array, Floats, Indices
from fastlearn_kernels.multiway.layout import Table


class _Prepared(NamedTuple):
    pool: Pool
    reader: Any  # an estimator that has learnt the features and classes
    table: Table
    labels: Indices
    outcomes: Array  # the classes, as the pool encodes them
    queries: dict[str, Floats]


def prepare_multiway(settings: Sequence[Any], pool: Pool) -> list[SharedFit]:
    """Share the ranks among settings that read X alike, and growth among those that grow alike."""
    if pool.y.ndim != 1:
        return []  # refitting explains that there is one output
    shared_fits: list[SharedFit] = []
    others = settings[0].get_params().keys() - {"categorical_features"}
    for alike in group_settings(settings, ignoring=others):
        reader = clone(settings[alike[0]])
        X, labels = reader._read_training_data(pool.X, pool.y)
        if _kinds_depend_on_rows(reader):
            continue
        prepared = _Prepared(
            pool,
            reader,
            rank_table(X, reader.categories_, current_workers()),
            labels,
            pool.encode(reader.classes_),
            pool.read_queries(reader._encode),
        )
        for group in group_settings([settings[at] for at in alike], ignoring=AFTER_GROWTH):
            positions = [alike[at] for at in group]
            shared_fits.append(_Trees(prepared, [settings[at] for at in positions], positions))
    return shared_fits


CAPABILITIES = Capabilities(
    prepare_multiway,
    capacity=lambda tree, n_rows: of_depth(tree.max_depth, n_rows, shares_fits=True),
    tolerance=0,
    serves_ensembles=True,
    gives_estimators=True,
    fits_one_class=True,
)


def _kinds_depend_on_rows(reader: Any) -> bool:
    """A column of numbers and text is numeric in a replicate that draws none of the text."""
    if not infers_kinds(reader.categorical_features):
        return False
    return any(
        len({isinstance(each, numbers.Number) and not isinstance(each, bool) for each in known}) > 1
        for known in reader.categories_
        if known is not None
    )


class _Trees:
    """The `SharedFit` of settings that grow the same tree."""

    block_size = 1

    def __init__(self, prepared: _Prepared, settings: list[Any], positions: list[int]) -> None:
        self._prepared, self._settings, self.positions = prepared, settings, positions

    def fit(self, replicates: Sequence[Replicate]) -> list["_Built"]:
        return [self._fit(replicate) for replicate in replicates]

    def _fit(self, replicate: Replicate) -> "_Built":
        pool, _, table, labels, outcomes, _ = self._prepared
        totals = replicate.totals(pool.sample_weight)
        counts = replicate.counts if replicate.bag is None else replicate.bag.n_drawn
        builder = MultiwayBuilder(table, labels, len(outcomes), totals, counts)
        return _Built(self._prepared, builder.build(self._settings))

    def estimator(self, model: "_Built") -> Any:
        fitted = copy.copy(self._prepared.reader).set_params(**self._settings[0].get_params())
        (fitted.tree_,) = model.trees
        return fitted


class _Built(NamedTuple):
    prepared: _Prepared
    trees: list[MultiwayTree]

    def sizes(self) -> list[float]:
        return [float(tree.n_leaves) for tree in self.trees]

    def predict(self, query: Query) -> list[Array]:
        X, outcomes = query.of(self.prepared.queries), self.prepared.outcomes
        return [outcomes[tree.predict(X).argmax(axis=1)] for tree in self.trees]

    def predict_proba(self, query: Query) -> list[Floats]:
        X, outcomes = query.of(self.prepared.queries), self.prepared.outcomes
        return [self.prepared.pool.align([tree.predict(X)], [outcomes]) for tree in self.trees]
