"""Each network against its twin in Keras: parameter counts, outputs and the course of training."""

import os

import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from hedgerow.training import keys
from tests.plugins.models.examples import MODELS, blobs, problem

os.environ |= {"KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "3"}
keras = pytest.importorskip("keras")
keras_models = pytest.importorskip("tests.parity.keras_models")

FEATURES = 29
CLASSIFIERS = ["ficnet", "dnn", "cnn", "rnn", "basic_cnn", "lstm", "bilstm", "gru", "transformer"]


def variables(node):
    """The weights in the order in which Keras lists them: layer by layer, as they were made."""
    if isinstance(node, nnx.BatchNorm):
        return [node.scale, node.bias, node.mean, node.var]
    if isinstance(node, nnx.Param):
        return [node]
    if isinstance(node, nnx.List):
        return [found for part in node for found in variables(part)]
    return variables(nnx.List(vars(node).values())) if isinstance(node, nnx.Module) else []


def twins(name, classes):
    """Our module and Keras's, with the same weights, none left at its first value."""
    keras.utils.set_random_seed(0)
    theirs = getattr(keras_models, name)(FEATURES, classes)
    random = np.random.default_rng(0)
    theirs.set_weights([w + random.normal(0, 0.05, w.shape) for w in theirs.get_weights()])
    ours = MODELS[name]().module(FEATURES, classes, nnx.Rngs(keys.key(0)))
    ours.eval()
    # This also holds the two to the same count of parameters, array by array.
    for variable, weights in zip(variables(ours), theirs.get_weights(), strict=True):
        variable[...] = jnp.asarray(weights).reshape(variable.shape)
    return ours, theirs


def assert_close(ours, theirs):
    theirs = np.asarray(theirs)
    assert theirs.std(axis=0).min() > 1e-3 * np.abs(theirs).max(), "outputs must depend on rows"
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-5 * np.abs(theirs).max())


@pytest.mark.parametrize("classes", [2, 8])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_same_weights_give_the_same_logits(name, classes):
    ours, theirs = twins(name, classes)
    x = blobs(32, 2, FEATURES, apart=1).x
    assert_close(nnx.jit(lambda module, x: module(x))(ours, x), theirs(x))


@pytest.mark.parametrize("name", ["autoencoder", "vae"])
def test_the_same_weights_give_the_same_reconstruction_error(name):
    ours, theirs = twins(name, 2)
    x = blobs(32, 2, FEATURES, apart=1).x
    assert_close(ours.errors(x), ((np.asarray(theirs(x)) - x) ** 2).mean(axis=1))


@pytest.mark.parametrize("name", [*CLASSIFIERS, "gcn", "autoencoder", "vae"])
def test_a_detector_counts_the_parameters_that_keras_counts(name):
    classes = 8 if "multiclass" in MODELS[name].tasks else 2
    rows = blobs(16, classes, FEATURES)
    detector = MODELS[name](epochs=1).fit(problem(classes, FEATURES), rows, rows, seed=0)
    assert detector.parameters == getattr(keras_models, name)(FEATURES, classes).count_params()


@pytest.mark.parametrize("name", ["ficnet", "cnn", "lstm", "gru", "transformer"])
def test_without_dropout_the_loss_falls_as_it_does_in_keras(name):
    ours, theirs = twins(name, 8)
    dropouts = [node for _, node in nnx.iter_graph(ours) if isinstance(node, nnx.Dropout)]
    for layer in dropouts + [x for x in theirs.layers if isinstance(x, keras.layers.Dropout)]:
        layer.rate = 0.0
    rows = blobs(64, 8, FEATURES, apart=0.3)
    model = MODELS[name](epochs=8, batch_size=64)
    log = model.train(ours, problem(8, FEATURES), rows, rows, seed=0)

    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    theirs.compile(keras.optimizers.Adam(model.learning_rate), loss)
    expected = theirs.fit(rows.x, rows.y, batch_size=64, epochs=8, verbose=0).history["loss"]
    fall = expected[0] - expected[-1]
    assert fall > 0.02
    np.testing.assert_allclose([e.loss for e in log.epochs], expected, rtol=0, atol=0.02 * fall)
