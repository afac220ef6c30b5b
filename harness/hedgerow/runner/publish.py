"""Cutting, checking and correcting releases of the boards."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hedgerow.contracts import Frozen, InputError, JobFailed, suggestion
from hedgerow.data.cache import write_text
from hedgerow.data.protocol import VERSION
from hedgerow.evaluation.consistency import inconsistency
from hedgerow.leaderboard.board import boards, grouped, study_title
from hedgerow.leaderboard.document import Heading
from hedgerow.leaderboard.releases import Erratum, Shelf, anonymous, changes
from hedgerow.progress import say
from hedgerow.results import others, store
from hedgerow.results.record import Result
from hedgerow.runner.again import as_toml, suite_of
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
    stale = _stale([*old, *given], terms)
    current = _superseding([result for result in given if result.study not in stale])
    renewed = {_row(result) for result in current if not result.unproven}
    lost = [r for r in [*old, *given] if r.study in stale and _row(r) not in renewed]
    if lost and not drop_stale:
        raise JobFailed(_ask_to_run_again(lost, terms, paths[0]))
    for board in boards(result for result in [*old, *given] if result.study in stale):
        say(f"Left out as stale: {board.title}, fingerprint {board.study.fingerprint[:12]}.")
    replaced = {_place(result) for result in current if not result.unproven}
    kept = [
        result for result in old if result.study not in stale and _place(result) not in replaced
    ]
    report = merged([*current, *kept], terms)
    extra = others.newest([*(last.others if last else []), *map(anonymous, others.load_all(paths))])
    report = replace(
        report,
        # Of the runs of one job, only the one that the board shows.
        results=tuple(result for board in report.boards for result in board.results),
        others=tuple(
            each
            for each in extra
            if (detector := others.detector_of(each))[0] not in stale
            and not any(erratum.covers(*detector) for erratum in errata)
        ),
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
                    r.plugin.label: r.plugin for r in board.results if _row(r) == _row(entry.first)
                }.values()
            ),
        )
        for board in last.boards
        if board.data.answers_to(dataset) and task in (None, board.study.task)
        for entry in board.entries
        if entry.label == model
    ]
    if not errata:
        labels = {entry.label for board in last.boards for entry in board.entries}
        raise InputError(f"Release {last.number} has no such row. {suggestion(model, labels)}")
    shelf.withdraw(errata)
    return errata


def _stale(results: Sequence[Result], terms: Terms | None) -> set[object]:
    """The studies that today's protocol and readers would no longer give."""
    stale: set[object] = {r.study for r in results if r.study.protocol_version != VERSION}
    for together in grouped(results, _dataset):
        newest = max(together, key=lambda result: (not result.unproven, result.created))
        for result in together:
            if terms and terms.names(result):
                current = terms.has_rows_of(result)
            else:
                # Other rows from the same code are other files, and no change to a reader.
                same_rows = result.study.fingerprint == newest.study.fingerprint
                current = same_rows or _reader(result) == _reader(newest)
            if not current:
                stale.add(result.study)
    return stale


def _superseding(results: Sequence[Result]) -> list[Result]:
    """Of the versions of one model's code on a board, only the newest that has a score."""
    kept = []
    for row in grouped(results, lambda result: (_place(result), result.unproven)):
        newest = max(row, key=lambda result: (result.status == "ok", result.created))
        kept += [result for result in row if result.plugin.source == newest.plugin.source]
    return kept


def _ask_to_run_again(lost: Sequence[Result], terms: Terms | None, folder: Path) -> str:
    files = []
    for together in grouped(lost, lambda result: _row(result)[0]):
        first = together[0]
        labels = sorted({result.plugin.label for result in together})
        say(f"Stale on {study_title(first.study, first.data)}: {', '.join(labels)}.")
        files.append(folder / f"rerun-{store.study_name(first.study)}.toml")
        write_text(files[-1], as_toml(suite_of(together, terms.suites if terms else load_parts())))
    return (
        f"A reader or the protocol has changed since {len(boards(lost))} of the boards were made. "
        f"Run {' and '.join(map(str, files))}, and publish again; or give --drop-stale."
    )


def _dataset(result: Result) -> tuple[str, str, str | None]:
    data = result.data
    return data.plugin.label, data.files, data.test_plugin.label if data.test_plugin else None


def _reader(result: Result) -> tuple[str, str]:
    return result.data.plugin.source, result.harness.source


def _place(result: Result) -> tuple[object, str]:
    return result.study, _row(result)[1]


def _row(result: Result) -> tuple[str, str]:
    """A row of a board, whatever the code and the fingerprint behind it."""
    name = f"{result.model} {result.grid.key}" if result.grid else result.plugin.label
    return study_title(result.study, result.data), name


def _fit_to_publish(result: Result) -> Result:
    if fault := inconsistency(result):
        raise JobFailed(f"{result.plugin.label}, seed {result.seed}, is inconsistent: {fault}.")
    return anonymous(result).model_copy(update={"unproven": result.unproven})


def _texts(*records: Frozen) -> set[str]:
    return {record.model_dump_json() for record in records}
