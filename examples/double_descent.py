"""Double descent: least squares against the number of rows, beside its closed form."""

from pathlib import Path

import numpy as np
import pandas as pd
from _common import parser, show
from matplotlib.figure import Figure

from fastlearn import run_study
from fastlearn.linear_model import LinearRegression

N_FEATURES, NOISE = 40, 0.25
SIZES = [5, 10, 20, 30, 35, 45, 50, 60, 80, 120]


class Line:
    """Standard normal features, and coefficients of length 1."""

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        X = rng.normal(size=(n, N_FEATURES))
        return X, self.mean(X) + rng.normal(0, NOISE**0.5, n)

    def mean(self, X: np.ndarray) -> np.ndarray:
        return X.sum(axis=1) / N_FEATURES**0.5

    def variance(self, X: np.ndarray) -> float:
        return NOISE


def closed_form(n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the bias and the variance of the least-squares fit of least norm.

    With fewer rows than features, it finds only the part of the coefficients that lies in the span of
    its rows. What that lacks on average is bias, and how it varies adds to the variance from the noise.
    """
    found = np.minimum(n / N_FEATURES, 1)
    of_noise = NOISE * np.minimum(n, N_FEATURES) / (abs(n - N_FEATURES) - 1)
    return (1 - found) ** 2, found * (1 - found) + of_noise


def draw(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(5.6, 3.4), layout="constrained")
    axes = figure.subplots()
    for n in (np.arange(1, N_FEATURES - 1), np.arange(N_FEATURES + 2, SIZES[-1] + 1)):
        bias, variance = closed_form(n)
        axes.plot(n, bias, "C0-", n, variance, "C1--")
    axes.plot(table["bias"], "C0s", label="bias")
    axes.plot(table["variance"], "C1^", label="variance")
    axes.vlines(table.index, table["low"], table["high"], "C1")
    axes.set(
        xlabel=f"training rows, for {N_FEATURES} features",
        ylabel="squared error",
        ylim=(-0.05, 3.2),
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, title="measured (lines: closed form)")
    figure.savefig(path, dpi=90)


def main() -> None:
    options = parser(__doc__, draws=True).parse_args()
    study = run_study(
        LinearRegression(fit_intercept=False),
        source=Line(),
        train_sizes=SIZES,
        test_size=300 if options.quick else 5000,
        n_replicates=30 if options.quick else 500,
        n_jobs=1,
        random_state=0,
    )
    table = study.to_frame(0.95).set_index("train_size")
    table["exact bias"], table["exact variance"] = closed_form(table.index.to_numpy())
    table = table.rename(columns={"variance_low": "low", "variance_high": "high"})
    table = table[["loss", "bias", "exact bias", "variance", "low", "high", "exact variance"]]
    show(f"Least squares on {N_FEATURES} features", table)
    if options.figure:
        draw(table, options.figure)


if __name__ == "__main__":
    main()
