"""The `--model` flag."""

import importlib
import itertools
from typing import Any, NamedTuple

# Name: the module, the classifier and the regressor.
MODELS = {
    "tree": ("fastlearn.tree", "DecisionTreeClassifier", "DecisionTreeRegressor"),
    "knn": ("fastlearn.neighbors", "KNeighborsClassifier", "KNeighborsRegressor"),
    "svm": ("fastlearn.svm", "SVC", "SVR"),
}
# These take missing values and any scale as they are.
_TAKE_RAW_FEATURES = ("tree",)
_CONSTANTS = {"none": None, "true": True, "false": False}


class Model(NamedTuple):
    name: str
    params: dict[str, Any]

    def estimator(self, task: str) -> Any:
        """Return the learner for the task, with checked parameters."""
        module, classifier, regressor = MODELS[self.name]
        learner = classifier if task == "classification" else regressor
        estimator = getattr(importlib.import_module(module), learner)().set_params(**self.params)
        estimator._validate_params()
        return estimator

    @property
    def needs_scaling(self) -> bool:
        return self.name not in _TAKE_RAW_FEATURES and self.params.get("metric") != "gower"

    def __str__(self) -> str:
        return ":".join([self.name, *(f"{name}={value}" for name, value in self.params.items())])


def parse_models(specification: str) -> list[Model]:
    """Return a model for each combination of values in `name:param=1,2:other=3`."""
    name, *parts = (part.strip() for part in specification.split(":"))
    if name not in MODELS:
        raise ValueError(f"Unknown model {name!r}. Choose from: {', '.join(MODELS)}.")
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
        Model(name, dict(zip(grid, values, strict=True)))
        for values in itertools.product(*grid.values())
    ]


def _parse_value(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _CONSTANTS.get(text.lower(), text)
