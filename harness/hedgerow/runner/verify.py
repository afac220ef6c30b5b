"""Checking stored rows: that their figures follow from their predictions, and can be made again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from hedgerow.contracts import InputError, suggestion
from hedgerow.evaluation.consistency import inconsistency
from hedgerow.leaderboard.board import AGREEMENT, grouped, study_title
from hedgerow.leaderboard.document import plain
from hedgerow.results import store
from hedgerow.results.record import Result
from hedgerow.runner.again import suite_of
from hedgerow.runner.execution.dispatch import Resources, complete
from hedgerow.runner.jobs import plan_jobs
from hedgerow.runner.suite import Suite, load_suite


@dataclass(frozen=True)
class Verdict:
    board: str
    model: str
    status: Literal["consistent", "reproduced", "inconsistent", "not reproduced"]
    detail: str

    @property
    def passed(self) -> bool:
        return self.status in ("consistent", "reproduced")

    def __str__(self) -> str:
        return plain(f"{self.status}: {self.model} on {self.board}: {self.detail}")


def verify(
    *folders: str | Path,
    model: str | None = None,
    dataset: str | None = None,
    data: str | Path | None = None,
    task: str | None = None,
    suite: str | Path | None = None,
    train: bool = True,
    out: str | Path = store.OUT,
) -> list[Verdict]:
    """Check every row under the folders, or those of one model, dataset or task.

    Training again finds its files through `data` or the suite. When it reproduces a row that was
    sent from outside, the new results go under `out`, and it is those that rank.
    """
    sources = load_suite(suite, dataset=dataset)
    stored = store.load_all(Path(each).expanduser() for each in folders or [store.OUT])
    results = [
        result
        for result in stored
        if result.status == "ok"
        and model in (None, result.model, result.plugin.label)
        and result.data.answers_to(dataset)
        and task in (None, result.study.task)
    ]
    if not results:
        hint = suggestion(model, {result.plugin.label for result in stored}) if model else ""
        raise InputError(f"No stored score has that model, dataset and task. {hint}".strip())
    verdicts = []
    for row in grouped(results, lambda r: (r.study, r.plugin.label, r.grid, r.submission)):
        first = row[0]
        verdict = Verdict(
            study_title(first.study, first.data), first.plugin.label, "consistent", ""
        )
        if fault := next(filter(None, map(inconsistency, row)), None):
            verdicts.append(replace(verdict, status="inconsistent", detail=fault))
        elif train:
            again = _trained(row, suite_of(row, sources, Path(data) if data else None))
            verdicts.append(_judged(verdict, row, again, Path(out).expanduser()))
        else:
            verdicts.append(replace(verdict, detail="its figures follow from its predictions"))
    return verdicts


def _trained(row: Sequence[Result], suite: Suite) -> list[Result] | str:
    """The row's jobs, fitted afresh, or why they cannot be."""
    first, wanted = row[0], {(result.seed, result.fold) for result in row}
    planned = plan_jobs(suite.model_copy(update={"attacks": ()}))
    jobs = {
        replace(job, entrant=replace(job.entrant, grid=first.grid)): cut
        for job, cut in planned.items()
        if (job.study, job.entrant.model.setting.name) == (first.study, first.model)
        and (job.seed, job.fold) in wanted
    }
    if not jobs:
        found = next(iter(planned)).study
        return (
            f"it has the fingerprint {first.study.fingerprint} and protocol version "
            f"{first.study.protocol_version}; here they are {found.fingerprint} and "
            f"{found.protocol_version}"
        )
    with TemporaryDirectory() as scratch:
        again = list(complete(jobs, Path(scratch), Resources(), force=True).values())
    return next((f"it failed here: {r.reason}" for r in again if r.status != "ok"), again)


def _judged(
    verdict: Verdict, row: Sequence[Result], again: list[Result] | str, out: Path
) -> Verdict:
    if isinstance(again, str):
        return replace(verdict, status="not reproduced", detail=again)
    claimed, found = ([r.metrics.mcc for r in each if r.metrics] for each in (row, again))
    # On another processor a network takes another path, much as it does from another seed.
    tolerance = max(AGREEMENT, 2 * np.std(found) / np.sqrt(max(len(found) - 1, 1)))
    detail = (
        f"MCC {np.mean(claimed):.4f} stored, {np.mean(found):.4f} here, tolerance {tolerance:.4f}"
    )
    if abs(np.mean(claimed) - np.mean(found)) > tolerance:
        return replace(verdict, status="not reproduced", detail=detail)
    if row[0].unproven:
        credit = None if row[0].baseline else row[0].submission
        for result in again:
            store.save(result.model_copy(update={"submission": credit}), out)
    return replace(verdict, status="reproduced", detail=detail)
