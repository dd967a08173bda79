"""Run the command's models as one study."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fastlearn._data.spelling import spelled_as
from fastlearn.cli._encoding import belongs_in_replicates, check_one_hot, table_encoder
from fastlearn.cli._models import ModelSpec
from fastlearn.cli._options import StudyFlags
from fastlearn.cli.io import Dataset
from fastlearn.study import Decomposition, Study, run_study

_ENCODING_NOTES = {
    "table": "For {}, categories and gaps are used as they are.",
    "one-hot": "For {}, text columns are one-hot encoded: {}.",
    "standardised": "For {}, numbers are standardised and their gaps filled with the mean of the "
    "training rows, and any categories are one-hot encoded.",
}
_FLAGS = {
    "X_test": "--test",
    "test_size": "--test-size",
    "train_size": "--train-size",
    "n_replicates": "--replicates",
    "sampler": "--sampler",
    "loss": "--loss",
    "ordered": "--ordered",
    "n_seeds": "--seeds",
    "diversity": "--diversity",
    "instability": "--instability",
    "advice": "--advice",
    "statistics": "--statistic",
    "scoring": "--scoring",
}


class Line(NamedTuple):
    """A result, with the model that the user asked for."""

    model: ModelSpec
    result: Decomposition


def check_models(data: Dataset, models: Sequence[ModelSpec]) -> list[str]:
    """Refuse models that cannot run on the data, and say how the others see it."""
    for model in models:
        model.estimator(data.task)
    if any(model.encoding != "table" for model in models):
        check_one_hot(data.train.X, data.n_rows)
    categories = ", ".join(data.train.X.select_dtypes("category"))
    notes = []
    for encoding, note in _ENCODING_NOTES.items():
        names = dict.fromkeys(model.study_name for model in models if model.encoding == encoding)
        if names and (categories or encoding == "standardised"):
            notes.append(note.format(", ".join(names), categories))
    return notes


@spelled_as(_FLAGS)
def run(
    data: Dataset,
    models: Sequence[ModelSpec],
    study_flags: StudyFlags,
    executor: Any = None,
    **options: Any,
) -> tuple[Study, list[Line]]:
    """Return the study, and its results in the order of `models`."""
    by_name: dict[str, dict[str, ModelSpec]] = {}
    for model in models:
        by_name.setdefault(model.study_name, {}).setdefault(_identity(model.params), model)
    encoders = {each: table_encoder(data.train.X, each) for each in ("one-hot", "standardised")}
    estimators, grids, preprocess = {}, {}, {}
    for name, members in by_name.items():
        first = next(iter(members.values()))
        member = {"estimator": first.params["estimator"]} if first.member else {}
        estimators[name] = first._replace(params=member).estimator(data.task)
        grids[name] = [
            {key: [value] for key, value in each.params.items() if key not in member}
            for each in members.values()
        ]
        if first.encoding in encoders:
            preprocess[name] = encoders[first.encoding]
    piped = tuple(name for name, each in preprocess.items() if belongs_in_replicates(each))
    if study_flags.sampler is not None:  # otherwise a checkpoint keeps its own
        options["sampler"] = study_flags.sampler
    if data.test is not None:
        options |= {"X_test": data.test.X, "y_test": data.test.y}
    study = run_study(
        estimators,
        data.train.X,
        data.train.y,
        param_grid=grids,
        sample_weight=data.train.weights,
        preprocess=preprocess or None,
        _piped=piped,
        train_sizes=study_flags.train_size or None,
        test_size=study_flags.test_size,
        precision=study_flags.precision,
        ordered=bool(data.time_column) if study_flags.ordered is None else study_flags.ordered,
        loss=study_flags.loss,
        n_replicates=study_flags.replicates,
        random_state=study_flags.seed,
        n_jobs=study_flags.jobs,
        checkpoint=study_flags.checkpoint,
        executor=executor,
        n_seeds=study_flags.seeds,
        diversity=study_flags.diversity or "auto",
        instability=study_flags.instability or "auto",
        advice=study_flags.advice or "auto",
        statistics=study_flags.statistic,
        scoring=study_flags.scoring,
        **options,
    )
    results: dict[tuple[Any, str], list[Decomposition]] = {}
    for result in study:
        results.setdefault((result.model, _identity(result.varied)), []).append(result)
    lines = [
        Line(model, result)
        for model in models
        for result in results.get((model.study_name, _identity(model.params)), ())
    ]
    return study, lines


def _identity(params: dict[str, Any]) -> str:
    """Tell apart the models of one name. 1 and 1.0 differ: as `max_features`, the second is a share."""
    return repr(sorted(item for item in params.items() if item[0] != "estimator"))
