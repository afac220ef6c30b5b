"""Bundles beside their peers, and the stopwatch and the gate on trial. See docs/hardware.md."""

import json
from functools import partial
from itertools import cycle
from pathlib import Path
from time import perf_counter_ns
from types import SimpleNamespace

import numpy as np
import pytest

import hedgerow
from hedgerow.contracts import Detector, Model, Prediction
from hedgerow.device.bundle import Bundle
from hedgerow.device.stopwatch import time_calls
from hedgerow.export.convert import converted
from hedgerow.runner.detectors import detectors
from hedgerow.runner.suite import load_suite
from tests.plugins.models.examples import MODELS, blobs, problem


def side_by_side(*entrants):
    """The median microseconds of each call on its rows, in turns, so that a drift meets all."""
    rounds = [[time_calls(*each, 0.2, 20, 10**6) for each in entrants] for _ in range(5)]
    return [float(np.median(np.concatenate(times))) for times in zip(*rounds, strict=True)]


def compare(benchmark, name, exported, x, peer, peer_rows):
    ours, theirs = side_by_side((exported.predict, list(x[:, None])), (peer, peer_rows))
    benchmark.extra_info.update(ours_us=ours, peer_us=theirs, ratio=theirs / ours)
    print(f"\n{name}: {ours:.1f} µs against {theirs:.1f} µs, {theirs / ours:.2f} times as fast")
    rows = cycle(x[:, None])
    benchmark(lambda: exported.predict(next(rows)))


@pytest.mark.parametrize("features", [29, 81])
def test_ficnet_beside_pytorch(features, benchmark):
    """The same weights on one thread. PyTorch is spared the preprocessing and the softmax."""
    torch = pytest.importorskip("torch")
    from tests.parity.attack_peers import twin

    rows, kinds = blobs(64, 8, features), problem(8, features)
    detector = MODELS["ficnet"](epochs=1).fit(kinds, rows, rows, 0)
    (exported,) = converted(detector, SimpleNamespace(problem=kinds, test=rows), int8=False)
    network, x = twin(detector.module).eval(), torch.tensor(detector.preprocessor(rows.x))
    torch.set_num_threads(1)
    with torch.inference_mode():
        scores = network(x).softmax(dim=1).numpy()
        assert exported.predict(rows.x).scores == pytest.approx(scores, abs=1e-4)
        compare(
            benchmark, f"FICNet, {features} features", exported, rows.x, network, list(x[:, None])
        )


def test_the_forest_beside_scikit_learn(shared, tmp_path, benchmark):
    """The same trees on one thread, over real test rows."""
    suite = load_suite(dataset="rt_iot2022", data=shared("rt_iot2022"), models="random_forest")
    (trained,) = detectors([suite], tmp_path)
    forest, x = trained.detector, trained.split.test.x
    (exported,) = converted(forest, trained.split, int8=False)
    x = np.random.default_rng(0).permutation(x)
    given = list(forest.preprocessor(x)[:, None])
    compare(benchmark, "Forest", exported, x, forest.estimator.predict_proba, given)


def test_the_stopwatch_adds_little_to_a_call():
    empty = np.median(time_calls(lambda row: None, [None], 0.3, 100, 10**6))
    print(f"\nAn empty call is timed at {empty:.3f} µs")
    assert empty < 2


@pytest.mark.parametrize("microseconds", [20, 200, 2000])
def test_a_known_delay_is_measured_within_a_twentieth(microseconds):
    def wait(_):
        end = perf_counter_ns() + 1000 * microseconds
        while perf_counter_ns() < end:
            pass

    found = np.median(time_calls(wait, [None], 0.3, 100, 10**6))
    print(f"\nA delay of {microseconds} µs is timed at {found:.2f}")
    assert found == pytest.approx(microseconds, rel=0.05)


class Chain(Model):
    """As slow as it is long."""

    layers: int

    def fit(self, problem, train, validation, seed):
        return Links(self.layers)


class Links(Detector):
    def __init__(self, layers):
        self.weights = np.random.default_rng(0).normal(0, 0.1, (96, 96)).astype("f4")
        self.layers = layers

    def logits(self, xp, x):
        x = x @ self.weights[:4]
        for _ in range(self.layers):
            x = xp.tanh(x @ self.weights)
        return x[:, :2]

    def predict(self, x):
        odds = np.exp(self.logits(np, x))
        return Prediction.highest(odds / odds.sum(axis=1, keepdims=True))

    def onnx(self, graph, x):
        import jax.numpy as jnp

        return graph.highest(graph.softmax(graph.trace(partial(self.logits, jnp), x)))


@pytest.mark.parametrize(("layers", "runs", "failures"), [(80, 20, (0, 1)), (102, 4, (4,))])
def test_the_gate_catches_a_quarter_and_passes_the_same(layers, runs, failures, toys, cli):
    """With a fifth of the default time for each run, which makes it harder."""
    for name, length in (("before", 80), ("after", layers)):
        hedgerow.export_bundles(dataset="blobs", models=Chain(layers=length), out=name)
    pair = (Bundle(name) for name in ("before", "after"))
    before, after = side_by_side(*((each.predict, list(each.rows[:, None])) for each in pair))
    timed = partial(cli, "latency", "--seconds", 0.6, "--json")
    Path("baseline.json").write_text(timed("before")[1])
    done = [timed("after", "--baseline", "baseline.json") for _ in range(runs)]
    calm = [round(json.loads(out)[0]["latency"]["calm_us"], 1) for _, out, _ in done]
    failed = sum(status == 1 for status, _, _ in done)
    print(f"\n{after / before - 1:+.1%} side by side: {failed} of {runs} runs failed, at {calm} µs")
    assert failed in failures
