"""Breiman's experiment: one tree against 50 bagged trees, on fresh samples of 300 rows."""

import pandas as pd
from _common import parser, show

from fastlearn import run_study
from fastlearn.ensemble import BaggingClassifier
from fastlearn.sources import Ringnorm, Twonorm, Waveform
from fastlearn.tree import DecisionTreeClassifier

# Test errors of CART, which prunes.
PUBLISHED = {
    ("Waveform", "tree"): 0.291,
    ("Waveform", "50 bagged"): 0.193,
    ("Twonorm", "tree"): 0.221,
    ("Ringnorm", "tree"): 0.214,
}
COLUMNS = ["loss", "loss_low", "loss_high", "bias", "variance", "bayes_error", "model_size"]


def main() -> None:
    quick = parser(__doc__).parse_args().quick
    models = {
        "tree": DecisionTreeClassifier(),
        "pruned tree": DecisionTreeClassifier(ccp_alpha=0.01),
        "50 bagged": BaggingClassifier(n_estimators=50, voting="hard"),
    }
    tables = {}
    for source in (Waveform(), Twonorm(), Ringnorm()):
        study = run_study(
            models,
            source=source,
            train_size=300,
            test_size=200 if quick else 20_000,
            n_replicates=2 if quick else 200,
            random_state=0,
        )
        tables[type(source).__name__] = study.to_frame(0.95).set_index("model")[COLUMNS]
    table = pd.concat(tables)
    table.insert(0, "published", table.index.map(PUBLISHED))
    show("0/1 loss, with 95% intervals", table)


if __name__ == "__main__":
    main()
