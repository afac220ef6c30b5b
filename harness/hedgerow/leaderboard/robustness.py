"""The robustness board: a ranking, the worst case with its curves, and a table for each attack."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from hedgerow.evaluation.metrics import mean
from hedgerow.leaderboard.board import Board, grouped
from hedgerow.leaderboard.document import Block, Grid, Heading, Notes, Plot
from hedgerow.leaderboard.figures import MISSING, count, decimal, several
from hedgerow.leaderboard.threats import Record, Threats, Trial, levels
from hedgerow.results.measures import AttackResult
from hedgerow.results.store import study_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CURVES = 10
_THREATS = {"linf": "L-infinity", "l2": "L2", "bytes": "Evasion"}
_KEY = (
    "A row holds if it is right before an attack and under it, and a worst case counts the rows "
    "that held under every attack. The score is the mean over budgets of the worst case within "
    "each. Score and worst case use only the attacks that every model faced. Budgets and distances "
    "are in standard deviations of the training rows."
)


def robustness(board: Board) -> Iterator[Block]:
    threats = Threats.of(board)
    if not threats.records:
        return
    yield Heading("Robustness", 3)
    if threats.trials:
        rows = max(runs[0].rows for record in threats.records for runs in record.runs.values())
        yield f"Accuracy on the same {several(rows, 'test row')}. {_KEY}"
        yield _ranking(threats)
    yield Notes(list(_notes(board, threats)))
    if threats.trials:
        panels = len(levels(threats.trials))
        yield Plot(
            "Worst-case accuracy by budget. Dashes add the attacks that not every model faced.",
            f"plots/{study_name(board.study)}-robustness.png",
            (7.5, 1.1 + 2.4 * ceil(panels / 3)),
            partial(_curves, threats),
        )
    for threat in levels(threats.trials):
        trials = [trial for trial in threats.trials if trial.threat == threat[0].threat]
        attacks = grouped(trials, lambda trial: (trial.label, trial.source, trial.surrogate))
        if len(attacks) > 1:
            yield from _worst_cases(threats, threat)
        for attack in attacks:
            yield from _attack(threats, attack)


def _ranking(threats: Threats) -> Grid:
    header = ["#", "Model", "Clean", "Score", "Worst case", "With its other attacks", "Flag"]
    scores = [record.score(threats.shared) for record in threats.records]
    rows = []
    for record, score in zip(threats.records, scores, strict=True):
        ranked = score is not None and not record.entry.first.baseline
        more = record.runs.keys() - threats.shared
        rows.append(
            [
                str(1 + scores.index(score)) if ranked else "",
                record.entry.label,
                *map(decimal, (record.clean, score, record.worst(threats.shared))),
                decimal(record.worst(record.runs) if more else None),
                "gradients mislead" if any(record.masking()) else "",
            ]
        )
    return Grid(header, rows)


def _notes(board: Board, threats: Threats) -> Iterator[str]:
    if threats.trials and not threats.shared:
        yield "No attack was faced by every model, so none is ranked."
    if floor := [each.entry.label for each in threats.records if each.entry.first.baseline]:
        yield f"{floor[0]} is not ranked: to ignore the rows is no robustness."
    for record in threats.records:
        if found := max(record.masking(), key=lambda each: each[2] - each[1], default=None):
            trial, ours, theirs = found
            yield (
                f"{record.entry.label}: at {trial.budget}, {trial.label} leaves an accuracy of "
                f"{ours:.3f} and gradient attacks {theirs:.3f}, so they overstate its robustness."
            )
    stopped = [
        (entry.label, run)
        for entry in board.entries
        for result in entry.results
        for run in result.attacks
        if run.status != "ok"
    ]
    for alike in grouped(stopped, lambda s: (s[1].plugin.label, s[1].status, s[1].reason)):
        run, models = alike[0][1], ", ".join(dict.fromkeys(label for label, _ in alike))
        what = "Skipped" if run.status == "skipped" else f"Failed ({run.status}):"
        yield f"{what} {run.plugin.label} on {models}: {run.reason}"
    attacked = {record.entry.label for record in threats.records}
    if spared := [entry.label for entry in board.entries if entry.label not in attacked]:
        yield f"Not attacked: {', '.join(spared)}."


def _worst_cases(threats: Threats, threat: Sequence[Trial]) -> Iterator[Block]:
    def cell(record: Record, level: Trial) -> str:
        shared, own = record.at(level, threats.shared), record.at(level, record.runs)
        return decimal(shared, 3) + ("" if own == shared else f" ({decimal(own, 3)})")

    yield Heading(f"{_name(threat[0])}, worst case (with the model's other attacks)", 4)
    yield Grid(
        ["Model", *(str(level.budget) for level in threat)],
        [[r.entry.label, *(cell(r, level) for level in threat)] for r in threats.records],
    )


def _attack(threats: Threats, trials: Sequence[Trial]) -> Iterator[Block]:
    first = trials[0]
    twin = any(t.label == first.label and t.source != first.source for t in threats.trials)
    name = first.label + f" @{first.source[:6]}" * twin
    name += f" from {first.surrogate}" if first.surrogate else ""
    evasion = first.budget.norm == "bytes"
    what = "evasion rate, mean overhead" if evasion else "success rate, mean distance"
    yield Heading(f"{name}, accuracy ({what})", 4)
    yield Grid(
        ["Model", *(str(trial.budget) for trial in trials)],
        [
            [record.entry.label, *(_cell(record.runs.get(trial)) for trial in trials)]
            for record in threats.records
            if record.runs.keys() & trials
        ],
    )


def _cell(runs: list[AttackResult] | None) -> str:
    if runs is None:
        return MISSING
    accuracy, success, distance, spent, waited = (
        mean(getattr(run, field) for run in runs)
        for field in ("accuracy", "success_rate", "distance", "bytes", "seconds")
    )
    parts = [MISSING if success is None else f"{success:.1%}"]
    if waited is not None:
        parts += [f"{count(spent)} B", f"{waited:.3f} s"]
    elif distance is not None:
        parts.append(decimal(distance, 3))
    return f"{decimal(accuracy, 3)} ({', '.join(parts)})"


def _curves(threats: Threats, figure: Figure) -> None:
    panels = levels(threats.trials)
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    floor = [record for record in threats.records[MOST_CURVES:] if record.entry.first.baseline]
    for place, threat in enumerate(panels, 1):
        axes = figure.add_subplot(ceil(len(panels) / across), across, place)
        for i, record in enumerate([*threats.records[:MOST_CURVES], *floor]):
            colour = "silver" if record.entry.first.baseline else f"C{i}"
            shared, own = (
                [record.at(level, trials) for level in threat]
                for trials in (threats.shared, record.runs)
            )
            label = record.entry.label[:44] if place == 1 else None
            for points, style in ((shared, "o-"), (own if own != shared else [], "o--")):
                line = [record.clean, *points] if any(p is not None for p in points) else []
                axes.plot(np.array(line, float), style, color=colour, markersize=3, label=label)
                label = None
        # Budgets grow by factors and start at 0, which neither kind of scale can show.
        ticks = [
            str(t.budget).replace(", ", "\n") if t.budget.norm == "bytes" else f"{t.budget.size:g}"
            for t in threat
        ]
        axes.set_xticks(range(len(threat) + 1), ["0", *ticks], fontsize=8)
        axes.set(title=_name(threat[0]), ylim=(-0.03, 1.03))
        axes.set_ylabel("Accuracy" if (place - 1) % across == 0 else "")
        axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3, fontsize=8)


def _name(trial: Trial) -> str:
    return _THREATS.get(trial.threat, trial.threat)
