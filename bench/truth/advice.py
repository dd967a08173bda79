"""Carry out a study's advice on fresh data. Run `python -m bench.truth.advice`.

Every action is carried out with plain fits, on training sets and test rows that the study never saw. The
best action may use any value of a wide ladder, and is chosen with hindsight.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from bench.truth.arguments import ALL_SETS, parse_with_cases
from bench.truth.cases import Case
from bench.truth.measuring import generator
from bench.truth.populations import population
from bench.truth.tables import markdown
from fastlearn import bias_variance
from fastlearn.ensemble import BaggingClassifier, BaggingRegressor

N_MEMBERS = 30
_MOST_ROWS, _FRESH_ROWS = 1_000, 4_000
_POWERS = [10 ** (each / 2) for each in range(-4, 9)]
# By the first of these parameters that a learner has.
LADDERS: dict[str, list[Any]] = {
    "learning_rate": [{"n_estimators": each} for each in (3, 6, 10, 15, 20, 45, 60, 120, 240)],
    "max_depth": [{"max_depth": each} for each in (1, 2, 3, 4, 5, 6, 8, 10, 12, None)],
    "n_neighbors": [{"n_neighbors": each} for each in (1, 3, 5, 9, 15, 25, 45)],
    "C": [{"C": each} for each in (0.01, 0.03, 0.125, 0.3, 3.0, 8.0, 30.0, 100.0)],
    "alpha": [{"alpha": each} for each in _POWERS],
}
SETS = {
    name: [each for each in cases if each.n_train <= _MOST_ROWS and each.loss != "kohavi_wolpert"]
    for name, cases in ALL_SETS.items()
}


def mean_loss(model: Any, X: np.ndarray, y: np.ndarray, loss: str) -> float:
    if loss == "zero_one":
        return float(np.mean(model.predict(X) != y))
    if loss == "squared_error":
        return float(np.mean((model.predict(X) - y) ** 2))
    shares = np.zeros((len(y), y.max() + 1))
    shares[:, model.classes_] = model.predict_proba(X)
    if loss == "brier":
        return float(((shares - np.eye(shares.shape[1])[y]) ** 2).sum(axis=1).mean())
    return float(-np.log(np.maximum(shares[np.arange(len(y)), y], 1e-15)).mean())


class Outcomes:
    """The mean loss after each action, over the same fresh training sets. A file keeps them."""

    def __init__(self, case: Case, folder: Path) -> None:
        self._case, self._path = case, folder / f"advice, {', '.join(map(str, case))}.json"
        self._known = json.loads(self._path.read_text()) if self._path.exists() else {}

    def gain(self, action: str, changes: dict[str, Any]) -> float:
        return 0.0 if action == "none" else self.loss("set", {}) - self.loss(action, changes)

    def best_gain(self) -> float:
        params = self._case.estimator.get_params()
        ladder = next((values for name, values in LADDERS.items() if name in params), [])
        tried = [("more_data", {}), ("average", {}), *(("set", each) for each in ladder)]
        return max(self.gain(*each) for each in tried)

    def loss(self, action: str, changes: dict[str, Any]) -> float:
        """`average` is always plain bagging, whatever settings the advice gives for it."""
        key = action if action in ("more_data", "average") else json.dumps(changes)
        if key not in self._known:
            n_sets = int(np.clip(_FRESH_ROWS // self._case.n_train, 5, 12))
            self._known[key] = np.mean([self._fit(action, changes, at) for at in range(n_sets)])
            self._path.write_text(json.dumps(self._known))
        return float(self._known[key])

    def _fit(self, action: str, changes: dict[str, Any], number: int) -> float:
        case = self._case
        sample, X_test, y_test = population(case.population)
        X, y = sample(2 * case.n_train, generator("advised", case.population, case.n_train, number))
        model, n_rows = clone(case.estimator), len(y) if action == "more_data" else case.n_train
        if action == "average":
            bagging = BaggingClassifier if is_classifier(model) else BaggingRegressor
            model = bagging(model, N_MEMBERS)
        elif action != "more_data":
            model.set_params(**changes)
        options = {"n_jobs": 1, "random_state": number}
        model.set_params(**{name: options[name] for name in options.keys() & model.get_params()})
        return mean_loss(model.fit(X[:n_rows], y[:n_rows]), X_test, y_test, case.loss)


def advised(case: Case, pool: int, n_test: int) -> pd.DataFrame:
    rng = generator("advice", case.population, case.learner, case.n_pool, pool)
    X, y = population(case.population).sample(case.n_pool + n_test, rng)
    return bias_variance(
        case.estimator,
        X[n_test:],
        y[n_test:],
        X_test=X[:n_test],
        y_test=y[:n_test],
        train_size=case.n_train if case.n_train < case.n_pool else None,
        loss=case.loss,
        n_jobs=1,
        progress=False,
        random_state=pool,
    ).advice()


def measure(cases: list[Case], n_pools: int, n_test: int, folder: Path) -> pd.DataFrame:
    """Return a row for each case, pool and measured action, with its rank and its true gain."""
    rows = []
    for case in cases:
        outcomes = Outcomes(case, folder)
        known = case._asdict() | {"true_loss": outcomes.loss("set", {})}
        for pool in range(n_pools):
            advice = advised(case, pool, n_test)
            for rank, row in advice.drop(columns="evidence").dropna().iterrows():
                changes = advice.attrs["changes"].get(row.action, {})
                truth = {"truth": outcomes.gain(row.action, changes), "best": outcomes.best_gain()}
                place = {"pool": pool, "rank": rank, "changes": json.dumps(changes)}
                rows.append(known | place | row.to_dict() | truth)
    return pd.DataFrame(rows)


def tables(frame: pd.DataFrame) -> str:
    top = frame[frame["rank"] == 0]
    top = top.assign(helps=top.truth > 0, has_half=top.truth >= top.best / 2)
    acted = top[top.action != "none"]
    parts = dict(list(acted.groupby("action"))) | {"any of these": acted}
    parts |= {"none": top[top.action == "none"], "all": top}
    of_top = {
        name: {
            "Studies": str(len(part)),
            "Helps": "" if name in ("none", "all") else f"{part.helps.mean():.0%}",
            "Gains half of the best": f"{part.has_half.mean():.0%}",
            "Median share of the loss gained": f"{(part.truth / part.true_loss).median():.1%}",
            "By the best action": f"{(part.best / part.true_loss).median():.1%}",
        }
        for name, part in parts.items()
    }
    of_gains = {
        name: {
            "Median error, as a share of the loss": (
                f"{((part.gain - part.truth).abs() / part.true_loss).median():.1%}"
            ),
            "Intervals that hold the truth": (
                f"{part.truth.between(part.gain_low, part.gain_high).mean():.0%}"
            ),
        }
        for name, part in frame[frame.action != "none"].groupby("action")
    }
    shown = (markdown(pd.DataFrame(each).T) for each in (of_top, of_gains))
    return "The top action\n\n{}\n\nEvery measured gain\n\n{}".format(*shown)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.truth.advice", description=__doc__)
    parser.add_argument("--test-rows", type=int, default=1_000, help="test rows of each study")
    options, cases = parse_with_cases(parser, SETS, n_pools=2)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the log loss's clip
        frame = measure(cases, options.pools, options.test_rows, options.folder)
    frame.to_csv(options.folder / f"advice-{options.cases}-{options.test_rows}.csv", index=False)
    print(tables(frame))


if __name__ == "__main__":
    main()
