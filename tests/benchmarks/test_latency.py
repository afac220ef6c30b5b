"""The stopwatch and the gate on trial. See docs/hardware.md."""

import json
from functools import partial
from pathlib import Path
from time import perf_counter_ns

import numpy as np
import pytest

import hedgerow
from hedgerow.contracts import Detector, Model, Prediction
from hedgerow.device.bundle import Bundle
from hedgerow.device.stopwatch import time_calls
from tests.benchmarks.turns import side_by_side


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
