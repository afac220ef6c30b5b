"""Running a suite."""

from pathlib import Path
from typing import Unpack

from hedgerow.contracts.options import build
from hedgerow.data.cache import write_text
from hedgerow.leaderboard.document import Notes
from hedgerow.leaderboard.report import Report
from hedgerow.results.record import Result
from hedgerow.results.store import OUT
from hedgerow.runner.energy import Meter
from hedgerow.runner.execution.dispatch import Resources, complete
from hedgerow.runner.jobs import Job, plan_jobs
from hedgerow.runner.suite import Overrides, load_parts


def run(
    suite: str | Path | None = None,
    *,
    out: str | Path = OUT,
    force: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
    scheduler: str | None = None,
    energy: bool = False,
    country: str | None = None,
    **overrides: Unpack[Overrides],
) -> Report:
    """Train and score all that the suite names and `out` lacks, and rank it.

    The results go under `out`, and the boards of this run into its `leaderboard.md`. `jobs` is
    the number of workers, and `scheduler` the address of a Dask cluster to use instead. With
    `energy` or a `country`, each model is trained once more to meter its energy.
    """
    given = {"jobs": jobs, "timeout": timeout, "memory": memory, "scheduler": scheduler}
    resources = build(Resources, "The run", given)
    meter = Meter.of(country) if energy or country else None
    parts = load_parts(suite, **overrides)
    follow_ups = None
    if any(part.explanations or part.bundles or part.recovery for part in parts):
        from hedgerow.runner.follow_ups import FollowUps  # It imports JAX.

        follow_ups = FollowUps(parts)
    planned = plan_jobs(*parts)
    out = Path(out).expanduser()
    out.mkdir(parents=True, exist_ok=True)
    results = complete(planned, out, resources, force)
    results = meter.add_to(results, planned, out) if meter else results
    report = Report(
        tuple(_as_asked(job, result) for job, result in results.items()),
        preface=(Notes(list(dict.fromkeys(note for part in parts for note in part.notes))),),
    )
    report = follow_ups.add_to(report, out, force) if follow_ups else report
    write_text(out / "leaderboard.md", report.markdown())
    return report


def _as_asked(job: Job, result: Result) -> Result:
    """The store may hold other attacks."""
    asked = {job.attack_key(attack) for attack in job.attacks}
    attacks = tuple(each for each in result.attacks if each.key in asked)
    return result.model_copy(update={"attacks": attacks})
