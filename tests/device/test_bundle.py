import io
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from hedgerow.contracts import InputError
from hedgerow.device.bundle import Bundle, checksums

ROOT = Path(__file__).parents[2]
FILES = ["manifest.json", "model.onnx", "sample.npz"]


def test_a_bundle_describes_itself_and_names_no_path(forest, tmp_path):
    bundle = Bundle(forest)
    manifest = bundle.manifest
    assert sorted(path.name for path in forest.iterdir()) == FILES
    assert (manifest.problem.classes, manifest.problem.benign) == (
        ("benign", "attack"),
        (True, False),
    )
    assert (manifest.simulated, manifest.scaled, manifest.holds_training_rows) == (
        True,
        False,
        False,
    )
    assert manifest.feature_set
    assert set(manifest.spreads) | set(manifest.problem.categories) == set(
        manifest.problem.features
    )
    assert tmp_path.parent.name not in (forest / "manifest.json").read_text()
    assert bundle.predict(bundle.rows[:0]).scores.shape == (0, 2)
    with pytest.raises(InputError, match="takes rows of"):
        bundle.predict(bundle.rows[:, 1:])


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("harm", ["cut", "emptied", "altered", "removed"])
def test_a_damaged_bundle_is_refused_in_one_line_that_names_the_file(name, harm, forest, cli):
    content = (forest / name).read_bytes()
    place = content.index(b"1", len(content) // 2)
    (forest / name).unlink()
    if harm != "removed":
        altered = content[:place] + b"2" + content[place + 1 :]
        (forest / name).write_bytes({"cut": content[:place], "emptied": b""}.get(harm, altered))
    status, out, err = cli("latency", "bundles")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert name in err
    assert not Path("results").exists()


def test_a_newer_bundle_asks_for_an_upgrade_and_a_reformatted_one_opens(forest, cli):
    path = forest / "manifest.json"
    fields = json.loads(path.read_text())
    path.write_text(json.dumps(fields, indent=2), encoding="utf-8-sig", newline="\r\n")
    assert Bundle(forest).manifest.format == 1
    path.write_text(json.dumps(fields | {"format": 2, "novelty": 1}))
    status, _, err = cli("latency", forest)
    assert (status, "Upgrade Hedgerow" in err) == (2, True)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_bundle_that_answers_otherwise_on_the_device_is_not_timed(precision, forest, cli):
    manifest, sample, file = (
        Bundle(forest).manifest,
        dict(np.load(forest / "sample.npz")),
        io.BytesIO(),
    )
    rows = 1 if precision == "float32" else 8
    sample["scores"][:rows] = np.where(sample["scores"][:rows] > 0.5, 0.3, 0.7)
    np.savez(file, **sample)
    (forest / "sample.npz").write_bytes(file.getvalue())
    changes = {
        "files": manifest.files | checksums({"sample.npz": file.getvalue()}),
        "provenance": manifest.provenance.model_copy(update={"precision": precision}),
    }
    (forest / "manifest.json").write_text(manifest.model_copy(update=changes).text())
    status, out, err = cli("latency", forest)
    assert (status, out) == (1, "")
    assert f"for {rows} of 256 rows" in err


ON_A_DEVICE = """
import os, sys
from importlib import metadata
absent = "jax flax optax sklearn scipy onnx matplotlib jinja2 joblib loky pooch safetensors"
sys.modules.update(dict.fromkeys(absent.split()))
metadata.version = lambda name: "0.1.0+device"
os.environ.pop("ORT_DISABLE_TELEMETRY", None)

class Guard:
    def find_spec(self, name, *_):
        assert name != "onnxruntime" or os.environ["ORT_DISABLE_TELEMETRY"] == "1"

sys.meta_path.insert(0, Guard())
from hedgerow.cli import main
sys.exit(main(["latency", sys.argv[1], "--seconds", "0.03"]) or main(["export"]))
"""


def test_a_device_times_with_no_training_library_or_telemetry_and_refuses_the_rest(forest):
    done = subprocess.run(
        [sys.executable, "-c", ON_A_DEVICE, forest], capture_output=True, text=True
    )
    assert (done.returncode, "random_forest:trees=5" in done.stdout) == (2, True)
    assert "`export` needs the full one" in done.stderr


def test_the_device_build_follows_the_full_one():
    full, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "device")
    )
    assert light["version"] == full["version"] + "+device"
    assert set(light["dependencies"]) < {
        *full["dependencies"],
        *full["optional-dependencies"]["export"],
    }
