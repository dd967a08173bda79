"""Bias and variance against a tree's depth, the number of neighbours and a polynomial's degree."""

from pathlib import Path

import pandas as pd
from _common import parser, show
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from fastlearn import run_study
from fastlearn.linear_model import LinearRegression
from fastlearn.neighbors import KNeighborsRegressor
from fastlearn.sources import Sine
from fastlearn.tree import DecisionTreeRegressor

POLYNOMIAL = Pipeline(
    [
        ("centre", StandardScaler()),
        ("powers", PolynomialFeatures(include_bias=False)),
        ("line", LinearRegression()),
    ]
)
SWEEPS = {
    "tree depth": (DecisionTreeRegressor(), "max_depth", range(1, 13)),
    "neighbours": (KNeighborsRegressor(), "n_neighbors", range(1, 26)),
    "polynomial degree": (POLYNOMIAL, "powers__degree", range(1, 11)),
}
STYLES = {"loss": "k-", "bias": "C0-", "variance": "C1--", "noise": "C7:"}


def draw(tables: dict[str, pd.DataFrame], path: Path) -> None:
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    panels = figure.subplots(1, len(tables), sharey=True)
    for axes, (name, table) in zip(panels, tables.items(), strict=True):
        for term, style in STYLES.items():
            axes.plot(table[term], style, label=term)
        axes.plot(table.loss.idxmin(), table.loss.min(), "ko")
        axes.set(xlabel=name, ylim=(0, 0.33))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("squared error")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    figure.savefig(path, dpi=90)


def main() -> None:
    options = parser(__doc__, draws=True).parse_args()
    tables = {}
    for name, (estimator, parameter, values) in SWEEPS.items():
        study = run_study(
            estimator,
            param_grid={parameter: values},
            source=Sine(noise=0.3),
            train_size=50,
            test_size=100 if options.quick else 2000,
            n_replicates=3 if options.quick else 400,
            random_state=0,
        )
        table = tables[name] = study.to_frame().set_index(parameter)[list(STYLES)]
        show(f"{name}: the loss is lowest at {table.loss.idxmin()}", table, 4)
    if options.figure:
        draw(tables, options.figure)


if __name__ == "__main__":
    main()
