"""A suite as a list of jobs. Everything that the user could have mistyped is checked here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from hedgerow import registry
from hedgerow.contracts import Attack, InputError, Model, Task
from hedgerow.data.cache import digest
from hedgerow.data.protocol import VERSION, Plan
from hedgerow.data.sample import Sample
from hedgerow.data.split import Cut, SplitFacts, cuts
from hedgerow.progress import say
from hedgerow.registry import MODELS
from hedgerow.results import store
from hedgerow.results.hardware import Hardware
from hedgerow.results.measures import FAILURES
from hedgerow.results.record import Grid, Result
from hedgerow.results.study import Data, Study
from hedgerow.runner.attacks import chosen_attacks, chosen_surrogate
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.datasets import prepare
from hedgerow.runner.suite import Suite

MAX_JOBS = 100_000
SURROGATE_SEED = 2**31 - 1
"""One surrogate serves every job of a split. No usual seed makes a twin of it."""


@dataclass(frozen=True)
class Entrant:
    model: Chosen[Model]
    grid: Grid | None = None
    baseline: bool = False


@dataclass(frozen=True, eq=False)
class Job:
    """Small enough to send to a worker: the rows travel apart."""

    study: Study
    data: Data
    facts: SplitFacts
    families: dict[str, str]
    fold: int
    entrant: Entrant
    seed: int
    attacks: tuple[Chosen[Attack], ...]
    surrogate: Chosen[Model] | None = None

    @cached_property
    def fit_key(self) -> str:
        """Covers all that decides the detector."""
        study = self.study.model_dump(mode="json")
        return digest(study, self.families, self.fold, self.entrant.model.key, self.seed)

    @cached_property
    def key(self) -> str:
        """A setting has one detector, but a result for each part that it plays on a board."""
        grid = self.entrant.grid
        return digest(self.fit_key, grid and grid.key, self.entrant.baseline)

    def attack_key(self, attack: Chosen[Attack]) -> str:
        """The rules for evasion are part of a dataset's code."""
        rules = (self.data.test_plugin or self.data.plugin).source
        surrogate = attack.plugin.access == "surrogate" and self.of_surrogate().fit_key
        return digest(self.fit_key, attack.key, rules, surrogate)

    def of_surrogate(self) -> "Job":
        """The job that fits the surrogate, on the same rows as this one's detector."""
        assert self.surrogate is not None
        return replace(self, entrant=Entrant(self.surrogate), seed=SURROGATE_SEED)

    def attacks_due(self, result: Result) -> list[Chosen[Attack]]:
        done = {each.key for each in result.attacks}
        done -= {each.key for each in result.attacks if each.status in FAILURES}
        return [attack for attack in self.attacks if self.attack_key(attack) not in done]

    def finished(self, result: Result) -> bool:
        timed = result.latency is not None
        return result.status == "skipped" or (timed and not self.attacks_due(result))

    def place(self, out: Path) -> Path:
        return store.place(out, self.study, self.entrant.model.setting.name, self.key)

    def record(self, **fields: Any) -> Result:
        setting = self.entrant.model.setting
        return Result(
            key=self.key,
            model=setting.name,
            seed=self.seed,
            fold=self.fold,
            plugin=setting,
            baseline=self.entrant.baseline,
            grid=self.entrant.grid,
            study=self.study,
            data=self.data,
            split=self.facts,
            harness=registry.harness(),
            hardware=Hardware.here(),
            created=datetime.now(UTC),
            **fields,
        )

    def __str__(self) -> str:
        fold = f", fold {self.fold + 1}" if self.study.plan.folds else ""
        return f"{self.entrant.model.setting.label}, seed {self.seed}{fold}"


def plan_jobs(*parts: Suite) -> dict[Job, Cut]:
    """Each job, with the cut that gives its rows. One that several parts name is done once."""
    jobs: dict[str, tuple[Job, Cut]] = {}
    prepared: dict[str, tuple[Sample, Data]] = {}
    for part in parts:
        for job, cut in _jobs(part, prepared, MAX_JOBS - len(jobs)):
            first, rows = jobs.get(job.key, (job, cut))
            if len({each.surrogate.key for each in (first, job) if each.surrogate}) > 1:
                raise InputError(f"Two parts give {job} different surrogates. Choose one.")
            attacks = {attack.key: attack for attack in (*first.attacks, *job.attacks)}.values()
            job = replace(first, attacks=tuple(attacks), surrogate=first.surrogate or job.surrogate)
            jobs[job.key] = job, rows
    return dict(jobs.values())


def _jobs(
    suite: Suite, prepared: dict[str, tuple[Sample, Data]], room: int
) -> Iterator[tuple[Job, Cut]]:
    entrants = _entrants(suite)
    attacks = chosen_attacks(suite)
    surrogate = chosen_surrogate(suite, attacks)
    if suite.unseen and "binary" not in suite.tasks:
        raise InputError("Unseen attacks are measured on the binary task. Add it to the tasks.")
    for choice in suite.datasets:
        rows = repr((choice, suite.test_dataset, suite.protocol, suite.max_rows))
        sample, data = prepared[rows] = prepared.get(rows) or prepare(choice, suite)
        for task, plan, folds in _studies(suite, sample):
            study = Study(
                dataset=choice.name,
                fingerprint=sample.fingerprint,
                task=task,
                protocol_version=VERSION,
                plan=plan,
                repeats_merged=sample.merged,
                max_rows=sample.cap,
                test_dataset=suite.test_dataset and suite.test_dataset.name,
            )
            room -= len(folds) * len(entrants) * len(suite.seeds)
            if room < 0:
                raise InputError(f"The suite has over {MAX_JOBS:,} jobs. Divide it.")
            for (fold, cut), entrant, seed in product(enumerate(folds), entrants, suite.seeds):
                families = sample.schema.families
                job = Job(study, data, cut.facts, families, fold, entrant, seed, attacks, surrogate)
                yield job, cut


def _entrants(suite: Suite) -> list[Entrant]:
    baseline = Chosen(MODELS, suite.baseline)
    entrants = []
    for row in (row for model in suite.models for row in model.rows()):
        models = {model.key: model for model in (Chosen(MODELS, each) for each in row)}
        options = sorted(digest(model.setting.options) for model in models.values())
        grid = Grid(key=digest(row[0].name, options), size=len(models)) if row[1:] else None
        entrants += [Entrant(model, grid) for key, model in models.items() if key != baseline.key]
    return [*entrants, Entrant(baseline, baseline=True)]


def _studies(suite: Suite, sample: Sample) -> Iterator[tuple[Task, Plan, list[Cut]]]:
    for task, seed, fraction in product(suite.tasks, suite.split_seeds, suite.train_fractions):
        plan = Plan(protocol=suite.protocol, seed=seed, folds=suite.folds, train_fraction=fraction)
        folds = cuts(sample, plan, task)
        yield task, plan, folds
        if not (suite.unseen and task == "binary"):
            continue
        attacks = [each for each in folds[0].facts.classes if not each.benign]
        for held in attacks:
            if held.test and any(other.validation for other in attacks if other is not held):
                without = plan.model_copy(update={"holdout": held.name})
                yield task, without, cuts(sample, without, task)
            else:
                say(f"{held.name} is not held out: it has no test rows, or no other attack trains.")
