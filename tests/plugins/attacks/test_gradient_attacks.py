from dataclasses import replace

import numpy as np
import pytest

from hedgerow.contracts import ContractError, Detector, Unsupported
from hedgerow_attacks.carlini_wagner import CarliniWagner
from hedgerow_attacks.pgd import Fgsm, Pgd, Transfer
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

ATTACKS = [
    Fgsm(epsilon=0.3),
    Pgd(epsilon=0.3),
    Pgd(epsilon=0.7, norm="l2"),
    CarliniWagner(constant=2),
]


class ThroughNumpy(Detector):
    """What a detector in another framework gives."""

    def __init__(self, inner, scale=1):
        self.inner, self.scale = inner, scale

    def predict(self, x):
        return self.inner.predict(x)

    def logits(self, x):
        return self.scale * self.inner.logits(x)

    def gradients(self, x, weights):
        return self.scale * self.inner.gradients(x, weights)


@pytest.mark.parametrize("kind", [Fgsm, Pgd, Transfer])
@pytest.mark.parametrize(("norm", "dual"), [("linf", 1), ("l2", 2)])
def test_on_a_linear_model_exactly_the_rows_within_reach_fall(kind, norm, dual):
    target, margins = linear()
    held = outcome(kind(epsilon=0.4, norm=norm), target).held.array()
    assert np.array_equal(held, margins > 0.4 * np.linalg.norm(WEIGHTS, dual))
    assert 0.2 < held.mean() < 0.8


@pytest.mark.parametrize("scale", [1e-3, 1, 1000])
def test_carlini_wagner_finds_the_closed_form_distance(scale):
    target, margins = linear(Linear(scale))
    attack = CarliniWagner(constant=1, searches=6)
    moves = (changed(attack, target) - target.rows.x) / SPREADS
    expected = margins / np.linalg.norm(WEIGHTS)
    np.testing.assert_allclose(np.linalg.norm(moves, axis=1), expected, rtol=3e-3)
    result = outcome(attack, target)
    assert (result.success_rate, result.distance) == (1, pytest.approx(expected.mean(), rel=3e-3))


def test_a_fixed_constant_fools_the_rows_for_which_the_objective_says_it_pays():
    # The least of d**2 + c (m - |w| d) lies at d = c |w| / 2.
    target, margins = linear()
    held = outcome(CarliniWagner(constant=0.5), target).held.array()
    assert np.array_equal(held, margins > 0.5 * (WEIGHTS**2).sum() / 2)
    assert 0.2 < held.mean() < 0.8


def test_attacks_go_on_to_a_detectors_own_threshold():
    target, margins = linear(Linear(threshold=1.5))
    assert np.array_equal(outcome(Pgd(epsilon=0.4), target).held.array(), margins > 0.4 * 6.25)
    assert outcome(CarliniWagner(constant=100), target).success_rate == 1


@pytest.mark.parametrize("attack", ATTACKS, ids=repr)
def test_logits_a_thousand_times_larger_are_no_more_robust(attack):
    plain, loud = (outcome(attack, linear(Linear(scale))[0]) for scale in (1, 1000))
    assert loud.accuracy <= plain.accuracy < 0.7
    target = trained()
    loud = outcome(attack, replace(target, detector=ThroughNumpy(target.detector, 1000)))
    # FGSM's one direction is by definition a mix of the classes, in shares that the scale sets.
    slack = 0.03 if isinstance(attack, Fgsm) else 0
    assert loud.accuracy - slack <= outcome(attack, target).accuracy < loud.clean_accuracy - 0.2


@pytest.mark.parametrize("attack", ATTACKS, ids=repr)
def test_compiled_and_plain_attacks_give_the_same_rows(attack):
    target = trained()
    plain = changed(attack, replace(target, detector=ThroughNumpy(target.detector)))
    assert np.isclose(changed(attack, target), plain, atol=1e-2).all(axis=1).mean() > 0.97


def test_a_compiled_attack_never_calls_back_into_numpy(monkeypatch):
    target = trained()
    monkeypatch.setattr(target.detector, "gradients", None)
    assert not np.array_equal(changed(Pgd(epsilon=0.3), target), target.rows.x)


@pytest.mark.parametrize("attack", [Pgd(epsilon=1, norm="l2"), CarliniWagner(constant=1)], ids=repr)
def test_no_move_and_no_gradient_give_finite_rows(attack):
    """Both attacks start at a move of length 0, where the norm has no gradient."""
    for target in (linear(Linear(grain=0.01))[0], replace(trained(), unit=0 * trained().unit)):
        assert np.isfinite(changed(attack, target)).all()


@pytest.mark.parametrize("attack", [Fgsm(epsilon=0.3), Pgd(epsilon=0.3, restarts=0)], ids=repr)
def test_a_row_fares_the_same_alone_and_the_detector_is_left_as_it_was(attack):
    target = trained("basic_cnn")
    before, together = target.detector.predict(target.rows.x).scores, changed(attack, target)
    for i in range(0, 150, 30):
        alone = replace(target, rows=target.rows[i : i + 1], unit=target.unit[i : i + 1])
        np.testing.assert_allclose(changed(attack, alone)[0], together[i], atol=1e-5)
    assert np.array_equal(target.detector.predict(target.rows.x).scores, before)


def test_restarts_keep_the_worst_case_of_each_row():
    target = linear(Linear(grain=0.01))[0]  # Only the random starts can fool it.
    none, few, many = (outcome(Pgd(epsilon=1, restarts=n), target) for n in (0, 2, 8))
    assert none.accuracy > few.accuracy > many.accuracy
    assert (many.held.array() <= few.held.array()).all()


def test_pgd_fools_every_row_that_fgsm_does():
    fgsm, pgd = (outcome(kind(epsilon=0.3), trained()).held.array() for kind in (Fgsm, Pgd))
    assert (pgd <= fgsm).all()


@pytest.mark.parametrize("attack", ATTACKS, ids=repr)
def test_missing_or_broken_gradients_never_count_as_robustness(attack):
    with pytest.raises(Unsupported, match="no gradients"):
        outcome(attack, linear(Opaque())[0])
    broken = Linear()
    broken.gradients = lambda x, weights: np.full_like(x, np.nan)
    with pytest.raises(ContractError, match="NaN or infinite logits or gradients"):
        outcome(attack, linear(broken)[0])
