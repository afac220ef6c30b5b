"""Flows that are already a table, as CSV or Parquet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from hedgerow.data.read import cells, find_files
from hedgerow.data.read.times import seconds
from hedgerow.flows.columns import FEATURES, from_seconds, with_differences
from hedgerow.flows.inputs import Notify
from hedgerow.flows.zeek import CONN

_KNOWN = pl.Schema({**dict.fromkeys(FEATURES, pl.Float64()), **CONN})


def table_flows(paths: Sequence[Path], notify: Notify) -> Iterator[pl.DataFrame]:
    """Columns that a capture or a log could give get their usual names and types. The rest stay."""
    for sheet in (sheet for path in paths for sheet in find_files(path).sheets):
        names = {own: name for name in _KNOWN if (own := sheet.column(name))}
        dropped: Counter[str] = Counter()
        for block in sheet.blocks((), dropped):
            known = [block[own].alias(name) for own, name in names.items()]
            numbers = [c for c in known if _KNOWN[c.name].is_numeric() and c.dtype == pl.String]
            # This refuses numbers that could be read in two ways.
            cells.features(numbers, sheet)
            yield with_differences(block.rename(names).with_columns(map(_typed, known)))
        for what, count in (+dropped).items():
            notify(f"Left out of {sheet.name}: {what}, {count:,} in all.")


def _typed(column: pl.Series) -> pl.Series:
    if column.name == "ts":
        return from_seconds(seconds(column, day_first=True)).alias("ts")
    if _KNOWN[column.name] == pl.String:
        return cells.text(column)
    numbers = cells.number(column)
    return numbers.cast(pl.UInt16, strict=False) if _KNOWN[column.name] == pl.UInt16 else numbers
