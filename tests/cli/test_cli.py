import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("toys")

TABLE = ["run", "--dataset", "table:label=label,benign=ok", "--data"]


def test_json_has_the_fields_that_the_design_fixes(cli):
    options = ["--model=dnn:epochs=2", "--attack=shove", "--seeds=1", "--jobs=0", "--json"]
    status, out, _ = cli("run", "--dataset=blobs", *options)
    result, baseline = json.loads(out)
    assert (status, result["model"], result["seed"], result["status"]) == (0, "dnn", 0, "ok")
    assert {"accuracy", "mcc", "kappa"} <= result["metrics"].keys()
    assert result["parameters"] == 5 * 134 + 135 * 60 + 61 * 26 + 27 * 2
    assert 0 < result["latency"]["p50_us"] <= result["latency"]["p99_us"]
    assert result["training"]["rows_per_second"] > 0
    assert len(result["training"]["epochs"]) == 2
    assert {"name", "accuracy"} <= result["attacks"][0].keys()
    assert baseline["metrics"]["mcc"] == 0


def test_a_plugin_that_prints_does_not_spoil_json(cli):
    status, out, err = cli(
        "run", "--dataset=blobs", "--model=faulty:how=raise", "--jobs=0", "--json"
    )
    assert (status, json.loads(out)[0]["status"]) == (1, "error")
    assert "about to raise" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--dataset", "rt_iot2022", "--data", "nowhere"], "no file or folder"),
        (["run", "--dataset", "rt_iot2022", "--data", "empty.csv"], "empty"),
        ([*TABLE, "one.csv"], "one class only"),
        (["run", "--model", "nearest:nois=1"], "Did you mean 'noise'?"),
        (["run", "--model", "nearest:noise=loud"], "noise=loud"),
        (["run", "--model", "faulty"], "needs the option 'how'"),
        (["run", "--model", "random_forrest"], "Did you mean 'random_forest'?"),
        (["run", "--modle", "dnn"], "--model"),
        (["run", "--task", "both"], "'binary' or 'multiclass'"),
        (["run", "--protocol", "loose"], "'strict' or 'random'"),
        (["run", "--seeds", "0"], "from 1 to"),
        (["run", "--memory", "lots"], "memory=lots"),
        (["run", "--jobs", "-1"], "jobs=-1"),
        (["run", "quik"], "Did you mean 'quick'?"),
        (["run", "--dataset", "blobs", "--out", "empty.csv"], "empty.csv"),
        (["compare", "a", "b"], "no results in"),
        (["rnu"], "run"),
    ],
)
def test_bad_input_gives_one_clear_line_and_status_2(cli, arguments, message):
    Path("empty.csv").touch()
    Path("one.csv").write_text("size,label\n" + "".join(f"{i * 7 % 50}.5,ok\n" for i in range(50)))
    quick = ["--model", "nearest"] * (arguments[0] == "run" and "--model" not in arguments)
    status, out, err = cli(*arguments, *quick)
    assert (status, out, err.count("\n")) == (2, "", 1), err
    assert message in err


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from hedgerow.cli import main; main(['--help']); main(['run', '--help']);"
        "assert not {'numpy', 'polars'} & sys.modules.keys()"
    )
    assert "leaderboard" in subprocess.check_output([sys.executable, "-c", script], text=True)
