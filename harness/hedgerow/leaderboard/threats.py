"""Which attacks each model of a board faced, and its worst case under them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hedgerow.contracts import Access, Budget
from hedgerow.evaluation.metrics import mean
from hedgerow.leaderboard.board import Board, Entry, grouped
from hedgerow.results.measures import AttackResult

MASKED = 0.01
"""How much more accuracy an attack without gradients must take, for a model to be flagged."""


@dataclass(frozen=True)
class Trial:
    """One attack at one budget. Models are compared only on equal trials."""

    label: str
    source: str
    surrogate: str | None
    access: Access | None
    budget: Budget

    @classmethod
    def of(cls, run: AttackResult) -> "Trial":
        assert run.budget is not None
        surrogate = run.surrogate.label if run.surrogate else None
        return cls(run.plugin.label, run.plugin.source, surrogate, run.access, run.budget)

    @property
    def bounded(self) -> bool:
        """Whether it is an attacker, who may also spend less than the budget."""
        return self.budget.norm is not None and self.access != "none"

    @property
    def threat(self) -> str:
        """Attacks in one norm share a threat. Any other is one of its own."""
        return str(self.budget.norm) if self.bounded else self.label.partition(":")[0]

    @property
    def order(self) -> tuple[object, ...]:
        """Bounded attacks first and noise last, however the results came in."""
        kind = not self.bounded, self.access == "none", self.threat == "bytes", self.threat
        name = self.access != "gradients", self.label, self.source, str(self.surrogate)
        return *kind, *name, self.budget.size, self.budget.seconds

    def covers(self, other: "Trial") -> bool:
        ours, theirs = self.budget, other.budget
        within = self.bounded and theirs.size <= ours.size and theirs.seconds <= ours.seconds
        return self.threat == other.threat and (within or ours == theirs)


@dataclass(frozen=True)
class Record:
    """What a model went through, over those of its seeds that were attacked."""

    entry: Entry
    runs: dict[Trial, list[AttackResult]]
    """The trials that ran on every one of those seeds, with a result for each."""

    @classmethod
    def of(cls, entry: Entry) -> "Record":
        seeds = [
            {Trial.of(run): run for run in result.attacks if run.status == "ok"}
            for result in entry.results
            if result.attacks
        ]
        whole = [trial for trial in seeds[0] if all(trial in seed for seed in seeds)]
        return cls(entry, {trial: [seed[trial] for seed in seeds] for trial in whole})

    @property
    def clean(self) -> float | None:
        return mean(run.clean_accuracy for run in next(iter(self.runs.values()), ()))

    def worst(self, trials: Iterable[Trial]) -> float | None:
        """The share of rows that held under every one of these trials that it faced."""
        faced = [self._held[trial] for trial in trials if trial in self.runs]
        if not faced:
            return None
        return mean(float(np.all(seed, axis=0).mean()) for seed in zip(*faced, strict=True))

    def at(self, level: Trial, trials: Iterable[Trial]) -> float | None:
        """The worst case within one budget. Smaller budgets alone say nothing of it."""
        within = [trial for trial in trials if trial in self.runs and level.covers(trial)]
        return self.worst(within) if any(t.budget == level.budget for t in within) else None

    def score(self, trials: Collection[Trial]) -> float | None:
        return mean(self.at(level, trials) for threat in levels(trials) for level in threat)

    def masking(self) -> Iterator[tuple[Trial, float, float]]:
        """Each trial that beat all gradient attacks of its budget, with both accuracies."""
        gradient = [trial for trial in self.runs if trial.access == "gradients"]
        for trial in self.runs:
            if trial.bounded and trial.access != "gradients":
                ours, theirs = self.worst([trial]), self.at(trial, gradient)
                if ours is not None and theirs is not None and ours < theirs - MASKED:
                    yield trial, ours, theirs

    @cached_property
    def _held(self) -> dict[Trial, list[np.ndarray]]:
        return {t: [r.held.array() for r in runs if r.held] for t, runs in self.runs.items()}


@dataclass(frozen=True)
class Threats:
    records: tuple[Record, ...]
    """Best first, and the baseline last."""
    trials: tuple[Trial, ...]
    shared: tuple[Trial, ...]
    """The trials that every model faced. The baseline is not ranked, so it has no say."""

    @classmethod
    def of(cls, board: Board) -> "Threats":
        records = [Record.of(e) for e in board.entries if any(r.attacks for r in e.results)]
        faced = {trial for record in records for trial in record.runs}
        trials = tuple(sorted(faced, key=lambda trial: trial.order))
        ranked = [record for record in records if not record.entry.first.baseline]
        shared = tuple(trial for trial in trials if all(trial in each.runs for each in ranked))
        records.sort(key=lambda each: (each.entry.first.baseline, -(each.score(shared) or 0)))
        return cls(tuple(records), trials, shared)


def levels(trials: Iterable[Trial]) -> list[list[Trial]]:
    """For each threat, a trial of each of its budgets, smallest first."""
    return [
        sorted(
            {trial.budget: trial for trial in threat}.values(),
            key=lambda trial: (trial.budget.size, trial.budget.seconds),
        )
        for threat in grouped(trials, lambda trial: trial.threat)
    ]
