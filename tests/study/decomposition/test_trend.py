import numpy as np
import pytest

from fastlearn.study.decomposition._trend import Scores, Trend


def parted(size, n_parts, spread, shared, scatter=0.05):
    """Return a stage whose fits' losses scatter by about this share of their mean."""
    losses = (spread + shared) * (1 + scatter * np.resize([-1, 1], (3, n_parts)))
    return Scores(size, losses, np.full(3, spread))


def trend(anchor, spread=lambda size: 800 / size, shared=lambda size: 2.0, is_small=False):
    stages = [parted(800 // k, k, spread(800 // k), shared(800 // k)) for k in (2, 4, 8)]
    return Trend([Scores(800, np.full((2, 1), anchor), np.zeros(2)), *stages], is_small)


def test_a_power_law_is_carried_to_the_pool_and_beyond():
    found = trend(0.5 + 2, spread=lambda size: 0.5 * (size / 800) ** -0.4)
    assert found.estimate[:2] == pytest.approx((2.5, 0.5))
    assert found.forecast(3200)[:2] == pytest.approx((2 + 0.5 * 4**-0.4, 0.5 * 4**-0.4))
    assert found.forecast(3200).loss_doubt > found.forecast(1600).loss_doubt > 0
    assert found.forecast(800) == pytest.approx(found.estimate)


def test_a_shared_part_that_nears_a_floor_slows_down():
    found = trend(1 + 2.1, shared=lambda size: 2 + 0.1 * (800 / size) ** 2)
    assert found.estimate.loss - found.estimate.spread == pytest.approx(2.1, abs=0.15)  # not 1.6


def test_an_anchor_near_the_trend_is_drawn_towards_it():
    found = trend(3.15)
    assert found.is_smooth
    assert 3 < found.estimate.loss < 3.15


@pytest.mark.parametrize("anchor", [0, 0.5, 300])
def test_an_anchor_far_from_the_trend_is_the_loss(anchor):
    found = trend(anchor)
    assert not found.is_smooth
    assert found.estimate.loss == anchor
    assert 0 <= found.estimate.spread <= anchor <= 4 * found.estimate.spread_doubt


def test_a_sudden_rise_is_variance():
    assert trend(300).estimate.spread == pytest.approx(298)


def test_a_small_pool_keeps_the_anchors_loss():
    assert trend(3.15, is_small=True).estimate.loss == 3.15


def test_disjoint_sets_of_the_wanted_size_are_taken_as_measured():
    found = Trend([parted(100, 8, 1.0, 2.0), parted(50, 4, 9.0, 5.0)], False)
    assert found.estimate == pytest.approx((3, 1, 0, 0))


@pytest.mark.parametrize("n_features", [20, 150, 190])
def test_the_variance_of_least_squares_is_carried_on_exactly(n_features):
    def variance(size):
        return n_features / abs(size - n_features)

    found = trend(variance(800) + 2, spread=variance)
    assert found.estimate.spread == pytest.approx(variance(800))
    assert found.forecast(1600).spread == pytest.approx(variance(1600))


def test_a_rising_spread_is_carried_on_with_much_doubt():
    found = trend(4 + 2, spread=lambda size: 4 * (size / 800) ** 0.8)
    assert found.is_rising
    assert found.estimate[:2] == pytest.approx((6, 4))
    assert found.estimate.spread_doubt > 0.9
    assert found.forecast(1600).loss_doubt > 3


@pytest.mark.parametrize("anchor", np.geomspace(0.01, 100, 15))
def test_no_scatter_lets_a_gap_empty_either_part_or_move_the_loss(anchor):
    stages = [parted(800 // k, k, 0.2 * k, 2.0, scatter=0.9) for k in (2, 4, 8)]
    found = Trend([Scores(800, np.full((2, 1), anchor), np.zeros(2)), *stages], False)
    assert found.is_smooth == (1.1 < anchor < 4.4)
    assert 0 < found.estimate.spread < found.estimate.loss == pytest.approx(anchor, rel=0.05)


def test_a_spread_above_the_loss_is_no_trend():
    assert not trend(0.99, shared=lambda size: -0.01).is_smooth


def test_one_size_gives_no_confident_forecast():
    found = Trend([parted(100, 8, 1.0, 2.0)], False)
    assert found.estimate == pytest.approx((3, 1, 0, 0))
    assert found.forecast(200).loss < 3 < 3 * found.forecast(200).loss_doubt
