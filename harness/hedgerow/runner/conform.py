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
from hedgerow.runner.choices import DatasetChoice
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.datasets import prepare
from hedgerow.runner.suite import Suite


@dataclass(frozen=True)
class _Part:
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
        """The name behind the label of every setting that it lists."""
        choices = [each for model in self.suite.models for row in model.rows() for each in row]
        return {Chosen(MODELS, c).setting.label: c.name for c in [*choices, self.suite.baseline]}

    def departures(self, result: Result) -> list[str | None]:
        """For each of its terms in turn, how the result breaks it."""
        suite, study = self.suite, result.study
        plan = study.plan.model_copy(update={"holdout": None}) if suite.unseen else study.plan
        cap = suite.max_rows or MAX_CELLS // len(result.split.features)
        kept = sum(each.kept for each in result.split.classes)
        terms = {
            f"has protocol version {study.protocol_version}, not {VERSION}": (
                study.protocol_version == VERSION
            ),
            f"is of other data than the suite's (fingerprint {study.fingerprint})": any(
                _is_of(result, *each) for each in self.datasets.items()
            ),
            "has a task or a split that the suite lacks": (
                study.task in suite.tasks and plan in self.plans
            ),
            "has another row cap than the suite's": study.max_rows in (None, cap) and kept <= cap,
            f"has the seed {result.seed}, which the suite lacks": result.seed in suite.seeds,
        }
        return [None if met else departure for departure, met in terms.items()]


class Terms:
    """A result keeps to a suite if it keeps to one of its parts."""

    def __init__(self, parts: Sequence[Suite]) -> None:
        self.suites, self._parts = parts, [_Part(each) for each in parts]

    def names(self, result: Result) -> bool:
        """Whether the suite has a dataset of the result's name."""
        return any(e.name == result.study.dataset for suite in self.suites for e in suite.datasets)

    def has_rows_of(self, result: Result) -> bool:
        return any(_is_of(result, *each) for part in self._parts for each in part.datasets.items())

    def enforce(self, results: Sequence[Result]) -> None:
        faults = list(dict.fromkeys(self._faults(results)))
        if faults:
            more = f" There are {len(faults) - 1:,} more such faults." if faults[1:] else ""
            raise InputError(f"Refused: {faults[0]}.{more}")

    def missing(self, results: Sequence[Result]) -> Iterator[str]:
        """A sentence for each model and board that lacks some of the suite's jobs."""
        asked = [
            ((fingerprint, task, plan), choice, part)
            for part in self._parts
            for (fingerprint, choice), task, plan in product(
                part.datasets.items(), part.suite.tasks, part.plans
            )
        ]
        for together in grouped(asked, lambda each: each[0]):
            (fingerprint, task, plan), choice, _ = together[0]
            found = [
                result
                for result in results
                if (result.study.task, result.study.plan) == (task, plan)
                and _is_of(result, fingerprint, choice)
            ]
            if found:
                yield from _lacking(found, [part for _, _, part in together])
            else:
                yield f"Missing: a whole {task} board of {Chosen(DATASETS, choice).setting.label}."

    def _faults(self, results: Sequence[Result]) -> Iterator[str]:
        for result in results:
            # The part that it comes nearest to keeping says best what is wrong.
            each_part = (part.departures(result) for part in self._parts)
            nearest = min(each_part, key=lambda found: list(map(bool, found)))
            if departure := next(filter(None, nearest), None):
                yield f"{result.plugin.label} on {_title(result)} {departure}"
        listed = Counter({k: v for part in self._parts for k, v in part.models.items()}.values())
        largest = max(len(row) for s in self.suites for model in s.models for row in model.rows())
        budget = max(suite.tuning_budget for suite in self.suites)
        for together in grouped(results, lambda result: (result.study, result.model)):
            first = together[0]
            settings = {(result.plugin.label, result.plugin.source) for result in together}
            if first.model in listed:  # Every release gives the built-in models a new source.
                settings = {(label, "") for label, _ in settings}
            tried = max(len(settings), *(r.grid.size for r in together if r.grid), 1)
            allowed = max(budget, largest, listed[first.model])
            if tried > allowed:
                yield f"{first.model} on {_title(first)} tried {tried} settings, not {allowed}"
        for board in boards(results):
            for result in board.disagreements:
                yield f"on {board.title}, runs of {result.plugin.label} disagree"


def _lacking(found: Sequence[Result], parts: Sequence[_Part]) -> Iterator[str]:
    """A model that no part lists owes the seeds of them all."""
    done = {each[0].plugin.label: each for each in grouped(found, lambda r: r.plugin.label)}
    for label in dict.fromkeys([*(label for part in parts for label in part.models), *done]):
        suites = [part.suite for part in [p for p in parts if label in p.models] or parts]
        jobs = {job for each in suites for job in product(each.seeds, range(each.folds or 1))}
        if lacking := jobs - {(result.seed, result.fold) for result in done.get(label, ())}:
            seeds = ", ".join(map(str, sorted({seed for seed, _ in lacking})))
            yield f"Missing: {label}, seed {seeds}, on {_title(found[0])}."
        if spared := {
            attack.name
            for result, each in product(done.get(label, ()), suites)
            if result.status == "ok" and result.seed in each.seeds
            for attack in each.attacks
            if all(attack.name != faced.name for faced in result.attacks)
        }:
            yield f"Missing: {label} under {', '.join(sorted(spared))}, on {_title(found[0])}."


def _is_of(result: Result, fingerprint: str, choice: DatasetChoice) -> bool:
    return result.study.dataset == choice.name and result.study.fingerprint.startswith(fingerprint)


def _title(result: Result) -> str:
    return study_title(result.study, result.data)
