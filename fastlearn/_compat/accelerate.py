"""Put fastlearn's twins in the place of scikit-learn's estimators."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from fastlearn._compat.twins import twin_class

_GRID_PARAMETERS = ("param_grid", "param_distributions")


def accelerate(estimator: Any) -> Any:
    """Return an unfitted clone in which each supported scikit-learn estimator is fastlearn's.

    It looks inside Pipelines, ColumnTransformers, ensembles, searches and their parameter grids.
    Parameters, metadata requests and `set_output` choices are kept. It leaves in place a subclass of
    a supported estimator, one whose parameters fastlearn cannot honour, and a frozen one.

    Parameters
    ----------
    estimator : estimator
        It is not changed.

    Returns
    -------
    estimator
        Where `n_jobs` is None, fastlearn's estimators use every core. Their random draws differ from
        scikit-learn's for the same `random_state`.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn.svm import SVC
    >>> from fastlearn import accelerate
    >>> fast = accelerate(make_pipeline(StandardScaler(), SVC(C=10)))
    >>> [type(step).__module__.partition(".")[0] for step in fast], fast[-1].C
    (['sklearn', 'fastlearn'], 10)
    """
    return clone(_with_twins(estimator, frozenset()))


accelerate.__module__ = "fastlearn"  # where users import it from
__test__ = {"accelerate": accelerate}  # doctest would now take it for another module's


def would_help(estimator: Any) -> bool:
    """Say whether `accelerate` would replace anything."""
    return _with_twins(estimator, frozenset()) is not estimator


def _with_twins(value: Any, kept: frozenset[int]) -> Any:
    """Return the value itself if nothing in it has a twin. `kept` has ids of estimators that stay."""
    if type(value) is dict:
        items = list(value.values())
        replaced = _with_twins(items, kept)
        return value if replaced is items else dict(zip(value, replaced, strict=True))
    if type(value) in (list, tuple):
        replaced = [_with_twins(each, kept) for each in value]
        is_same = all(new is old for new, old in zip(replaced, value, strict=True))
        return value if is_same else type(value)(replaced)
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        items = list(value)
        replaced = _with_twins(items, kept)
        return value if replaced is items else np.fromiter(replaced, object, len(value))
    if not _can_rebuild(value):
        return value

    params = value.get_params(deep=False)
    kept |= {id(each) for each in _needed_by_search(params)}
    replaced = _with_twins(params, kept)
    twin = None if id(value) in kept else _twin(value, replaced)
    if twin is not None:
        return twin
    changed = {name: new for name, new in replaced.items() if new is not params[name]}
    return clone(value).set_params(**changed) if changed else value


def _can_rebuild(value: Any) -> bool:
    """One that clones in a way of its own, as a frozen estimator does, is more than its parameters."""
    usual = BaseEstimator.__sklearn_clone__
    return (
        not isinstance(value, type)
        and hasattr(value, "get_params")
        and hasattr(value, "set_params")
        and getattr(type(value), "__sklearn_clone__", usual) is usual
    )


def _twin(original: Any, params: dict[str, Any]) -> Any:
    """Return the original's twin with these parameters, or None if none can honour them."""
    ours = twin_class(type(original))
    if ours is None or getattr(original, "_skl_callbacks", None):
        return None
    # A marker such as "deprecated" stands for whatever the default is.
    markers = {
        name
        for name, parameter in inspect.signature(type(original)).parameters.items()
        if isinstance(params[name], str) and params[name] == parameter.default == "deprecated"
    }
    try:
        twin = ours(**{name: value for name, value in params.items() if name not in markers})
        twin._validate_params()
    except (TypeError, ValueError):
        return None
    fresh = vars(clone(original))
    for name in fresh.keys() & {"_metadata_request", "_sklearn_output_config"}:
        setattr(twin, name, fresh[name])
    return twin


def _needed_by_search(params: dict[str, Any]) -> Iterator[Any]:
    """Yield the estimators that must stay, if these are the parameters of a search."""
    for name in _GRID_PARAMETERS:
        grids = params.get(name)
        for grid in grids if isinstance(grids, list | tuple) else [grids]:
            if isinstance(grid, Mapping):
                yield from _refusing(params.get("estimator"), grid)


def _refusing(searched: Any, grid: Mapping[str, Any]) -> Iterator[Any]:
    """Yield the estimators to which the grid gives a value that their twins cannot honour."""
    # An entry such as "model" may swap in the estimators that "model__C" then applies to.
    roots = [("", searched)]
    roots += [(f"{key}__", each) for key, values in grid.items() for each in _listed(values)]
    for prefix, root in roots:
        if not _can_rebuild(root):
            continue
        parts = [(f"{prefix}{path}__", each) for path, each in root.get_params(deep=True).items()]
        for path, part in [(prefix, root), *parts]:
            if twin_class(type(part)) is None:
                continue
            params = part.get_params(deep=False)
            trials = (
                params | {name: value}
                for name in params
                for value in _listed(grid.get(path + name))
            )
            if any(_twin(part, trial) is None for trial in trials):
                yield part


def _listed(values: Any) -> list[Any]:
    """Return a grid entry's values. A distribution has none to check."""
    return list(values) if isinstance(values, list | tuple | range | np.ndarray) else []
