"""Turn a transformer into a *step*: a function from blocks and a sample to the blocks that it gives.

A step is planned by fitting the real transformer on a few rows, the *probe*. That checks its
parameters, resolves its columns, and shows the form of the matrix that it is given.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    Binarizer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from fastlearn._compat.scikit_learn import take_rows
from fastlearn.replicates._capabilities import capabilities_of
from fastlearn.replicates._protocol import Query
from fastlearn.replicates._refit import copy_rows
from fastlearn.replicates._rescaling import NotCoveredError
from fastlearn.replicates.pipelines import _encoders, _numeric
from fastlearn.replicates.pipelines._blocks import Block, Indicators, Numbers, are_equal_blocks
from fastlearn.replicates.pipelines._sources import POOL, Derived, Sample, label
from fastlearn.replicates.pipelines._tables import Form, Raw
from fastlearn_kernels.arrays import Array

Step = Callable[[list[Block], Sample], list[Block]]

_SCALERS = {StandardScaler: _numeric.standardise, MinMaxScaler: _numeric.stretch}
_ENCODERS = {OneHotEncoder: _encoders.one_hot, OrdinalEncoder: _encoders.ordinal}
# These learn nothing from the rows.
_STATELESS = (PolynomialFeatures, Normalizer, Binarizer)


def is_skipped(transformer: Any) -> bool:
    return transformer is None or (isinstance(transformer, str) and transformer == "passthrough")


def find_uncovered(transformer: Any) -> Any:
    """Return the transformer, or a part of it, that is of no covered class. A subclass is not."""
    kind = type(transformer)
    if kind in (Pipeline, ColumnTransformer):
        parts = transformer.steps if kind is Pipeline else transformer.transformers
        inner = [each[1] for each in parts] + [getattr(transformer, "remainder", None)]
        found = (find_uncovered(each) for each in inner if not isinstance(each, str | None))
        return next((each for each in found if each is not None), None)
    is_covered = kind in (*_SCALERS, *_ENCODERS, *_STATELESS, SimpleImputer)
    return None if is_covered or capabilities_of(transformer).prepare_transformer else transformer


class Probe(NamedTuple):
    """Some rows of the pool, as the transformers so far give them."""

    table: Any
    rows: Any
    y: Array  # of the whole pool
    names: Sequence[str]  # of the queries

    def after(self, transformer: Any) -> tuple[Any, "Probe"]:
        fitted = clone(transformer)
        table = copy_rows(self.table) if _overwrites(transformer) else self.table
        return fitted, self._replace(table=fitted.fit_transform(table, self.y[self.rows]))


def _overwrites(transformer: Any) -> bool:
    params = transformer.get_params().items()
    return any(name.rpartition("__")[2] == "copy" and not value for name, value in params)


def plan_chain(transformers: Sequence[Any], raw: Raw, probe: Probe) -> tuple[Step, Probe]:
    """Return the step that reads the user's columns and applies the transformers in turn."""
    transformers = _flattened(transformers)
    first = transformers[0] if transformers else None
    steps: list[Step] = []
    if type(first) is ColumnTransformer:
        step, probe = _plan_columns(transformers.pop(0), raw, probe)
        steps.append(step)
    else:
        is_coded = type(first) in _ENCODERS or _fills_text(first, probe)
        if not is_coded:
            Form.read(probe.table)  # which refuses text
        steps.append(functools.partial(_given, raw.levels() if is_coded else raw.numbers()))
    for transformer in transformers:
        _, following = probe.after(transformer)
        steps.append(_plan(transformer, probe))
        probe = following
    return functools.partial(_in_turn, steps), probe


def _flattened(transformers: Sequence[Any]) -> list[Any]:
    flat = []
    for each in transformers:
        if type(each) is Pipeline:
            flat += _flattened([step for _, step in each.steps])
        elif not is_skipped(each):
            flat.append(each)
    return flat


def _fills_text(transformer: Any, probe: Probe) -> bool:
    """Say whether it is an imputer that reads its columns as objects."""
    if type(transformer) is not SimpleImputer:
        return False
    return bool(np.asarray(probe.after(transformer)[1].table).dtype == object)


def _given(read: list[Block], blocks: list[Block], sample: Sample) -> list[Block]:
    return read


def _in_turn(steps: Sequence[Step], blocks: list[Block], sample: Sample) -> list[Block]:
    for step in steps:
        blocks = step(blocks, sample)
    return blocks


def _plan(transformer: Any, probe: Probe) -> Step:
    kind = type(transformer)
    if kind is ColumnTransformer:
        raise NotCoveredError("a ColumnTransformer comes after another transformer")
    if kind in _ENCODERS:
        if kind is OrdinalEncoder and (transformer.min_frequency or transformer.max_categories):
            raise NotCoveredError("OrdinalEncoder pools infrequent categories")
        return functools.partial(_ENCODERS[kind], transformer)
    if kind is SimpleImputer:
        if transformer.add_indicator or callable(transformer.strategy):
            raise NotCoveredError(
                "SimpleImputer adds indicators, or has a function as its strategy"
            )
        missing = label(transformer.missing_values)
        if _fills_text(transformer, probe) and (
            missing is np.nan or isinstance(missing, str | None)
        ):
            return functools.partial(_numeric.impute_text, transformer)
        if missing is not np.nan:
            raise NotCoveredError("SimpleImputer's missing_values is not NaN")
    form = Form.of(probe.table)
    if kind in _SCALERS:
        return functools.partial(_SCALERS[kind], transformer, form)
    if form.sparse_class is not None:
        raise NotCoveredError(f"{kind.__name__} is given a sparse matrix")
    if kind is SimpleImputer:
        return functools.partial(_numeric.impute_numbers, transformer, form)
    return _Applied(transformer, form, probe)


class _Applied:
    """A transformer whose own `transform` is called. The pool is the first sample that it gets."""

    def __init__(self, transformer: Any, form: Form, probe: Probe) -> None:
        self._transformer, self._form, self._y, self._names = (
            transformer,
            form,
            probe.y,
            probe.names,
        )
        self._is_stateless = type(transformer) in _STATELESS
        self._of_pool: list[Block] | None = None
        self._shared: Any = None  # the pool's output if it is stateless, or else its preparation

    def __call__(self, blocks: list[Block], sample: Sample) -> list[Block]:
        if self._of_pool is None:
            self._of_pool = blocks
            if self._is_stateless:
                self._shared = self._refit(blocks, sample)
            elif all(each.is_steady for each in blocks):
                prepare: Any = capabilities_of(self._transformer).prepare_transformer
                self._shared = prepare(self._transformer, self._form.write(blocks, POOL), self._y)
        if self._shared is None or not are_equal_blocks(blocks, self._of_pool):
            return self._refit(blocks, sample)
        return (
            self._shared if self._is_stateless else self._apply(self._shared(sample.counts), blocks)
        )

    def _refit(self, blocks: list[Block], sample: Sample) -> list[Block]:
        rows: Any = np.zeros(1, int) if self._is_stateless else sample.rows().positions
        table = self._form.write(blocks, Query(POOL.name, rows))
        return self._apply(clone(self._transformer).fit(table, self._y[rows]), blocks)

    def _apply(self, fitted: Any, blocks: list[Block]) -> list[Block]:
        transform = functools.partial(_transform, fitted, self._form, blocks)
        first = transform(Query(POOL.name, np.zeros(1, int)))
        is_steady = self._is_stateless and all(each.is_steady for each in blocks)
        return [Numbers(Derived(transform, self._names, is_steady), first.shape[1], first.dtype)]


def _transform(fitted: Any, form: Form, blocks: list[Block], query: Query) -> Array:
    # The copy is for a transformer that overwrites its input.
    return np.ascontiguousarray(fitted.transform(form.write(blocks, query).copy("K")))


def _plan_columns(transformer: Any, raw: Raw, probe: Probe) -> tuple[Step, Probe]:
    if transformer.transformer_weights:
        raise NotCoveredError("the ColumnTransformer has weights")
    for _, _, columns in transformer.transformers:
        if callable(columns) and type(columns) is not make_column_selector:
            raise NotCoveredError("a function chooses the ColumnTransformer's columns")
    fitted, following = probe.after(clone(transformer).set_params(n_jobs=None))
    unfitted = {name: each for name, each, _ in transformer.transformers}
    parts = []
    for name, _, columns in fitted.transformers_:
        part, own = unfitted.get(name, transformer.remainder), fitted.output_indices_[name]
        if own.start != own.stop:
            columns = columns if isinstance(columns, slice | str | int) else list(columns)
            selected = probe._replace(table=take_rows(probe.table, columns, axis=1))
            step, given = plan_chain([part], raw.select(columns), selected)
            parts.append((step, sparse.issparse(given.table)))
    if not parts:
        raise NotCoveredError("the ColumnTransformer gives no column")
    stacking = parts, transformer.sparse_threshold, fitted.sparse_output_
    return functools.partial(_side_by_side, *stacking), following


def _side_by_side(
    parts: Sequence[tuple[Step, bool]],
    sparse_threshold: float,
    is_sparse: bool,
    _: list[Block],
    sample: Sample,
) -> list[Block]:
    given = [(each, is_listed) for step, is_listed in parts for each in step([], sample)]
    if any(is_listed for _, is_listed in parts):
        n_stored = sum(
            each.count_ones(sample).sum()
            if is_listed and isinstance(each, Indicators)
            else sample.n_rows * each.width
            for each, is_listed in given
        )
        n_cells = sample.n_rows * sum(each.width for each, _ in given)
        if (n_stored / max(n_cells, 1) < sparse_threshold) != is_sparse:
            raise NotCoveredError("the ColumnTransformer's output is sparse for some rows only")
    return [each for each, _ in given]
