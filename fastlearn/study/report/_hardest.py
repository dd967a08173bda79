"""The test rows that the best model does worst on, and the few features that a study keeps of them."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._compat.scikit_learn import take_rows
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._results import Results
from fastlearn.study.design._preprocessing import feature_names
from fastlearn.study.report._ranking import best_of
from fastlearn_kernels.arrays import Array, Floats, Ints

_N_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 15, 16, 80
_MOST_TIES = 2000  # that are sorted into kinds of mistake
# The other test rows against which the columns of a wide table are chosen.
_N_COMPARED = 200


def losses_by_row(result: Result) -> Floats:
    """Return the loss of each test row; 0 if it was never tested, or has no weight."""
    basis = result._basis
    return np.where(basis.rows.shares > 0, basis.by_row(basis.estimate.terms["loss"]), 0)


def hardest_rows(best: Result, results: Sequence[Result]) -> Ints:
    """Return the positions in the test set of the rows with the highest loss.

    Among ties, each kind of mistake takes its turn. Within a kind, the rows that the whole study finds
    hardest come first, and chance decides the rest.
    """
    losses = losses_by_row(best)
    least = np.partition(losses, -min(_N_ROWS, len(losses)))[-min(_N_ROWS, len(losses))]
    rows = np.flatnonzero((losses >= least) & (losses > 0))
    if not len(rows):
        return rows
    rows = np.random.default_rng(0).permutation(rows)
    by_all = np.sum([losses_by_row(each)[rows] for each in results], axis=0)
    rows = rows[np.lexsort((-by_all, -losses[rows]))[:_MOST_TIES]]
    labels = (best._basis.truth.observed, best._estimate.main)
    mistakes = np.column_stack([each.reshape(len(losses), -1)[rows] for each in (losses, *labels)])
    _, kinds, sizes = np.unique(mistakes, axis=0, return_inverse=True, return_counts=True)
    kinds, turns = kinds.ravel(), np.empty(len(rows))
    turns[np.argsort(kinds, kind="stable")] = np.arange(len(rows)) - np.repeat(
        sizes.cumsum() - sizes, sizes
    )
    return rows[np.lexsort((-sizes[kinds], turns, -losses[rows]))[:_N_ROWS]]


def record_hardest(study: Results[Result], X_test: Any) -> None:
    """Keep, under each loss, some features of the best configuration's hardest rows, as text."""
    configurations, n_losses = study._state.configurations, len(study._state.losses)
    for first in range(n_losses):
        best = best_of(results := study[first::n_losses])
        rows, kept = hardest_rows(best, results), configurations[best._position]
        # X may be any object that the estimator takes. One that gives no cells must not cost the study.
        with contextlib.suppress(TypeError, ValueError, LookupError), np.errstate(all="ignore"):
            if len(rows):
                record = {best.loss_name: {"rows": rows.tolist(), **_features(X_test, rows)}}
                configurations[best._position] = kept._replace(
                    hardest=(kept.hardest or {}) | record
                )


def recorded_hardest(result: Result) -> dict[str, Any] | None:
    """Return the `rows`, and their `cells` in some `columns` of `n_columns`, if the study kept them."""
    return (result._state.configurations[result._position].hardest or {}).get(result.loss_name)


def _features(X: Any, rows: Ints) -> dict[str, Any]:
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    cells = _cells(X, rows)
    columns = np.arange(n_columns := cells.shape[1])
    if n_columns > _MOST_COLUMNS:
        columns = _telling_columns(
            cells, _cells(X, np.arange(0, n_rows, n_rows // _N_COMPARED + 1))
        )
    shown = cells[:, columns].toarray() if sparse.issparse(cells) else cells[:, columns]
    names = feature_names(X)
    return {
        "columns": [names[at] if names else f"x{at}" for at in columns],
        "n_columns": n_columns,
        "cells": [[_as_text(each) for each in row] for row in shown.tolist()],
    }


def _cells(X: Any, rows: Ints) -> Any:
    """Return some rows as [row, column]. Whatever is no table, such as a document, is one column."""
    taken = X.tocsr()[rows] if sparse.issparse(X) else take_rows(X, rows)
    if sparse.issparse(taken):
        return taken
    is_plain = isinstance(taken, np.ndarray) and taken.dtype.kind in "biuf"
    return np.asarray(taken, None if is_plain else object).reshape(len(rows), -1)


def _telling_columns(cells: Any, others: Any) -> Array:
    """Return the columns in which some rows stand out most; or the first, if not all are numbers."""
    try:
        ours, theirs = (each.astype(float) for each in (cells, others))
    except (TypeError, ValueError):
        return np.arange(_MOST_COLUMNS)
    if sparse.issparse(ours):
        merits = np.bincount(ours.indices, minlength=ours.shape[1])
    else:
        both = np.nan_to_num(np.vstack([ours, theirs]), posinf=0, neginf=0)
        spread = both.std(axis=0)
        distances = np.abs(both[: len(ours)] - both.mean(axis=0)).mean(axis=0)
        merits = distances / np.where(spread > 0, spread, np.inf)
    return np.sort(np.argsort(-merits, kind="stable")[:_MOST_COLUMNS])


def _as_text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        is_whole = float(cell).is_integer() and abs(float(cell)) < 1e15
        return "" if np.isnan(cell) else format(cell, ".0f" if is_whole else ".6g")
    text = "" if cell is None else str(cell)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 1]}…"
