"""Random learning problems, with the kinds of column that take the kernels down each path."""

from dataclasses import dataclass, field

import numpy as np
from hypothesis import strategies as st

from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

CLASS_CRITERIA = ("gini", "entropy")
VALUE_CRITERIA = ("squared_error", "poisson", "absolute_error")

COLUMNS = {
    "continuous": lambda rng, n: rng.normal(size=n),
    "binary": lambda rng, n: rng.integers(2, size=n),
    "few values": lambda rng, n: rng.integers(12, size=n),
    "many ties": lambda rng, n: rng.integers(400, size=n) / 7,
    "constant": lambda rng, n: np.full(n, 3.0),
    "rare ones": lambda rng, n: rng.random(n) < 0.05,
    "rare values": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.1),
    "gaps": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
    "few values with gaps": lambda rng, n: rng.choice([0, 1, 2, np.nan], n),
    "only gaps": lambda rng, n: np.full(n, np.nan),
}
_COMPACT = ("binary", "rare ones", "rare values")
WEIGHTS = {
    "none": lambda rng, n: None,
    "whole": lambda rng, n: np.append(1.0, rng.integers(4, size=n - 1)),
    "real": lambda rng, n: rng.uniform(0.1, 2, n),
    "extreme": lambda rng, n: 10 ** rng.uniform(-14, 0, n),
}


@dataclass
class Problem:
    X: np.ndarray = field(repr=False)
    y: np.ndarray = field(repr=False)
    weights: np.ndarray | None = field(repr=False)
    criterion: str
    description: str

    def tree(self, **params):
        is_classifier = self.criterion in CLASS_CRITERIA
        learner = DecisionTreeClassifier if is_classifier else DecisionTreeRegressor
        return learner(criterion=self.criterion, **params)


@st.composite
def problems(draw, criteria=CLASS_CRITERIA + VALUE_CRITERIA, weights=tuple(WEIGHTS), gaps=True):
    seed = draw(st.integers(0, 2**32))
    rng = np.random.default_rng(seed)
    # Drawn from the seed, because Hypothesis favours small and similar choices.
    criterion, weighting = rng.choice(criteria), rng.choice(weights)
    n_rows = rng.choice([4, 12, 60, 90] if criterion == "absolute_error" else [4, 30, 200, 1400])
    kinds = rng.choice(
        [kind for kind in COLUMNS if gaps or "gaps" not in kind], rng.integers(1, 11)
    )
    if rng.random() < 0.3:  # enough of a kind to be stored in a form of their own
        kinds = rng.permutation(
            [*kinds, *rng.choice(_COMPACT, rng.choice([6, 30, 200], p=[0.4, 0.4, 0.2]))]
        )
    X = np.column_stack([COLUMNS[kind](rng, n_rows) for kind in kinds]).astype(float)

    n_outputs = rng.choice([1, 1, 1, 2])
    filled = np.nan_to_num(X, nan=1.5)
    signal = filled / (filled.std(axis=0) + 0.1) @ rng.normal(size=(len(kinds), n_outputs))
    signal = signal - signal.mean(axis=0) + rng.choice([0.1, 3]) * rng.normal(size=signal.shape)
    if criterion in CLASS_CRITERIA:
        y = np.digitize(signal, np.sort(rng.normal(size=rng.choice([1, 1, 2, 9]))))
    elif criterion == "poisson":
        y = rng.poisson(np.exp(np.clip(signal, -2, 3))).astype(float)
        y[::2] += 1
    else:
        if rng.random() < 0.3:  # heavy tails, under which a few rows hold most of the impurity
            signal = signal + rng.standard_cauchy(signal.shape)
        y = signal.round() if rng.random() < 0.4 else signal
    description = f"seed {seed}, {n_rows} rows, {weighting} weights, {kinds.tolist()}"
    y = y[:, 0] if n_outputs == 1 else y
    return Problem(X, y, WEIGHTS[weighting](rng, n_rows), str(criterion), description)


@st.composite
def tree_parameters(draw, problem):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    choices = {
        "splitter": ["random"],
        "max_depth": [1, 4],
        "min_samples_split": [5, 0.1],
        "min_samples_leaf": [3, 0.04],
        "min_weight_fraction_leaf": [0.05],
        "max_features": [1, "sqrt", 0.7],
        "max_leaf_nodes": [2, 17],
        "min_impurity_decrease": [0.003],
        "ccp_alpha": [0.004],
    }
    if problem.criterion in CLASS_CRITERIA:
        choices["class_weight"] = ["balanced"]
    if problem.y.ndim == 1 and (problem.criterion in VALUE_CRITERIA or len(set(problem.y)) == 2):
        choices["monotonic_cst"] = [rng.integers(-1, 2, problem.X.shape[1]).tolist()]
    return {
        name: values[rng.integers(len(values))]
        for name, values in choices.items()
        if rng.random() < 0.2
    }


def assert_same_tree(one, other):
    for name, values in one.tree_.__getstate__().items():
        np.testing.assert_array_equal(values, other.tree_.__getstate__()[name], err_msg=name)
