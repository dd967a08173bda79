"""What to bear in mind when reading a study."""

from collections.abc import Sequence

from fastlearn.study.decomposition._result import Result
from fastlearn.study.decomposition._results import Results
from fastlearn.study.report._summary import interval_of
from fastlearn.study.report._words import CONFIDENCE

# With fewer replicates than this, the majority vote is often not that of many.
_FEW_REPLICATES = 100


def cautions(results: Sequence[Result]) -> list[str]:
    first, said = results[0], list[str]()
    if first.noise is None:
        said.append(
            "The noise in the targets is unknown, so the bias includes it. No learner can remove "
            "that part."
        )
    if first.n_replicates < 2:
        said.append("One replicate cannot vary: its variance is 0, and there are no intervals.")
    elif (
        first.biased_variance is not None
        and first.n_replicates < _FEW_REPLICATES
        and not first._state.is_calibrated
    ):
        said.append(
            f"With only {first.n_replicates} replicates, the 0/1 bias tends to be overstated."
        )
    if degenerate := max(result.n_degenerate for result in results):
        most = "Up to " if len({result.n_degenerate for result in results}) > 1 else ""
        said.append(
            f"{most}{degenerate:,} replicates could not be fitted, and "
            "predict their commonest class."
        )
    if untested := max(result.n_untested for result in results):
        said.append(f"Rows that no replicate tested are left out: {untested:,}.")
    return said


def cautions_of_method(study: Results[Result]) -> list[str]:
    settings, said = study.settings, []
    if study[0].n_replicates > 1:
        pool = (
            "" if settings["source"] else ", but not the luck of having this data set to train from"
        )
        if settings["sampler"] == "auto":
            pool = ", that of having this data set to train from, and the doubt of the calibration"
        said.append(
            f"Ranges and bands are {CONFIDENCE:.0%} intervals. They cover the luck of the replicates "
            f"and of the test rows{pool}."
        )
    if settings["sampler"] in ("bootstrap", "out_of_bag", "stratified"):
        said.append(
            "Bootstrap samples overlap, so they understate the variance of a learner that memorises "
            "its rows, such as one nearest neighbour, and overstate its bias."
        )
    if any(interval_of(each, "bias", CONFIDENCE) == (0, 0) for each in study):
        said.append(
            "An interval from 0 to 0 means that no test row showed anything else. More rows might."
        )
    if settings["loss"] == "log_loss":
        said.append(
            "The log loss of a learner that gives probabilities of 0 depends on where they are "
            "clipped. The clip is listed under “What was run”."
        )
    if len(study) > 1:
        said.append(
            "The best was picked on the test rows that measured it, so its loss tends to be a "
            "little optimistic."
        )
    return said
