import numpy as np
import pytest

from fastlearn.study.decomposition._votes import Votes

N_CASES = 300
WEIGHTS = np.random.default_rng(0).dirichlet(np.full(N_CASES, 5.0))
RIGHT = np.repeat([0, 1, 2], [180, 100, 20])
IS_RIGHT = np.arange(3)[:, None] == RIGHT


def some_votes(favour):
    rng = np.random.default_rng(1)
    shares = np.array([rng.dirichlet(0.5 + favour[t] * (np.arange(3) == t)) for t in RIGHT])
    return rng.multinomial(100, shares).T.astype(np.uint32)


def missed(votes):
    return 1 - votes[RIGHT, np.arange(N_CASES)] / votes.sum(axis=0)


def adjusted(votes, largest, loss, spread, may_flatten=True):
    patterns = Votes(votes, largest, RIGHT, WEIGHTS)
    return patterns.adjusted(loss, spread, may_flatten)[:, patterns.pattern]


def test_a_power_and_a_factor_are_recovered_from_their_loss_and_spread():
    votes = some_votes([1, 1, 1])
    wanted = votes**1.7 * np.where(IS_RIGHT, 2.5, 1)
    wanted /= wanted.sum(axis=0)
    loss, spread = WEIGHTS @ missed(wanted), WEIGHTS @ (1 - (wanted**2).sum(axis=0)) / 2
    shares = adjusted(votes, votes, loss, spread)
    np.testing.assert_allclose(shares, wanted, atol=3e-3)
    assert WEIGHTS @ missed(shares) == pytest.approx(loss, rel=1e-8)


@pytest.mark.parametrize("spread", [0, 0.49])
def test_the_loss_is_met_where_the_spread_is_out_of_reach(spread):
    votes = some_votes([1, 1, 1])
    shares = adjusted(votes, votes, 0.2, spread)
    assert WEIGHTS @ missed(shares) == pytest.approx(0.2)
    assert shares.min() >= 0
    np.testing.assert_allclose(shares.sum(axis=0), 1)


def test_unanimous_votes_stay_as_they_are():
    votes = 7 * (np.arange(3)[:, None] == np.zeros(N_CASES))
    assert (adjusted(votes, votes, 0.1, 0.1) == votes / 7).all()
    assert len(Votes(votes, votes, RIGHT, WEIGHTS).right) == 3


def test_a_rare_class_that_only_large_fits_learn_gets_their_loss():
    small, large = some_votes([4, 4, 1]), some_votes([4, 4, 4])
    spread = WEIGHTS @ (1 - ((large / 100) ** 2).sum(axis=0)) / 2
    shares = adjusted(small, large, WEIGHTS @ missed(large), spread)
    found, wanted, before = (missed(each)[RIGHT == 2].mean() for each in (shares, large, small))
    assert abs(found - wanted) < 0.4 * (before - wanted)


def test_votes_are_flattened_only_if_that_is_allowed():
    votes = some_votes([1, 1, 1])
    loss = WEIGHTS @ missed(votes)
    np.testing.assert_allclose(adjusted(votes, votes, loss, 0.3, False), votes / 100, atol=3e-3)
    assert np.abs(adjusted(votes, votes, loss, 0.3) - votes / 100).max() > 0.05
