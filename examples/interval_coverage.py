"""How often a 95% interval covers its target, in a study of a source.

The target is a term's expected value at the study's number of replicates, over both the replicates and
the test set. So each study is repeated with other seeds, and the mean of the repeats stands in for it.
"""

from typing import Any

import numpy as np
import pandas as pd
from _common import parser, show
from joblib import Parallel, delayed

from fastlearn import bias_variance
from fastlearn.linear_model import LinearRegression
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.sources import LED, Friedman1, GaussianMixture, Ringnorm, Sine, Twonorm, Waveform
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

TERMS = ("loss", "bias", "variance")
CASES = {
    "tree of depth 4": (Twonorm(), DecisionTreeClassifier(max_depth=4), "zero_one"),
    "naive Bayes": (Waveform(), GaussianNB(), "zero_one"),
    "full tree": (LED(), DecisionTreeClassifier(), "zero_one"),
    "5-NN": (GaussianMixture(), KNeighborsClassifier(), "kohavi_wolpert"),
    "tree of depth 3": (Ringnorm(), DecisionTreeClassifier(max_depth=3), "brier"),
    "naive Bayes, the true model": (GaussianMixture(), GaussianNB(), "log_loss"),
    "least squares": (Friedman1(), LinearRegression(), "squared_error"),
    "regression tree of depth 3": (Sine(), DecisionTreeRegressor(max_depth=3), "squared_error"),
}


def one_study(estimator: Any, **options: Any) -> list[tuple[float, float, float]]:
    result = bias_variance(estimator, train_size=100, n_jobs=1, progress=False, **options)
    return [(getattr(result, term), *result.interval(term)) for term in TERMS]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--studies", type=int, default=150, help="repeats of each study")
    arguments.add_argument("--replicates", type=int, default=24, help="in each study")
    arguments.add_argument("--test-size", type=int, default=500, help="rows")
    options = arguments.parse_args()
    n_studies, n_replicates = (8, 8) if options.quick else (options.studies, options.replicates)
    sizes = {"n_replicates": n_replicates, "test_size": options.test_size}
    coverage = {}
    for name, (source, estimator, loss) in CASES.items():
        studies = Parallel(1 if options.quick else -1)(
            delayed(one_study)(estimator, source=source, loss=loss, random_state=seed, **sizes)
            for seed in range(n_studies)
        )
        values, lows, highs = np.moveaxis(studies, 2, 0)
        targets = values.mean(axis=0)
        is_covered = (lows <= targets) & (targets <= highs)
        coverage[type(source).__name__, name, loss] = 100 * is_covered.mean(axis=0)
    table = pd.DataFrame(coverage, TERMS).T
    error = 100 * np.sqrt(0.95 * 0.05 / n_studies)
    show(f"Coverage in percent, each with a standard error of {error:.1f}", table, 1)
    show("Mean", table.mean().to_frame("").T, 1)


if __name__ == "__main__":
    main()
