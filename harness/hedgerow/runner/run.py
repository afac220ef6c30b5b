"""Running a suite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Unpack

from hedgerow.contracts import Detector, InputError, JobFailed
from hedgerow.data.cache import write_text
from hedgerow.data.split import Split
from hedgerow.leaderboard.board import Entry, grouped, study_title
from hedgerow.leaderboard.document import Block, Grid, Heading, terminal
from hedgerow.leaderboard.figures import several
from hedgerow.leaderboard.report import Report
from hedgerow.progress import progress, say
from hedgerow.results.record import Result
from hedgerow.runner import steps
from hedgerow.runner.fitting import cached, fit
from hedgerow.runner.jobs import Job, plan_jobs
from hedgerow.runner.suite import Overrides, load_suite

OUT = Path("results")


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


@dataclass(frozen=True)
class Trained:
    detector: Detector
    split: Split
    result: Result


def run(
    suite: str | Path | None = None,
    *,
    out: str | Path = OUT,
    force: bool = False,
    **overrides: Unpack[Overrides],
) -> Report:
    """Train and score all that the suite names and `out` lacks, and rank it.

    The results go under `out`, and the boards of this run into its `leaderboard.md`.
    """
    jobs = plan_jobs(load_suite(suite, **overrides))
    out = Path(out).expanduser()
    out.mkdir(parents=True, exist_ok=True)
    report = Report(tuple(results(jobs, out, force)))
    write_text(out / "leaderboard.md", report.markdown())
    return report


def plan(
    suite: str | Path | None = None,
    *,
    out: str | Path = OUT,
    force: bool = False,
    **overrides: Unpack[Overrides],
) -> JobList:
    """The jobs that `run` would do, and which of them are done."""
    planned = []
    for job in plan_jobs(load_suite(suite, **overrides)):
        result = None if force else steps.stored(job, Path(out).expanduser())
        planned.append(
            Planned(
                study=study_title(job.study, job.data),
                model=job.entrant.model.setting.label,
                seed=job.seed,
                fold=job.fold,
                attacks=tuple(attack.setting.label for attack in job.attacks),
                done=result is not None and steps.finished(job, result),
            )
        )
    return JobList(tuple(planned))


def detectors(
    suite: str | Path | None = None, *, out: str | Path = OUT, **overrides: Unpack[Overrides]
) -> Iterator[Trained]:
    """The detector behind each row of the suite's boards, from its first seed and fold.

    Those that are stored are reused. The baseline is left out, unless it is the only model.
    """
    loaded = load_suite(suite, **overrides)
    loaded = loaded.model_copy(update={"seeds": loaded.seeds[:1], "attacks": (), "unseen": False})
    jobs = [job for job in plan_jobs(loaded) if job.fold == 0]
    jobs = [job for job in jobs if not job.entrant.baseline] or jobs
    done = dict(zip(jobs, results(jobs, Path(out).expanduser(), force=False), strict=True))
    for job, result in done.items():
        if result.status == "failed":
            raise JobFailed(f"{job} failed: {result.reason}")
    if not (scored := {job: result for job, result in done.items() if result.validation}):
        raise InputError(f"{jobs[0].entrant.model.setting.label}: {done[jobs[0]].reason}")
    for rivals in grouped(scored, lambda job: (job.study, job.entrant.grid or job.key)):
        job = max(rivals, key=lambda job: Entry("", (scored[job],)).validation_mcc)
        yield Trained((cached(job) or fit(job)).detector, job.split, scored[job])


def results(jobs: Sequence[Job], out: Path, force: bool) -> Iterator[Result]:
    with progress("Jobs", len(jobs), "jobs") as bar:
        for number, job in enumerate(_one_split_at_a_time(jobs), 1):
            result = None if force else steps.stored(job, out)
            if result is None or not steps.finished(job, result):
                result = steps.execute(job, out, result, force)
                say(f"[{number}/{len(jobs)}] {job}: {_outcome(result)}")
            # The store may hold other attacks, and the same rows may have come by another name.
            asked = {steps.attack_key(job, attack) for attack in job.attacks}
            attacks = tuple(each for each in result.attacks if each.key in asked)
            yield result.model_copy(update={"attacks": attacks, "data": job.data})
            bar.update()


def _one_split_at_a_time(jobs: Sequence[Job]) -> Iterator[Job]:
    """A split keeps the matrices that it builds, so work on a copy that can then be freed."""
    for _, group in groupby(jobs, key=lambda job: id(job.split)):
        together = list(group)
        split = replace(together[0].split)
        yield from (replace(job, split=split) for job in together)


def _outcome(result: Result) -> str:
    if result.validation is None or result.training is None:
        return f"{result.status}: {result.reason}"
    return f"validation MCC {result.validation.mcc:.4f}, fitted in {result.training.seconds:.1f} s"
