"""What the next release would lose of the last: stale rows, and attacks that were not run again."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hedgerow.data.cache import write_text
from hedgerow.data.protocol import VERSION
from hedgerow.leaderboard.board import grouped, study_title
from hedgerow.progress import say
from hedgerow.results import others, store
from hedgerow.results.latency import LatencyResult
from hedgerow.results.others import Other
from hedgerow.results.record import Result
from hedgerow.results.study import Data, Study
from hedgerow.runner.again import as_toml, suite_of
from hedgerow.runner.conform import Terms
from hedgerow.runner.suite import load_parts


def stale_studies(results: Sequence[Result], terms: Terms | None) -> set[Study]:
    """Those that today's protocol and readers would no longer give."""
    stale = {r.study for r in results if r.study.protocol_version != VERSION}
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


def without_repeats(new: Sequence[Result], old: Sequence[Result]) -> Iterator[Result]:
    """A row that gives the published answers under fewer attacks leaves that row standing."""
    published = {place(each[0]): each for each in grouped(old, place)}
    for results in grouped(new, place):
        before = published.get(place(results[0]), [])
        answers = [(r.seed, r.fold, r.predictions) for r in before]
        same = all((r.seed, r.fold, r.predictions) in answers for r in results)
        if not (same and _attacks(results) < _attacks(before)):
            yield from results


def not_renewed(outgoing: Sequence[Result], new: Sequence[Result]) -> list[Result]:
    """The rows that have no successor, or one that lacks some of their attacks."""
    faced = {row(each[0]): _attacks(each) for each in grouped(new, row)}
    return [
        result
        for results in grouped(outgoing, row)
        if (name := row(results[0])) not in faced or _attacks(results) - faced[name]
        for result in results
    ]


def not_measured_again(records: Sequence[Other], stale: set[Study]) -> list[str]:
    """The same, for hardware and recovery boards."""
    return [
        _described(alike[0])
        for alike in grouped(records, _described)
        if all(others.detector_of(each)[0] in stale for each in alike)
    ]


def advice(lost: Sequence[Result], measures: Sequence[str], terms: Terms | None, out: Path) -> str:
    """Names each loss, and writes the suites that would make it good."""
    files = []
    for together in grouped(lost, lambda result: row(result)[0]):
        first = together[0]
        labels = sorted({r.plugin.label + " (with attacks)" * bool(r.attacks) for r in together})
        say(f"Stale on {study_title(first.study, first.data)}: {', '.join(labels)}.")
        files.append(out / f"rerun-{store.study_name(first.study)}.toml")
        write_text(files[-1], as_toml(suite_of(together, terms.suites if terms else load_parts())))
    for each in measures:
        say(f"Stale: {each}.")
    steps = [f"run {file}" for file in files] + ["measure those named again"] * bool(measures)
    return (
        "Some rows would be lost, since a reader, the protocol or their model has changed. "
        f"First {' and '.join(steps)}; or give --drop-stale."
    )


def place(result: Result) -> tuple[Study, str]:
    return result.study, row(result)[1]


def row(result: Result) -> tuple[str, str]:
    """A row of a board, whatever the code and the fingerprint behind it."""
    name = f"{result.model} {result.grid.key}" if result.grid else result.plugin.label
    return _board(result.study, result.data), name


def _board(study: Study, data: Data) -> str:
    """Whether the rows count as a sample is for the reader to say, which may have changed."""
    return study_title(study, data.model_copy(update={"sample": False}))


def _described(record: Other) -> str:
    if isinstance(record, LatencyResult):
        made = record.bundle
        return f"the timing of {made.label} on {record.device}, for {_board(made.study, made.data)}"
    trial = record.trial
    board = f", for {_board(trial.study, trial.data)}" if trial.study and trial.data else ""
    return f"the recovery of {record.name} in {trial.label}{board}"


def _attacks(results: Sequence[Result]) -> set[str]:
    return {each.name for result in results for each in result.attacks if each.status == "ok"}


def _dataset(result: Result) -> tuple[str, str, str | None]:
    data = result.data
    return data.plugin.label, data.files, data.test_plugin.label if data.test_plugin else None


def _reader(result: Result) -> tuple[str, str]:
    return result.data.plugin.source, result.harness.source
