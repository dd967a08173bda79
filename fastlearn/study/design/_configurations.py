"""The estimators of a study, and the points of their grids."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid


class Setting(NamedTuple):
    model: str
    varied: dict[str, Any]
    estimator: Any


class Configuration(NamedTuple):
    """One row of a study."""

    name: str
    model: str
    varied: dict[str, Any]
    estimator: Any
    train_size: int | None  # in rows
    # In `measured`: the `train_size` of the configuration that it is a stage of, and which stage.
    stage_of: tuple[int | None, int] | None = None
    # By the name of each loss under which it is the best: some features of its hardest test rows.
    hardest: dict[str, Any] | None = None


# What `decompose` has in place of a configuration.
GIVEN_PREDICTIONS = Configuration("given predictions", "", {}, None, None)


def list_settings(estimators: Any, param_grid: Any) -> list[Setting]:
    """Return a checked clone for each point of each estimator's grid."""
    if isinstance(estimators, list | tuple):
        raise TypeError("Name several estimators in a dict, as in {'tree': ..., 'knn': ...}.")
    named = (
        estimators if isinstance(estimators, Mapping) else {type(estimators).__name__: estimators}
    )
    if not named or not all(isinstance(name, str) for name in named):
        raise ValueError("estimators must be an estimator, or a dict of them by name.")
    settings = []
    for model, grid in _grids_by_model(named, param_grid).items():
        base = clone(named[model])
        if not hasattr(base, "fit") or not hasattr(type(base), "predict"):
            kind = type(base).__name__
            raise TypeError(f"A study needs an estimator with fit and predict, which {kind} lacks.")
        for varied in ParameterGrid(grid):
            estimator = clone(base).set_params(**clone(varied, safe=False)) if varied else base
            _check_parameters(estimator)
            settings.append(Setting(model, varied, estimator))
    return settings


def _grids_by_model(named: Mapping[str, Any], param_grid: Any) -> dict[str, Any]:
    def is_grid(value: Any) -> bool:
        parts = value if isinstance(value, list) and value else [value]
        return all(isinstance(each, Mapping) for each in parts)

    if not isinstance(param_grid, Mapping) or not param_grid:
        return dict.fromkeys(named, param_grid or {})
    # A list of dicts may also be the values of a parameter, such as class_weight.
    if not any(
        isinstance(each, Mapping) or (name in named and is_grid(each))
        for name, each in param_grid.items()
    ):
        return dict.fromkeys(named, param_grid)
    if unknown := [name for name in param_grid if name not in named]:
        raise ValueError(
            f"param_grid has a grid for {unknown[0]!r}, but the estimators are {list(named)}."
        )
    return {model: param_grid.get(model) or {} for model in named}


def _check_parameters(estimator: Any) -> None:
    for part in (estimator, *estimator.get_params(deep=True).values()):
        if hasattr(part, "_parameter_constraints") and not isinstance(part, type):
            part._validate_params()


def list_configurations(
    settings: Sequence[Setting], sizes: Sequence[int | None]
) -> list[Configuration]:
    """Return each setting at each size, with a name that no other has."""
    configurations, seen = [], collections.Counter[str]()
    for model, varied, estimator in settings:
        for size in sizes:
            shown = varied | ({"train_size": size} if len(sizes) > 1 else {})
            values = ", ".join(f"{name}={show_value(value)}" for name, value in shown.items())
            name = f"{model}({values})" if values else model
            seen[name] += 1
            name += f" #{seen[name]}" * (seen[name] > 1)
            configurations.append(Configuration(name, model, varied, estimator, size))
    return configurations


def show_value(value: Any) -> str:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(value, float):
        return repr(float(f"{value:.6g}"))
    return getattr(value, "__name__", None) or " ".join(repr(value).split())
