"""The comparison that a study makes if `--model` names no models."""

from fastlearn.cli._failures import tell
from fastlearn.cli._models import ModelSpec
from fastlearn.cli._options import StudyFlags
from fastlearn.cli.io import Dataset
from fastlearn.study.storage._format import read_state

_NAMES = {
    "classification": ("tree", "knn", "naive-bayes", "logistic", "boosting", "baseline"),
    "regression": ("tree", "knn", "ridge", "boosting", "baseline"),
}
# Fewer rows may not hold five neighbours, and in more the search would outlast the other models.
_KNN_ROWS = range(20, 200_001)
# The table's cells times the trees in a stage. At this many, boosting takes some ten minutes of a core.
_MOST_BOOSTED_CELLS = 10**7
# From this many, it takes half a minute, which is worth stopping once the terms have settled.
_MANY_BOOSTED_CELLS, _PRECISION = 2 * 10**5, 0.03


def default_models(data: Dataset, study_flags: StudyFlags) -> list[ModelSpec]:
    """Return those of the usual models that suit the data, or that the checkpoint was begun with."""
    names = list(_NAMES[data.task])
    if study_flags.checkpoint and study_flags.checkpoint.exists():
        saved = read_state(study_flags.checkpoint)
        begun_with = list(dict.fromkeys(each.model for each in saved.configurations))
        if any(each.n_replicates for each in saved.totals) and set(begun_with) <= set(names):
            return [ModelSpec(name, {}) for name in begun_with]
    sizes = len(data.train.y), *_train_sizes(data, study_flags)
    if data.train.weights is not None or not all(int(each) in _KNN_ROWS for each in sizes):
        names.remove("knn")
    if _boosted_cells(data, study_flags) > _MOST_BOOSTED_CELLS:
        tell("Boosting is left out, as it would take long on this table. --model boosting runs it.")
        names.remove("boosting")
    return [ModelSpec(name, {}) for name in names]


def with_default_precision(data: Dataset, models: list[ModelSpec], flags: StudyFlags) -> StudyFlags:
    """Let a long comparison stop early, unless a flag says how to draw its replicates."""
    is_open = (
        flags.replicates is None and flags.precision is None and flags.sampler in (None, "auto")
    )
    is_boosted = any(each.name == "boosting" for each in models)
    if not (is_open and is_boosted and _boosted_cells(data, flags) > _MANY_BOOSTED_CELLS):
        return flags
    tell(
        f"The comparison stops once every term has settled to {_PRECISION:.0%} of the loss. "
        "--replicates or --precision overrides this."
    )
    return flags._replace(precision=_PRECISION)


def _train_sizes(data: Dataset, flags: StudyFlags) -> list[float]:
    n_rows = len(data.train.y)
    return [each * n_rows if isinstance(each, float) else each for each in flags.train_size]


def _boosted_cells(data: Dataset, flags: StudyFlags) -> float:
    n_classes = len(set(data.train.y)) if data.task == "classification" else 0
    n_rows = max(_train_sizes(data, flags), default=len(data.train.y))
    return float(n_rows * data.train.X.shape[1] * (n_classes if n_classes > 2 else 1))
