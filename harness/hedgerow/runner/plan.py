"""Listing a suite's jobs without running them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from hedgerow.leaderboard.board import grouped, study_title
from hedgerow.leaderboard.document import Block, Grid, Heading, terminal
from hedgerow.leaderboard.figures import several
from hedgerow.results.store import OUT
from hedgerow.runner.execution.dispatch import stored
from hedgerow.runner.jobs import plan_jobs
from hedgerow.runner.suite import Overrides, load_parts


@dataclass(frozen=True)
class Planned:
    study: str
    model: str
    seed: int
    fold: int
    attacks: tuple[str, ...]
    done: bool


@dataclass(frozen=True, repr=False)
class JobList:
    jobs: tuple[Planned, ...]

    def __repr__(self) -> str:
        blocks: list[Block] = []
        for jobs in grouped(self.jobs, lambda job: job.study):
            rows = [
                [j.model, str(j.seed), str(j.fold + 1), " ".join(j.attacks), "done" * j.done]
                for j in jobs
            ]
            blocks += [Heading(jobs[0].study), Grid(["Model", "Seed", "Fold", "Attacks", ""], rows)]
        due = sum(not job.done for job in self.jobs)
        return terminal([*blocks, f"{several(len(self.jobs), 'job')}, {due:,} to run."])


def plan(
    suite: str | Path | None = None,
    *,
    out: str | Path = OUT,
    force: bool = False,
    **overrides: Unpack[Overrides],
) -> JobList:
    """The jobs that `run` would do, and which of them are done."""
    planned = []
    for job in plan_jobs(*load_parts(suite, **overrides)):
        result = None if force else stored(job, Path(out).expanduser())
        planned.append(
            Planned(
                study=study_title(job.study, job.data),
                model=job.entrant.model.setting.label,
                seed=job.seed,
                fold=job.fold,
                attacks=tuple(attack.setting.label for attack in job.attacks),
                done=result is not None and job.finished(result),
            )
        )
    return JobList(tuple(planned))
