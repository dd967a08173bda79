"""The `--model` flag."""

import importlib
import itertools
from typing import Any, NamedTuple

from fastlearn.cli._options import StudyFlags


class _Learner(NamedTuple):
    module: str
    classifier: str | None
    regressor: str | None
    # "table": categories and gaps as they are. "one-hot": 0/1 columns, numbers and gaps as they are.
    # "standardised": 0/1 columns, scaled numbers, no gaps.
    encoding: str
    defaults: tuple[tuple[str, Any], ...] = ()


MODELS = {
    "tree": _Learner("tree", "DecisionTreeClassifier", "DecisionTreeRegressor", "one-hot"),
    "knn": _Learner("neighbors", "KNeighborsClassifier", "KNeighborsRegressor", "standardised"),
    "svm": _Learner("svm", "SVC", "SVR", "standardised"),
    "forest": _Learner("ensemble", "RandomForestClassifier", "RandomForestRegressor", "one-hot"),
    "extra-trees": _Learner("ensemble", "ExtraTreesClassifier", "ExtraTreesRegressor", "one-hot"),
    "bagging": _Learner("ensemble", "BaggingClassifier", "BaggingRegressor", "one-hot"),
    "adaboost": _Learner("ensemble", "AdaBoostClassifier", "AdaBoostRegressor", "one-hot"),
    "boosting": _Learner(
        "ensemble",
        "GradientBoostingClassifier",
        "GradientBoostingRegressor",
        "table",
        # Left to itself, it would take categories for numbers if they all look like numbers.
        defaults=(("categorical_features", "from_dtype"),),
    ),
    "c45": _Learner("tree", "MultiwayTreeClassifier", None, "table"),
    "naive-bayes": _Learner("naive_bayes", "MixedNB", None, "table"),
    "logistic": _Learner("linear_model", "LogisticRegression", None, "standardised"),
    "linear": _Learner("linear_model", None, "LinearRegression", "standardised"),
    "ridge": _Learner("linear_model", None, "Ridge", "standardised"),
}
_WRAPPERS = ("bagging", "adaboost")
_CONSTANTS = {"none": None, "true": True, "false": False}
# Fewer rows may not hold five neighbours, and in more the search would outlast the other models.
_DEFAULT_KNN_ROWS = range(20, 200_001)


class ModelSpec(NamedTuple):
    name: str
    params: dict[str, Any]

    def estimator(self, task: str) -> Any:
        """Return the learner for the task, with checked parameters."""
        learner = MODELS[self.name]
        kind = learner.classifier if task == "classification" else learner.regressor
        if kind is None:
            other = "regression" if task == "classification" else "classification"
            raise ValueError(
                f"--model {self.name} is for {other}, and the task is {task}. Choose from "
                f"{', '.join(models_for(task))}, or check --target and --task."
            )
        estimator = getattr(importlib.import_module(f"fastlearn.{learner.module}"), kind)()
        estimator.set_params(**dict(learner.defaults))
        params = {key: value for key, value in self.params.items() if "__" not in key}
        if member := self.member:
            params["estimator"] = member.estimator(task)
        known = estimator.get_params(deep=False)
        for key in self.params:
            if key not in known and not (member and key.startswith("estimator__")):
                hint = " Name the learner too, as in estimator=tree." * key.startswith(
                    "estimator__"
                )
                raise ValueError(
                    f"Invalid parameter {key!r} for --model {self.name}, which has: "
                    f"{', '.join(known)}.{hint if self.name in _WRAPPERS else ''}"
                )
        estimator.set_params(**params)._validate_params()
        return estimator

    @property
    def member(self) -> "ModelSpec | None":
        """The learner that `estimator=` names, with the parameters `estimator__*`."""
        name = self.params.get("estimator")
        if self.name not in _WRAPPERS or name is None:
            return None
        _check_name(name)
        nested = {key: value for key, value in self.params.items() if key.startswith("estimator__")}
        return ModelSpec(
            name, {key.removeprefix("estimator__"): each for key, each in nested.items()}
        )

    @property
    def encoding(self) -> str:
        if member := self.member:
            return member.encoding
        # Gower's distance scales each column itself, and skips gaps.
        return "one-hot" if self.params.get("metric") == "gower" else MODELS[self.name].encoding

    @property
    def study_name(self) -> str:
        """Its name in a study. Models of one name share an estimator's class and an encoding."""
        if member := self.member:
            return f"{self.name}-{member.study_name}"
        return self.name if self.encoding == MODELS[self.name].encoding else f"{self.name}-gower"

    def __str__(self) -> str:
        return ":".join([self.name, *(f"{name}={value}" for name, value in self.params.items())])


def parse_models(specification: str) -> list[ModelSpec]:
    """Return a model for each combination of values in `name:param=1,2:other=3`."""
    name, *parts = (part.strip() for part in specification.split(":"))
    _check_name(name)
    grid = {}
    for part in parts:
        param, _, values = (each.strip() for each in part.partition("="))
        if not param or not values or param in grid:
            raise ValueError(
                f"Cannot read {part!r} in --model {specification}. "
                "Name each parameter once, as in tree:max_depth=2,4:criterion=entropy."
            )
        grid[param] = [_parse_value(value.strip()) for value in values.split(",")]
    return [
        ModelSpec(name, dict(zip(grid, values, strict=True)))
        for values in itertools.product(*grid.values())
    ]


def default_models(
    task: str, n_rows: int, study_flags: StudyFlags, *, is_weighted: bool = False
) -> list[ModelSpec]:
    """Return quick learners that differ much in bias and variance. k-NN takes no row weights."""
    sizes = [each * n_rows if isinstance(each, float) else each for each in study_flags.train_size]
    has_knn = all(int(each) in _DEFAULT_KNN_ROWS for each in (n_rows, *sizes))
    names = ["tree", "knn"] if has_knn and not is_weighted else ["tree"]
    names.append("naive-bayes" if task == "classification" else "ridge")
    return [ModelSpec(name, {}) for name in names]


def models_for(task: str) -> list[str]:
    kind = "classifier" if task == "classification" else "regressor"
    return [name for name, learner in MODELS.items() if getattr(learner, kind)]


def _check_name(name: Any) -> None:
    if name not in MODELS:
        raise ValueError(f"Unknown model {name!r}. Choose from: {', '.join(MODELS)}.")


def _parse_value(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _CONSTANTS.get(text.lower(), text)
