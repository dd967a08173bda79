"""The price of the default study, in scikit-learn's fits and predictions of the same learner."""

from bench.contenders import ONE_FIT, OURS, PRICES, Race, fit_and_predict, study
from bench.races.neighbors import our_knn, their_knn
from bench.races.svm import on_first, our_svm, their_svm
from bench.races.trees import our_tree, their_tree
from bench.workloads import REAL

SYNTH = ("synth",)
NO_ADVICE = "without advice"


def _whole(enter):
    return enter


def price(work, workloads, ours, theirs, most, limit=_whole, **options):
    contenders = {OURS: study(ours, "auto", **options), ONE_FIT: fit_and_predict(theirs)}
    limited = {name: limit(enter) for name, enter in contenders.items()}
    return Race(work, "loss", workloads, limited, {(ONE_FIT,): most}, PRICES)


RACES = [
    price("Default tree study", SYNTH, our_tree, their_tree, "at most 1×"),
    price("Default 5-NN study", SYNTH, our_knn, their_knn, "at most 0.3×"),
    price(
        "Default SVC study, 20,000 rows",
        SYNTH,
        our_svm,
        their_svm,
        "at most 2×",
        lambda enter: on_first(20_000, enter),
    ),
    price("Default tree study, real data", REAL, our_tree, their_tree, "at most 3×"),
    price("The same, precision=0.02", REAL, our_tree, their_tree, "at most 1.5×", precision=0.02),
    # The advice may add 30% to a study's time, which is a ratio of 0.77×.
    *(
        Race(
            f"Default {name} study, with its advice",
            "loss",
            ("synth", "magic"),
            {
                OURS: limit(study(make, "auto")),
                NO_ADVICE: limit(study(make, "auto", advice=False)),
            },
            {(NO_ADVICE,): "0.77×"},
            "The cost of the advice",
        )
        for name, make, limit in (
            ("tree", our_tree, _whole),
            ("5-NN", our_knn, _whole),
            ("SVC", our_svm, lambda enter: on_first(10_000, enter)),
        )
    ),
]
