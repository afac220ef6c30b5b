"""An outside PyTorch plugin gets all that a Flax one does."""

import json

import numpy as np
import pytest

from hedgerow.contracts import ContractError, Differentiable, Rows
from hedgerow.device.bundle import Bundle
from hedgerow.training import TorchModel
from tests.plugins.models.examples import blobs, problem

torch = pytest.importorskip("torch")
nn = torch.nn

PLUGIN = '''
from torch import nn

from hedgerow.training import TorchModel


class Mlp(TorchModel):
    """Two hidden layers."""

    def module(self, inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(
            nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs)
        )
'''


class Net(TorchModel):
    def module(self, inputs, outputs):
        layers = nn.Linear(inputs, 16), nn.BatchNorm1d(16), nn.Tanh(), nn.Dropout(0.1)
        return nn.Sequential(*layers, nn.Linear(16, outputs))


class Line(TorchModel):
    def module(self, inputs, outputs):
        return nn.Linear(inputs, 1)


def test_it_learns_the_same_from_the_same_seed_and_leaves_the_global_generator_alone():
    rows, before = blobs(257, 3, 4), torch.random.get_rng_state()
    model = Net(epochs=25, learning_rate=0.02)
    a, b, c = (model.fit(problem(3, 4), rows, rows, seed).predict(rows.x) for seed in (0, 0, 1))
    assert (a.decisions == rows.y).mean() > 0.95
    assert np.array_equal(a.scores, b.scores)
    assert not np.array_equal(a.scores, c.scores)
    assert torch.equal(before, torch.random.get_rng_state())


def test_a_saved_detector_answers_alike_alone_and_in_a_batch(tmp_path):
    rows, model = blobs(300, 3, 4), Net(epochs=2)
    fitted = model.fit(problem(3, 4), rows, rows, 0)
    fitted.save(tmp_path)
    loaded, scores = model.load(problem(3, 4), tmp_path), fitted.predict(rows.x).scores
    assert {path.suffix for path in tmp_path.iterdir()} == {".safetensors", ".json"}
    assert np.array_equal(loaded.predict(rows.x).scores, scores)
    assert loaded.predict(rows.x[7:8]).scores == pytest.approx(scores[7:8], abs=1e-6)
    assert loaded.predict(rows.x[:0]).scores.shape == (0, 3)
    assert (loaded.log, loaded.parameters) == (fitted.log, 5 * 16 + 4 * 16 + 17 * 3)


def test_gradients_are_in_original_units_and_zero_for_categories_and_missing_cells():
    rows = blobs(200, 2, 3)
    rows = Rows(np.column_stack([rows.x[:, :2] * [1000, 0.01], rows.y]).astype("f4"), rows.y)
    kinds = problem(2, 3, categories={"f2": ("a", "b")})
    detector, x = Line(epochs=1).fit(kinds, rows, rows, 0), rows.x[:3].copy()
    x[0, 0] = np.nan
    expected = np.zeros((3, 3))
    expected[:, :2] = detector.module.weight[0, :2].numpy() / rows.x[:, :2].std(axis=0)
    expected[0, 0] = 0
    assert isinstance(detector, Differentiable)
    assert detector.gradients(x, np.tile([0, 1], (3, 1))) == pytest.approx(expected, rel=1e-4)


def test_too_few_outputs_and_a_diverging_loss_fail():
    rows = blobs(90, 3, 4)
    with pytest.raises(ContractError, match="each of the 3 classes"):
        Line().fit(problem(3, 4), rows, rows, 0)
    with pytest.raises(FloatingPointError):
        Net(learning_rate=1e37).fit(problem(3, 4), rows, rows, 0)


@pytest.mark.parametrize("options", [(), ("--int8",)])
def test_a_short_plugin_runs_and_exports(options, toys, install, cli):
    install("mlp", PLUGIN, models={"mlp": "Mlp"})
    given = "--dataset", "blobs", "--task", "multiclass", "--model", "mlp:learning_rate=0.01"
    mcc = json.loads(cli("run", *given, "--seeds", 1, "--jobs", 0, "--json")[1])[0]["metrics"][
        "mcc"
    ]
    assert cli("export", *given, "--out", "bundle", *options)[0] == 0
    assert mcc > 0.7
    found = Bundle("bundle").manifest.provenance.mcc
    assert found == pytest.approx(mcc, abs=0.03 if options else 1e-9)
