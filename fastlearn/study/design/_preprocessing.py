"""The `preprocess` option: a transformer that is fitted once, on the pool."""

from collections.abc import Mapping
from typing import Any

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


def preprocessed(pool: Pool, transformer: Any, seed: int) -> Pool:
    fitted = seeded_clone(transformer, seed)
    X = fitted.fit_transform(copy_rows(pool.X), pool.y)
    queries = pool.read_queries(
        lambda each: X if each is pool.X else fitted.transform(copy_rows(each))
    )
    return pool._replace(X=X, queries=queries)
