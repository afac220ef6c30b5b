"""Results with their boards, as text, Markdown or a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from hedgerow.leaderboard import across, document, notes, tables
from hedgerow.leaderboard.board import Board, boards
from hedgerow.leaderboard.document import Block, Heading, Notes
from hedgerow.results import store
from hedgerow.results.record import Result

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

    @cached_property
    def boards(self) -> list[Board]:
        return boards(self.results)

    @property
    def failed(self) -> bool:
        return any(result.failed for result in self.results)

    def table(self) -> pl.DataFrame:
        """A row for each job, with nested fields under names such as `metrics.mcc`."""
        return pl.json_normalize([r.summary() for r in self.results], infer_schema_length=None)

    def markdown(self) -> str:
        return document.markdown([Heading("Leaderboard", 1), *self._blocks])

    def __repr__(self) -> str:
        return document.terminal(self._blocks)

    _repr_markdown_ = markdown

    @cached_property
    def _blocks(self) -> list[Block]:
        whole = [board for board in self.boards if board.study.plan.holdout is None]
        return [
            *(block for board in whole for block in _page(board)),
            *across.agreement(whole),
            *across.unseen([board for board in self.boards if board.study.plan.holdout]),
            _KEY,
        ]


def rank(*folders: str | Path) -> Report:
    """The boards of all results stored under the folders."""
    return Report(tuple(store.load_all(Path(each).expanduser() for each in folders or [store.OUT])))


def _page(board: Board) -> Iterator[Block]:
    yield Heading(board.title)
    yield notes.introduction(board)
    yield Notes(list(notes.warnings(board)))
    if board.entries:
        yield from tables.ranking(board)
        yield from tables.detection(board)
        yield from tables.costs(board)
        yield from tables.own_figures(board)
        yield from tables.grids(board)
        yield from tables.attacks(board)
        yield from tables.classes(board)
    yield Notes(list(notes.footnotes(board)))
