"""The long suites, whole, on made-up files and with one quick model in place of theirs."""

import pytest

import hedgerow

pytestmark = pytest.mark.usefixtures("home")


@pytest.mark.parametrize(
    ("suite", "boards", "others"),
    [
        ("official", 2, 1 + 7),
        ("ficnet-paper", 7, 1),
        ("recovery-paper", 3, 1 + 14),
        ("ddos-paper", 8, 0),
    ],
)
def test_one_command_runs_every_part(suite, boards, others):
    data = {} if suite == "official" else {"data": "data"}
    report = hedgerow.run(suite, models="logistic_regression", seeds=1, jobs=0, **data)
    assert (report.failed, len(report.boards), len(report.others)) == (False, boards, others)
