"""Training speed beside tuned Keras, on the same layers, rows and batch. See docs/models.md."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec
from multiprocessing import get_context

import numpy as np
import pytest

from hedgerow.contracts import Rows
from tests.parity import keras_training
from tests.parity.keras_training import BATCH, TIMED_EPOCHS
from tests.plugins.models.examples import MODELS, problem

pytestmark = pytest.mark.skipif(not find_spec("keras"), reason="needs Keras and TensorFlow")

FEATURES = 29
# Steps in an epoch, so that one takes Keras about half a second or more. FICNet's are as many
# as on RT-IoT2022, since each call of its compiled loop must first map a lot of memory.
STEPS = {
    "ficnet": 50,
    "dnn": 640,
    "cnn": 640,
    "rnn": 16,
    "basic_cnn": 64,
    "lstm": 32,
    "bilstm": 16,
    "gru": 32,
    "transformer": 32,
    "gcn": 320,
    "autoencoder": 480,
    "vae": 480,
}
PEERS = {
    "TensorFlow": ("tensorflow", False),
    "TensorFlow with XLA": ("tensorflow", True),
    "JAX": ("jax", True),
}


@pytest.fixture(scope="module")
def back_ends():
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(
                ProcessPoolExecutor(1, get_context("spawn"), keras_training.choose_back_end, [name])
            )
            for name in ("tensorflow", "jax")
        }


@pytest.mark.parametrize("name", STEPS)
def test_training_is_faster_than_keras(name, back_ends, benchmark):
    random = np.random.default_rng(0)
    x = random.normal(size=(STEPS[name] * BATCH, FEATURES)).astype(np.float32)
    classes = 8 if "multiclass" in MODELS[name].tasks else 2
    # The autoencoders learn from benign rows only, so theirs are all benign.
    rows = Rows(x, random.integers(classes if classes > 2 else 1, size=len(x), dtype=np.int32))
    # The search for the graph's links is no part of training, on either side.
    model = MODELS[name](epochs=1, batch_size=BATCH, **({"nodes": 1000} if name == "gcn" else {}))

    speeds = []

    def fit():
        detector = model.fit(problem(classes, FEATURES), rows, rows[:BATCH], seed=0)
        speeds.append(detector.log.rows_per_second)

    benchmark.pedantic(fit, rounds=TIMED_EPOCHS, warmup_rounds=1)
    ours = max(speeds[-TIMED_EPOCHS:])
    keras = {
        peer: back_ends[end].submit(keras_training.rows_per_second, name, x, rows.y, xla).result()
        for peer, (end, xla) in PEERS.items()
    }
    ratio = ours / max(keras.values())
    benchmark.extra_info.update(keras, hedgerow=ours, ratio=ratio)
    peers = ", ".join(f"{speed:,.0f} on {peer}" for peer, speed in keras.items())
    print(f"\n{name}: {ours:,.0f} rows/s, {ratio:.2f}x Keras ({peers})")
    assert ratio >= (1.5 if name == "ficnet" else 1)
