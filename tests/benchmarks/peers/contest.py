"""One network on one input, trained and scored by us and by each peer."""

from dataclasses import dataclass
from functools import cache

import jax
import numpy as np
from flax import nnx
from sklearn.metrics import matthews_corrcoef

from hedgerow.contracts import Problem, Rows
from hedgerow.training import FlaxModel, Preprocessor, choose_threshold
from tests.benchmarks.peers import trainers
from tests.benchmarks.peers.trainers import BATCH, LEARNING_RATE, PEERS, ask, fastest
from tests.parity.inputs import split
from tests.plugins.models.examples import MODELS


class OrdinaryCnn(FlaxModel):
    def module(self, inputs, outputs, rngs):
        def block(before, after, width):
            convolution = nnx.Conv(before, after, width, rngs=rngs)
            return convolution, nnx.BatchNorm(after, rngs=rngs), nnx.relu

        return nnx.Sequential(
            lambda x: x[:, :, None],
            *block(1, 32, 5),
            *block(32, 64, 3),
            nnx.Dropout(0.2, rngs=rngs),
            lambda x: x.mean(axis=1),
            nnx.Linear(64, outputs, rngs=rngs),
        )


class OrdinaryRnn(FlaxModel):
    def module(self, inputs, outputs, rngs):
        return nnx.Sequential(
            lambda x: x[:, :, None],
            nnx.Conv(1, 16, 4, strides=2, rngs=rngs),
            nnx.relu,
            nnx.RNN(nnx.LSTMCell(16, 48, rngs=rngs)),
            lambda x: x[:, -1],
            nnx.Dropout(0.2, rngs=rngs),
            nnx.Linear(48, outputs, rngs=rngs),
        )


ORDINARY = {"ordinary_cnn": OrdinaryCnn, "ordinary_rnn": OrdinaryRnn}
TITLES = {
    "ficnet": "FICNet",
    "dnn": "the DNN",
    "autoencoder": "the autoencoder",
    "lstm": "the LSTM",
    "ordinary_cnn": "plain `nnx.Conv`, `BatchNorm` and `Dropout`",
    "ordinary_rnn": "plain `nnx.Conv` and `RNN`",
}
INPUTS = {
    "ton_iot": ("TON_IoT weather", "ton_iot/current"),
    "cic_ddos2019": ("CIC-DDoS2019", "cic_ddos2019/kaggle"),
}
SIZES = {
    ("ficnet", "ton_iot"): (32, 3, 8192),
    ("ficnet", "cic_ddos2019"): (16, 3, 2048),
    ("dnn", "ton_iot"): (32, 12, 8192),
    ("dnn", "cic_ddos2019"): (128, 6, 32_768),
    ("autoencoder", "ton_iot"): (32, 12, 8192),
    ("autoencoder", "cic_ddos2019"): (128, 6, 32_768),
    ("lstm", "ton_iot"): (32, 8, 8192),
    ("lstm", "cic_ddos2019"): (32, 6, 4096),
    ("ordinary_cnn", "cic_ddos2019"): (32, 3, 4096),
    ("ordinary_rnn", "cic_ddos2019"): (32, 3, 4096),
}
"""The most steps in an epoch, the epochs, and the test rows, as the run's minutes allow."""


@dataclass(frozen=True)
class Side:
    training: float
    """Seconds for an epoch."""
    scoring: float
    mcc: float


@dataclass(frozen=True)
class Contest:
    ours: Side
    peers: dict[str, Side]
    features: int
    trained: int
    scored: int
    products: float
    """Our multiply-adds for a row."""

    def times(self, work):
        return {peer: getattr(side, work) for peer, side in self.peers.items()}

    def check(self, work):
        times = self.times(work)
        return f"MCC {self.ours.mcc:.3f}, peer {self.peers[min(times, key=times.get)].mcc:.3f}"


@cache
def contest(name, dataset, data, seed=0, rivals=tuple(PEERS)):
    kind, (steps, epochs, scored) = (MODELS | ORDINARY)[name], SIZES[name, dataset]
    options = {"batch_size": BATCH, "learning_rate": LEARNING_RATE, "patience": None}
    model = kind(scaling="none", epochs=epochs, **options)
    problem, train, validation, test = _prepared(kind(), dataset, data, steps, scored)

    detector = model.fit(problem, train, validation, seed)
    prediction, seconds = fastest(lambda: detector.predict(test.x))
    mcc = matthews_corrcoef(test.y, prediction.decisions)
    ours, peers = Side(len(train) / detector.log.rows_per_second, seconds, mcc), {}

    for peer in (each for each in rivals if name not in ORDINARY or "Keras" in each):
        epoch = ask(
            peer, trainers.train, name, train.x, train.y, len(problem.classes), epochs, seed
        )
        scores, seconds = ask(peer, trainers.score, test.x)
        if scores.ndim == 1:

            def errors(x, peer=peer):
                return ask(peer, trainers.score, x)[0]

            decisions = scores > choose_threshold(errors, problem, train, validation)
        else:
            decisions = scores.argmax(axis=1)
        peers[peer] = Side(epoch, seconds, matthews_corrcoef(test.y, decisions))
    print(f"\n{name} on {dataset}: {ours}", *(f"{n}: {s}" for n, s in peers.items()), sep="\n  ")
    return Contest(ours, peers, train.x.shape[1], len(train), len(test), detector.cost.products)


def _prepared(model, dataset, data, steps, scored):
    """Shuffled, preprocessed as the model would, and cut to whole batches."""
    parts = split(dataset, data, model.tasks[-1])
    train = model.recipe().kept(parts.problem, parts.train)
    preprocessor = Preprocessor.fit(parts.problem, train.x, model.scaling)

    def some(rows, most, multiple):
        order = np.random.default_rng(0).permutation(len(rows))
        rows = rows[order[: min(most, len(rows) // multiple * multiple)]]
        return Rows(preprocessor(rows.x), rows.y)

    columns = {"features": [f"x{i}" for i in range(len(preprocessor.sources))], "categories": {}}
    return (
        Problem(**dict(parts.problem) | columns),
        some(train, steps * BATCH, BATCH),
        some(parts.validation, 1024, 1024),
        some(parts.test, scored, 1024),
    )


def limit(products):
    """How long that many multiply-adds take, at the rate of a large float32 matrix product."""
    return "its multiply-adds", products / _rate()


@cache
def _rate():
    matrix, multiply = jax.numpy.ones((2048, 2048)), jax.jit(jax.numpy.matmul)
    return 2048**3 / fastest(lambda: multiply(matrix, matrix).block_until_ready(), 1)[1]
