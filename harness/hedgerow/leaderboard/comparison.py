"""Whether one model really beats another, from their stored predictions."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hedgerow.contracts import Frozen, InputError, suggestion
from hedgerow.contracts.options import parse, spell
from hedgerow.data.split import targets
from hedgerow.evaluation import statistics
from hedgerow.leaderboard import document
from hedgerow.leaderboard.board import Board, Entry, boards, estimate
from hedgerow.leaderboard.document import Block, Grid, Heading, Notes
from hedgerow.leaderboard.figures import count, decimal, p_value, signed
from hedgerow.leaderboard.notes import warnings
from hedgerow.results.store import OUT, load_all


class Pairing(Frozen):
    """One seed of each model, on the same test rows."""

    seed: int
    fixed: tuple[int, ...]
    """The test rows, by their place in the stored predictions, that only A gets right."""
    broken: tuple[int, ...]
    """Those that only B gets right."""
    mcnemar_p: float


class ClassChange(Frozen):
    """Means over the pairings."""

    name: str
    fixed: float
    broken: float


class Comparison(Frozen):
    study: str
    warnings: tuple[str, ...]
    a: str
    b: str
    mcc_a: float
    mcc_b: float
    seeds: tuple[int, int]
    difference: float
    interval: tuple[float, float]
    p: float
    pairings: tuple[Pairing, ...]
    classes: tuple[ClassChange, ...]

    @property
    def verdict(self) -> str:
        if self.p >= statistics.ALPHA:
            return f"{self.a} and {self.b} cannot be told apart."
        winner, loser = (self.a, self.b) if self.difference > 0 else (self.b, self.a)
        return f"{winner} beats {loser}."

    def __str__(self) -> str:
        return document.terminal(self._blocks())

    def _blocks(self) -> Iterator[Block]:
        low, high = map(signed, self.interval)
        yield Heading(self.study)
        yield Notes(self.warnings)
        yield (
            f"{self.verdict} MCC is {decimal(self.mcc_a)} for {self.a} and {decimal(self.mcc_b)} "
            f"for {self.b}: a difference of {signed(self.difference)}, with a 95% interval of "
            f"{low} to {high} (p {p_value(self.p)})."
        )
        if 1 in self.seeds:
            yield "With one seed, this allows for the test rows only, not for training."
        if not self.pairings:
            yield "The two share no seed, so McNemar's test has no pair of detectors to compare."
            return
        yield Heading(f"Test rows that {self.a} fixes and breaks, against {self.b}", 3)
        yield Grid(
            ["Seed", "Fixes", "Breaks", "McNemar's exact p"],
            [
                [str(p.seed), count(len(p.fixed)), count(len(p.broken)), p_value(p.mcnemar_p)]
                for p in self.pairings
            ],
        )
        yield Grid(
            ["Class", "Fixes, mean", "Breaks, mean"],
            [[c.name, decimal(c.fixed, 1), decimal(c.broken, 1)] for c in self.classes],
        )


def compare(
    a: str,
    b: str,
    *,
    out: str | Path = OUT,
    dataset: str | None = None,
    task: str | None = None,
) -> list[Comparison]:
    """Compare two models on each stored board that has both. Nothing is trained."""
    stored = [result for result in load_all([Path(out).expanduser()]) if not result.unproven]
    found = [
        board
        for board in boards(stored)
        if board.study.plan.holdout is None
        and board.data.answers_to(dataset)
        and task in (None, board.study.task)
    ]
    if not found:
        raise InputError(f"No board in {out} has that dataset and task.")
    pairs = [(board, _find(board, a), _find(board, b)) for board in found]
    for side, name in enumerate((a, b), 1):
        if not any(pair[side] for pair in pairs):
            labels = {entry.label for board in found for entry in board.entries}
            raise InputError(f"{out} has no scores for {name!r}. {suggestion(name, labels)}")
    comparisons = [_compared(board, one, other) for board, one, other in pairs if one and other]
    if not comparisons:
        raise InputError(f"{a} and {b} share no board. Run both on the same dataset and task.")
    return comparisons


def _find(board: Board, wanted: str) -> Entry | None:
    """By its label on the board, or else by its name and any options that set it apart."""
    name, options = parse(wanted)
    found = [entry for entry in board.entries if entry.label == wanted] or [
        entry
        for entry in board.entries
        if entry.first.model == name
        and options.items() <= {k: spell(v) for k, v in entry.first.plugin.options.items()}.items()
    ]
    if len(labels := sorted({entry.label for entry in found})) > 1:
        raise InputError(f"{wanted!r} could be {' or '.join(map(repr, labels))}. Say which.")
    return found[0] if found else None


def _compared(board: Board, a: Entry, b: Entry) -> Comparison:
    difference = statistics.difference(*estimate([a, b]))
    right_a, right_b = _right(a), _right(b)
    pairings = []
    for seed in sorted(right_a.keys() & right_b.keys()):
        fixed = np.flatnonzero(right_a[seed] & ~right_b[seed]).tolist()
        broken = np.flatnonzero(right_b[seed] & ~right_a[seed]).tolist()
        p = statistics.mcnemar(len(fixed), len(broken))
        pairings.append(Pairing(seed=seed, fixed=fixed, broken=broken, mcnemar_p=p))

    originals = np.concatenate([rows for rows, _ in a.answers])
    fixes = originals[[row for each in pairings for row in each.fixed]]
    breaks = originals[[row for each in pairings for row in each.broken]]
    return Comparison(
        study=board.title,
        warnings=tuple(warnings(board)),
        a=a.label,
        b=b.label,
        mcc_a=a.mcc,
        mcc_b=b.mcc,
        seeds=(len(a.seeds), len(b.seeds)),
        difference=difference.value,
        interval=(difference.low, difference.high),
        p=difference.p,
        pairings=pairings,
        classes=[
            ClassChange(
                name=a.first.split.classes[c].name,
                fixed=(fixes == c).sum() / len(pairings),
                broken=(breaks == c).sum() / len(pairings),
            )
            for c in np.union1d(fixes, breaks)
        ],
    )


def _right(entry: Entry) -> dict[int, np.ndarray]:
    """By seed, whether each test row got the right answer. Folds follow one another."""
    target = targets(entry.first.split)
    right = np.hstack([decided == target[rows] for rows, decided in entry.answers])
    return dict(zip(entry.seeds, right, strict=True))
