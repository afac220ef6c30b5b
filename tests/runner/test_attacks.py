from pathlib import Path

import pytest

import hedgerow

pytestmark = pytest.mark.usefixtures("toys")

SLOPED = """
import numpy as np
from toys import Centroids, Nearest

class Slopes(Centroids):
    def logits(self, x):
        return x @ self.centres.T - (self.centres**2).sum(axis=1) / 2

    def gradients(self, x, weights):
        return weights @ self.centres

class Sloped(Nearest):
    def fit(self, *given):
        return Slopes(super().fit(*given).centres)

    def load(self, *given):
        return Slopes(super().load(*given).centres)
"""


@pytest.fixture
def run(install):
    install("sloped", SLOPED, models={"sloped": "Sloped"})

    def go(attacks, surrogate="sloped", **more):
        Path("suite.toml").write_text(f'surrogate = "{surrogate}"')
        given = {"dataset": "blobs", "models": "nearest", "seeds": 1, "jobs": 0} | more
        return hedgerow.run("suite.toml", attacks=attacks, **given)

    return go


@pytest.mark.parametrize(
    ("attacks", "added"),
    [
        (["fgsm", "pgd"], ["query", "transfer"]),
        (["carlini_wagner"], ["query", "transfer"]),
        (["pgd:epsilon=0.1"], ["query:epsilon=0.1", "transfer:epsilon=0.1"]),
        (["pgd:epsilon=0.1", "query:queries=9"], ["transfer:epsilon=0.1"]),
        (
            ["fgsm:epsilon=1,norm=l2", "transfer"],
            ["query:epsilon=1.0,norm=l2", "transfer:epsilon=1.0,norm=l2"],
        ),
        (["gaussian", "evasion"], []),
    ],
)
def test_a_gradient_attack_brings_its_companions_at_the_same_budgets(attacks, added):
    job = hedgerow.plan(dataset="blobs", models="nearest", attacks=attacks).jobs[0]
    assert list(job.attacks[len(attacks) :]) == added


def test_a_model_without_gradients_falls_as_far_as_its_twin_with_them(run):
    report = run("pgd:epsilon=0.5", models=["nearest", "sloped"])
    without, twin = ({a.name: a for a in result.attacks} for result in report.results[:2])
    assert (without["pgd"].status, without["pgd"].accuracy) == ("skipped", None)
    assert without["query"].accuracy == twin["pgd"].accuracy < twin["pgd"].clean_accuracy - 0.2
    assert without["transfer"].accuracy == pytest.approx(twin["pgd"].accuracy, abs=0.03)
    assert not report.failed


def test_one_surrogate_of_the_training_rows_serves_every_job_and_run(run):
    def fits():
        return [line.split()[1:] for line in Path("fits.txt").read_text().splitlines()]

    first = run("transfer", seeds=2).results[0]
    train = str(sum(each.train for each in first.split.classes))
    assert sorted(fits()) == [[seed, "0.05", train] for seed in ("0", "1", "2147483647")]
    run(["transfer:steps=3", "query"], seeds=2)
    assert len(fits()) == 3
    other = run("transfer", "sloped:noise=3").results[0].attacks[-1]
    assert (len(fits()), other.surrogate.label) == (4, "sloped:noise=3.0")
    assert other.held != first.attacks[-1].held


def test_a_surrogate_without_gradients_fails_the_attack(run):
    (attack,) = run("transfer", "nearest").results[0].attacks
    assert attack.status == "invalid"
    assert attack.reason.endswith("the surrogate, nearest, has no gradients")


def test_the_simulated_farm_has_rules_and_a_plain_table_has_none(run):
    attack = "evasion:bytes=1000,queries=20"
    (skipped,) = run(attack).results[0].attacks
    assert (skipped.status, skipped.reason) == ("skipped", "the dataset has no rules for evasion")
    (done,) = run(attack, dataset="farm_sim:hours=1", models="decision_tree").results[0].attacks
    assert done.success_rate > 0.1
    assert (0 < done.bytes <= 1000, done.seconds <= 1) == (True, True)
