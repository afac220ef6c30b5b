"""Cutting, checking and correcting releases of the boards."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hedgerow.contracts import Frozen, InputError, JobFailed, suggestion
from hedgerow.evaluation.consistency import inconsistency
from hedgerow.leaderboard.board import boards, grouped
from hedgerow.leaderboard.document import Heading
from hedgerow.leaderboard.releases import Erratum, Shelf, anonymous, changes
from hedgerow.progress import say
from hedgerow.results import others, store
from hedgerow.results.record import Result
from hedgerow.results.study import is_of
from hedgerow.runner import losses
from hedgerow.runner.conform import Terms
from hedgerow.runner.rank import merged
from hedgerow.runner.suite import load_parts

RELEASES = Path("leaderboards")


def publish(
    *folders: str | Path,
    suite: str | Path | None = None,
    out: str | Path = RELEASES,
    drop_stale: bool = False,
) -> Path:
    """Cut the next release: the last one's rows, with those under the folders added or put over."""
    paths = [Path(each).expanduser() for each in folders or [store.OUT]]
    shelf, terms = Shelf(Path(out).expanduser()), Terms(load_parts(suite)) if suite else None
    last = next(reversed(shelf.releases()), None)
    errata = shelf.errata()
    given, old = (
        [
            result
            for result in each
            if not any(e.covers(result.study, result.plugin) for e in errata)
        ]
        for each in (map(_fit_to_publish, store.load_all(paths)), last.results if last else [])
    )
    stale = losses.stale_studies([*old, *given], terms)
    current = _superseding([result for result in given if result.study not in stale])
    current = list(losses.without_repeats(current, old))
    proven = [result for result in current if not result.unproven]
    replaced = set(map(losses.place, proven))
    kept: list[Result] = []
    outgoing = [result for result in given if result.study in stale]
    for result in old:
        leaves = result.study in stale or losses.place(result) in replaced
        (outgoing if leaves else kept).append(result)
    extra = [
        each
        for each in others.newest(
            [*(last.others if last else []), *map(anonymous, others.load_all(paths))]
        )
        if not any(erratum.covers(*others.detector_of(each)) for erratum in errata)
    ]
    lost = losses.not_renewed(outgoing, proven), losses.not_measured_again(extra, stale)
    if any(lost) and not drop_stale:
        raise JobFailed(losses.advice(*lost, terms, paths[0]))
    for board in boards(result for result in outgoing if result.study in stale):
        say(f"Left out as stale: {board.title}, fingerprint {board.study.fingerprint[:12]}.")
    report = merged([*current, *kept], terms)
    report = replace(
        report,
        # Of the runs of one job, only the one that the board shows.
        results=tuple(result for board in report.boards for result in board.results),
        others=tuple(each for each in extra if others.detector_of(each)[0] not in stale),
    )
    if not report.results and not report.others:
        raise InputError("There is nothing to publish: no result is current and reproduced.")
    if last is None:
        return shelf.cut(1, replace(report, title="Release 1")).folder
    if _texts(*report.results, *report.others) == _texts(*last.results, *last.others):
        say(f"Nothing has changed since release {last.number}.")
        return last.folder
    news = Heading(f"Since release {last.number}"), changes(last.boards, report.boards)
    report = replace(report, title=f"Release {last.number + 1}", preface=(*report.preface, *news))
    return shelf.cut(last.number + 1, report).folder


def check_releases(out: str | Path = RELEASES) -> list[str]:
    """Every way in which a release was altered, or disagrees with its own results."""
    releases = Shelf(Path(out).expanduser()).releases()
    if not releases:
        raise InputError(f"There is no release in {out}.")
    return [f"Release {each.number}: {fault}." for each in releases for fault in each.faults()]


def withdraw(
    model: str,
    reason: str,
    *,
    dataset: str | None = None,
    task: str | None = None,
    out: str | Path = RELEASES,
) -> list[Erratum]:
    """Withdraw a model's rows of the last release. The index says so, and the release stays."""
    shelf = Shelf(Path(out).expanduser())
    if not reason.strip():
        raise InputError("An erratum needs a reason.")
    if not shelf.releases():
        raise InputError(f"There is no release in {out}.")
    last = shelf.releases()[-1]
    errata = [
        Erratum(
            release=last.number,
            board=board.title,
            model=entry.label,
            reason=reason,
            study=board.study,
            settings=list(
                {
                    r.plugin.label: r.plugin
                    for r in board.results
                    if losses.row(r) == losses.row(entry.first)
                }.values()
            ),
        )
        for board in last.boards
        if is_of(board.study, board.data, dataset, task)
        for entry in board.entries
        if entry.label == model
    ]
    if not errata:
        labels = {entry.label for board in last.boards for entry in board.entries}
        raise InputError(f"Release {last.number} has no such row. {suggestion(model, labels)}")
    shelf.withdraw(errata)
    return errata


def _superseding(results: Sequence[Result]) -> list[Result]:
    """Of the versions of one model's code on a board, only the newest that has a score."""
    kept = []
    for row in grouped(results, lambda result: (losses.place(result), result.unproven)):
        newest = max(row, key=lambda result: (result.status == "ok", result.created))
        kept += [result for result in row if result.plugin.source == newest.plugin.source]
    return kept


def _fit_to_publish(result: Result) -> Result:
    if fault := inconsistency(result):
        raise JobFailed(f"{result.plugin.label}, seed {result.seed}, is inconsistent: {fault}.")
    return anonymous(result).model_copy(update={"unproven": result.unproven})


def _texts(*records: Frozen) -> set[str]:
    return {record.model_dump_json() for record in records}
