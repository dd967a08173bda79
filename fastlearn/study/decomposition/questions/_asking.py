"""Which questions a study asks: from its options to its settings, and from those to its collectors."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.metrics import get_scorer

from fastlearn._data.spelling import option
from fastlearn.study.decomposition._loss import Loss
from fastlearn.study.decomposition.questions._diversity import Members, has_diversity
from fastlearn.study.decomposition.questions._groups import PairedLosses
from fastlearn.study.decomposition.questions._instability import Distances
from fastlearn.study.decomposition.questions._scores import Score
from fastlearn.study.decomposition.questions._seeds import SeedSpread
from fastlearn.study.decomposition.questions._statistics import Statistic, lacks_attribute
from fastlearn.study.design._configurations import Setting
from fastlearn.study.design._options import StudyOptions
from fastlearn.study.design._truth import Truth
from fastlearn.study.engine._collectors import Collector

# Beside fewer replicates than this, or ones with less of the pool, a fit of all of it is no small extra.
_LEAST_REPLICATES, _LEAST_SHARE_OF_POOL = 10, 0.45


@dataclasses.dataclass(frozen=True)
class Functions:
    """The code of a study's statistics and scorers, by name. Only a running study has it."""

    statistics: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    scorers: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, options: StudyOptions) -> "Functions":
        scorers = _by_name(options.scoring, "scoring")
        if "train_size" in scorers:
            raise ValueError(
                "No scorer may be called 'train_size', which is a column of the scores."
            )
        statistics = _by_name(options.statistics, "statistics")
        if shared := statistics.keys() & scorers.keys():
            raise ValueError(f"{min(shared)!r} names both a statistic and a scorer. Rename one.")
        if renamed := [k for k, each in statistics.items() if isinstance(each, str) and each != k]:
            raise ValueError(
                f"statistics[{renamed[0]!r}] must be a function. List attributes by name."
            )
        return cls(
            {name: None if isinstance(each, str) else each for name, each in statistics.items()},
            {name: get_scorer(each) for name, each in scorers.items()},
        )


def _by_name(given: Any, name: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
        given = {
            each if isinstance(each, str) else getattr(each, "__name__", "score"): each
            for each in listed
        }
        if len(given) < len(listed):
            raise ValueError(
                f"{option(name)} has a name twice. List each once, or name them in a dict."
            )
    if not all(
        isinstance(k, str) and (isinstance(v, str) or callable(v)) for k, v in given.items()
    ):
        raise TypeError(
            f"{name} must list names, or be a dict of functions by name; got {given!r}."
        )
    return dict(given)


def question_settings(
    options: StudyOptions,
    functions: Functions,
    settings: Sequence[Setting],
    loss: Loss,
    truth: Truth,
    n_replicates: int,
    share_of_pool: float | None,
) -> dict[str, Any]:
    """Return the record of the questions, or say why one cannot apply.

    `share_of_pool` is what a named sampler's replicates hold of it.
    """
    estimators = [each.estimator for each in settings]
    models = ", ".join(dict.fromkeys(each.model for each in settings))
    has_ensemble = any(has_diversity(each, loss) for each in estimators)
    if options.diversity is True and not has_ensemble:
        raise ValueError(
            f"{option('diversity', True)} needs an ensemble that averages fits of one learner: a forest, "
            f"or bagging. This study has only {models}."
        )
    for name, function in functions.statistics.items():
        if function is None and all(lacks_attribute(each, name) for each in estimators):
            raise ValueError(
                f"{option('statistics')} names {name!r}, which {models} will not have."
            )
    for name, scorer in functions.scorers.items():
        for estimator in {each.model: each.estimator for each in settings}.values():
            Score(name, function=scorer, truth=truth).check(estimator)
    is_cheap = share_of_pool is None or (
        share_of_pool >= _LEAST_SHARE_OF_POOL and n_replicates >= _LEAST_REPLICATES
    )
    return {
        "n_seeds": int(options.n_seeds) if options.n_seeds > 1 else None,
        "diversity": (has_ensemble and options.diversity) or None,
        "instability": options.instability is True or (is_cheap and options.instability) or None,
        "statistics": list(functions.statistics) or None,
        "scoring": list(functions.scorers) or None,
    }


def leading_collectors(
    settings: Mapping[str, Any], losses: Sequence[Loss], truth: Truth, is_calibrated: bool
) -> list[Collector]:
    """Return those that must come first: an ensemble's predictions are a by-product of its members'."""
    if not (asked := settings.get("diversity")):
        return []
    return [Members(each, each._truth(truth), is_calibrated, asked is True) for each in losses]


def other_collectors(
    settings: Mapping[str, Any],
    functions: Functions,
    losses: Sequence[Loss],
    truth: Truth,
    *,
    is_calibrated: bool,
    has_one_model: bool,
) -> list[Collector]:
    collectors: list[Collector] = []
    if is_calibrated:
        collectors += (PairedLosses(each, truth) for each in losses)
    if n_seeds := settings.get("n_seeds"):
        collectors += (SeedSpread(each, each._truth(truth), n_seeds) for each in losses)
    if asked := settings.get("instability"):
        fits_the_pool = not is_calibrated and settings["source"] is None
        kinds = dict.fromkeys(each._takes for each in losses)
        collectors += (Distances(each, truth, fits_the_pool, asked is True) for each in kinds)
    for name in settings.get("statistics") or ():
        collectors.append(Statistic(name, functions.statistics.get(name), has_one_model))
    for name in settings.get("scoring") or ():
        collectors.append(Score(name, function=functions.scorers.get(name), truth=truth))
    return collectors
