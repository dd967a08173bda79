"""Run the command's models as one study."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fastlearn.cli._encoding import TableEncoder, check_one_hot
from fastlearn.cli._models import Model
from fastlearn.cli._options import Design
from fastlearn.cli.io import Dataset
from fastlearn.study import Decomposition, Study, run_study

_ENCODING_NOTES = {
    "table": "For {}, categories and gaps are used as they are.",
    "one-hot": "For {}, text columns are one-hot encoded: {}.",
    "standardised": "For {}, numbers are standardised and their gaps filled with the mean of the "
    "training rows, and any categories are one-hot encoded.",
}


class Line(NamedTuple):
    """A result, with the model that the user asked for."""

    model: Model
    result: Decomposition


def check_models(data: Dataset, models: Sequence[Model]) -> list[str]:
    """Refuse models that cannot run on the data, and say how the others see it."""
    for model in models:
        model.estimator(data.task)
    if any(model.encoding != "table" for model in models):
        check_one_hot(data.train.X, data.n_rows)
    categories = ", ".join(data.train.X.select_dtypes("category"))
    notes = []
    for encoding, note in _ENCODING_NOTES.items():
        names = dict.fromkeys(model.family for model in models if model.encoding == encoding)
        if names and (categories or encoding == "standardised"):
            notes.append(note.format(", ".join(names), categories))
    return notes


def run(
    data: Dataset, models: Sequence[Model], design: Design, executor: Any = None, **options: Any
) -> tuple[Study, list[Line]]:
    """Return the study, and its results in the order of `models`."""
    families: dict[str, dict[str, Model]] = {}
    for model in models:
        families.setdefault(model.family, {}).setdefault(_identity(model), model)
    encoders = {"one-hot": TableEncoder(), "standardised": TableEncoder(standardise=True)}
    estimators, grids, preprocess = {}, {}, {}
    for name, members in families.items():
        first = next(iter(members.values()))
        member = {"estimator": first.params["estimator"]} if first.member else {}
        estimators[name] = first._replace(params=member).estimator(data.task)
        grids[name] = [
            {key: [value] for key, value in each.params.items() if key not in member}
            for each in members.values()
        ]
        if first.encoding in encoders:
            preprocess[name] = encoders[first.encoding]
    if data.test is not None:
        options |= {"X_test": data.test.X, "y_test": data.test.y}
    study = run_study(
        estimators,
        data.train.X,
        data.train.y,
        param_grid=grids,
        preprocess=preprocess or None,
        train_sizes=design.train_size or None,
        test_size=design.test_size,
        sampler=design.sampler,
        loss=design.loss,
        n_replicates=design.replicates,
        random_state=design.seed,
        n_jobs=design.jobs,
        checkpoint=design.checkpoint,
        executor=executor,
        **options,
    )
    lines = [
        Line(model, result)
        for model in models
        for result in study
        if result.model == model.family
        and _identity(model) == _identity(model._replace(params=result.varied))
    ]
    return study, lines


def _identity(model: Model) -> str:
    """Tell a family's models apart. 1 and 1.0 differ: as `max_features`, the second is a share."""
    return repr(sorted(item for item in model.params.items() if item[0] != "estimator"))
