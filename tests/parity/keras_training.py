"""Times Keras. A process can hold one back end, so each runs this in a process of its own."""

import os
import time

import numpy as np

BATCH = 256
TIMED_EPOCHS = 3


def choose_back_end(name):
    os.environ |= {"KERAS_BACKEND": name, "TF_CPP_MIN_LOG_LEVEL": "3"}


def rows_per_second(name, x, y, xla):
    """The speed of the best epoch after the one that compiles."""
    import keras

    from tests.parity import keras_models

    model = getattr(keras_models, name)(x.shape[1], int(y.max()) + 1)
    if name == "gcn":
        x = np.repeat(x[:, None], 6, axis=1)
    if name in ("autoencoder", "vae"):
        y, goal = x, {"loss": "mse"}
    else:
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        goal = {"loss": loss, "metrics": ["accuracy"]}
    steps, rows = len(x) // BATCH, {"x": x, "y": y, "batch_size": BATCH}
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        rows = {"x": tf.data.Dataset.from_tensor_slices((x, y)).batch(BATCH, True).cache()}
    # Inside XLA's loops a convolution's gradient is many times slower, for Keras as for us.
    if xla and any(isinstance(layer, keras.layers.Conv1D) for layer in model.layers):
        steps = 1
    model.compile("adam", steps_per_execution=min(steps, 32), jit_compile=xla, **goal)

    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(**rows, epochs=1 + TIMED_EPOCHS, shuffle=False, verbose=0, callbacks=[clock])
    return len(x) / np.diff(ends).min()
