"""Results with their boards, in every format."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from hedgerow.contracts import InputError
from hedgerow.data.cache import write_text
from hedgerow.device.gates import Limits
from hedgerow.leaderboard import across, document, exports, hardware, notes, tables
from hedgerow.leaderboard.board import Board, boards
from hedgerow.leaderboard.charts import board_plots
from hedgerow.leaderboard.document import Block, Heading, Notes, Plot
from hedgerow.leaderboard.recovery import recovery_blocks
from hedgerow.leaderboard.robustness import robustness
from hedgerow.results.latency import LatencyResult
from hedgerow.results.others import Other
from hedgerow.results.record import Result
from hedgerow.results.recovery import RecoveryResult
from hedgerow.results.store import study_name

_KEY = (
    "MCC is the mean ± standard deviation over seeds, and its interval allows for test rows and "
    "seeds. Models that share a letter under Ties cannot be told apart. Worst class is the lowest "
    "recall. Weighted detection counts each row's repeats. Detection at a false-alarm rate takes "
    "its threshold from validation rows, with the rate on test rows in brackets. A tree's "
    "parameters are its nodes."
)


@dataclass(frozen=True, repr=False)
class Report:
    results: tuple[Result, ...]
    title: str = "Leaderboard"
    preface: tuple[Block, ...] = ()
    """What goes before the boards."""
    others: tuple[Other, ...] = ()
    faults: tuple[str, ...] = ()
    """What went wrong outside any job."""
    limits: Limits = hardware.NO_LIMITS
    """For the hardware boards, which then name the best detector that fits."""

    @cached_property
    def boards(self) -> list[Board]:
        return boards(self.results)

    @property
    def failed(self) -> bool:
        records = (each.failed for kind in (self.results, self.others) for each in kind)
        return any(records) or bool(self.faults)

    def table(self) -> pl.DataFrame:
        """A row for each job, with nested fields under names such as `metrics.mcc`."""
        return pl.json_normalize([r.summary() for r in self.results], infer_schema_length=None)

    def markdown(self) -> str:
        """Without plots, which are files of their own: see `write`."""
        text = (block for block in self._blocks if not isinstance(block, Plot))
        return document.markdown([Heading(self.title, 1), *text])

    def html(self) -> str:
        from hedgerow.leaderboard.html import html

        return html(self.title, self._blocks, self.boards)

    def json(self) -> str:
        return exports.as_json(self.boards)

    def csv(self) -> str:
        return exports.as_csv(self.boards)

    def latex(self) -> str:
        return exports.as_latex(self.boards)

    def write(self, folder: str | Path) -> None:
        """Markdown with plots, HTML, JSON, CSV, LaTeX and BibTeX."""
        from hedgerow.leaderboard.plots import write_page

        folder = Path(folder).expanduser()
        names = ("README.md", "report.html", "boards.csv", "boards.tex", "references.bib")
        taken = [name for name in names if (folder / name).exists()]
        if taken and not (folder / "boards.json").exists():
            raise InputError(
                f"{folder / taken[0]} is not a board's. Give --out a folder of its own."
            )
        write_text(folder / "boards.json", self.json())
        write_page(folder, [Heading(self.title, 1), *self._blocks])
        write_text(folder / "report.html", self.html())
        write_text(folder / "boards.csv", self.csv())
        write_text(folder / "boards.tex", self.latex())
        write_text(folder / "references.bib", exports.as_bibtex(self.boards))

    def __repr__(self) -> str:
        return document.terminal(self._blocks)

    _repr_markdown_ = markdown

    @cached_property
    def _blocks(self) -> list[Block]:
        whole = [board for board in self.boards if board.study.plan.holdout is None]
        return [
            *self.preface,
            Notes(self.faults),
            *across.overall(whole),
            *(block for board in whole for block in _page(board)),
            *across.agreement(whole),
            *across.unseen([board for board in self.boards if board.study.plan.holdout]),
            *[_KEY] * bool(whole),
            *recovery_blocks([each for each in self.others if isinstance(each, RecoveryResult)]),
            *hardware.blocks((e for e in self.others if isinstance(e, LatencyResult)), self.limits),
        ]


def _page(board: Board) -> Iterator[Block]:
    yield Heading(board.title, study=study_name(board.study))
    yield notes.introduction(board)
    yield Notes(list(notes.warnings(board)))
    if board.entries:
        yield from tables.ranking(board)
        yield from board_plots(board)
        yield from tables.detection(board)
        yield from tables.costs(board)
        yield from tables.own_figures(board)
        yield from tables.grids(board)
        yield from robustness(board)
        yield from tables.classes(board)
    yield Notes(list(notes.footnotes(board)))
