"""Merging stored results into boards."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from hedgerow.contracts import InputError
from hedgerow.contracts.options import build
from hedgerow.device.gates import Limits
from hedgerow.leaderboard.board import grouped, study_title
from hedgerow.leaderboard.document import Notes
from hedgerow.leaderboard.report import Report
from hedgerow.results import others, store
from hedgerow.results.record import Result
from hedgerow.results.study import is_of
from hedgerow.runner.conform import Terms
from hedgerow.runner.suite import load_parts


def rank(
    *folders: str | Path,
    suite: str | Path | None = None,
    dataset: str | None = None,
    task: str | None = None,
    max_p99: float | str | None = None,
    max_size: int | str | None = None,
    max_memory: int | str | None = None,
) -> Report:
    """The boards of all results under the folders. With a suite, any that depart are refused.

    `dataset` and `task` choose among them. With limits, each hardware board names the best
    detector that keeps them.
    """
    paths = [Path(each).expanduser() for each in folders or [store.OUT]]
    given = {"max_p99": max_p99, "max_size": max_size, "max_memory": max_memory}
    limits = build(Limits, "The limit", given)
    report = merged(store.load_all(paths), Terms(load_parts(suite)) if suite else None)
    chosen = partial(is_of, dataset=dataset, task=task)
    results = tuple(each for each in report.results if chosen(each.study, each.data))
    extra = tuple(each for each in others.load_all(paths) if chosen(*others.rows_of(each)))
    if (dataset or task) and not (results or extra):
        raise InputError("No stored result has that dataset and task.")
    return replace(report, results=results, others=extra, limits=limits)


def merged(results: Sequence[Result], terms: Terms | None) -> Report:
    """In an order that depends on the results alone. Rows from outside wait to be reproduced."""
    results = sorted(results, key=_order)
    proven = [result for result in results if not result.unproven]
    remarks = list(_waiting(results))
    if terms:
        # A stranger's row is to differ from nobody's, but its reproduction may differ from it.
        for sent in grouped(results, lambda result: result.unproven and result.submission):
            terms.enforce(sent)
        notes = dict.fromkeys(note for suite in terms.suites for note in suite.notes)
        remarks = [*notes, *remarks, *terms.missing(results)]
    return Report(tuple(proven), preface=(Notes(remarks),))


def _waiting(results: Sequence[Result]) -> Iterator[str]:
    rows = grouped(
        (result for result in results if result.submission and not result.baseline),
        lambda result: (result.study, result.plugin.label, result.submission),
    )
    for first, *rest in rows:
        if first.submission and all(result.unproven for result in (first, *rest)):
            yield (
                f"Not ranked until the maintainer reproduces it: {first.plugin.label} on "
                f"{study_title(first.study, first.data)}, sent by {first.submission.author}."
            )


def _order(result: Result) -> tuple[object, ...]:
    board = study_title(result.study, result.data), result.study.fingerprint
    return *board, result.plugin.label, result.seed, result.fold, result.key, result.created
