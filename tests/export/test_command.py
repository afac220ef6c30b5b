import json
import sys
from pathlib import Path

import pytest

from hedgerow.device.bundle import Bundle

pytestmark = pytest.mark.usefixtures("toys")
BLOBS = "--dataset", "blobs"

EXPORTABLE = """
from toys import Centroids, Nearest


class Traced(Centroids):
    def onnx(self, graph, x):
        logits = graph.trace(lambda x: -((x[:, None] - self.centres) ** 2).sum(axis=2) / 2, x)
        return graph.highest(graph.softmax(logits))


class Right(Nearest):
    detector: str = "Traced"

    def fit(self, *arguments):
        return globals()[self.detector](super().fit(*arguments).centres)

    def load(self, *arguments):
        return globals()[self.detector](super().load(*arguments).centres)


class Backwards(Traced):
    def onnx(self, graph, x):
        return Traced(self.centres[::-1]).onnx(graph, x)
"""


@pytest.fixture(autouse=True)
def _exportable(toys, install):
    install("exportable", EXPORTABLE, models={"right": "Right"})


def test_the_stored_detector_is_reused_and_scores_the_same(cli):
    ran = json.loads(cli("run", *BLOBS, "--model", "right", "--seeds", 1, "--jobs", 0, "--json")[1])
    fits = Path("fits.txt").read_text()
    for _ in range(2):
        assert cli("export", *BLOBS, "--model", "right", "--out", "mine")[0] == 0
    assert Path("fits.txt").read_text() == fits
    assert Bundle("mine").manifest.provenance.mcc == ran[0]["metrics"]["mcc"]


def test_of_several_models_only_those_that_agree_are_written(cli):
    models = "right", "nearest", "right:detector=Backwards", "right:noise=0.1"
    status, out, _ = cli("export", *BLOBS, *(f"--model={each}" for each in models), "--json")
    assert status == 1
    assert [each["status"] for each in json.loads(out)] == ["ok", "refused", "failed", "ok"]
    assert sorted(path.name for path in Path("bundles").iterdir()) == ["right", "right-noise-0-1"]


def test_one_model_that_cannot_be_exported_is_refused_with_the_reason(cli):
    status, _, err = cli("export", *BLOBS, "--model", "nearest")
    assert (status, "nearest cannot be exported: its detector has no `onnx`" in err) == (2, True)
    assert not Path("bundles").exists()


def test_a_file_of_the_users_own_is_never_replaced(cli):
    Path("model.onnx").write_text("mine")
    assert cli("export", *BLOBS, "--model", "right", "--out", ".")[0] == 2
    assert cli("export", *BLOBS, "--model", "right", "--out", "model.onnx")[0] == 2
    assert Path("model.onnx").read_text() == "mine"


def test_int8_stands_beside_the_float_model(cli):
    _, out, _ = cli("export", *BLOBS, "--model", "autoencoder:epochs=1", "--int8", "--json")
    exact, small = json.loads(out)[0]["versions"]
    manifest = Bundle("bundles").manifest
    assert (manifest.original.mcc, manifest.provenance.mcc) == (exact["mcc"], small["mcc"])
    assert (
        Path("bundles/model.onnx").stat().st_size == small["size_bytes"] < exact["size_bytes"] / 2
    )
    assert manifest.threshold > 0


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    status, _, err = cli("export", *BLOBS, "--model", "right")
    assert (status, "pip install -e '.[export]'" in err) == (2, True)
