"""The networks are the ones that the papers describe."""

from itertools import pairwise

import jax
import numpy as np
import pytest
from flax import nnx

from hedgerow_models.ficnet import Block
from tests.plugins.models.examples import MODELS, blobs, problem, quick


def shapes(name, features, classes, **options):
    return nnx.eval_shape(lambda: MODELS[name](**options).module(features, classes, nnx.Rngs(0)))


def count(*arguments, **options):
    state = nnx.state(shapes(*arguments, **options), (nnx.Param, nnx.BatchStat))
    return sum(array.size for array in jax.tree.leaves(state))


def dense(*widths):
    return sum((a + 1) * b for a, b in pairwise(widths))


@pytest.mark.parametrize(
    ("features", "classes", "published"), [(29, 2, 146_637), (29, 8, 147_092), (79, 8, 147_092)]
)
def test_ficnet_has_its_published_count_of_parameters(features, classes, published):
    assert count("ficnet", features, classes) == published


def test_an_ablation_takes_away_only_its_own_part():
    assert count("ficnet", 29, 8, attention=False) == 147_092 - dense(96, 12, 96)
    branches = [w.shape for w in jax.tree.leaves(shapes("ficnet", 29, 8, multi_scale=False))]
    assert (3, 1, 96) in branches
    assert (5, 1, 32) not in branches


def test_without_residuals_a_block_no_longer_passes_its_input_on():
    x = np.random.default_rng(0).random((3, 2, 96), np.float32)
    for residual, expected in [(True, x), (False, 0)]:
        block = Block(residual, nnx.Rngs(0))
        block.layers.layers[-1].scale[...] *= 0
        np.testing.assert_array_equal(nnx.jit(Block.__call__)(block, x), expected)


def test_the_layer_lists_give_the_counts_that_keras_would():
    lstms = [(67, 67), (67, 300), (300, 600), (600, 300), (300, 67)]
    convolutions = dense(3 * 67, 64) + dense(3 * 64, 32) + dense(2 * 32, 16)
    assert count("dnn", 67, 13) == dense(67, 134, 60, 26, 13)
    assert count("dnn", 67, 13, hidden_nodes=30) == dense(67, 30, 30, 30, 13)
    assert count("cnn", 67, 13) == convolutions + dense(16, 52, 26, 13)
    assert count("rnn", 67, 13) == sum(4 * dense(a + b, b) for a, b in lstms) + dense(67, 13)
    assert count("autoencoder", 78, 2) == dense(78, 128, 64, 16, 64, 128, 78)
    assert count("vae", 78, 2) == dense(78, 128, 64, 16, 64, 128, 78) + dense(64, 16)


def test_the_gcn_is_two_convolutions_over_a_graph_in_which_new_rows_link_to_training_rows():
    train, new = blobs(40, 3, 4), blobs(10, 3, 4, seed=1)
    detector = quick("gcn", neighbours=3, scaling="none").fit(problem(3, 4), train, train, seed=0)

    x = np.vstack([train.x, new.x])
    distances = np.linalg.norm(x[:, None] - train.x, axis=2)
    np.fill_diagonal(distances, np.inf)
    graph = np.eye(len(x))
    np.put_along_axis(graph, distances.argsort(axis=1)[:, :3], 1, axis=1)
    graph /= 4
    first, second = detector.module.layers.first, detector.module.layers.second
    hidden = np.maximum(graph @ x @ first.kernel[...] + first.bias[...], 0)
    expected = graph @ hidden @ second.kernel[...] + second.bias[...]
    np.testing.assert_allclose(detector.logits(new.x), expected[40:], atol=1e-4)


def test_the_gcn_keeps_a_rare_class_when_it_thins_the_graph():
    rows = blobs(300, 3, 4, apart=20)
    rows = rows[(rows.y < 2) | (np.arange(300) < 9)]
    detector = quick("gcn", nodes=12, scaling="none").fit(problem(3, 4), rows, rows, seed=0)
    nodes = np.asarray(detector.module.layers.nodes[...])
    assert (len(nodes), (nodes[:, 0] > 30).sum()) == (12, 3)
