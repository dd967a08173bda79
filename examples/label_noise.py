"""Bagging against boosting, as more and more training labels are wrong."""

from pathlib import Path

import pandas as pd
from _common import parser, show
from matplotlib.figure import Figure

from fastlearn import run_study
from fastlearn.ensemble import AdaBoostClassifier, BaggingClassifier
from fastlearn.sources import GaussianMixture, Twonorm, Waveform
from fastlearn.tree import DecisionTreeClassifier

SOURCES = {"Twonorm": Twonorm, "Waveform": Waveform, "Two classes in the plane": GaussianMixture}
MODELS = ("bagging", "boosting")


def measure(source: GaussianMixture | Twonorm | Waveform, quick: bool) -> dict[str, float]:
    """Return errors on clean labels, so that only the harm done to training shows."""
    tree, n_members = DecisionTreeClassifier(min_samples_leaf=5), 3 if quick else 50
    study = run_study(
        {
            "bagging": BaggingClassifier(tree, n_members),
            "boosting": AdaBoostClassifier(tree, n_estimators=n_members),
        },
        source=source,
        train_size=300,
        test_size=100 if quick else 4000,
        n_replicates=2 if quick else 40,
        random_state=0,
    )
    # Even noise maps a clean error e to the noisy error `noise + slope * e`, so it can be undone.
    noise, n_classes = source.label_noise, len(source.classes)
    slope = 1 - noise * n_classes / (n_classes - 1)
    errors = {name: (study[name].loss - noise) / slope for name in MODELS}
    return errors | dict(study.compare("boosting", "bagging").loc["loss"] / slope)


def draw(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(SOURCES)), SOURCES, strict=True):
        curves = table.loc[name]
        for model, marker in zip(MODELS, "os", strict=True):
            axes.plot(curves[model], marker=marker, label=model)
        axes.set(title=name, xlabel="share of training labels changed", xticks=curves.index)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("error on clean labels")
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=90)


def main() -> None:
    options = parser(__doc__, draws=True).parse_args()
    rows = {
        (name, noise): measure(source(label_noise=noise), options.quick)
        for name, source in SOURCES.items()
        for noise in ((0, 0.2) if options.quick else (0, 0.1, 0.2, 0.3))
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["source", "label noise"])
    show("Error on clean labels, and boosting less bagging with its 95% interval", table)
    if options.figure:
        draw(table, options.figure)


if __name__ == "__main__":
    main()
