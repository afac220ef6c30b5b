"""One study's results as a ranking."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import TypeVar

import numpy as np

from hedgerow.contracts import InputError, Labels
from hedgerow.data.cache import digest
from hedgerow.data.split import targets
from hedgerow.evaluation import statistics
from hedgerow.evaluation.metrics import Array, mean
from hedgerow.evaluation.statistics import Estimate, Fold
from hedgerow.results.record import Result
from hedgerow.results.study import Data, Study

MEANINGFUL_MCC = 0.05
"""To beat the baseline, a model must be told apart from it and lead it by this much."""

AGREEMENT = 0.01
"""How far the MCC of one job may move when it is run again, as on another processor."""

T = TypeVar("T")


@dataclass(frozen=True)
class Entry:
    """One plugin source with one set of options, over the seeds whose every fold is done."""

    label: str
    results: tuple[Result, ...]
    """By seed, and then by fold."""

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def seeds(self) -> list[int]:
        return sorted({result.seed for result in self.results})

    def mean(self, field: str) -> float | None:
        """Of a field such as `latency.p50_us`, over the results that have it."""
        part = field.partition(".")[0]
        return mean(attrgetter(field)(r) for r in self.results if getattr(r, part) is not None)

    def test(self, metric: str) -> float | None:
        return self.mean(f"metrics.{metric}")

    @cached_property
    def mcc(self) -> float:
        return self.test("mcc") or 0.0

    @cached_property
    def validation_mcc(self) -> float:
        return self.mean("validation.mcc") or 0.0

    @property
    def tried(self) -> int:
        return self.first.grid.size if self.first.grid else 1

    @cached_property
    def answers(self) -> list[tuple[Labels, Labels]]:
        """For each fold, its test rows' original classes, and the decisions by seed and row."""
        folds = grouped(self.results, lambda result: result.fold)
        tests = ([result.predictions["test"] for result in fold] for fold in folds)
        return [
            (seeds[0].originals.array(), np.array([each.decisions.array() for each in seeds]))
            for seeds in tests
        ]

    @cached_property
    def recalls(self) -> dict[str, float]:
        """For each original class with test rows, the share of them that got the right answer."""
        target = targets(self.first.split)
        return self._by_class([decided == target[rows] for rows, decided in self.answers])

    @cached_property
    def alarms(self) -> dict[str, float]:
        """Likewise, the share that was called any kind of attack."""
        benign = np.array(self.first.split.problem(self.first.study.task).benign)
        return self._by_class([~benign[decided] for _, decided in self.answers])

    def _by_class(self, flags: Sequence[Array]) -> dict[str, float]:
        originals = np.concatenate([rows for rows, _ in self.answers])
        rows, hits = np.bincount(originals), np.bincount(originals, np.hstack(flags).mean(axis=0))
        return {self.first.split.classes[c].name: hits[c] / rows[c] for c in np.flatnonzero(rows)}


@dataclass(frozen=True)
class Board:
    study: Study
    results: tuple[Result, ...]
    entries: tuple[Entry, ...]
    """Best first. A grid has one entry here: its best on validation rows."""
    grids: tuple[tuple[Entry, ...], ...]
    """Each grid's settings, its winner first."""
    disagreements: tuple[Result, ...]
    """Results that stand in place of an older one with another score."""

    @property
    def data(self) -> Data:
        return self.results[0].data

    @property
    def title(self) -> str:
        return study_title(self.study, self.data)

    @cached_property
    def estimates(self) -> list[Estimate]:
        return estimate(self.entries)

    @cached_property
    def different(self) -> Array:
        return statistics.different_pairs(self.estimates)

    @cached_property
    def ties(self) -> list[str]:
        return statistics.tie_letters(self.different)

    def rank(self, entry: Entry) -> int:
        """Equal scores share a rank."""
        return 1 + bisect_left(self.entries, -entry.mcc - 1e-12, key=lambda other: -other.mcc)

    @property
    def nothing_beats_baseline(self) -> bool:
        floors = [j for j, entry in enumerate(self.entries) if entry.first.baseline]
        return 0 < len(floors) < len(self.entries) and not any(
            self.different[i, floors[0]]
            and entry.mcc >= self.entries[floors[0]].mcc + MEANINGFUL_MCC
            for i, entry in enumerate(self.entries)
        )


def boards(results: Iterable[Result]) -> list[Board]:
    """A board for each study. Where a job was done more than once, the newest score stands."""
    made = []
    for together in grouped(results, lambda result: result.study):
        _check_rows(together)
        current = [r for row in grouped(together, _identity) for r in _of_one_harness(row)]
        repeats = grouped(current, lambda r: (_identity(r), r.seed, r.fold))
        newest = [max(each, key=lambda r: (r.status == "ok", r.created)) for each in repeats]
        disputed = tuple(r for r, each in zip(newest, repeats, strict=True) if _disagree(each))
        entries = _entries(newest)
        grids = [
            # A setting that failed on some seeds must not win on the lucky ones.
            tuple(sorted(grid, key=lambda e: (-len(e.seeds), -e.validation_mcc, e.label)))
            for grid in grouped(
                (e for e in entries if e.first.grid), lambda e: _identity(e.first)[:3]
            )
        ]
        ranked = [entry for entry in entries if not entry.first.grid] + [grid[0] for grid in grids]
        ranked.sort(key=lambda entry: (-entry.mcc, entry.label))
        made.append(Board(together[0].study, tuple(newest), tuple(ranked), tuple(grids), disputed))
    return made


def estimate(entries: Sequence[Entry]) -> list[Estimate]:
    if not entries:
        return []
    target = targets(entries[0].first.split)
    folds = zip(*(entry.answers for entry in entries), strict=True)
    return statistics.estimate(
        [Fold(target[fold[0][0]], [decided for _, decided in fold]) for fold in folds]
    )


def study_title(study: Study, data: Data) -> str:
    plan = study.plan
    telling = data.files and data.files.partition(".")[0].casefold() != study.dataset
    remarks = [*[data.files] * bool(telling), *["simulated"] * data.simulated]
    remarks += ["sample"] * data.sample
    parts = [
        data.plugin.label + "".join(f" ({remark})" for remark in remarks),
        data.test_plugin and f"tested on {data.test_plugin.label}",
        study.task,
        plan.protocol.name,
        plan.protocol.test_fraction and f"{100 * plan.protocol.test_fraction:g}% test",
        study.max_rows and f"at most {study.max_rows:,} rows",
        plan.seed and f"split seed {plan.seed}",
        plan.folds and f"{plan.folds} folds",
        plan.train_fraction < 1 and f"{100 * plan.train_fraction:g}% of the training rows",
        plan.holdout and f"without {plan.holdout}",
    ]
    return ", ".join(str(part) for part in parts if part)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """In the order in which each group first appears."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _of_one_harness(row: Sequence[Result]) -> list[Result]:
    """The trainer and preprocessing are the harness's, so seeds from two versions do not mix."""
    newest = max(row, key=lambda result: (result.status == "ok", result.created))
    return [result for result in row if result.harness.source == newest.harness.source]


def _disagree(repeats: Sequence[Result]) -> bool:
    scores = [result.metrics.mcc for result in repeats if result.metrics]
    return bool(scores) and max(scores) - min(scores) > AGREEMENT


def _check_rows(results: Sequence[Result]) -> None:
    """The statistics pair rows, and would silently pair the wrong ones."""
    for first, *rest in grouped((r for r in results if r.status == "ok"), lambda r: r.fold):
        ours = first.predictions["test"].originals
        for other in rest:
            theirs = other.predictions["test"].originals
            if ours.data != theirs.data and not np.array_equal(ours.array(), theirs.array()):
                raise InputError(
                    f"The results {first.key} and {other.key} claim one study, but have other "
                    "test rows. `hedgerow verify` says which is wrong."
                )


def _identity(result: Result) -> tuple[Hashable, ...]:
    return result.model, result.plugin.source, result.grid, digest(result.plugin.options)


def _entries(results: Sequence[Result]) -> list[Entry]:
    entries = []
    for together in grouped((r for r in results if r.status == "ok"), _identity):
        folds = Counter(result.seed for result in together)
        whole = [r for r in together if folds[r.seed] == (r.study.plan.folds or 1)]
        if whole:
            whole.sort(key=lambda result: (result.seed, result.fold))
            entries.append(Entry(whole[0].plugin.label, tuple(whole)))
    sources = {(entry.label, entry.first.plugin.source) for entry in entries}
    labels = Counter(label for label, _ in sources)
    return [
        replace(e, label=f"{e.label} @{e.first.plugin.source[:6]}") if labels[e.label] > 1 else e
        for e in entries
    ]
