"""Sprout's curves, its knots, and the limits that it is built to."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest
from flax import nnx
from jax.test_util import check_grads

from hedgerow.contracts import Rows
from hedgerow.export.convert import converted
from hedgerow_models.sprout import Sprout
from hedgerow_models.sprout.curves import Curves
from tests.plugins.models.examples import blobs, problem

FEATURES, CLASSES = 81, 16
"""The most of any dataset that it was designed on."""


def combs(rows, seed):
    """The class changes with each step of one large whole number. The rest are constant."""
    x, length = np.ones((rows, FEATURES)), np.random.default_rng(seed).integers(48, size=rows)
    x[:, 5] = 1e6 + length
    return Rows(x.astype(np.float32), (length % CLASSES).astype(np.int32))


@pytest.fixture(scope="module")
def parts():
    train, validation, test = (combs(rows, rows) for rows in (3000, 200, 400))
    task = problem(CLASSES, FEATURES)
    detector = Sprout(epochs=4).fit(task, train, validation, seed=0)
    return SimpleNamespace(**locals(), problem=task)


def test_it_resolves_single_values_of_the_one_feature_that_matters(parts):
    assert (parts.detector.predict(parts.test.x).decisions == parts.test.y).mean() > 0.97
    assert np.bincount(parts.detector.module.layers[0].features[...]).argmax() == 5


def test_it_has_a_tenth_of_ficnets_parameters_knots_included(parts):
    stored = jax.tree.leaves(nnx.state(parts.detector.module, nnx.Not(nnx.RngState)))
    assert parts.detector.parameters == sum(array.size for array in stored) <= 147_092 / 10


def test_the_last_epoch_is_kept_even_if_validation_rows_liked_the_first_better():
    train = blobs(200, 2, 3)
    model = Sprout(epochs=3, curves=4, knots=2, learning_rate=1e-4)
    log = model.fit(problem(2, 3), train, Rows(train.x, 1 - train.y), seed=0).log
    assert log.epochs[0].validation_loss < log.epochs[-1].validation_loss
    assert log.best_epoch == 3


def test_its_int8_bundle_is_under_32_kb_and_decides_alike(parts):
    exact, small = converted(parts.detector, parts, int8=True)
    assert len(small.model) < 32_000
    x = parts.test.x
    assert (small.predict(x).decisions == exact.predict(x).decisions).mean() > 0.99


def placed():
    curves = Curves(2, 2)
    curves.place(np.array([1, 1]), np.array([[0, 4, 6, 20], [6, 20, 30, 30]], np.float32).T)
    return curves


def test_a_curve_bends_at_its_ends_and_halfway_from_each_knot_to_the_nearer_one():
    values = np.array([-1e30, 0, 2, 3, 3.5, 5, 6, 7, 9, 15, 20, 25, 27, 30, 1e30], np.float32)
    found = placed()(np.column_stack([-values, values]))
    for curve, corners in zip(found.T, ([0, 3, 5, 7, 20], [6, 15, 25, 30]), strict=True):
        heights = curve[np.searchsorted(values, corners)]
        assert (np.diff(heights) > 0).all()
        assert np.asarray(curve) == pytest.approx(np.interp(values, corners, heights), abs=1e-6)


def test_its_hand_written_gradient_matches_finite_differences():
    graph, weights, rest = nnx.split(placed(), nnx.Param, ...)
    x = np.array([[0, 3.5], [0, 6.5], [0, 12], [0, 17]], np.float32)

    def total(weights, x):
        return (nnx.merge(graph, weights, rest)(x) ** 2).sum()

    check_grads(total, (weights, x), order=1, modes=["rev"], eps=1e-2)


@pytest.mark.parametrize("apart", [0, 1e-42])
def test_rows_with_nothing_to_split_on_still_get_scores(apart):
    y = np.arange(40, dtype=np.int32) % 2
    rows = Rows(np.float32(apart) * np.tile(y[:, None], 3).astype(np.float32), y)
    detector = Sprout(epochs=1, curves=4, knots=2).fit(problem(2, 3), rows, rows, seed=0)
    assert detector.predict(rows.x).scores == pytest.approx(0.5, abs=0.1)


def test_adversarial_training_learns_classes_that_lie_further_apart_than_the_budget():
    train, test = blobs(300, 2, 4, apart=8), blobs(100, 2, 4, seed=1, apart=8)
    model = Sprout(adversarial=0.2, epochs=3, curves=8, knots=4)
    detector = model.fit(problem(2, 4), train, train[:40], seed=0)
    towards_the_other = np.where(test.y, -0.8, 0.8)[:, None]
    assert (detector.predict(test.x + towards_the_other).decisions == test.y).mean() > 0.97
