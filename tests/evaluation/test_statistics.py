from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import matthews_corrcoef
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from hedgerow.evaluation import statistics
from hedgerow.evaluation.statistics import Estimate, Fold, difference, estimate


def runs(rng, truth, errors, hard=None):
    """A binary detector for each error rate. They all find the same rows hard."""
    hard = np.ones(len(truth)) if hard is None else hard
    wrong = rng.random_sample((len(errors), len(truth))) < np.outer(errors, hard)
    return (truth ^ wrong).astype(np.int32)


def phi(truth, decisions, axis=-1):
    """For two classes, MCC is Pearson's correlation."""
    return stats.pearsonr(truth, decisions, axis=axis).statistic


def test_each_seeds_score_is_its_mcc_and_folds_are_averaged():
    rng = np.random.RandomState(0)
    truths = rng.randint(4, size=(2, 300)).astype(np.int32)
    decided = np.where(rng.rand(2, 3, 300) < 0.3, 1, truths[:, None]).astype(np.int32)
    (found,) = estimate([Fold(t, [d]) for t, d in zip(truths, decided, strict=True)])
    expected = [
        [matthews_corrcoef(t, run) for run in d] for t, d in zip(truths, decided, strict=True)
    ]
    np.testing.assert_allclose(found.by_seed, np.mean(expected, axis=0))


def test_with_one_seed_intervals_agree_with_scipys_bootstrap():
    rng = np.random.RandomState(1)
    truth = rng.randint(2, size=800).astype(np.int32)
    a, b = runs(rng, truth, [0.08, 0.12], hard=rng.exponential(size=800))
    first, second = estimate([Fold(truth, [a[None], b[None]])])
    settings = {"paired": True, "method": "percentile", "n_resamples": 4000, "rng": 0}

    alone = stats.bootstrap((truth, a), phi, **settings).confidence_interval
    assert first.interval() == pytest.approx(tuple(alone), abs=0.005)

    def gap(truth, a, b, axis):
        return phi(truth, a, axis) - phi(truth, b, axis)

    paired = stats.bootstrap((truth, a, b), gap, **settings).confidence_interval
    found = difference(first, second)
    assert (found.low, found.high) == pytest.approx(tuple(paired), abs=0.006)


def test_without_row_noise_the_test_is_welchs_and_the_interval_students():
    seeds = np.array([0.80, 0.83, 0.86]), np.array([0.70, 0.78, 0.74, 0.79, 0.71])
    a, b = (Estimate(each, np.full(statistics.RESAMPLES, each.mean())) for each in seeds)
    assert difference(a, b).p == pytest.approx(stats.ttest_ind(*seeds, equal_var=False).pvalue)
    expected = stats.ttest_1samp(seeds[0], 0).confidence_interval()
    assert a.interval() == pytest.approx(tuple(expected), abs=1e-3)


@pytest.mark.parametrize(("seeds", "luck"), [(1, 0), (3, 0), (3, 0.03), (5, 0.03)])
def test_equally_good_models_are_seldom_called_different(seeds, luck, monkeypatch):
    """`luck` is how much a model's error rate depends on its seed."""
    monkeypatch.setattr(statistics, "RESAMPLES", 200)
    rng, trials, called, covered = np.random.RandomState(seeds), 400, 0, 0
    for _ in range(trials):
        truth, hard = rng.randint(2, size=500).astype(np.int32), 2 * rng.rand(500)
        models = [runs(rng, truth, rng.normal(0.1, luck, seeds), hard) for _ in range(2)]
        found = estimate([Fold(truth, models)])
        called += statistics.different_pairs(found)[0, 1]
        low, high = found[0].interval()
        covered += low <= 0.8 <= high  # Balanced classes with 10% errors have an MCC of 0.8.
    print(f"called different: {called / trials:.1%}, covered: {covered / trials:.1%}")
    assert called <= stats.binom.ppf(0.95, trials, 0.05)
    assert covered >= 0.92 * trials


def test_a_real_gap_is_found_and_identical_models_tie():
    rng = np.random.RandomState(0)
    truth = rng.randint(2, size=2000).astype(np.int32)
    good, poor = runs(rng, truth, [0.05] * 3), runs(rng, truth, [0.09] * 3)
    different = statistics.different_pairs(estimate([Fold(truth, [good, good, poor])]))
    assert statistics.tie_letters(different) == ["a", "a", "b"]


@settings(max_examples=8)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_agrees_with_statsmodels(p_values):
    np.testing.assert_allclose(statistics.holm(p_values), multipletests(p_values, method="holm")[1])


@given(st.integers(0, 500), st.integers(0, 500))
def test_mcnemar_agrees_with_statsmodels(fixed, broken):
    expected = mcnemar([[9, fixed], [broken, 9]], exact=True).pvalue
    assert statistics.mcnemar(fixed, broken) == pytest.approx(expected, rel=1e-6)


def test_mcnemar_gives_the_recovery_papers_figure():
    assert statistics.mcnemar(111, 436) < 1e-45


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=9))
def test_kendall_agrees_with_scipy(pairs):
    a, b = zip(*pairs, strict=True)
    expected = stats.kendalltau(a, b).statistic
    assert statistics.kendall(a, b) == (None if np.isnan(expected) else pytest.approx(expected))


@given(st.sets(st.sampled_from(list(combinations(range(6), 2)))))
def test_models_share_a_tie_group_exactly_when_they_cannot_be_told_apart(different):
    matrix = np.array([[(i, j) in different for j in range(6)] for i in range(6)])
    letters = statistics.tie_letters(matrix | matrix.T)
    assert all(letters)
    for i, j in combinations(range(6), 2):
        assert bool(set(letters[i]) & set(letters[j])) == ((i, j) not in different)


def test_past_the_alphabet_ties_are_ranges_of_places():
    places = np.arange(40)
    ties = statistics.tie_letters(abs(places - places[:, None]) > 1)
    assert (ties[0], ties[9]) == ("1 to 2", "9 to 11")
