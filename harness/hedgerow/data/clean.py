"""Any dataset's table in one form: float32 numbers, and one spelling for each name."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from hedgerow.contracts import InputError, Table, suggestion
from hedgerow.data.hashing import Hashes, column_bits, mix

BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Batch:
    features: pl.DataFrame
    marks: pl.DataFrame
    """Each row's `label`, its `spelling`, and its `time`, `group` and `test` mark."""
    vectors: Hashes
    """The hash of each row's features."""


def spelled(text: pl.Expr) -> pl.Expr:
    """A name without padding, with `1.0` as `1`. An empty name is missing."""
    stripped = text.cast(pl.String).str.strip_chars()
    return stripped.str.replace(r"^(-?\d+)\.0+$", "${1}").replace("", None)


def folded(text: pl.Expr) -> pl.Expr:
    """The form in which labels, categories and groups are compared."""
    return spelled(text).str.to_lowercase()


def fold(name: str) -> str:
    return str(pl.select(folded(pl.lit(name))).item())


def batches(table: Table) -> Iterator[Batch]:
    """Stream the cleaned rows."""
    schema = table.schema
    _check(table)
    # Columns go by position, since polars reads a name such as `^a$` or `*` as a pattern.
    column = {name: pl.nth(i) for i, name in enumerate(table.frame.collect_schema())}
    features = [column[name].cast(pl.Float32, strict=False) for name in schema.numeric]
    features += [folded(column[name]) for name in schema.categorical]
    nothing = pl.lit(None)
    frame = table.frame.select(
        *(feature.alias(str(i)) for i, feature in enumerate(features)),
        label=folded(column[schema.label]),
        spelling=spelled(column[schema.label]),
        time=_time(table, column[schema.time]) if schema.time else nothing.cast(pl.Float64),
        group=folded(column[schema.group] if schema.group else nothing),
        test=(column[schema.test] if schema.test else nothing).cast(pl.Boolean).fill_null(False),
    )
    for rows in frame.collect_batches(chunk_size=BATCH_ROWS):
        values = rows[:, : len(features)]
        yield Batch(values, rows[:, len(features) :], mix(*map(column_bits, values)))


def _time(table: Table, time: pl.Expr) -> pl.Expr:
    dtype = table.frame.select(time).collect_schema().dtypes()[0]
    if dtype in (pl.Datetime, pl.Date):
        time = time.dt.epoch("us")
    elif not (dtype.is_numeric() or dtype.is_temporal()):
        raise InputError(f"The time column {table.schema.time!r} must hold datetimes or numbers.")
    return time.to_physical().cast(pl.Float64).fill_nan(None)


def _check(table: Table) -> None:
    schema, names = table.schema, table.frame.collect_schema().names()
    marks = [name for name in (schema.label, schema.time, schema.group, schema.test) if name]
    if not schema.features:
        raise InputError("The dataset has no feature columns.")
    for name in (*schema.features, *marks):
        if name not in names:
            raise InputError(f"The dataset has no column {name!r}. {suggestion(name, names)}")
    for name in schema.features:
        if name in (schema.label, schema.test, *schema.excluded):
            raise InputError(f"The dataset's schema makes {name!r} a feature, which it cannot be.")
