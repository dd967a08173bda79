import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlearn.study.design._rounds import MIN_REPLICATES, Rounds


@st.composite
def schedules(draw):
    n_units = draw(st.integers(1, 300))
    return Rounds(n_units, draw(st.integers(1, n_units)), draw(st.integers(0, 9)))


def rounds_of(schedule, n_replicates):
    """Yield each round's stage and replicates, as runs of consecutive replicates."""
    runs = itertools.groupby(range(n_replicates), lambda index: schedule.place(index)[:2])
    for (stage, number), replicates in runs:
        yield stage, number, list(replicates)


@given(schedules())
def test_a_round_is_consecutive_fits_on_disjoint_parts(schedule):
    n_rounds = [0] * len(schedule.stages)
    for at, number, replicates in list(rounds_of(schedule, 120))[:-1]:
        size, n_parts = schedule.stages[at]
        assert number == n_rounds[at]
        n_rounds[at] += 1
        assert [schedule.place(index).part for index in replicates] == list(range(n_parts))
        counts = np.array([schedule.counts(index) for index in replicates])
        assert counts.max() == 1
        assert (counts.sum(axis=1) == size).all()
        assert counts.sum(axis=0).max() == 1 or schedule.n_units == 1


@given(schedules())
def test_the_stages_start_at_the_wanted_size(schedule):
    sizes = [stage.size for stage in schedule.stages]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] == schedule.size
    assert (schedule.stages[0].n_parts > 1) == (schedule.n_units >= 2 * schedule.size)


@given(schedules())
def test_the_fewest_replicates_give_every_stage_two_whole_rounds(schedule):
    whole = [
        at
        for at, _, replicates in rounds_of(schedule, MIN_REPLICATES)
        if len(replicates) == schedule.stages[at].n_parts
    ]
    assert np.bincount(whole, minlength=len(schedule.stages)).min() >= 2


def test_the_default_fits_hold_the_pool_46_times():
    schedule = Rounds(800, 800, 0)
    assert schedule.stages == ((800, 1), (400, 2), (200, 4), (100, 8))
    assert sum(schedule.counts(index).sum() for index in range(200)) == 46 * 800


def test_a_study_may_stop_after_whole_cycles():
    stops = [count for count in range(1, 131) if Rounds(800, 800, 0).may_stop_at(count)]
    assert stops == [30, 44, 58, 72, 86, 100, 116, 130]


@pytest.mark.parametrize("size", [40, 70, 100])
def test_each_round_and_each_seed_has_its_own_shuffle(size):
    firsts = {
        Rounds(100, size, seed).counts(replicates[0]).tobytes()
        for seed in (0, 1)
        for at, number, replicates in rounds_of(Rounds(100, size, seed), 100)
        if at == 1 and number < 5
    }
    assert len(firsts) == 10
