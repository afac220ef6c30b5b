"""The long suites, whole, on made-up files and with one quick model in place of theirs."""

from pathlib import Path

import pytest

import hedgerow
from hedgerow.registry import MODELS
from hedgerow.runner.attacks import chosen_attacks
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.suite import BUILT_IN, load_parts

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("suite", "boards", "others"),
    [
        ("official", 2, 1 + 7),
        ("ficnet-paper", 7, 1),
        ("recovery-paper", 3, 1 + 14),
        ("ddos-paper", 8, 0),
    ],
)
@pytest.mark.usefixtures("home")
def test_one_command_runs_every_part(suite, boards, others):
    data = {} if suite == "official" else {"data": "data"}
    report = hedgerow.run(suite, models="logistic_regression", seeds=1, jobs=0, **data)
    assert (report.failed, len(report.boards), len(report.others)) == (False, boards, others)


@pytest.mark.parametrize(
    "suite", [*BUILT_IN.glob("*.toml"), ROOT / "docs/papers.toml"], ids=lambda p: p.name
)
def test_every_model_and_attack_of_a_suite_exists_and_takes_its_options(suite):
    for part in load_parts(suite):
        chosen_attacks(part)
        assert all(Chosen(MODELS, each) for m in part.models for row in m.rows() for each in row)


def test_a_newcomer_is_ranked_among_the_published_rows(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boards = ROOT / "leaderboards"
    one = {"dataset": "rt_iot2022", "parts": "multiclass", "data": shared("rt_iot2022")}
    hedgerow.run(boards / "suite.toml", models="naive_bayes", seeds=1, jobs=0, **one)
    report = hedgerow.rank("results", boards / "release-1", dataset="rt_iot2022", task="multiclass")
    (board,) = report.boards
    assert {each.bundle.study for each in report.others} == {board.study}
    assert {"naive_bayes", "sprout", "ficnet"} <= {entry.label for entry in board.entries}
