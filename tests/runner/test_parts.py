"""Suites in parts, and what follows their scores: bundles, recovery and explanations."""

import json
import sys
from pathlib import Path

import pytest

import hedgerow
from hedgerow.results import others
from hedgerow.results.predictions import Packed
from hedgerow.runner.suite import load_parts

pytestmark = pytest.mark.usefixtures("toys")

PARTS = """
datasets = ["blobs"]
models = ["nearest"]
seeds = 2
notes = "The slow one gets <one> seed."

[parts.main]
datasets = ["blobs", "blobs:seed=1"]

[parts.slow]
models = ["nearest:delay=0.001"]
seeds = 1

[parts.attacks]
attacks = ["shove"]
seeds = 1
"""
SEVERAL = """
models = ["nearest"]
datasets = [{ name = "table", data = "listed.csv" }]
[parts.ours]
datasets = ["blobs", "blobs:seed=1"]
[parts.theirs]
datasets = "table"
"""
FOLLOWED = """
datasets = ["blobs"]
models = ["decision_tree", "nearest"]
seeds = [3]
explanations = true
bundles = "float32"
recovery = { scenarios = "field:episodes=30", policies = "threshold" }
"""


def suite(text):
    Path("suite.toml").write_text(text)
    return "suite.toml"


def test_a_job_that_two_parts_name_is_done_once_with_the_attacks_of_both():
    report = hedgerow.run(suite(PARTS), jobs=0)
    assert len(Path("fits.txt").read_text().splitlines()) == 2 * 2 + 1
    attacked = [(r.plugin.label, r.seed) for r in report.results if r.attacks]
    assert attacked == [("nearest", 0), ("majority", 0)]
    assert "The slow one gets \\<one\\> seed." in report.markdown()
    assert "fewer than the others' 2 seeds: nearest:delay=0.001 (1)" in str(report)


def test_parts_run_one_at_a_time_and_the_rest_is_listed_as_missing(cli):
    assert cli("run", suite(PARTS), "--part", "slow", "--jobs", 0)[0] == 0
    assert [j.model for j in hedgerow.plan("suite.toml").jobs if j.done] == ["nearest:delay=0.001"]
    text = " ".join(str(hedgerow.rank(suite="suite.toml")).split())
    assert "Missing: nearest, seed 0, 1, on blobs, binary" in text
    assert "Missing: nearest:delay" not in text
    hedgerow.run("suite.toml", jobs=0)
    assert "Missing" not in str(hedgerow.rank(suite="suite.toml"))
    assert "Did you mean 'slow'?" in cli("run", "suite.toml", "--part", "slwo")[2]


def test_a_newcomer_owes_every_seed_and_may_not_add_one():
    options = {"dataset": "blobs", "models": "decision_tree", "jobs": 0}
    hedgerow.run(seeds=1, **options)
    assert "Missing: decision_tree, seed 1" in str(hedgerow.rank(suite=suite(PARTS)))
    hedgerow.run(seeds=3, **options)
    with pytest.raises(hedgerow.InputError, match="the seed 2, which the suite lacks"):
        hedgerow.rank(suite="suite.toml")


def test_one_folder_holds_the_files_of_several_datasets():
    def places(**overrides):
        parts = load_parts(suite(SEVERAL), **overrides)
        return [[each.data and each.data.name for each in part.datasets] for part in parts]

    Path("data/blobs").mkdir(parents=True)
    assert places(data="data") == [["blobs", "blobs"], ["listed.csv"]]
    assert places(data="data", dataset="blobs:seed=1") == [["blobs"]]
    assert places(data="data", dataset="table") == [["data"]]
    assert places(data="rows.csv", parts="ours") == [["rows.csv", "rows.csv"]]
    assert places(dataset="farm_sim") == [[None], [None]]
    with pytest.raises(hedgerow.InputError, match=r"each under its name \(blobs, table\)"):
        places(data="rows.csv")


def test_one_run_gives_every_kind_of_board_and_each_row_can_be_verified(cli):
    status, out, err = cli("run", suite(FOLLOWED), "--jobs", 0)
    assert (status, "Hardware: " in out, "threshold with nearest" in out) == (0, True, True)
    assert "nearest has no float32 bundle" in err
    assert len(list(Path("results").glob("*/explain-*/README.md"))) == 2
    records = others.load_all([Path("results")])
    assert list(hedgerow.run("suite.toml", jobs=0).others) == records

    def verdicts(**options):
        return [each.status for each in hedgerow.verify(model="decision_tree", **options)]

    assert verdicts() == ["reproduced"] * 3
    for record in records:
        stored = json.loads(record.model_dump_json())
        if "bundle" in stored:
            stored["bundle"]["mcc"] = 1
        else:
            stored["cost"] = 1
        record.place(Path("results")).write_text(json.dumps(stored))
    assert verdicts(train=False) == ["consistent", "inconsistent"]
    for record in (each for each in records if hasattr(each, "cost")):
        ones = Packed.of(record.costs.array() * 0 + 1, "<f4")
        record.model_copy(update={"cost": 1.0, "costs": ones}).save(Path("results"))
    assert verdicts() == ["reproduced", "not reproduced", "not reproduced"]


def test_a_job_that_timed_out_is_not_tried_again_without_the_limit():
    slow = ["nearest:delay=30", "nearest"]
    report = hedgerow.run(suite(FOLLOWED), models=slow, timeout=3, jobs=1)
    assert len(Path("fits.txt").read_text().splitlines()) == 2
    rows = {each.name: each.status for each in report.others}
    assert rows["threshold with nearest:delay=30.0"] == "timeout"
    assert rows["threshold with nearest"] == "ok"


def test_missing_attacks_are_listed():
    hedgerow.run(suite(PARTS), parts="main", jobs=0)
    assert "Missing: nearest under shove" in " ".join(
        str(hedgerow.rank(suite="suite.toml")).split()
    )


def test_without_the_export_extra_verify_checks_the_other_boards(monkeypatch, capsys):
    hedgerow.run(suite('bundles = "float32"'), dataset="blobs", models="decision_tree", jobs=0)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert [each.status for each in hedgerow.verify(model="decision_tree")] == ["reproduced"]
    assert "Hardware boards are not checked" in capsys.readouterr().err


def test_without_the_export_extra_the_other_boards_are_still_made(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    status, out, err = cli("run", suite('bundles = "int8"'), "--dataset=blobs", "--model=nearest")
    assert (status, "nearest" in out, "pip install -e '.[export]'" in err) == (0, True, True)


def test_a_board_says_what_a_model_was_designed_on(install):
    source = "from toys import Nearest\nclass Tuned(Nearest):\n    designed_on = ('blobs', 'iot23')"
    install("tuned", source, models={"tuned": "Tuned"})
    hedgerow.run(dataset="blobs", models="tuned", seeds=1, jobs=0)
    text = " ".join(str(hedgerow.rank()).split())
    assert "tuned was designed on validation rows of blobs, iot23, which gives it a head" in text
