"""What a simpler setting, a richer one or another model would gain."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

from sklearn.pipeline import Pipeline

from fastlearn._compat.twins import twin_class
from fastlearn._data.spelling import option
from fastlearn.replicates._capabilities import capacity_of
from fastlearn.study.advice._action import (
    Action,
    measured,
    probed,
    probes_of,
    shown_loss,
    unmeasured,
    why_unprobed,
)
from fastlearn.study.advice._gains import ScoredRows, loss_by_row
from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition.questions._basis import Estimated
from fastlearn.study.design._configurations import show_value
from fastlearn.study.design._description import Unsaved, describe, rebuild

_ADJECTIVES = {"simplify": "simpler", "enrich": "richer"}


def n_training_rows(result: Result) -> int:
    design = result._state.design
    return result.train_size or (len(design.pool_indices) if design else 0)


def last_step(estimator: Any) -> tuple[Any, str]:
    """Return the learner at the end of any Pipelines, and what its parameters' names start with there."""
    prefix = ""
    while type(estimator) is Pipeline:
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return estimator, prefix


def direction_of(result: Result) -> dict[str, Any] | None:
    """Return, as JSON, what the estimator's capacity says of itself, or None if none is known.

    One of scikit-learn's own classes is not probed, but its parameters mean what those of its twin do.
    """
    estimator, n_rows = result._configuration.estimator, n_training_rows(result)
    if isinstance(estimator, Unsaved):
        return probes_of(result).get("direction")
    capacity = declared = capacity_of(estimator, n_rows)
    last, prefix = last_step(estimator)
    if capacity is None and (twin := twin_class(type(last))):
        ours = twin()
        vars(ours).update(last.get_params(deep=False))
        capacity = capacity_of(ours, n_rows)
        capacity = capacity and capacity._inside(prefix)
    if capacity is None:
        return None
    return {
        "parameter": capacity.parameter,
        "grows": capacity.grows,
        "depends_on_rows": capacity.depends_on_rows,
        "is_declared": declared is not None,
        "simplify": bool(capacity.simpler),
        "enrich": bool(capacity.richer),
    }


def steps(result: Result, others: Sequence[Result], confidence: float) -> list[Action]:
    """Return `simplify` and `enrich`, from the probes or else from the user's grid."""
    if result._configuration.estimator is None:
        return [unmeasured(each, "given predictions have no settings.") for each in _ADJECTIVES]
    grid = [each for each in others if each.model == result.model and _changes(result, each)]
    direction, actions = direction_of(result), []
    for action, adjective in _ADJECTIVES.items():
        on_this_side = [each for each in grid if _action_towards(each, result, direction) == action]
        if found := _of_probes(result, action, confidence):
            actions.append(found)
        elif on_this_side:
            best, gain = _best_of_results(result, on_this_side, confidence)
            chosen = _chosen(len(on_this_side), f"{adjective} setting", " of the grid")
            evidence = f"{_shown(_changes(result, best))} {chosen}"
            actions.append(measured(action, gain, evidence, _changes(result, best)))
        elif direction and not direction[action]:
            continue  # it is as simple or as rich as it can be
        elif direction and direction["is_declared"]:
            actions.append(unmeasured(action, why_unprobed(result)))
        elif grid:
            actions.append(unmeasured(action, f"the grid has no {adjective} setting."))
        else:
            reason = (
                f"{result.model} declares no capacity setting, and the study has no grid for it. "
                f"Try some settings with {option('param_grid')}."
            )
            actions.append(unmeasured(action, reason))
    return actions


def switch(result: Result, others: Sequence[Result], confidence: float) -> list[Action]:
    rivals = [each for each in others if each.model != result.model]
    if not rivals:
        return []
    best, gain = _best_of_results(result, rivals, confidence)
    name = best._configuration.name
    evidence = f"{name}, with a loss of {shown_loss(best.loss)}, " + _chosen(
        len(rivals), "configuration", " of another model"
    )
    return [measured("switch", gain, evidence, {"name": best.name or name})]


def _of_probes(result: Result, action: str, confidence: float) -> Action | None:
    if (found := probed(result, "steps")) is None:
        return None
    record, gains = found
    if not (places := [at for at, each in enumerate(record["actions"]) if each == action]):
        return None
    best, gain = gains.among(places).best(confidence)
    changes = {record["parameter"]: rebuild(record["values"][places[best]])}
    evidence = f"{_shown(changes)} {_chosen(len(places), f'{_ADJECTIVES[action]} value', ' tried')}"
    row = measured(action, gain, evidence, changes)
    if (part := record["share_of_rows"]) == 1:
        return row
    # More rows take away the variance that a simpler setting saves, and that a richer one adds.
    evidence += f" These fits had {part:.0%} of the rows."
    shrunk = min(row.gain_low, row.gain_low * part) if action == "simplify" else row.gain_low
    return row._replace(gain_low=shrunk, evidence=evidence)


def _best_of_results(
    result: Result, rivals: Sequence[Result], confidence: float
) -> tuple[Result, Estimated]:
    rows = ScoredRows(result)
    own, *others = (loss_by_row(each, rows) for each in (result, *rivals))
    at, gain = rows.gains(result._loss, own, others).best(confidence)
    if result.n_replicates < 2:
        return rivals[at], gain
    # The paired interval also covers the replicates and the pool.
    low, high = result._estimate.difference(rivals[at]._estimate, "loss", confidence)
    return rivals[at], gain._replace(margin=max(gain.margin, float(high - low) / 2))


def _changes(result: Result, other: Result) -> dict[str, Any]:
    """Return the parameters that turn one point of a grid into another."""
    left_alone = {name: other.params[name] for name in result.varied if name in other.params}
    return {
        name: value
        for name, value in (left_alone | other.varied).items()
        if name not in result.varied or describe(value) != describe(result.varied[name])
    }


def _action_towards(other: Result, result: Result, direction: dict[str, Any] | None) -> str:
    """Along the capacity, the values say which is the simpler. Elsewhere, that is the steadier one."""
    changes = _changes(result, other)
    if direction and list(changes) == [name := direction["parameter"]] and name in result.varied:
        own, new = (
            math.inf if each is None else each for each in (result.varied[name], changes[name])
        )
        if isinstance(own, numbers.Real) and isinstance(new, numbers.Real):
            return "enrich" if (float(new) > float(own)) == direction["grows"] else "simplify"
    return "simplify" if other.variance < result.variance else "enrich"


def _shown(changes: dict[str, Any]) -> str:
    return ", ".join(f"{name}={show_value(value)}" for name, value in changes.items())


def _chosen(n_candidates: int, noun: str, where: str) -> str:
    if n_candidates == 1:
        return f"is the only {noun}{where}."
    return (
        f"is the best of {n_candidates} {noun}s{where}. The gain was measured on other test rows than "
        "those that chose it."
    )
