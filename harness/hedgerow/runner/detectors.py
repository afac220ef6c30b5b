"""The detectors behind a suite's boards, for the commands that work on one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from hedgerow.contracts import Detector, InputError, JobFailed, Schema
from hedgerow.data.split import Cut, Split
from hedgerow.leaderboard.board import boards, grouped
from hedgerow.results.measures import FAILURES
from hedgerow.results.record import Result
from hedgerow.runner.execution.dispatch import Resources, complete
from hedgerow.runner.fitting import cached, fit
from hedgerow.runner.jobs import Job, plan_jobs
from hedgerow.runner.suite import Suite


@dataclass(frozen=True)
class Trained:
    """A row of a board. Its detector is opened, or fitted again, only when it is asked for."""

    job: Job
    cut: Cut
    result: Result

    @property
    def schema(self) -> Schema:
        return self.cut.sample.schema

    @cached_property
    def split(self) -> Split:
        return self.cut.split()

    @cached_property
    def detector(self) -> Detector:
        return (cached(self.job, self.split) or fit(self.job, self.split)).detector


Done: TypeAlias = Mapping[str, Result] | None
"""By key, the results of a run that has just ended. What failed there is not tried again, since
this process has none of that run's limits."""


def results_of(jobs: Mapping[Job, Cut], out: Path, done: Done) -> dict[Job, Result]:
    if done is None:
        return complete(jobs, out, Resources(jobs=0))
    return {job: done[job.key] for job in jobs}


def detectors(parts: Sequence[Suite], out: Path, done: Done = None) -> Iterator[Trained]:
    """For each row of the suite's boards, the detector of its first seed and fold.

    Those that are stored are reused. The baseline is left out, unless it is the only model.
    """
    planned = plan_jobs(*(p.model_copy(update={"attacks": (), "unseen": False}) for p in parts))
    firsts = {jobs[0] for jobs in grouped(planned, _row)}
    # A grid's winner must be the board's, which is chosen over all seeds and folds.
    cuts = {job: cut for job, cut in planned.items() if job in firsts or job.entrant.grid}
    results = results_of(cuts, out, done)
    results = {job: each for job, each in results.items() if not job.entrant.baseline} or results
    for job, result in results.items():
        if result.status in FAILURES and done is None:
            raise JobFailed(f"{job} failed: {result.reason}")
    scored = [job for job, result in results.items() if result.status == "ok"]
    if not scored and done is None:
        skipped = next(iter(results.values()))
        raise InputError(f"{skipped.plugin.label} is skipped: {skipped.reason}")
    ranked = {r.key for b in boards(results.values()) for e in b.entries for r in e.results}
    return (Trained(j, cuts[j], results[j]) for j in scored if j in firsts and j.key in ranked)


def _row(job: Job) -> object:
    return job.study, job.entrant.model.key, job.entrant.grid
