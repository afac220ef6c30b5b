"""Recovery results as boards and heat maps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from hedgerow.evaluation.statistics import tie_letters, told_apart
from hedgerow.leaderboard import document
from hedgerow.leaderboard.board import grouped, study_title
from hedgerow.leaderboard.document import Block, Grid, Heading, Notes, Plot
from hedgerow.leaderboard.figures import MISSING, decimal, several
from hedgerow.results.recovery import Figures, Measure, RecoveryResult, Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS: dict[Measure, str] = {
    "cost": "Cost",
    "mttr": "Time to recovery",
    "downtime": "Downtime",
    "false_interventions": "False interventions",
    "never_recovered": "Never recovered",
}
# The gains of "Beyond Detection": recovery time and downtime, then its best and worst cells.
_PUBLISHED = {
    "measured": (0.683, 0.622, {(1.0, 3): 0.778, (0.4, 1): 0.441}),
    "placeholder": (0.671, 0.610, {}),
}
_KEY = (
    "Times are in steps. Time to recovery is a mean over attacks, and one that is never recovered "
    "from counts until its episode ends. Cost, downtime and false interventions are means over "
    "episodes. Intervals are 95%, and allow for the luck of the episodes only. Rows that share a "
    "letter under Ties cannot be told apart in cost. The oracle sees the node's true state: no "
    "policy can expect to cost less. A cell is named link/compute, and has episodes of its own, "
    "so rows compare more finely than cells do."
)


@dataclass(frozen=True)
class RecoveryBoard:
    results: Sequence[RecoveryResult]
    """Of one trial, with its oracle."""

    @property
    def trial(self) -> Trial:
        return self.results[0].trial

    @property
    def title(self) -> str:
        study, data = self.trial.study, self.trial.data
        rows = f", on {study_title(study, data)}" if study and data else ""
        return f"Recovery: {self.trial.label}{rows}"

    @cached_property
    def ranked(self) -> list[RecoveryResult]:
        """Cheapest first, without the oracle."""
        done = (r for r in self.results if r.plugin and r.status == "ok")
        return sorted(done, key=lambda result: (result.cost, result.name))

    @cached_property
    def rows(self) -> list[RecoveryResult]:
        """The oracle, and then the ranking."""
        return [next(r for r in self.results if not r.plugin), *self.ranked]

    @cached_property
    def ties(self) -> list[str]:
        """By a paired test on the episodes that all rows share, with Holm's correction."""
        costs = [r.costs.array().reshape(len(r.cells), -1) for r in self.ranked if r.costs]
        p_values = []
        for first, second in combinations(costs, 2):
            gaps = first.astype(float) - second
            error = (gaps.var(axis=1, ddof=1).mean() / gaps.size) ** 0.5
            p_values.append(2 * special.ndtr(-abs(gaps.mean()) / max(error, 1e-12)))
        return tie_letters(told_apart(len(costs), p_values))

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.title)
        options = self.trial.options
        yield (
            f"Every row met the same episodes: {options['episodes']:,} a cell, in "
            f"{several(len(self.rows[0].cells), 'cell')}, after {options['training_episodes']:,} "
            "others for training."
        )
        yield Notes(list(self._warnings()))
        yield self._ranking()
        if self.results[0].scenario == "paper":
            yield from self._gains()
        yield Heading("Cost by cell", 3)
        yield Grid(
            ["Policy", *self._cell_names],
            [[r.name, *(decimal(cell.cost, 1) for cell in r.cells)] for r in self.rows],
        )
        stopped = (r for r in self.results if r.status != "ok")
        yield Notes([f"No row for {r.name} ({r.status}): {r.reason}" for r in stopped])

    def write(self, folder: Path) -> None:
        """The heat map, and a page that shows it with the board and every cell's figures."""
        from hedgerow.leaderboard.plots import write_page

        page = [*self.blocks(), self.heat_map("cost.png"), _KEY]
        for i, name in enumerate(self._cell_names):
            rows = [[result.name, *_shown(result.cells[i])] for result in self.rows]
            page += [Heading(f"Cell {name}", 3), Grid(["Policy", *_COLUMNS.values()], rows)]
        write_page(folder, page)

    def heat_map(self, file: str) -> Plot:
        width = 3.5 + 0.07 * max(len(r.name) for r in self.rows) + 0.55 * len(self._cell_names)
        return Plot(self.title, file, (width, 2.2 + 0.3 * len(self.rows)), self._heat_map)

    @property
    def _cell_names(self) -> list[str]:
        return [f"{cell.link}/{cell.compute}" for cell in self.rows[0].cells]

    def _warnings(self) -> Iterator[str]:
        if self.results[0].scenario == "paper":
            yield (
                "Here a policy sees the true state, and acting on a healthy node is free. This "
                "scenario is for comparing with the paper. Rank by field."
            )
        if data := self.trial.data:
            yield "Policies learnt from scores on validation rows, and were scored on test rows."
            if data.simulated:
                yield "This traffic is simulated. Its scores say nothing about a real farm."
            yield from data.caveats
        elif self.results[0].scenario != "paper":
            yield "The detector's scores are made up. --dataset and --model bring in real ones."

    def _ranking(self) -> Grid:
        rows = [["", self.rows[0].name, "", *_shown(self.rows[0])]]
        for i, result in enumerate(self.ranked):
            rank = 1 + [each.cost for each in self.ranked].index(result.cost)
            rows.append([str(rank), result.name, self.ties[i], *_shown(result)])
        return Grid(["#", "Policy", "Ties", *_COLUMNS.values()], rows)

    def _gains(self) -> Iterator[Block]:
        for base in (result for result in self.ranked if result.baseline):
            rows = [
                [
                    result.label,
                    _gain(result.mttr, base.mttr),
                    _gain(result.downtime, base.downtime),
                    *(_gain(a.mttr, b.mttr) for a, b in zip(result.cells, base.cells, strict=True)),
                ]
                for result in self.ranked
                if result is not base and result.detector == base.detector
            ]
            *overall, cells = _PUBLISHED[str(self.trial.options["confidence"])]
            published = [*overall, *(cells.get((cell.link, cell.compute)) for cell in base.cells)]
            rows.append(["(the paper)", *(f"{gain:.1%}" if gain else "" for gain in published)])
            yield Heading(f"Gain over {base.name}, overall and in each cell's recovery time", 3)
            yield Grid(["Policy", "Time to recovery", "Downtime", *self._cell_names], rows)

    def _heat_map(self, drawn: "Figure") -> None:
        costs = np.array([[cell.cost for cell in result.cells] for result in self.rows], float)
        # Costs span an order of magnitude, and this share keeps the good policies apart.
        avoidable = np.divide(costs - costs[0], costs, np.zeros_like(costs), where=costs > 0)
        names, (height, width) = [result.name for result in self.rows], costs.shape
        axes = drawn.subplots()
        image = axes.imshow(100 * avoidable, aspect="auto", cmap="Blues", vmin=0, vmax=100)
        drawn.colorbar(image, label="Share that the oracle avoids (%)")
        for (row, column), cost in np.ndenumerate(costs):
            ink = "white" if avoidable[row, column] > 0.6 else "black"
            axes.text(column, row, decimal(cost, 1), ha="center", va="center", color=ink)
        axes.set_xticks(range(width), [name.replace("/", "\n") for name in self._cell_names])
        axes.set_yticks(range(height), names)
        axes.set(
            title="Mean cost of an episode",
            xlabel="Share of commands that arrive, above ticks of compute a step",
        )


@dataclass(frozen=True, repr=False)
class RecoveryReport:
    results: tuple[RecoveryResult, ...]
    out: Path

    @cached_property
    def boards(self) -> list[RecoveryBoard]:
        return [RecoveryBoard(each) for each in grouped(self.results, lambda r: r.trial.folder)]

    @property
    def failed(self) -> bool:
        return any(result.failed for result in self.results)

    def write(self) -> None:
        for board in self.boards:
            board.write(self.out / board.trial.folder)

    def markdown(self) -> str:
        return document.markdown([*(b for board in self.boards for b in board.blocks()), _KEY])

    def __repr__(self) -> str:
        blocks: list[Block] = []
        for board in self.boards:
            folder = self.out / board.trial.folder
            blocks += [*board.blocks(), f"The heat map and each cell's figures are in {folder}"]
        return document.terminal([*blocks, _KEY])

    _repr_markdown_ = markdown


def recovery_blocks(results: Sequence[RecoveryResult]) -> Iterator[Block]:
    """The boards of stored results, each with the newest run of each of its rows."""
    for together in grouped(results, lambda result: result.trial.folder):
        rows = grouped(together, lambda result: result.name)
        board = RecoveryBoard([max(each, key=lambda result: result.created) for each in rows])
        if not all(result.plugin for result in board.results):
            yield from board.blocks()
            yield board.heat_map(f"plots/{board.trial.folder}.png")
    if results:
        yield _KEY


def _shown(figures: Figures) -> Iterator[str]:
    for measure in _COLUMNS:
        if measure not in figures.intervals:
            yield MISSING
            continue
        value, (low, high) = getattr(figures, measure), figures.intervals[measure]
        if measure == "never_recovered":
            yield f"{value:.1%} ({100 * low:.1f} to {100 * high:.1f})"
        else:
            yield f"{value:.2f} ± {high - value:.2f}"


def _gain(value: float | None, base: float | None) -> str:
    return f"{1 - value / base:z.1%}" if base and value is not None else MISSING
