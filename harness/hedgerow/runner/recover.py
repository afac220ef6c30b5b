"""Scoring recovery policies."""

import tomllib
import traceback
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Unpack

from hedgerow import registry
from hedgerow.contracts import ContractError, InputError, Recovery, Unsupported
from hedgerow.contracts.options import parse
from hedgerow.data.cache import write_text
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
from hedgerow.results.measures import Status
from hedgerow.results.predictions import Packed
from hedgerow.results.record import Result
from hedgerow.results.recovery import Cell, RecoveryResult, Trial
from hedgerow.results.store import OUT
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.execution.dispatch import Resources, complete
from hedgerow.runner.jobs import plan_jobs
from hedgerow.runner.suite import BUILT_IN, Choice, Overrides, load_suite

DEFAULTS = tomllib.loads((BUILT_IN / "recovery" / "default.toml").read_text(encoding="utf-8"))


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
    out = Path(out).expanduser()
    settings = list(dict.fromkeys(map(choose, _listed(scenarios or DEFAULTS["scenarios"]))))
    typed = map(parse, _listed(policies or DEFAULTS["policies"]))
    named = (
        Chosen(registry.POLICIES, Choice(name=name, options=dict(given))) for name, given in typed
    )
    entrants = list({each.key: each for each in named}.values())
    real = any(value is not None for value in overrides.values())
    for scenario in settings:
        if real and (unused := scenario.model_fields_set & scenario.score_options):
            raise InputError(f"A real detector gives the scores, so leave out {min(unused)}.")
    out.mkdir(parents=True, exist_ok=True)
    detectors: Sequence[Result | None] = _detectors(out, overrides) if real else [None]

    done = []
    rows = len(settings) * (1 + len(detectors) * len(entrants))
    with progress("Policies", rows, "policies") as bar:
        for scenario in settings:
            for result in _trial(scenario, detectors, entrants, out):
                result.save(out)
                done.append(result)
                bar.update()
    report = RecoveryReport(tuple(done), out)
    report.write()
    return report


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _detectors(out: Path, overrides: Overrides) -> list[Result]:
    """Each model's result on its first seed. The baseline joins only if it was asked for."""
    suite = load_suite(**overrides)
    suite = suite.model_copy(update={"seeds": suite.seeds[:1], "attacks": ()})
    asked = {model.name for model in suite.models}
    results = complete(plan_jobs(suite), out, Resources(jobs=0))
    return [result for result in results.values() if result.model in asked]


def _trial(
    scenario: Scenario,
    detectors: Sequence[Result | None],
    entrants: Sequence[Chosen[Recovery]],
    out: Path,
) -> Iterator[RecoveryResult]:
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
    # The oracle reads no score, so one run of it bounds every detector.
    tally = oracle(scenario, episodes.scored(scenario, scenario.signal().test))
    yield _measured(bound, scenario, tally)
    for detector in detectors:
        for entrant in entrants:
            fields = {
                "policy": entrant.setting.name,
                "plugin": entrant.setting,
                "baseline": entrant.setting.label == DEFAULTS["baseline"],
                "detector": detector.plugin if detector else None,
            }
            yield _played(bound.model_copy(update=fields), scenario, detector, entrant.plugin, out)


def _played(
    blank: RecoveryResult, scenario: Scenario, detector: Result | None, policy: Recovery, out: Path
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
