"""The hash behind every key is random enough for dropout, noise and first weights."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from scipy import stats

from hedgerow.training import Dropout, keys

SHAPE = (256, 128)


@pytest.mark.parametrize("kind", [Dropout, nnx.Dropout])
@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_dropout_masks_are_fair_coins_that_know_nothing_of_each_other(kind, rate):
    def masks(seed):
        rngs = nnx.Rngs(keys.key(seed))
        layers = [kind(rate, rngs=rngs) for _ in range(2)]
        return [[layer(jnp.ones(SHAPE)) for _ in range(8)] for layer in layers]

    outputs = np.array([masks(seed) for seed in range(2)])  # Seed, layer, step, row, unit.
    np.testing.assert_allclose(np.unique(outputs), [0, 1 / (1 - rate)])
    z = ((outputs == 0) - rate) / np.sqrt(rate * (1 - rate))

    assert abs(z.mean()) * np.sqrt(z.size) < 4
    for axis in range(z.ndim):
        along = np.moveaxis(z, axis, 0).reshape(z.shape[axis], -1)
        # Each seed, layer, step, row and unit has its share, and is independent of every other.
        assert np.abs(along.mean(axis=1)).max() * np.sqrt(along.shape[1]) < 4.5
        pairs = np.corrcoef(along)[np.triu_indices(len(along), 1)]
        assert np.abs(pairs).max() * np.sqrt(along.shape[1]) < 5.5
    dropped = (outputs == 0).sum(axis=-1)
    assert dropped.var() == pytest.approx(SHAPE[1] * rate * (1 - rate), rel=0.06)


def test_dropout_passes_gradients_through_its_mask_and_does_nothing_when_scoring():
    def dropped(x):
        return Dropout(0.3, rngs=nnx.Rngs(keys.key(0)))(x)

    x = jnp.ones(SHAPE)
    np.testing.assert_array_equal(jax.grad(lambda x: dropped(x).sum())(x), dropped(x))
    layer = Dropout(0.3, rngs=nnx.Rngs(keys.key(0)))
    layer.eval()
    np.testing.assert_array_equal(layer(x), x)


@pytest.mark.parametrize(
    ("draw", "law"), [(jax.random.normal, "norm"), (jax.random.uniform, "uniform")]
)
def test_draws_follow_their_distribution(draw, law):
    assert stats.kstest(np.asarray(draw(keys.key(3), (100_000,))), law).pvalue > 0.001


def test_derived_keys_all_differ():
    root, numbers = keys.key(0), jnp.arange(100_000)
    folded = jax.vmap(lambda number: jax.random.fold_in(root, number))(numbers)
    found = [folded, jax.random.split(root, len(numbers)), jax.vmap(keys.key)(numbers)]
    words = np.vstack([jax.random.key_data(each) for each in found])
    assert len(np.unique(words.view(np.uint64))) == 300_000
