"""What several boards say together. Scores of different studies are never ranked as one."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import inf

import numpy as np

from hedgerow.evaluation.statistics import kendall
from hedgerow.leaderboard import notes
from hedgerow.leaderboard.board import Board, Entry, grouped, study_title
from hedgerow.leaderboard.document import Block, Grid, Heading, Notes
from hedgerow.leaderboard.figures import MISSING, count, decimal, percent, signed


def overall(boards: Sequence[Board]) -> Iterator[Block]:
    """Mean rank over the strict boards of real traffic on which something can be learnt."""
    real = [b for b in boards if b.study.plan.protocol.name == "strict" and not b.data.simulated]
    newest = max((board.study.protocol_version for board in real), default=0)
    real = [board for board in real if board.study.protocol_version == newest and _models(board)]
    # Other splits and samples of the same rows would give one dataset several votes.
    whole = (board for board in real if board.study.plan.train_fraction == 1)
    real = [
        min(
            alike,
            key=lambda b: (b.study.plan.seed, b.study.plan.folds or 0, -(b.study.max_rows or inf)),
        )
        for alike in grouped(whole, lambda board: (board.study.fingerprint, board.study.task))
    ]
    counted = [board for board in real if not board.nothing_beats_baseline]
    if len(counted) < 2:
        return
    models = [_models(board) for board in counted]
    names = sorted({name for each in models for name in each})
    everywhere = [name for name in names if all(name in each for each in models)]
    scores = np.array([[each[name].mcc for name in everywhere] for each in models]).round(12)
    # Equal scores share the mean of their places.
    places = np.array([(np.sign(s - s[:, None]).sum(axis=1) + len(s) + 1) / 2 for s in scores])
    ranked = sorted(zip(places.mean(axis=0), everywhere, strict=True))
    yield Heading("Overall")
    yield f"Mean rank over {len(counted)} boards, among the models that ran on all of them."
    yield Grid(["Model", "Mean rank"], [[name, decimal(place, 2)] for place, name in ranked])
    left = [
        f"Not counted, since nothing beats the baseline: {b.title}."
        for b in real
        if b.nothing_beats_baseline
    ]
    if absent := sorted(set(names) - set(everywhere)):
        left.append(f"Not on every board: {', '.join(absent)}.")
    for name in everywhere:
        designed = models[0][name].first.plugin.designed_on
        if known := sum(board.study.dataset in designed for board in counted):
            left.append(f"{name} was designed on the datasets of {known} of these boards.")
    if samples := sum(board.data.sample for board in counted):
        left.append(f"Samples, and not whole datasets, stand behind {samples} of them.")
    yield Notes(left)


def agreement(boards: Sequence[Board]) -> Iterator[Block]:
    """Whether the ranking holds from board to board, within one task and protocol."""
    alike = grouped(
        boards, lambda b: (b.study.task, b.study.plan.protocol, b.study.protocol_version)
    )
    for group in alike:
        models = [_models(board) for board in group]
        names = list(dict.fromkeys(name for each in models for name in each))
        if len(group) < 2 or not names:
            continue
        numbers = [f"Board {i}" for i in range(1, len(group) + 1)]
        yield Heading(f"Across boards: {group[0].study.task}, {group[0].study.plan.protocol.name}")
        yield Notes([f"{n}: {board.title}" for n, board in zip(numbers, group, strict=True)])
        yield "Each model's rank, and in brackets its change in MCC from validation to test."
        places = [
            {n: f"{board.rank(e)} ({signed(e.mcc - e.validation_mcc)})" for n, e in each.items()}
            for board, each in zip(group, models, strict=True)
        ]
        yield Grid(["Model", *numbers], [[n, *(p.get(n, MISSING) for p in places)] for n in names])

        taus = {}
        for i, j in combinations(range(len(group)), 2):
            shared = [name for name in models[i] if name in models[j]]
            tau = kendall(*([models[k][name].mcc for name in shared] for k in (i, j)))
            taus[i, j] = decimal(tau, 2)
        yield "Kendall's tau between rankings: 1 where the order holds, -1 where it is reversed."
        yield Grid(
            ["", *numbers[1:]],
            [
                [number, *(taus.get((i, j), "") for j in range(1, len(group)))]
                for i, number in enumerate(numbers[:-1])
            ],
        )


def unseen(boards: Sequence[Board]) -> Iterator[Block]:
    """For boards that each hold one attack class out: how much of that class is caught."""
    for group in grouped(boards, _whole_study):
        models = [_models(board) for board in group]
        names = sorted({name for each in models for name in each})
        rows = []
        for board, entries in zip(group, models, strict=True):
            held = next(c for c in notes.class_sizes(board) if c.name == board.study.plan.holdout)
            caught = {
                name: f"{percent(e.recalls.get(held.name))} ({percent(e.test('false_alarm_rate'))})"
                for name, e in entries.items()
            }
            rows.append([held.name, count(held.test), *(caught.get(n, MISSING) for n in names)])
        yield Heading(f"Unseen attacks: {_whole_study(group[0])[0]}")
        yield (
            "Each row trains and validates without one class. It gives the share of that class's "
            "test rows that was caught, and in brackets the false-alarm rate."
        )
        yield Grid(["Left out", "Test rows", *names], rows)
        yield Notes(
            [f"Without {b.study.plan.holdout}: {n}" for b in group for n in notes.unranked(b)]
        )


def _whole_study(board: Board) -> tuple[str, object]:
    plan = board.study.plan.model_copy(update={"holdout": None})
    study = board.study.model_copy(update={"plan": plan})
    return study_title(study, board.data), study


def _models(board: Board) -> dict[str, Entry]:
    """A grid may have another winner on each board, so it goes by its model's name."""
    return {
        f"{e.first.model} (grid {e.first.grid.key[:4]})" if e.first.grid else e.label: e
        for e in board.entries
        if not e.first.baseline
    }
