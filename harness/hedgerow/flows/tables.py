"""Flows that are already a table, as CSV or Parquet."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from hedgerow.data.read import cells, find_files
from hedgerow.data.read.times import seconds
from hedgerow.flows.columns import FEATURES, from_seconds, with_differences
from hedgerow.flows.inputs import Notify
from hedgerow.flows.zeek import CONN

_KNOWN = pl.Schema({**dict.fromkeys(FEATURES, pl.Float64()), **CONN})


def table_flows(
    paths: Sequence[Path], more: Mapping[str, pl.DataType], notify: Notify
) -> Iterator[pl.DataFrame]:
    """Columns that a capture or a log could give get their usual names and types. The rest stay."""
    types = {**more, **_KNOWN}
    for sheet in (sheet for path in paths for sheet in find_files(path).sheets):
        names = {own: name for name in types if (own := sheet.column(name))}
        dropped: Counter[str] = Counter()
        for block in sheet.blocks((), dropped):
            known = [block[own].alias(name) for own, name in names.items()]
            numbers = [c for c in known if types[c.name].is_numeric() and c.dtype == pl.String]
            # This refuses numbers that could be read in two ways.
            cells.features(numbers, sheet)
            yield with_differences(
                block.rename(names).with_columns(_typed(c, types[c.name]) for c in known)
            )
        for what, count in (+dropped).items():
            notify(f"Left out of {sheet.name}: {what}, {count:,} in all.")


def _typed(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if column.name == "ts":
        return from_seconds(seconds(column, day_first=True)).alias("ts")
    if dtype == pl.String:
        return cells.text(column)
    numbers = cells.number(column)
    return numbers.cast(pl.UInt16, strict=False) if dtype == pl.UInt16 else numbers
