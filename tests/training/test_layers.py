"""Each fast layer beside a plain reference: the same outputs, and the same gradients."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from hedgerow.training import GRU, LSTM, BatchNorm, Bidirectional, Conv, Dense, ParallelConv, keys
from hedgerow.training.layers import blocks
from hedgerow.training.layers.conv import speed_up


def rngs():
    return nnx.Rngs(keys.key(0))


def assert_same(make, reference, shape):
    random = np.random.default_rng(0)
    layer, x = nnx.eval_shape(make), random.normal(1, 1, shape).astype(np.float32)
    graph, params, rest = nnx.split(layer, nnx.Param, ...)
    params, rest = jax.tree.map(
        lambda a: jnp.asarray(random.normal(0, 0.3, a.shape), jnp.float32), (params, rest)
    )

    def outputs_and_gradients(function):
        def apply(params, x):
            return function(nnx.merge(graph, params, rest, copy=True), x)

        y, pull_back = jax.vjp(apply, params, x)
        return jax.tree.leaves((y, pull_back(jnp.cos(jnp.arange(y.size)).reshape(y.shape))))

    both = jax.jit(lambda: [outputs_and_gradients(f) for f in (lambda m, x: m(x), reference)])
    for fast, plain in zip(*both(), strict=True):
        np.testing.assert_allclose(fast, plain, rtol=0, atol=2e-5 * max(1, np.abs(plain).max()))


def plain_conv(layer, x):
    layout = ("WNC", "WIO", "WNC")
    y = jax.lax.conv_general_dilated(x, layer.kernel[...], (1,), "SAME", dimension_numbers=layout)
    return y + layer.bias[...]


def plain_batch_norm(layer, x):
    axes = tuple(range(x.ndim - 1))
    return (x - x.mean(axes)) / jnp.sqrt(x.var(axes) + 1e-3) * layer.scale[...] + layer.bias[...]


def plain_lstm(layer, x):
    hidden = cell = jnp.zeros((x.shape[1], layer.units))
    for now in x:
        gates = now @ layer.kernel[...] + hidden @ layer.recurrent_kernel[...] + layer.bias[...]
        i, f, c, o = jnp.split(gates, 4, axis=1)
        cell = nnx.sigmoid(f) * cell + nnx.sigmoid(i) * jnp.tanh(c)
        hidden = nnx.sigmoid(o) * jnp.tanh(cell)
    return hidden


def plain_gru(layer, x):
    hidden = jnp.zeros((x.shape[1], layer.units))
    for now in x:
        xz, xr, xh = jnp.split(now @ layer.kernel[...] + layer.bias[0], 3, axis=1)
        hz, hr, hh = jnp.split(hidden @ layer.recurrent_kernel[...] + layer.bias[1], 3, axis=1)
        z = nnx.sigmoid(xz + hz)
        hidden = z * hidden + (1 - z) * jnp.tanh(xh + nnx.sigmoid(xr + hr) * hh)
    return hidden


@pytest.mark.parametrize(
    ("length", "inputs", "width"),
    # The first three take Winograd's path: a whole tile, one position more, and many tiles.
    [(5, 32, 3), (6, 32, 3), (29, 96, 3), (7, 1, 5), (7, 4, 2), (2, 4, 5), (1, 4, 3), (1, 4, 2)],
)
def test_conv(length, inputs, width):
    assert_same(lambda: Conv(inputs, 8, width, rngs=rngs()), plain_conv, (length, 3, inputs))


@pytest.mark.parametrize("outputs", [8, 32])
def test_conv_on_many_rows_works_block_by_block(outputs, monkeypatch):
    monkeypatch.setattr(blocks, "CELLS", 4 * 10 * 32)
    assert_same(lambda: Conv(32, outputs, 3, rngs=rngs()), plain_conv, (10, 14, 32))


@pytest.mark.parametrize(
    ("inputs", "width", "options"),
    [
        (32, 3, {}),
        (1, 4, {"use_bias": False}),
        (1, 4, {"strides": 2}),
        (3, 3, {"strides": 3, "padding": "VALID"}),
        (3, 2, {"kernel_dilation": 3}),
        (3, 3, {"padding": "CAUSAL", "kernel_dilation": 2}),
        (3, 3, {"padding": "CIRCULAR"}),
        (3, 3, {"padding": [(2, 0)]}),
        (3, 3, {"padding": 1, "input_dilation": 2}),
        (4, 3, {"feature_group_count": 2}),
    ],
)
def test_flaxs_conv_gives_the_same_once_it_is_sped_up(inputs, width, options):
    def make():
        layer = nnx.Conv(inputs, 6, width, **options, rngs=rngs())
        speed_up(layer)
        return layer

    def plain(layer, x):
        layer.conv_general_dilated = jax.lax.conv_general_dilated
        return layer(x)

    assert_same(make, plain, (3, 11, inputs))


def test_parallel_conv():
    def plain(layer, x):
        return jnp.concatenate([plain_conv(branch, x) for branch in layer.branches], axis=-1)

    assert_same(lambda: ParallelConv(2, 4, (1, 2, 3, 5), rngs=rngs()), plain, (7, 3, 2))


@pytest.mark.parametrize("shape", [(7, 5, 4), (6, 4, 4), (9, 4), (1, 4)])
def test_batch_norm(shape):
    assert_same(lambda: BatchNorm(4, rngs=rngs()), plain_batch_norm, shape)


def test_batch_norm_keeps_the_running_statistics_that_flax_keeps():
    x = np.random.default_rng(0).normal(3, 2, (7, 5, 4)).astype(np.float32)

    @jax.jit
    def after_one_batch():
        layers = BatchNorm(4, rngs=rngs()), nnx.BatchNorm(4, epsilon=1e-3, rngs=rngs())
        for layer in layers:
            layer(x)
            layer.eval()
        return [layer(x) for layer in layers]

    np.testing.assert_allclose(*after_one_batch(), rtol=1e-5)


@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize(("kind", "plain"), [(LSTM, plain_lstm), (GRU, plain_gru)])
def test_recurrent_layer(kind, plain, length):
    assert_same(lambda: kind(2, 5, rngs=rngs()), plain, (length, 3, 2))


def test_bidirectional():
    def plain(layer, x):
        return jnp.hstack([plain_lstm(layer.forward, x), plain_gru(layer.backward, x[::-1])])

    def make():
        return Bidirectional(LSTM(2, 5, rngs=rngs()), GRU(2, 4, rngs=rngs()))

    assert_same(make, plain, (3, 3, 2))


@pytest.mark.parametrize(
    ("make", "fans"),
    [(lambda: Dense(100, 50, rngs=rngs()), 150), (lambda: Conv(40, 60, 3, rngs=rngs()), 300)],
)
def test_kernels_start_glorot_uniform(make, fans):
    kernel, limit = np.asarray(make().kernel[...]), np.sqrt(6 / fans)
    assert 0.99 * limit < np.abs(kernel).max() <= limit
    assert kernel.std() == pytest.approx(limit / np.sqrt(3), rel=0.03)


def test_an_lstm_starts_orthogonal_and_remembering():
    layer = LSTM(2, 3, rngs=rngs())
    kernel = np.asarray(layer.recurrent_kernel[...])
    np.testing.assert_allclose(kernel @ kernel.T, np.eye(3), atol=1e-5)
    assert layer.bias[...].tolist() == [0] * 3 + [1] * 3 + [0] * 6
