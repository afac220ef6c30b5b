import numpy as np
import pytest
from scipy import stats

from hedgerow.recovery.episodes import Tally
from hedgerow.recovery.summary import figures


def tally(**given):
    given = {name: np.atleast_2d(values) for name, values in given.items()}
    blank = np.zeros(next(iter(given.values())).shape, int)
    return Tally(**dict.fromkeys(Tally._fields, blank) | {"down": blank > 0} | given)


def test_an_episode_that_never_recovers_is_never_dropped():
    found = figures(
        tally(attacks=[2, 1, 0, 0], recovery_time=[6, 90, 0, 0], down=[False, True, False, True])
    )
    assert found.mttr == 96 / 3
    assert found.never_recovered == 2 / 3
    wilson = stats.binomtest(2, 3).proportion_ci(method="wilson")
    assert found.intervals["never_recovered"] == pytest.approx(tuple(wilson))


def test_without_attacks_there_is_no_time_to_recovery():
    found = figures(tally(cost=[1.0, 3.0]))
    assert (found.cost, found.mttr, found.never_recovered) == (2, None, None)


def test_intervals_hold_the_truth_95_times_in_100():
    rng, means, held = np.random.RandomState(0), np.array([[2], [5], [20]]), []
    for _ in range(1000):
        attacks = rng.poisson(1, (3, 300))
        time = rng.poisson(attacks * means)
        intervals = figures(tally(attacks=attacks, recovery_time=time, cost=time)).intervals
        held.append([intervals[name][0] < 9 < intervals[name][1] for name in ("mttr", "cost")])
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.02)
