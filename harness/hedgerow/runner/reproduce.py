"""Making a stored row again, and setting the new figures beside the stored ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hedgerow.contracts import JobFailed
from hedgerow.leaderboard.board import AGREEMENT, grouped
from hedgerow.leaderboard.threats import Trial
from hedgerow.results.latency import LatencyResult
from hedgerow.results.record import Result
from hedgerow.results.recovery import RecoveryResult
from hedgerow.results.study import Study
from hedgerow.runner.again import suite_for
from hedgerow.runner.choices import RecoveryChoice
from hedgerow.runner.detectors import detectors
from hedgerow.runner.execution.dispatch import Resources, complete
from hedgerow.runner.export import export
from hedgerow.runner.jobs import plan_jobs
from hedgerow.runner.suite import Suite

ATTACK_AGREEMENT = 0.05
"""Accuracy under attack is of 1,000 rows, and moves more from one processor to the next."""
SHARE_AGREEMENT = 0.05
"""For a bundle's size and a policy's cost, as a share of the stored figure."""


@dataclass(frozen=True)
class Figure:
    name: str
    stored: float
    found: float
    tolerance: float

    @classmethod
    def over_seeds(
        cls, name: str, stored: Sequence[float], found: Sequence[float], least: float
    ) -> "Figure":
        """On another processor a network takes another path, much as it does from another seed."""
        error = np.std(found) / np.sqrt(max(len(found) - 1, 1))
        return cls(name, float(np.mean(stored)), float(np.mean(found)), max(least, 2 * error))

    @property
    def excess(self) -> float:
        return abs(self.stored - self.found) - self.tolerance

    def __str__(self) -> str:
        return (
            f"{self.name} {self.stored:.4f} stored, {self.found:.4f} here, "
            f"tolerance {self.tolerance:.4f}"
        )


def trained(row: Sequence[Result], suite: Suite, scratch: Path) -> list[Result]:
    """The row's jobs, fitted afresh. Each meets the attacks that it met before."""
    first, planned = row[0], plan_jobs(suite)
    _check_study(first.study, [job.study for job in planned])
    faced = {(r.seed, r.fold): {each.plugin.label for each in r.attacks} for r in row}
    jobs = {}
    for job, cut in planned.items():
        labels = faced.get((job.seed, job.fold))
        if labels is not None and (job.study, job.entrant.model.choice.name) == _place(first):
            attacks = tuple(each for each in job.attacks if each.setting.label in labels)
            jobs[replace(job, entrant=replace(job.entrant, grid=first.grid), attacks=attacks)] = cut
    again = list(complete(jobs, scratch, Resources(), force=True).values())
    for result in again:
        if result.status != "ok":
            raise JobFailed(f"it failed here: {result.reason}")
    return again


def detection(row: Sequence[Result], again: Sequence[Result]) -> Iterator[Figure]:
    """MCC, and then the accuracy under attack that agrees least."""
    stored, found = ([r.metrics.mcc for r in each if r.metrics] for each in (row, again))
    yield Figure.over_seeds("MCC", stored, found, AGREEMENT)
    before, now = _accuracies(row), _accuracies(again)
    for name in before.keys() - now.keys():
        raise JobFailed(f"{name} did not run here")
    figures = [
        Figure.over_seeds(f"accuracy under {name},", before[name], now[name], ATTACK_AGREEMENT)
        for name in before
    ]
    if figures:
        worst = max(figures, key=lambda figure: figure.excess)
        yield replace(worst, name=f"furthest of {len(figures)} attack figures: {worst.name}")


def bundle(record: LatencyResult, sources: Sequence[Suite], scratch: Path) -> Iterator[Figure]:
    """Its MCC and size. Its times belong to the device."""
    made = record.bundle
    suite = suite_for(made.study, made.data, made.model, made.seed, sources)
    detector = next(detectors([suite], scratch))
    _check_study(made.study, [detector.result.study])
    exported = export(detector, scratch / "bundle", made.precision == "int8")
    if not exported.versions:
        raise JobFailed(f"it was not exported here: {exported.reason}")
    found, kilobytes = exported.versions[-1], made.size_bytes / 1e3
    yield Figure("MCC", made.mcc, found.mcc, AGREEMENT)
    yield Figure("kB", kilobytes, found.size_bytes / 1e3, SHARE_AGREEMENT * kilobytes)


def policy(record: RecoveryResult, sources: Sequence[Suite], scratch: Path) -> Iterator[Figure]:
    from hedgerow.runner.recover import Trials, first_results  # It imports JAX.

    trial, scored = record.trial, []
    if trial.study and trial.data and record.detector:
        suite = suite_for(trial.study, trial.data, record.detector, record.seed, sources)
        scored = first_results(suite, scratch)[:1]
        _check_study(trial.study, [each.study for each in scored])
    choice = RecoveryChoice(
        scenarios=[trial.label], policies=[record.label], baseline="", detectors=bool(scored)
    )
    found = Trials.of(choice).complete(scored, scratch)[-1]
    if found.cost is None or record.cost is None:
        raise JobFailed(f"it failed here: {found.reason}")
    yield Figure("cost", record.cost, found.cost, SHARE_AGREEMENT * record.cost)


def _place(result: Result) -> tuple[Study, str]:
    return result.study, result.model


def _accuracies(results: Sequence[Result]) -> dict[str, list[float]]:
    runs = [run for result in results for run in result.attacks if run.accuracy is not None]
    return {
        f"{alike[0].plugin.label} at {alike[0].budget}": [run.accuracy or 0 for run in alike]
        for alike in grouped(runs, Trial.of)
    }


def _check_study(study: Study, found: Sequence[Study]) -> None:
    if study not in found:
        raise JobFailed(
            f"it has the fingerprint {study.fingerprint} and protocol version "
            f"{study.protocol_version}; here they are {found[0].fingerprint} and "
            f"{found[0].protocol_version}"
        )
