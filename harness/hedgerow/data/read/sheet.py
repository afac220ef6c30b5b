"""One file's table, whatever its format."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from hedgerow.contracts import InputError
from hedgerow.data.read import limits
from hedgerow.data.read.names import plain
from hedgerow.data.read.source import Source


@dataclass(frozen=True)
class Sheet(ABC):
    source: Source
    columns: tuple[str, ...]
    headed: bool = True
    """Whether the file names its columns. If not, they are `column_01` and so on."""
    separator: str | None = None

    def __post_init__(self) -> None:
        if len(self.columns) > limits.COLUMNS:
            raise InputError(
                f"{self.name} has {len(self.columns):,} columns, and the limit is "
                f"{limits.COLUMNS:,}. Save it with fewer."
            )

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def key(self) -> tuple[object, ...]:
        return self.source.key, self.columns, self.headed

    def column(self, *names: str) -> str | None:
        """This file's spelling of the first of `names` that it has."""
        return next((self._spelled[key] for key in map(plain, names) if key in self._spelled), None)

    @abstractmethod
    def blocks(self, numbers: Collection[str], dropped: Counter[str]) -> Iterator[pl.DataFrame]:
        """The rows, a bounded number at a time, counting in `dropped` the lines that are no rows.

        `numbers` is only a hint for speed: any column may come as text.
        """

    @cached_property
    def _spelled(self) -> dict[str, str]:
        return {plain(name): name for name in self.columns}


def without_empty_rows(block: pl.DataFrame, dropped: Counter[str]) -> pl.DataFrame:
    def empty(column: pl.Series) -> pl.Series:
        if column.dtype == pl.String:
            return column.str.strip_chars().fill_null("") == ""
        return column.is_null()

    if any(column.dtype != pl.String and not column.has_nulls() for column in block):
        return block
    blank = pl.repeat(True, block.height, eager=True)
    for column in block:
        blank &= empty(column)
        if not blank.any():
            return block
    dropped["empty row"] += int(blank.sum())
    return block.filter(~blank)
