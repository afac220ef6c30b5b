"""The dataset contract: files in, a lazy table and its schema out."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from hedgerow.contracts.plugin import Plugin
from hedgerow.contracts.schema import Schema
from hedgerow.contracts.values import Frozen

if TYPE_CHECKING:
    import polars as pl


class Reading(Frozen):
    """What was found wrong in the files on the way to a table."""

    dropped: tuple[str, ...] = ()
    """A sentence for each kind of line or file that was dropped, with its count and file."""
    bad_cells: dict[str, int] = Field(default_factory=dict)
    """By column, the cells that held no finite float32 number, and now count as missing."""


@dataclass(frozen=True)
class Table:
    """Every row of a dataset, in any order, with its repeats and its excluded columns."""

    frame: pl.LazyFrame
    schema: Schema
    reading: Reading = field(default_factory=Reading)
    caveats: tuple[str, ...] = ()
    """Sentences that every board on these rows must carry."""

    @property
    def sample(self) -> bool:
        """A caveat that starts with "A sample" also marks each board's title."""
        return any(caveat.startswith("A sample") for caveat in self.caveats)


class Dataset(Plugin):
    """Gives a table. The harness audits, samples and splits it."""

    source: ClassVar[str] = ""
    citation: ClassVar[str] = ""
    terms: ClassVar[str] = ""
    simulated: ClassVar[bool] = False

    @abstractmethod
    def load(self, path: Path | None) -> Table:
        """Read the file, folder or zip at `path`, which exists. It is None without `--data`."""
