"""Make one study of several that were run on the same draws."""

import collections
import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastlearn.study._study import Decomposition, Study
from fastlearn.study.decomposition._state import StudyState, settings_of
from fastlearn.study.design._configurations import Configuration

_DRAWS = ("seed", "source", "sampler", "sampler_options", "n_rows", "n_test", "n_replicates")


def join_studies(studies: Any) -> Study:
    """Join separate studies on the same draws, so that they can be compared, drawn and saved as one.

    They need the same seed, sampler, test rows, losses and number of replicates. Their features may
    differ, as when one leaves a column out; the rows must then be the same ones, in the same order.

    Parameters
    ----------
    studies : list or dict of Study or Decomposition
        The keys of a dict rename a study's one model, or stand before the names of its several.

    Returns
    -------
    Study
        Predictions and training losses are kept if all the studies have them.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastlearn import bias_variance
    >>> from fastlearn.study import join_studies
    >>> from fastlearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> whole = bias_variance(DecisionTreeClassifier(), X, y, random_state=0)
    >>> sepals = bias_variance(DecisionTreeClassifier(), X[:, :2], y, random_state=0)
    >>> study = join_studies({"all": whole, "sepals": sepals})
    >>> bool(study.compare("sepals", "all").loc["loss", "low"] > 0)
    True
    """
    if not isinstance(studies, Mapping | list | tuple) or not studies:
        raise TypeError("join_studies takes a list or a dict of one or more studies or results.")
    named = studies.items() if isinstance(studies, Mapping) else ((None, each) for each in studies)
    states = [_renamed(_state_of(each), name) for name, each in named]
    for at, state in enumerate(states[1:], start=2):
        if difference := _difference(states[0], state):
            raise ValueError(f"Study {at} was not run on the draws of the first: {difference}.")
    states = _with_distinct_models(states)
    joined = dataclasses.replace(
        states[0],
        settings=_settings_of(states),
        configurations=[each for state in states for each in state.configurations],
        notes=list(dict.fromkeys(note for state in states for note in state.notes)),
        feature_names={k: v for state in states for k, v in state.feature_names.items()},
    )
    collectors = joined.collectors()
    joined.totals = [
        dataclasses.replace(
            totals,
            sums={each.name: totals.sums.get(each.name) or each.start() for each in collectors},
        )
        for state in states
        for totals in state.totals
    ]
    return Study(joined)


def _state_of(study: Any) -> StudyState:
    if isinstance(study, Decomposition):
        state = study._state.select([study._position], study._loss)
    elif isinstance(study, Study):
        state = study._state
    else:
        raise TypeError(
            f"Only a Study or a Decomposition can be joined, got {type(study).__name__}."
        )
    if any(each.estimator is None for each in state.configurations):
        raise ValueError(
            "A decomposition of given predictions has no draws, so it cannot be joined."
        )
    return state


def _difference(first: StudyState, other: StudyState) -> str | None:
    for name in (*_DRAWS, *settings_of(first.losses)):
        if (ours := first.settings.get(name)) != (theirs := other.settings.get(name)):
            return f"its {name} is {theirs!r}, not {ours!r}"

    def tables(state: StudyState) -> dict[str, list[Any]]:
        design = state.design
        folds = design and getattr(design.sampler, "planes", None)
        return {
            "its test rows or their targets differ": [*state.truth, state.test_indices],
            "its pool or its splits differ": (
                [design.pool_indices, design.groups, design.units.strata, folds] if design else []
            ),
        }

    for (problem, ours), theirs in zip(tables(first).items(), tables(other).values(), strict=True):
        if not all(map(np.array_equal, ours, theirs)):
            return problem
    return None


def _renamed(state: StudyState, name: str | None) -> StudyState:
    if name is None:
        return state
    models = {each.model for each in state.configurations}
    return _with_models(
        state, {each: f"{name} {each}" if len(models) > 1 else str(name) for each in models}
    )


def _with_models(state: StudyState, new: Mapping[str, str]) -> StudyState:
    def renamed(each: Configuration) -> Configuration:
        model = new[each.model]
        return each._replace(name=model + each.name.removeprefix(each.model), model=model)

    def by_new_name(by_model: Mapping[str, Any] | None) -> dict[str, Any]:
        return {new[model]: each for model, each in (by_model or {}).items() if model in new}

    return dataclasses.replace(
        state,
        settings=state.settings | {"preprocess": by_new_name(state.settings.get("preprocess"))},
        configurations=list(map(renamed, state.configurations)),
        feature_names=by_new_name(state.feature_names),
    )


def _with_distinct_models(states: list[StudyState]) -> list[StudyState]:
    """Number a model whose name is taken, unless it only adds settings on the same data."""
    taken: dict[str, set[str]] = collections.defaultdict(set)  # the names of each model's results
    data: dict[str, Any] = {}
    distinct = []
    for state in states:
        new = {}
        for model in dict.fromkeys(each.model for each in state.configurations):
            names = {
                each.name.removeprefix(model)
                for each in state.configurations
                if each.model == model
            }
            seen = (
                state.settings.get("fingerprint"),
                (state.settings.get("preprocess") or {}).get(model),
            )
            numbered = (f"{model} #{n}" if n > 1 else model for n in itertools.count(1))
            new[model] = next(
                k for k in numbered if not taken[k] & names and data.get(k, seen) == seen
            )
            taken[new[model]] |= names
            data[new[model]] = seen
        distinct.append(_with_models(state, new))
    return distinct


def _settings_of(states: list[StudyState]) -> dict[str, Any]:
    def all_of(name: str) -> list[Any]:
        return [each.settings.get(name) for each in states]

    def union(name: str) -> list[Any]:
        return list(dict.fromkeys(item for each in all_of(name) for item in each or ()))

    settings: dict[str, Any] = states[0].settings | {
        **{name: all(all_of(name)) for name in ("keep_predictions", "return_train_loss")},
        **{name: union(name) or None for name in ("statistics", "scoring")},
        **{name: next(filter(None, all_of(name)), None) for name in ("diversity", "instability")},
        "n_seeds": max(filter(None, all_of("n_seeds")), default=None),
        "preprocess": {k: v for each in all_of("preprocess") for k, v in each.items()} or None,
        "remarks": union("remarks"),
    }
    if len(set(all_of("fingerprint"))) > 1:
        settings["fingerprint"] = None
        settings["remarks"].append(
            "These studies were joined, and their data differ. They are paired only if each row is the "
            "same example in all."
        )
    return settings
