from dataclasses import replace

import numpy as np
import pytest

from hedgerow.contracts import Attack, Budget, ContractError, Rows
from hedgerow.data.split import Split
from hedgerow.evaluation.robustness import aim
from tests.plugins.attacks.targets import Linear, linear, outcome
from tests.plugins.models.examples import problem


def doing(change, **budget):
    class Doing(Attack):
        def budgets(self):
            return [Budget(**budget)]

        def perturb(self, target, budget, seed):
            return change(target.rows.x, target.unit)

    return Doing()


def split(test):
    train = np.array([[0, 0.1, 0, np.nan, 1e20], [2, 0.1, 1, np.nan, 3e20], [np.nan] * 5], "f4")
    rows = Rows(train, np.int32([0, 1, 1]))
    named = problem(2, 5, categories={"f2": ("a", "b")})
    return Split(named, None, rows, rows, Rows(test, np.zeros(len(test), np.int32)), {}, {})


def test_the_unit_is_the_training_rows_deviation_and_0_where_a_cell_must_stay():
    test = np.array([[1e12, 5, 1, 7, 0], [np.nan, 0.1, 0, 7, 0]], "f4")
    expected = [[1, 0, 0, 0, 1e20], [0, 0, 0, 0, 1e20]]
    np.testing.assert_allclose(aim(Linear(), split(test)).unit, expected, rtol=1e-6)


def test_every_model_is_attacked_on_the_same_rows_from_all_over_the_test_part():
    rows = split(np.arange(25_000, dtype="f4").reshape(-1, 5))
    first, second = (aim(Linear(scale), rows).rows.x for scale in (1, 2))
    assert np.array_equal(first, second)
    assert len(np.unique(first[:, 0])) == 1000
    assert np.histogram(first[:, 0], 5, (0, 25_000))[0].min() > 160


@pytest.mark.parametrize(
    ("attack", "fault"),
    [
        (doing(lambda x, unit: x + 0.101 * unit, size=0.1), "by 0.101, past 0.1"),
        (doing(lambda x, unit: x + 0.05 * unit, size=0.1, norm="l2"), "by 0.1118, past 0.1"),
        (doing(lambda x, unit: np.where(unit, np.nextafter(x, 9e9), x), size=0), "past 0"),
        (doing(lambda x, unit: x + 1e-3, size=9, norm=None), "categorical, constant or missing"),
        (doing(lambda x, unit: np.where(unit, np.inf, x), size=9, norm=None), "NaN or infinite"),
        (doing(lambda x, unit: x[1:], size=1), "shape"),
    ],
)
def test_an_attack_that_breaks_its_contract_is_refused(attack, fault):
    target = linear()[0]
    with pytest.raises(ContractError, match=fault):
        outcome(attack, replace(target, unit=target.unit * np.float32([1, 1, 1, 1, 1, 0])))


def test_an_attack_cannot_win_by_changing_the_detector():
    target = linear()[0]
    with pytest.raises(ContractError, match="other answers on the same rows"):
        outcome(doing(lambda x, _: setattr(target.detector, "scale", -1) or x, size=1), target)


def test_a_row_that_was_wrong_is_neither_a_success_nor_mended():
    target = linear()[0]
    wrong = np.arange(200) < 50
    target = replace(target, rows=Rows(target.rows.x, target.rows.y ^ wrong))
    mirrored = target.detector.predict(-target.rows.x).decisions
    flipped = mirrored != target.detector.predict(target.rows.x).decisions
    result = outcome(doing(lambda x, _: -x, size=1, norm=None), target)
    assert (result.clean_accuracy, result.success_rate) == (0.75, flipped[50:].mean())
    assert np.array_equal(result.held.array(), ~wrong & ~flipped)
    lengths = np.linalg.norm(2 * target.rows.x / target.unit, axis=1)
    assert result.distance == pytest.approx(lengths[~wrong & flipped].mean())
