"""The cases: a learner, on pools of one size from one population, under one loss."""

from typing import Any, NamedTuple

from bench.truth.populations import PLANES, REGRESSIONS
from fastlearn.ensemble import (
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from fastlearn.linear_model import LinearRegression, LogisticRegression, Ridge
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

CLASSIFIERS: dict[str, Any] = {
    "full tree": DecisionTreeClassifier(),
    "depth 4": DecisionTreeClassifier(max_depth=4),
    "1-NN": KNeighborsClassifier(1),
    "5-NN": KNeighborsClassifier(5),
    "forest": RandomForestClassifier(15),
    "naive Bayes": GaussianNB(),
    "SVC": SVC(),
}
REGRESSORS: dict[str, Any] = {
    "full tree": DecisionTreeRegressor(),
    "depth 4": DecisionTreeRegressor(max_depth=4),
    "1-NN": KNeighborsRegressor(1),
    "5-NN": KNeighborsRegressor(5),
    "forest": RandomForestRegressor(15, max_features=0.33),
    "least squares": LinearRegression(),
}
# These run only where a case names them.
OTHERS: dict[str, Any] = {
    **{f"depth {depth}": DecisionTreeClassifier(max_depth=depth) for depth in (1, 2, 3)},
    "ridge": Ridge(30),
    "logistic": LogisticRegression(),
    "boosting": GradientBoostingRegressor(n_estimators=30, learning_rate=0.2),
}
# With many classes, these get most rows wrong, and their votes are close.
_SHALLOW_TREES = ("depth 1", "depth 2", "depth 3")
_OF_PROBABILITIES = ("depth 4", "5-NN", "forest", "naive Bayes")
_MOST_SVC_ROWS = 1_000


class Case(NamedTuple):
    population: str
    n_pool: int
    n_train: int
    learner: str
    loss: str

    @property
    def estimator(self) -> Any:
        usual = REGRESSORS if self.population in REGRESSIONS else CLASSIFIERS
        return (usual | OTHERS)[self.learner]


def _cases(
    population: str,
    *sizes: int,
    losses: tuple[str, ...] = (),
    share: float = 1,
    only: tuple[str, ...] = (),
) -> list[Case]:
    """Return a case for each learner that suits. A fit gets `share` of a pool of each size."""
    if only:
        learners = list(only)
    elif population in PLANES:
        learners = ["least squares", "ridge"]
    elif {"brier", "log_loss"} & set(losses):
        learners = list(_OF_PROBABILITIES)
    else:
        learners = list(REGRESSORS if population in REGRESSIONS else CLASSIFIERS)
    return [
        Case(population, size, round(size * share), learner, loss)
        for size in sizes
        for learner in learners
        for loss in losses or ["squared_error" if population in REGRESSIONS else "zero_one"]
        if learner != "SVC" or size * share <= _MOST_SVC_ROWS
    ]


# The method was chosen on these.
DEVELOPMENT = [
    *_cases("normals", 150, 800),
    *_cases("waveform", 300),
    *_cases("waveform", 300, losses=("kohavi_wolpert",)),
    *_cases("waveform", 300, losses=("brier", "log_loss")),
    *_cases("led", 300),
    *_cases("synth", 200, 800, 3_000),
    *_cases("magic", 100, 800),
    *_cases("magic", 800, losses=("brier", "log_loss")),
    *_cases("letter", 800, 1_600),
    *_cases("friedman", 100, 800),
    *_cases("friedman", 2_400, share=1 / 3),
    *_cases("casp", 200, 800, 3_000),
    *_cases("plane120", 100, 200, 260, 400),
    *_cases("plane160", 800),
    *_cases("plane400", 100, 200),
    *_cases("rare4", 400, losses=("brier", "log_loss")),
    *_cases("letter", 800, only=_SHALLOW_TREES),
    *_cases("led", 300, only=_SHALLOW_TREES),
    *_cases("blobs", 1_300, only=_SHALLOW_TREES),
]
# No constant was fitted to these.
HELD_ASIDE = [
    *_cases("twonorm", 200),
    *_cases("twonorm", 200, losses=("brier", "log_loss")),
    *_cases("ringnorm", 500),
    *_cases("ringnorm", 5_000, share=0.1),
    *_cases("adult", 1_000),
    *_cases("shuttle", 600, 3_000),
    *_cases("fashion", 1_000),
    *_cases("fashion", 1_000, losses=("kohavi_wolpert",)),
    *_cases("sine", 100),
    *_cases("bumps", 400, 2_000),
    *_cases("plane60", 100, 300),
    *_cases("plane250", 150),
    *_cases("rare7", 300, losses=("log_loss",)),
    *_cases("twonorm", 200, losses=("zero_one", "log_loss"), only=("logistic",)),
    *_cases("rare7", 300, losses=("zero_one", "brier"), only=("logistic",)),
    *_cases("bumps", 400, only=("boosting",)),
    *_cases("sine", 100, only=("boosting",)),
    *_cases("fashion", 1_000, only=_SHALLOW_TREES),
]
