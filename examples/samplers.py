"""How close each sampler comes to the bias and variance that fresh samples give.

Every design trains on 400 rows, and is scored against observed labels, as on real data. So the true
values are those of a learner trained on 400 fresh rows, and the bias includes the noise.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from _common import parser, show

from fastlearn import run_study
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.sources import GaussianMixture
from fastlearn.tree import DecisionTreeClassifier

SOURCE = GaussianMixture(np.outer([-1, 1], np.full(5, 5**-0.5)))
MODELS = {"1-NN": KNeighborsClassifier(1), "tree": DecisionTreeClassifier(), "Bayes": GaussianNB()}
TERMS = ["loss", "bias", "variance"]
N_TRAIN, N_REPLICATES = 400, 200
# The sampler, and the rows in its pool. Disjoint sets of an ample pool are fresh samples.
TRUTH = ("disjoint", N_TRAIN * N_REPLICATES)
DESIGNS = [
    ("bootstrap", 400),
    ("stratified", 400),
    ("out_of_bag", 400),
    ("repeated_cv", 500),
    ("subsample", 800),
    ("subsample", 4000),
    ("bootstrap", 4000),
    ("disjoint", 4000),
]


def measure(sampler: str, n_pool: int, seed: int, quick: bool) -> pd.Series:
    """Return the terms on one pool. Designs of one seed share their test set."""
    options: dict[str, Any] = {"n_replicates": 5 if quick else N_REPLICATES}
    if sampler == "disjoint":
        options["n_replicates"] = min(options["n_replicates"], n_pool // N_TRAIN)
    if sampler not in ("out_of_bag", "repeated_cv"):
        options["X_test"], options["y_test"] = SOURCE.sample(100 if quick else 2000, 2 * seed)
    X, y = SOURCE.sample(n_pool, 2 * seed + 1)
    study = run_study(
        MODELS, X, y, sampler=sampler, train_size=N_TRAIN, random_state=seed, **options
    )
    return study.to_frame().set_index("model")[TERMS].stack()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--pools", type=int, default=6, help="how many to average over")
    options = arguments.parse_args()
    quick, seeds = options.quick, range(2 if options.quick else options.pools)
    warnings.filterwarnings("ignore", "The bootstrap understates")  # which is what this measures
    means, deviations = {}, {}
    for sampler, n_pool in [TRUTH, *DESIGNS]:
        pools = pd.DataFrame(measure(sampler, n_pool, seed, quick) for seed in seeds)
        name = "fresh samples" if (sampler, n_pool) == TRUTH else f"{sampler}, pool of {n_pool}"
        means[name], deviations[name] = pools.mean(), pools.std()
    show("Mean over pools", pd.DataFrame(means).T)
    show("Standard deviation between pools", pd.DataFrame(deviations).T)


if __name__ == "__main__":
    main()
