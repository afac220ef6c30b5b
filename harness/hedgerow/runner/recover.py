"""Scoring recovery policies."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import product
from pathlib import Path
from typing import Self, Unpack

from hedgerow import registry
from hedgerow.contracts import ContractError, InputError, Recovery, Unsupported
from hedgerow.contracts.options import parse
from hedgerow.data.cache import write_text
from hedgerow.leaderboard.board import grouped
from hedgerow.leaderboard.recovery import RecoveryReport
from hedgerow.progress import progress, say
from hedgerow.recovery import episodes
from hedgerow.recovery.dynamics import oracle
from hedgerow.recovery.episodes import Tally
from hedgerow.recovery.play import player
from hedgerow.recovery.practice import Practice
from hedgerow.recovery.scenarios import Scenario, choose
from hedgerow.recovery.scores import Signal
from hedgerow.recovery.summary import figures
from hedgerow.results import store
from hedgerow.results.measures import Status
from hedgerow.results.predictions import Packed
from hedgerow.results.record import Result
from hedgerow.results.recovery import Cell, RecoveryResult, Trial
from hedgerow.results.store import OUT
from hedgerow.runner.choices import Choice, RecoveryChoice
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.detectors import Done, results_of
from hedgerow.runner.jobs import plan_jobs
from hedgerow.runner.suite import RECOVERY, Overrides, Suite, load_suite


def recover(
    *,
    scenarios: str | Sequence[str] | None = None,
    policies: str | Sequence[str] | None = None,
    out: str | Path = OUT,
    **overrides: Unpack[Overrides],
) -> RecoveryReport:
    """Score each policy in each scenario, with the results, boards and heat maps under `out`.

    Given a dataset or models, their detectors' scores drive the episodes. Stored ones are reused.
    """
    registry.refresh()
    out, real = Path(out).expanduser(), any(value is not None for value in overrides.values())
    given = {"scenarios": scenarios, "policies": policies}
    named = {key: [each] if isinstance(each, str) else each for key, each in given.items() if each}
    trials = Trials.of(RecoveryChoice(**RECOVERY | named, detectors=real))
    out.mkdir(parents=True, exist_ok=True)
    results = trials.complete(first_results(load_suite(**overrides), out) if real else [], out)
    report = RecoveryReport(tuple(results), out)
    report.write()
    return report


def first_results(suite: Suite, out: Path, done: Done = None) -> list[Result]:
    """Each model's result on its first seed. The baseline joins only if it was asked for."""
    suite = suite.model_copy(update={"seeds": suite.seeds[:1], "attacks": (), "unseen": False})
    asked = {model.name for model in suite.models}
    results = results_of(plan_jobs(suite), out, done).values()
    return [result for result in results if result.model in asked and not result.fold]


@dataclass(frozen=True)
class Trials:
    """Scenarios and policies, with their options checked."""

    scenarios: Sequence[Scenario]
    policies: Sequence[Chosen[Recovery]]
    baseline: str
    real: bool
    """Whether detectors give the scores."""

    @classmethod
    def of(cls, choice: RecoveryChoice) -> Self:
        scenarios = list(dict.fromkeys(map(choose, choice.scenarios)))
        typed = (Choice(name=name, options=given) for name, given in map(parse, choice.policies))
        policies = (Chosen(registry.POLICIES, each) for each in typed)
        for scenario in scenarios:
            if choice.detectors and (unused := scenario.model_fields_set & scenario.score_options):
                raise InputError(f"A real detector gives the scores, so leave out {min(unused)}.")
        distinct = list({each.key: each for each in policies}.values())
        return cls(scenarios, distinct, choice.baseline, choice.detectors)

    def complete(
        self, detectors: Sequence[Result], out: Path, force: bool = True
    ) -> list[RecoveryResult]:
        """With no detectors, each scenario makes up its own scores."""
        studies: Sequence[Sequence[Result | None]] = grouped(detectors, lambda each: each.study)
        rows = [
            row
            for scenario, together in product(self.scenarios, studies or [[None]])
            for row in self._rows(scenario, together, out)
        ]
        done = []
        with progress("Policies", len(rows), "policies") as bar:
            for blank, play in rows:
                place = blank.place(out)
                stored = store.read(RecoveryResult, place) if place.exists() and not force else None
                if not stored or stored.failed or stored.seed != blank.seed:
                    stored = play(blank)
                    stored.save(out)
                done.append(stored)
                bar.update()
        return done

    def _rows(
        self, scenario: Scenario, detectors: Sequence[Result | None], out: Path
    ) -> Iterator[tuple[RecoveryResult, Callable[[RecoveryResult], RecoveryResult]]]:
        """Each row of one board without its figures, and what fills them in."""
        first = detectors[0]
        bound = RecoveryResult(
            policy="oracle",
            scenario=scenario.name,
            status="ok",
            plugin=None,
            trial=Trial(
                label=scenario.label,
                options=scenario.model_dump(mode="json"),
                study=first.study if first else None,
                data=first.data if first else None,
            ),
            harness=registry.harness(),
            created=datetime.now(UTC),
        )
        yield bound, partial(_bounded, scenario)
        for detector, policy in product(detectors, self.policies):
            fields = {
                "policy": policy.setting.name,
                "plugin": policy.setting,
                "baseline": policy.setting.label == self.baseline,
                "detector": detector.plugin if detector else None,
                "seed": detector.seed if detector else 0,
            }
            play = partial(_played, scenario, detector, policy.plugin, out)
            yield bound.model_copy(update=fields), play


def _bounded(scenario: Scenario, blank: RecoveryResult) -> RecoveryResult:
    """The oracle reads no score, so one run of it bounds every detector."""
    tally = oracle(scenario, episodes.scored(scenario, scenario.signal().test))
    return _measured(blank, scenario, tally)


def _played(
    scenario: Scenario, detector: Result | None, policy: Recovery, out: Path, blank: RecoveryResult
) -> RecoveryResult:
    def stopped(status: Status, reason: str) -> RecoveryResult:
        return blank.model_copy(update={"status": status, "reason": reason})

    if detector and detector.status != "ok":
        return stopped(detector.status, f"There is no detector: {detector.reason}")
    signal = Signal.of(detector) if detector else scenario.signal()
    try:
        memory = policy.learn(Practice(scenario, signal.training), scenario.seed)
        tally = player(policy)(episodes.scored(scenario, signal.test), memory)
    except Unsupported as reason:
        return stopped("skipped", str(reason))
    except (Exception, SystemExit) as error:
        log = blank.place(out).with_suffix(".log")
        write_text(log, "".join(traceback.format_exception(error)))
        say(f"{blank.label}: the traceback of its failure is in {log}")
        status: Status = "invalid" if isinstance(error, ContractError) else "error"
        return stopped(status, registry.one_line(error))
    return _measured(blank, scenario, tally)


def _measured(blank: RecoveryResult, scenario: Scenario, tally: Tally) -> RecoveryResult:
    by_cell = Tally(*(column.reshape(len(scenario.cells), -1) for column in tally))
    cells = tuple(
        Cell(link=link, compute=compute, **dict(figures(Tally(*(c[[i]] for c in by_cell)))))
        for i, (link, compute) in enumerate(scenario.cells)
    )
    costs = Packed.of(tally.cost, "<f4")
    return blank.model_copy(update={**dict(figures(by_cell)), "cells": cells, "costs": costs})
