"""Stop a study once more replicates would not matter."""

import itertools
import math
from collections.abc import Iterator

from fastlearn.study.decomposition._calibration import Calibration
from fastlearn.study.decomposition._intervals import TalliedTerms
from fastlearn.study.decomposition._stages import measurements_of
from fastlearn.study.decomposition._state import StudyState
from fastlearn.study.decomposition._tally import Tally
from fastlearn.study.design._rounds import MIN_REPLICATES

# A look makes all threads wait, so each comes after this many times the replicates of the last.
_GROWTH = 1.15


def stops_of(state: StudyState) -> Iterator[int]:
    """Yield the numbers of replicates to run to. Each must be reached before the next is asked for.

    They depend only on the design, so a study ends at the same one however it is run. If that is before
    `n_replicates`, the state is changed to say so.
    """
    settings = state.settings
    precision, most = settings["precision"], settings["n_replicates"]
    if precision is None:
        yield most
        return
    n_done = max(each.n_replicates for each in state.totals)
    for stop in [*itertools.takewhile(lambda each: each < most, _looks(state)), most]:
        if stop >= n_done:
            yield stop
            unsettled = max(_unsettled(state)) if stop > 1 else 1
            if unsettled <= precision:
                settings["n_replicates"] = stop
                return
    settings["remarks"].append(
        f"More than these {most:,} replicates might still move a term by {unsettled:.1%} of the loss, "
        f"so the precision of {precision:g} was not reached."
    )


def _unsettled(state: StudyState) -> Iterator[float]:
    """Yield how far more replicates might move a term, for each configuration under each loss."""
    for configuration, totals in zip(state.configurations, state.totals, strict=True):
        rounds = state.rounds(configuration.train_size)
        for loss in state.losses:
            sums, n_replicates = totals.sums[loss.name], totals.n_replicates
            truth = loss._truth(state.truth)
            if rounds is None:
                yield TalliedTerms(Tally(loss, truth, n_replicates, **sums)).unsettled()
            else:
                stages = list(measurements_of(sums, rounds, n_replicates).values())
                yield Calibration(loss, truth, stages, rounds.n_units).unsettled()


def _looks(state: StudyState) -> Iterator[int]:
    """Under the default sampler, only whole cycles are looked at."""
    largest = max(state.configurations, key=lambda each: each.train_size or 0).train_size
    rounds, stop = state.rounds(largest), MIN_REPLICATES
    while True:
        while rounds is not None and not rounds.may_stop_at(stop):
            stop += 1
        yield stop
        stop = math.ceil(stop * _GROWTH)
