import json
import re
from pathlib import Path

import numpy as np
import pytest

import hedgerow
from hedgerow.results.recovery import RecoveryResult
from hedgerow.results.store import load_all

SMALL = "field:episodes=30,steps=20,training_episodes=100,attack_rate=0.05"
MANUAL = Path(__file__).parents[2] / "docs" / "recovery.md"

POLICIES = """
from hedgerow.contracts import Action, Recovery, Unsupported

learnt, seen = set(), set()

class Spy(Recovery):
    def learn(self, simulator, seed):
        learnt.update(*(scores.tolist() for scores in simulator.scores))

    def act(self, memory, observation):
        seen.add(observation.score)
        return memory, Action.WAIT

class Unruly(Recovery):
    how: str

    def act(self, memory, observation):
        if self.how == "raise":
            print("chatter")
            raise RuntimeError("out of ideas")
        if self.how == "decline":
            raise Unsupported("not today")
        return memory, 9
"""


@pytest.fixture(autouse=True)
def _outsiders(toys, install):
    install("outsiders", POLICIES, recovery={"spy": "Spy", "unruly": "Unruly"})


def policies(*names):
    return [word for name in names for word in ("--policy", name)]


def test_the_command_prints_json_and_stores_records_a_page_and_a_heat_map(cli, tmp_path):
    status, printed, _ = cli("recover", "--scenario", SMALL, "--policy", "never", "--json")
    bound, never = json.loads(printed)
    assert status == 0
    assert [(r["policy"], r["scenario"]) for r in (bound, never)] == [
        ("oracle", "field"),
        ("never", "field"),
    ]
    assert never["cost"] == pytest.approx(5 * never["downtime"])
    assert never["mttr"] >= 50
    assert never["cost"] == pytest.approx(np.mean([cell["cost"] for cell in never["cells"]]))

    (folder,) = Path("results").iterdir()
    (path,) = folder.glob("never-*.recovery.json")
    assert RecoveryResult.model_validate_json(path.read_text()).summary() == never
    assert str(tmp_path) not in path.read_text()
    assert (folder / "cost.png").read_bytes().startswith(b"\x89PNG")
    assert "(cost.png)" in (folder / "README.md").read_text()


def test_a_policy_that_fails_loses_its_row_and_the_rest_are_ranked(cli):
    named = policies("unruly:how=raise", "unruly:how=9", "unruly:how=decline", "spy")
    status, printed, messages = cli("recover", "--scenario", SMALL, *named, "--json")
    assert status == 1
    statuses = [result["status"] for result in json.loads(printed)]
    assert statuses == ["ok", "error", "invalid", "skipped", "ok"]
    assert "chatter" in messages
    page = next(Path("results").rglob("README.md")).read_text()
    assert "No row for unruly:how=raise (error): RuntimeError: out of ideas" in page
    assert any("Traceback" in log.read_text() for log in Path("results").rglob("*.log"))


def test_policies_learn_from_validation_rows_and_are_scored_on_test_rows():
    import outsiders

    hedgerow.recover(scenarios=SMALL, policies="spy", dataset="blobs", models="nearest")
    (result,) = (each for each in load_all([Path("results")]) if not each.baseline)
    validation, test = (set(p.attack_scores.array().tolist()) for p in result.predictions.values())
    assert validation != test
    assert outsiders.learnt == validation
    assert outsiders.seen == test


def test_detectors_and_policies_are_ranked_together_and_a_failed_detector_is_named():
    report = hedgerow.recover(
        scenarios=SMALL,
        policies="threshold:cutoff=0.5",
        dataset="blobs:gap=5",
        models=["nearest:noise=5", "nearest", "faulty:how=raise"],
    )
    (board,) = report.boards
    assert [result.detector.label for result in board.ranked] == ["nearest", "nearest:noise=5.0"]
    assert board.ties == ["a", "b"]
    assert report.failed
    assert "with faulty:how=raise (error)" in str(report)


def test_the_papers_best_case_is_reproduced_beside_its_published_gain():
    report = hedgerow.recover(
        scenarios="paper:links=1,computes=3,episodes=30",
        policies=["fixed_delay", "always_rollback", "threshold:cutoff=0.5"],
    )
    (board,) = report.boards
    assert [result.mttr for result in board.ranked] == [2, 2, 9]
    assert board.ties == ["a", "a", "b"]
    assert re.search(r"always_rollback +77.8% +77.8% +77.8%", str(report))
    assert re.search(r"\(the paper\) +68.3% +62.2% +77.8%", str(report))


def test_a_farm_that_is_never_attacked_has_no_time_to_recovery():
    report = hedgerow.recover(scenarios="field:episodes=30,steps=20,attack_rate=0", policies="spy")
    assert [(result.cost, result.mttr) for result in report.results] == [(0, None)] * 2
    assert "n/a" in str(report)


def test_the_manuals_own_policy_runs_as_it_stands(install):
    source = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    install("strikes", source, recovery={"strikes": "Strikes"})
    (board,) = hedgerow.recover(scenarios=SMALL, policies=["spy", "strikes"]).boards
    assert [result.policy for result in board.ranked] == ["strikes", "spy"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--policy", "planer"], "Did you mean 'planner'?"),
        (["--policy", "threshold:cutoff=2"], "less than or equal to 1"),
        (["--policy", "threshold:cutoff"], "name=value"),
        (["--scenario", "farm"], "There is no scenario 'farm'"),
        (["--scenario", "field:attack_score=0.9", "--model", "nearest"], "leave out attack_score"),
    ],
)
def test_bad_input_is_one_line_and_status_2_before_any_work(cli, arguments, message):
    status, printed, messages = cli("recover", *arguments)
    assert (status, printed, messages.count("\n")) == (2, "", 1)
    assert message in messages
    assert not Path("results").exists()
