"""Checking stored rows: that their figures follow from their predictions, and can be made again."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from hedgerow.contracts import InputError, JobFailed, suggestion
from hedgerow.evaluation.consistency import cost_inconsistency, inconsistency
from hedgerow.leaderboard.board import grouped, study_title
from hedgerow.leaderboard.document import plain
from hedgerow.leaderboard.recovery import RecoveryBoard
from hedgerow.progress import say
from hedgerow.results import others, store
from hedgerow.results.latency import LatencyResult
from hedgerow.results.record import Result
from hedgerow.results.study import Data, Setting, Study, is_of
from hedgerow.runner import reproduce
from hedgerow.runner.again import suite_of
from hedgerow.runner.choices import DatasetChoice
from hedgerow.runner.export import NEEDS_EXTRA, can_export
from hedgerow.runner.reproduce import Figure
from hedgerow.runner.suite import Suite, load_parts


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


@dataclass(frozen=True)
class _Row:
    """Of any kind of board."""

    board: str
    label: str
    plugins: Sequence[Setting | None]
    study: Study | None
    data: Data | None
    fault: Callable[[], str | None] | None
    """None where it stores nothing that its figures could be held to."""
    again: Callable[[Sequence[Suite], Path], Iterable[Figure]]
    exports: bool = False

    def named(self, model: str | None, dataset: str | None, task: str | None) -> bool:
        names = [name for each in self.plugins if each for name in (each.name, each.label)]
        return model in (None, self.label, *names) and is_of(self.study, self.data, dataset, task)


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
    sources = load_parts(suite, dataset=dataset, data=data if suite else None)
    paths = [Path(each).expanduser() for each in folders or [store.OUT]]
    stored = [row for row in _rows(paths, Path(out).expanduser()) if train or row.fault]
    rows = [row for row in stored if row.named(model, dataset, task)]
    if not rows:
        hint = suggestion(model, {row.label for row in stored}) if model else ""
        raise InputError(f"No stored score has that model, dataset and task. {hint}".strip())
    if not can_export() and any(row.exports for row in rows):
        if not (rows := [row for row in rows if not row.exports]):
            raise InputError(NEEDS_EXTRA)
        say(f"Hardware boards are not checked. {NEEDS_EXTRA}")
    return [_verdict(row, _placed(sources, row, None if suite else data), train) for row in rows]


def _rows(folders: Sequence[Path], out: Path) -> Iterator[_Row]:
    results = (result for result in store.load_all(folders) if result.status == "ok")
    for row in grouped(results, lambda r: (r.study, r.plugin.label, r.grid, r.submission)):
        study, data, plugin = row[0].study, row[0].data, row[0].plugin
        checks = partial(_first_fault, row), partial(_detection, row, out)
        yield _Row(study_title(study, data), plugin.label, [plugin], study, data, *checks)
    for each in others.load_all(folders):
        if isinstance(each, LatencyResult):
            made, again = each.bundle, partial(reproduce.bundle, each)
            board = f"Hardware: {made.board}"
            yield _Row(board, made.label, [made.model], made.study, made.data, None, again, True)
        elif each.plugin and each.status == "ok":
            board, plugins = RecoveryBoard([each]).title, [each.plugin, each.detector]
            fault, again = partial(cost_inconsistency, each), partial(reproduce.policy, each)
            yield _Row(board, each.name, plugins, each.trial.study, each.trial.data, fault, again)


def _first_fault(row: Sequence[Result]) -> str | None:
    return next(filter(None, map(inconsistency, row)), None)


def _placed(sources: Sequence[Suite], row: _Row, data: str | Path | None) -> Sequence[Suite]:
    """With no suite to name the datasets, `data` serves whichever the row has."""
    if not (data and row.data):
        return sources
    name = row.data.plugin.name
    named = [each for each in sources[0].datasets if each.name == name] or [
        DatasetChoice(name=name)
    ]
    return [sources[0].model_copy(update={"datasets": [each.at(Path(data)) for each in named]})]


def _verdict(row: _Row, sources: Sequence[Suite], train: bool) -> Verdict:
    verdict = partial(Verdict, row.board, row.label)
    if fault := row.fault and row.fault():
        return verdict("inconsistent", fault)
    if not train:
        return verdict("consistent", "its figures follow from what is stored with them")
    try:
        with TemporaryDirectory() as scratch:
            figures = list(row.again(sources, Path(scratch)))
    except JobFailed as reason:
        return verdict("not reproduced", str(reason))
    return verdict(
        "reproduced" if _agree(figures) else "not reproduced", "; ".join(map(str, figures))
    )


def _detection(
    row: Sequence[Result], out: Path, sources: Sequence[Suite], scratch: Path
) -> list[Figure]:
    again = reproduce.trained(row, suite_of(row, sources), scratch)
    figures = list(reproduce.detection(row, again))
    if row[0].unproven and _agree(figures):
        credit = None if row[0].baseline else row[0].submission
        for result in again:
            store.save(result.model_copy(update={"submission": credit}), out)
    return figures


def _agree(figures: Iterable[Figure]) -> bool:
    return all(figure.excess <= 0 for figure in figures)
