"""The models that a study compares if `--model` names none."""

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


def default_models(data: Dataset, study_flags: StudyFlags) -> list[ModelSpec]:
    """Return those of the usual models that suit the data, or that the checkpoint was begun with."""
    names = list(_NAMES[data.task])
    if study_flags.checkpoint and study_flags.checkpoint.exists():
        saved = read_state(study_flags.checkpoint)
        begun_with = list(dict.fromkeys(each.model for each in saved.configurations))
        if any(each.n_replicates for each in saved.totals) and set(begun_with) <= set(names):
            return [ModelSpec(name, {}) for name in begun_with]
    n_rows = len(data.train.y)
    sizes = [each * n_rows if isinstance(each, float) else each for each in study_flags.train_size]
    is_weighted = data.train.weights is not None
    if is_weighted or not all(int(each) in _KNN_ROWS for each in (n_rows, *sizes)):
        names.remove("knn")
    n_classes = len(set(data.train.y)) if data.task == "classification" else 0
    n_cells = max(sizes, default=n_rows) * data.train.X.shape[1]
    if n_cells * (n_classes if n_classes > 2 else 1) > _MOST_BOOSTED_CELLS:
        tell("Boosting is left out, as it would take long on this table. --model boosting runs it.")
        names.remove("boosting")
    return [ModelSpec(name, {}) for name in names]
