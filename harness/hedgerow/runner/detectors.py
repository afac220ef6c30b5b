"""The detectors behind a suite's boards, for the commands that work on one."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hedgerow.contracts import Detector, InputError, JobFailed
from hedgerow.data.split import Split
from hedgerow.leaderboard.board import boards
from hedgerow.results.measures import FAILURES
from hedgerow.results.record import Result
from hedgerow.runner.execution.dispatch import Resources, complete
from hedgerow.runner.fitting import cached, fit
from hedgerow.runner.jobs import plan_jobs
from hedgerow.runner.suite import Suite


@dataclass(frozen=True)
class Trained:
    detector: Detector
    split: Split
    result: Result


def detectors(suite: Suite, out: Path) -> Iterator[Trained]:
    """For each row of the suite's boards, the detector of its first seed and fold.

    Those that are stored are reused. The baseline is left out, unless it is the only model.
    """
    suite = suite.model_copy(update={"attacks": (), "unseen": False})
    planned = plan_jobs(suite)
    firsts = {job for job in planned if (job.seed, job.fold) == (suite.seeds[0], 0)}
    # A grid's winner must be the board's, which is chosen over all seeds and folds.
    cuts = {job: cut for job, cut in planned.items() if job in firsts or job.entrant.grid}
    results = complete(cuts, out, Resources(jobs=0))
    results = {job: each for job, each in results.items() if not job.entrant.baseline} or results
    for job, result in results.items():
        if result.status in FAILURES:
            raise JobFailed(f"{job} failed: {result.reason}")
    scored = [job for job, result in results.items() if result.status == "ok"]
    if not scored:
        skipped = next(iter(results.values()))
        raise InputError(f"{skipped.plugin.label} is skipped: {skipped.reason}")
    ranked = {r.key for b in boards(results.values()) for e in b.entries for r in e.results}
    for job in (job for job in scored if job in firsts and job.key in ranked):
        split = cuts[job].split()
        yield Trained((cached(job, split) or fit(job, split)).detector, split, results[job])
