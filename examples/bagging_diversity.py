"""Bagging adds diversity, at constant member bias and variance (Wood et al. 2023)."""

from _common import parser, show
from matplotlib.figure import Figure

from fastlearn import run_study
from fastlearn.ensemble import BaggingRegressor, RandomForestRegressor
from fastlearn.sources import Friedman1

ENSEMBLES = {"bagging": BaggingRegressor(), "forest": RandomForestRegressor(max_features=1 / 3)}
TERMS = ["loss", "member_bias", "member_variance", "diversity", "diversity_low", "diversity_high"]


def main() -> None:
    options = parser(__doc__, draws=True).parse_args()
    study = run_study(
        ENSEMBLES,
        source=Friedman1(),
        param_grid={"n_estimators": [1, 2, 5, 10] if options.quick else [1, 2, 5, 10, 20, 50]},
        test_size=200 if options.quick else 3000,
        n_replicates=16 if options.quick else 100,
        random_state=0,
    )
    table = study.diversity.set_index(["model", "n_estimators"])[TERMS]
    show("loss = member_bias + member_variance - diversity + a noise of 1", table, 2)
    if options.figure:
        axes = study.plot("diversity", where={"model": "bagging"}, ax=Figure())
        axes.figure.savefig(options.figure, dpi=90)


if __name__ == "__main__":
    main()
