"""Parquet files."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Self

import polars as pl

from hedgerow.data.read.names import distinct_names
from hedgerow.data.read.sheet import Sheet, without_empty_rows
from hedgerow.data.read.source import Source, unreadable
from hedgerow.progress import progress

_BLOCK_CELLS = 2**23
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class Parquet(Sheet):
    @classmethod
    def open(cls, source: Source) -> Self:
        try:
            return cls(source, distinct_names(_scan(source).collect_schema()))
        except _DAMAGE as error:
            raise unreadable(source.name, error) from error

    def blocks(self, numbers: Collection[str], dropped: Counter[str]) -> Iterator[pl.DataFrame]:
        rows = _scan(self.source).collect_batches(chunk_size=_BLOCK_CELLS // len(self.columns))
        try:
            with progress(f"Reading {self.name}", None, "rows") as bar:
                for block in rows:
                    block.columns = list(self.columns)
                    yield without_empty_rows(block, dropped)
                    bar.update(block.height)
        except _DAMAGE as error:
            raise unreadable(self.name, error) from error


def _scan(source: Source) -> pl.LazyFrame:
    return pl.scan_parquet(source.on_disk(), glob=False, hive_partitioning=False)
