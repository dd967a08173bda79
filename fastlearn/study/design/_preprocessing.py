"""The `preprocess` option: a transformer that is fitted once, on the pool, unless it uses the targets."""

import contextlib
from collections.abc import Mapping
from typing import Any, NoReturn

from fastlearn._data.frames import column_names
from fastlearn.replicates import Pool
from fastlearn.replicates._refit import copy_rows
from fastlearn.replicates._seeding import seeded_clone


def check_preprocess(preprocess: Any, models: list[str]) -> dict[str, Any]:
    """Return each model's transformer, or None."""
    if isinstance(preprocess, Mapping) and (unknown := [k for k in preprocess if k not in models]):
        raise ValueError(f"preprocess names {unknown[0]!r}, but the estimators are {models}.")
    by_model = {
        model: preprocess.get(model) if isinstance(preprocess, Mapping) else preprocess
        for model in models
    }
    for each in by_model.values():
        if each is not None and not (hasattr(each, "fit_transform") and hasattr(each, "transform")):
            raise TypeError(f"preprocess must be a transformer, got {each!r}.")
    return by_model


def preprocessed(
    pool: Pool, transformer: Any, seed: int, *, may_use_targets: bool
) -> tuple[Pool, Any] | None:
    """Return the transformed pool and the fitted transformer, or None if each replicate must fit it."""
    fitted, hidden = seeded_clone(transformer, seed), _HiddenTargets()
    try:
        X = fitted.fit_transform(copy_rows(pool.X), pool.y if may_use_targets else hidden)
    except Exception:
        if may_use_targets:
            raise
        return None  # an error with another cause comes again in the first replicate
    if hidden.was_wanted:
        return None
    queries = pool.read_queries(
        lambda each: X if each is pool.X else fitted.transform(copy_rows(each))
    )
    return pool._replace(X=X, queries=queries), fitted


def feature_names(X: Any, fitted: Any = None) -> list[str] | None:
    """Return the names of a table's columns, or of those that a fitted transformer made it of."""
    names = column_names(X)
    if names is None and hasattr(fitted, "get_feature_names_out"):
        with contextlib.suppress(AttributeError):  # one of its steps may have none
            names = fitted.get_feature_names_out()
    return None if names is None else [str(each) for each in names]


class _HiddenTargets:
    """Stands in for y. Tags do not tell whether a transformer looks at it, least of all a user's own."""

    was_wanted = False

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        self.was_wanted = True
        raise TypeError("This transformer uses the targets.")

    __array__ = __len__ = __iter__ = __getitem__ = __eq__ = __ne__ = _refuse
    __hash__ = object.__hash__
