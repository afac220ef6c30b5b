import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from hedgerow.contracts import Rows, Unsupported
from hedgerow.training import Batch
from tests.plugins.models.examples import blobs, problem, quick

PROBLEM = problem(2, 5)
TRAIN, VALIDATION, TEST = (blobs(200, 2, 5, seed) for seed in range(3))
each = pytest.mark.parametrize("name", ["autoencoder", "vae", "isolation_forest"])


@each
def test_attack_rows_in_training_change_nothing(name):
    moved = Rows(np.where(TRAIN.y[:, None] == 1, 10 * TRAIN.x + 1, TRAIN.x), TRAIN.y)
    first, second = (quick(name).fit(PROBLEM, rows, VALIDATION, 0) for rows in (TRAIN, moved))
    np.testing.assert_array_equal(first.predict(TEST.x).scores, second.predict(TEST.x).scores)


@each
def test_the_reported_threshold_is_the_one_that_decides(name):
    chosen = quick(name).fit(PROBLEM, TRAIN, VALIDATION, 0)
    threshold = chosen.figures(TEST.x)["threshold"]
    same, lower = (
        quick(name, threshold=given).fit(PROBLEM, TRAIN, VALIDATION, 0)
        for given in (threshold, threshold / 20)
    )
    assert lower.figures(TEST.x) == {"threshold": pytest.approx(threshold / 20)}
    flagged = chosen.predict(TEST.x).decisions
    np.testing.assert_array_equal(same.predict(TEST.x).decisions, flagged)
    assert lower.predict(TEST.x).decisions.sum() > flagged.sum()


@each
def test_it_is_skipped_without_benign_rows(name):
    with pytest.raises(Unsupported):
        quick(name).fit(PROBLEM, TRAIN[TRAIN.y == 1], VALIDATION, 0)


def test_scores_keep_rising_far_beyond_the_training_rows():
    far = np.geomspace(5, 3e4, 200, dtype=np.float32)[:, None] * np.ones(5, np.float32)
    scores = quick("autoencoder").fit(PROBLEM, TRAIN, VALIDATION, 0).predict(far).scores[:, 1]
    assert (np.diff(scores) > 0).all()


def test_the_kl_term_rises_from_nothing_to_its_closed_form():
    model = quick("vae", kl_weight=2, annealing=0.5)
    module = model.module(5, 2, nnx.Rngs(0))
    module.eval()
    for layer, value in [(module.bottleneck.mean, 1), (module.bottleneck.log_variance, np.log(4))]:
        layer.kernel[...], layer.bias[...] = jnp.zeros((64, 16)), jnp.full(16, value, float)
    loss = nnx.jit(lambda module, at: model.loss(module, Batch(TEST.x[:1], TEST.y[:1], at))[0][0])
    losses = np.array([loss(module, at) for at in (0.0, 0.25, 0.5, 1.0)])
    divergence = 16 * (np.log(1 / 2) + (4 + 1) / 2 - 1 / 2)  # Of N(1, 4) from N(0, 1).
    np.testing.assert_allclose(losses - losses[0], np.array([0, 1, 2, 2]) * divergence, rtol=1e-5)
