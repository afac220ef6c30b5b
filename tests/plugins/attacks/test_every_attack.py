"""What holds for all the attacks that change rows freely, and for those without gradients."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from hedgerow.contracts import InputError, Rows
from hedgerow.contracts.options import build
from hedgerow.evaluation.robustness import trial
from hedgerow_attacks.carlini_wagner import CarliniWagner
from hedgerow_attacks.noise import Gaussian, SaltAndPepper, Uniform
from hedgerow_attacks.pgd import Fgsm, Pgd, Transfer
from hedgerow_attacks.query import Query
from tests.plugins.attacks.targets import (
    SPREADS,
    WEIGHTS,
    Linear,
    Opaque,
    changed,
    linear,
    outcome,
    trained,
)

PAPER = {
    Fgsm: ("epsilon", [0.02, 0.05, 0.1, 0.3]),
    Pgd: ("epsilon", [0.02, 0.05, 0.1, 0.3]),
    Query: ("epsilon", [0.02, 0.05, 0.1, 0.3]),
    Transfer: ("epsilon", [0.02, 0.05, 0.1, 0.3]),
    CarliniWagner: ("constant", [0.5, 1, 2, 5, 10]),
    Gaussian: ("sigma", [0.05, 0.1, 0.15]),
    Uniform: ("epsilon", [0.05, 0.1, 0.15, 0.3]),
    SaltAndPepper: ("probability", [0.01, 0.05]),
}
every = pytest.mark.parametrize("kind", PAPER)


def sized(kind, size, **more):
    return build(kind, "it", {PAPER[kind][0]: size, **more})


@every
def test_the_papers_budgets_are_swept_unless_one_is_picked(kind):
    assert [budget.size for budget in kind().budgets()] == PAPER[kind][1]
    assert [budget.size for budget in sized(kind, "0.1").budgets()] == [0.1]
    for wrong in ("-1", "nan", "", "1e9"):
        with pytest.raises(InputError):
            sized(kind, wrong)


@every
def test_a_budget_of_0_changes_nothing(kind):
    target = linear()[0]
    assert np.array_equal(changed(sized(kind, 0), target), target.rows.x)


@every
@pytest.mark.parametrize("compiled", [False, True])
def test_fixed_cells_stay_and_far_rows_keep_to_the_budget(kind, compiled):
    target = trained() if compiled else linear()[0]
    x, unit = target.rows.x.copy(), target.unit.copy()
    x[::3, 1], unit[::3, 1], unit[:, 4] = np.nan, 0, 0
    x[1], x[2, 0] = 1e4 * unit[1], -1e12
    target = replace(target, rows=Rows(x, target.rows.y), unit=unit, surrogate=target.detector)
    for more in [{}, {"norm": "l2"}] if "norm" in kind.model_fields else [{}]:
        attack = sized(kind, 0.3, **more)
        after = changed(attack, target)
        assert np.array_equal(after[unit == 0], x[unit == 0], equal_nan=True)
        assert not np.array_equal(after, x, equal_nan=True)
        assert np.array_equal(after, changed(attack, target), equal_nan=True)
        if attack.budgets()[0].norm:
            assert (np.abs(after[1] - x[1])[unit[1] > 0] <= 0.302 * unit[1][unit[1] > 0]).all()
        trial(attack, target, attack.budgets()[0], seed=0)


@pytest.mark.parametrize(("norm", "dual", "slack"), [("linf", 1, 0), ("l2", 2, 0.02)])
def test_the_query_attack_nears_the_optimum_of_a_linear_model(norm, dual, slack):
    target, margins = linear(Opaque())
    best = (margins > 0.4 * np.linalg.norm(WEIGHTS, dual)).mean()
    assert best <= outcome(Query(epsilon=0.4, norm=norm), target).accuracy <= best + slack


@pytest.mark.parametrize("masked", [Linear(grain=0.01), Linear(scale=1000)])
def test_masked_gradients_and_saturated_scores_stop_neither_queries_nor_transfer(masked):
    honest = outcome(Pgd(epsilon=0.4), linear()[0]).accuracy
    for kind in (Query, Transfer):
        assert outcome(kind(epsilon=0.4), linear(masked)[0]).accuracy <= honest + 0.02


def test_transfer_works_out_the_same_rows_once_and_other_rows_afresh():
    target, asked = linear()[0], []
    answer = target.surrogate.gradients
    target.surrogate.gradients = lambda *given: asked.append(1) or answer(*given)
    first, again = (changed(Transfer(epsilon=0.1, steps=3), target) for _ in range(2))
    assert (len(asked), again.tolist()) == (3, first.tolist())
    backwards = changed(Transfer(epsilon=0.1, steps=3), replace(target, rows=target.rows[::-1]))
    assert backwards.tolist() == first[::-1].tolist()
    assert (changed(Transfer(epsilon=0.2, steps=3), target) != first).all()


def test_the_query_attack_keeps_to_its_queries():
    target, asked = linear(Opaque())[0], []
    answer = target.detector.predict
    target.detector.predict = lambda x: asked.append(len(x)) or answer(x)
    changed(Query(epsilon=0.1, queries=25), target)
    assert (len(asked), asked[0]) == (1 + 25, 200)
    assert asked[-1] < 200


def test_the_query_attack_finds_the_pockets_of_a_tree():
    target = trained("decision_tree")
    noise, query = (outcome(kind(epsilon=0.3), target).accuracy for kind in (Uniform, Query))
    assert query < noise - 0.2


@pytest.mark.parametrize(
    ("attack", "law"),
    [(Gaussian(sigma=0.1), stats.norm(0, 0.1)), (Uniform(epsilon=0.1), stats.uniform(-0.1, 0.2))],
)
def test_noise_follows_its_law_in_each_features_own_unit(attack, law):
    target = linear(rows=2000)[0]
    moves = (changed(attack, target) - target.rows.x) / SPREADS
    assert stats.kstest(moves, law.cdf).pvalue.min() > 1e-3


def test_salt_and_pepper_sets_its_share_of_cells_to_the_training_extremes():
    target = linear(rows=2000)[0]
    after = changed(SaltAndPepper(probability=0.1), target)
    pepper, salt = after == target.train.x.min(axis=0), after == target.train.x.max(axis=0)
    assert np.array_equal(after != target.rows.x, salt | pepper)
    assert (salt.mean(), pepper.mean()) == pytest.approx((0.05, 0.05), abs=0.006)
