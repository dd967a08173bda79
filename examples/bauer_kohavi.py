"""Bauer and Kohavi's three findings about voting, on real data.

Each learner is fitted on samples drawn without replacement, and its error is split as by Kohavi and
Wolpert. FASTLEARN_DATA names the folder with adult.csv.gz, letter.csv.gz, magic.csv.gz and
shuttle.csv.gz, each with a header and the class in its last column.
"""

import os
from pathlib import Path

import pandas as pd
from _common import parser, show

from fastlearn import Study, run_study
from fastlearn.ensemble import AdaBoostClassifier, BaggingClassifier
from fastlearn.naive_bayes import MixedNB
from fastlearn.study import KohaviWolpert
from fastlearn.tree import MultiwayTreeClassifier

DATA_SETS = ("adult", "letter", "magic", "shuttle")
# The ensemble, its learner, the term, and the sign of the published change.
FINDINGS = {
    "bagging cuts a tree's variance": ("bagged tree", "tree", "variance", -1),
    "boosting cuts a tree's bias": ("boosted tree", "tree", "bias", -1),
    "boosting cuts a tree's variance": ("boosted tree", "tree", "variance", -1),
    "boosting raises naive Bayes' variance": ("boosted Bayes", "Bayes", "variance", 1),
}


def study_voting(data: pd.DataFrame, n_replicates: int, quick: bool) -> Study:
    n_members, models = 2 if quick else 25, {}
    for name, learner in {
        "tree": MultiwayTreeClassifier(),
        "Bayes": MixedNB(numeric="mdl"),
    }.items():
        models[name] = learner
        models[f"bagged {name}"] = BaggingClassifier(learner, n_members, voting="hard")
        models[f"boosted {name}"] = AdaBoostClassifier(
            learner, n_estimators=n_members, algorithm="M1"
        )
    rows = data.sample(min(len(data), 600 if quick else 15_000), random_state=0)
    return run_study(
        models,
        rows.iloc[:, :-1],
        rows.iloc[:, -1],
        test_size=1 / 3,
        sampler="subsample",
        train_size=0.5 if quick else 2000,
        n_replicates=2 if quick else n_replicates,
        loss=KohaviWolpert(correction=True),
        random_state=0,
    )


def judge(study: Study) -> pd.DataFrame:
    verdicts = {}
    for finding, (ensemble, learner, term, sign) in FINDINGS.items():
        change = study.compare(ensemble, learner).loc[term]
        is_clear = change.low > 0 or change.high < 0
        verdict = "holds" if change.difference * sign > 0 else "reversed"
        verdicts[finding] = {**change, "verdict": verdict if is_clear else "unclear"}
    return pd.DataFrame.from_dict(verdicts, orient="index")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--replicates", type=int, default=8, help="samples of each data set")
    options = arguments.parse_args()
    quick = options.quick
    folder = Path(os.environ.get("FASTLEARN_DATA", ""))
    paths = {name: folder / f"{name}.csv.gz" for name in DATA_SETS[: 1 if quick else None]}
    if missing := [path.name for path in paths.values() if not path.is_file()]:
        arguments.error(f"set FASTLEARN_DATA to a folder that holds {', '.join(missing)}")
    for name, path in paths.items():
        study = study_voting(pd.read_csv(path, na_values="?"), options.replicates, quick)
        terms = study.to_frame().set_index("model")[["loss", "bias", "variance", "n_degenerate"]]
        show(f"{name}: terms", terms, 4)
        show(f"{name}: paired changes, with 95% intervals", judge(study), 4)


if __name__ == "__main__":
    main()
