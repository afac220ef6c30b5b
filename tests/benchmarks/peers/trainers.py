"""Keras and PyTorch, tuned. A process holds one back end, so each lives in a process of its own."""

import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np

BATCH = 256
LEARNING_RATE = 1e-3
CHUNKS = (64, 256, 1024, 8192)
"""A peer scores in chunks of whichever of these sizes is fastest for it."""
AUTOENCODERS = ("autoencoder", "vae")


def fastest(work, seconds=0.5):
    """The answer and the best time, of at least three calls after one that may compile."""
    answer, times = work(), []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return answer, min(times)


class Keras:
    def __init__(self, name, features, classes, xla, seed):
        import keras

        from tests.parity import keras_models

        keras.utils.set_random_seed(seed)
        self.name, self.xla = name, xla
        self.model = getattr(keras_models, name)(features, classes)
        for layer in self.model.layers:
            # At 0.99, so short a run would be scored with the statistics that it began with.
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.momentum = 0.9

    def train(self, x, y, epochs):
        """The time of each epoch."""
        import keras

        if self.name == "gcn":
            x = np.repeat(x[:, None], 6, axis=1)
        if self.name in AUTOENCODERS:
            y, loss = x, "mse"
        else:
            loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        steps, rows = len(x) // BATCH, {"x": x, "y": y, "batch_size": BATCH}
        if keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            rows = {"x": tf.data.Dataset.from_tensor_slices((x, y)).batch(BATCH, True).cache()}
        # Inside XLA's loops a convolution's gradient is many times slower.
        if self.xla and any(isinstance(each, keras.layers.Conv1D) for each in self.model.layers):
            steps = 1
        optimiser = keras.optimizers.Adam(LEARNING_RATE)
        self.model.compile(optimiser, loss, steps_per_execution=steps, jit_compile=self.xla)
        ends = [time.perf_counter()]
        clock = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: ends.append(time.perf_counter())
        )
        self.model.fit(**rows, epochs=epochs, shuffle=False, verbose=0, callbacks=[clock])
        return np.diff(ends)

    def scorer(self):
        """The model compiled directly, since `predict` takes tens of milliseconds to start."""
        import keras
        from keras import ops

        def scores(outputs, x):
            rebuilds = self.name in AUTOENCODERS
            return ops.mean((outputs - x) ** 2, axis=1) if rebuilds else ops.softmax(outputs)

        if keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            return tf.function(lambda x: scores(self.model(x), x), jit_compile=self.xla)
        import jax

        return jax.jit(lambda x: scores(self.model(x), x))


class Torch:
    def __init__(self, name, features, classes, bf16, seed):
        import torch
        from flax import nnx

        from tests.parity.torch_models import twin
        from tests.plugins.models.examples import MODELS

        torch.manual_seed(seed)
        # Gradients that fade along a sequence would otherwise slow it down. XLA does the same.
        torch.set_flush_denormal(True)
        self.rebuilds, self.l2 = name in AUTOENCODERS, MODELS[name]().recipe().l2
        self.model = twin(MODELS[name]().module(features, classes, nnx.Rngs(seed)))
        self.bf16 = bf16

    def train(self, x, y, epochs):
        import torch

        learnt = [each for each in self.model.parameters() if each.requires_grad]
        groups = [
            {"params": [each for each in learnt if each.ndim > 1], "weight_decay": 2 * self.l2},
            {"params": [each for each in learnt if each.ndim == 1]},
        ]
        optimiser = torch.optim.Adam(groups, LEARNING_RATE, eps=1e-7, fused=True)
        x, y = torch.tensor(x), torch.tensor(x if self.rebuilds else y.astype(np.int64))
        loss = torch.nn.MSELoss() if self.rebuilds else torch.nn.CrossEntropyLoss()
        batches, ends = (
            list(zip(x.split(BATCH), y.split(BATCH), strict=True)),
            [time.perf_counter()],
        )
        for _ in range(epochs):
            for rows, goals in batches:
                optimiser.zero_grad()
                with torch.autocast("cpu", enabled=self.bf16):
                    outputs = self.model(rows)
                loss(outputs.float(), goals).backward()
                optimiser.step()
            ends.append(time.perf_counter())
        return np.diff(ends)

    def scorer(self):
        """Traced and frozen, which folds batch norm and leaves Python out."""
        import torch

        kind = torch.bfloat16 if self.bf16 else torch.float32
        model = self.model.eval().requires_grad_(False).to(kind)

        @cache
        def frozen(shape):
            with warnings.catch_warnings(action="ignore"):
                return torch.jit.freeze(torch.jit.trace(model, torch.zeros(shape, dtype=kind)))

        def scores(rows):
            x = torch.from_numpy(rows)
            with torch.no_grad():
                outputs = frozen(rows.shape)(x.to(kind)).float()
                return (outputs - x).square_().mean(1) if self.rebuilds else outputs.softmax(1)

        return scores


PEERS = {
    "Keras on TensorFlow": ("tensorflow", Keras, False),
    "Keras on TensorFlow with XLA": ("tensorflow", Keras, True),
    "Keras on JAX": ("jax", Keras, True),
    "PyTorch": ("torch", Torch, False),
    "PyTorch in bf16": ("torch", Torch, True),
}
_trained = {}


def ask(peer, work, *arguments):
    """Have the peer's process call `train` or `score`."""
    return _process(PEERS[peer][0]).submit(work, peer, *arguments).result()


@cache
def _process(back_end):
    return ProcessPoolExecutor(1, get_context("spawn"), _choose, [back_end])


def _choose(back_end):
    os.environ |= {"KERAS_BACKEND": back_end, "TF_CPP_MIN_LOG_LEVEL": "3"}


def train(peer, name, x, y, classes, epochs, seed):
    """The mean time of the epochs after the first, which compiles."""
    _, kind, tuning = PEERS[peer]
    _trained[peer] = kind(name, x.shape[1], classes, tuning, seed)
    return _trained[peer].train(x, y, epochs)[1:].mean()


def score(peer, x):
    """The scores of the network that it trained last, and their time at the best chunk size."""
    scorer = _trained[peer].scorer()

    def run(rows, size):
        parts = [scorer(rows[at : at + size]) for at in range(0, len(rows), size)]
        return np.concatenate([np.asarray(each) for each in parts])

    paces = {}
    for size in (each for each in CHUNKS if len(x) % each == 0):
        sample = x[: max(size, 512)]
        paces[size] = fastest(lambda s=size, rows=sample: run(rows, s), 0.02)[1] / len(sample)
        # Past the best size, a chunk has outgrown the cache.
        if paces[size] > min(paces.values()):
            break
    return fastest(lambda: run(x, min(paces, key=paces.get)), 0.2)
