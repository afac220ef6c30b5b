"""The long suites, whole, on made-up files and with one quick model in place of theirs."""

from pathlib import Path

import pytest

import hedgerow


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


def test_a_newcomer_is_ranked_among_the_published_rows(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boards = Path(__file__).parents[2] / "leaderboards"
    one = {"dataset": "rt_iot2022", "parts": "multiclass", "data": shared("rt_iot2022")}
    hedgerow.run(boards / "suite.toml", models="naive_bayes", seeds=1, jobs=0, **one)
    report = hedgerow.rank("results", boards / "release-1")
    (board,) = (b for b in report.boards if b.title == "rt_iot2022, multiclass, strict")
    assert {"naive_bayes", "sprout", "ficnet"} <= {entry.label for entry in board.entries}
