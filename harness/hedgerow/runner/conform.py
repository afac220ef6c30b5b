"""Holding other people's results to a suite: its data, its seeds and its tuning budget."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from hedgerow.contracts import InputError
from hedgerow.data.protocol import VERSION, Plan
from hedgerow.data.sample import MAX_CELLS
from hedgerow.leaderboard.board import boards, grouped, study_title
from hedgerow.registry import DATASETS, MODELS
from hedgerow.results.record import Result
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.datasets import prepare
from hedgerow.runner.suite import DatasetChoice, Suite


@dataclass(frozen=True)
class Terms:
    suite: Suite

    @cached_property
    def datasets(self) -> dict[str, DatasetChoice]:
        """By fingerprint. A dataset is read only if the suite does not pin it."""
        return {
            choice.fingerprint or prepare(choice, self.suite)[0].fingerprint: choice
            for choice in self.suite.datasets
        }

    @cached_property
    def plans(self) -> list[Plan]:
        suite = self.suite
        return [
            Plan(protocol=suite.protocol, seed=seed, folds=suite.folds, train_fraction=fraction)
            for seed, fraction in product(suite.split_seeds, suite.train_fractions)
        ]

    @cached_property
    def models(self) -> dict[str, str]:
        """The name behind the label of every setting that the suite lists."""
        choices = [each for model in self.suite.models for row in model.rows() for each in row]
        return {Chosen(MODELS, c).setting.label: c.name for c in [*choices, self.suite.baseline]}

    def dataset_of(self, result: Result) -> DatasetChoice | None:
        for fingerprint, choice in self.datasets.items():
            if (
                result.study.fingerprint.startswith(fingerprint)
                and result.study.dataset == choice.name
            ):
                return choice
        return None

    def enforce(self, results: Sequence[Result]) -> None:
        faults = list(dict.fromkeys(self._faults(results)))
        if faults:
            more = f" There are {len(faults) - 1:,} more such faults." if faults[1:] else ""
            raise InputError(f"Refused: {faults[0]}.{more}")

    def missing(self, results: Sequence[Result]) -> Iterator[str]:
        """A sentence for each model and board that lacks some of the suite's jobs."""
        suite = self.suite
        jobs = set(product(suite.seeds, range(suite.folds or 1)))
        for choice, task, plan in product(self.datasets.values(), suite.tasks, self.plans):
            found = [
                result
                for result in results
                if (result.study.task, result.study.plan) == (task, plan)
                and self.dataset_of(result) is choice
            ]
            if not found:
                yield f"Missing: a whole {task} board of {Chosen(DATASETS, choice).setting.label}."
                continue
            done = {r[0].plugin.label: r for r in grouped(found, lambda r: r.plugin.label)}
            for label in dict.fromkeys([*self.models, *done]):
                if lacking := jobs - {(r.seed, r.fold) for r in done.get(label, ())}:
                    seeds = ", ".join(map(str, sorted({seed for seed, _ in lacking})))
                    yield f"Missing: {label}, seed {seeds}, on {_title(found[0])}."

    def _faults(self, results: Sequence[Result]) -> Iterator[str]:
        for result in results:
            if departure := self._departure(result):
                yield f"{result.plugin.label} on {_title(result)} {departure}"
        listed = Counter(self.models.values())
        largest = max(len(row) for model in self.suite.models for row in model.rows())
        for together in grouped(results, lambda result: (result.study, result.model)):
            first = together[0]
            settings = {(result.plugin.label, result.plugin.source) for result in together}
            if first.model in listed:  # Every release gives the built-in models a new source.
                settings = {(label, "") for label, _ in settings}
            tried = max(len(settings), *(r.grid.size for r in together if r.grid), 1)
            allowed = max(self.suite.tuning_budget, largest, listed[first.model])
            if tried > allowed:
                yield f"{first.model} on {_title(first)} tried {tried} settings, not {allowed}"
        for board in boards(results):
            for result in board.disagreements:
                yield f"on {board.title}, runs of {result.plugin.label} disagree"

    def _departure(self, result: Result) -> str | None:
        suite, study = self.suite, result.study
        plan = study.plan.model_copy(update={"holdout": None}) if suite.unseen else study.plan
        cap = suite.max_rows or MAX_CELLS // len(result.split.features)
        kept = sum(each.kept for each in result.split.classes)
        if study.protocol_version != VERSION:
            return f"has protocol version {study.protocol_version}, not {VERSION}"
        if self.dataset_of(result) is None:
            return f"is of other data than the suite's (fingerprint {study.fingerprint})"
        if study.task not in suite.tasks or plan not in self.plans:
            return "has a task or a split that the suite lacks"
        if study.max_rows not in (None, cap) or kept > cap:
            return "has another row cap than the suite's"
        if result.seed not in suite.seeds:
            return f"has the seed {result.seed}, which the suite lacks"
        return None


def _title(result: Result) -> str:
    return study_title(result.study, result.data)
