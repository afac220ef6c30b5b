"""The audit's pass over every row, in bounded memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.contracts import Table
from hedgerow.data.clean import BATCH_ROWS, folded
from hedgerow.data.hashing import Hashes, column_bits, mix
from hedgerow.progress import progress

MAX_DISTINCT = 3_000_000
MAX_SAMPLE_CELLS = 10_000_000

_DROPPED_BITS = 16  # Of a float32's 23, which leaves steps of 1/128 to 1/256.


class Copies:
    """How many rows share each `vector` hash, and any other keys.

    Past `MAX_DISTINCT` it keeps one hash in every `stride`, with all of that hash's rows.
    """

    def __init__(self) -> None:
        self.stride = 1
        self._counts: list[pl.DataFrame] = []

    def add(self, keys: pl.DataFrame) -> None:
        kept = keys.filter(pl.col("vector") % self.stride == 0)
        self._counts.append(kept.with_columns(rows=pl.lit(1, pl.Int64)))
        if sum(map(len, self._counts)) > 1.5 * MAX_DISTINCT:
            self.counts()

    def counts(self) -> pl.DataFrame:
        counts = pl.concat(self._counts).group_by(pl.exclude("rows")).sum()
        while len(counts) > MAX_DISTINCT:
            self.stride *= 2
            counts = counts.filter(pl.col("vector") % self.stride == 0)
        self._counts = [counts]
        return counts

    def distinct(self) -> int:
        return self.counts()["vector"].n_unique() * self.stride


@dataclass(frozen=True)
class Scan:
    exact: Copies
    """By `vector`, `label` (a place in the list of classes) and `test`."""
    rounded: Copies
    constant: tuple[str, ...]
    columns: dict[str, pl.Series]
    """Some rows of each class, with the excluded columns as well as the features."""
    labels: NDArray[np.intp]
    sampled: bool
    """Whether `columns` had to leave rows out."""


def rounded(numbers: NDArray[np.float32]) -> NDArray[np.uint32]:
    """The bits that near-repeats share."""
    bits = np.where(np.isfinite(numbers), numbers + 0, np.float32("nan")).view(np.uint32)
    return np.asarray((bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS, np.uint32)


def scan(table: Table, classes: list[str], rows: int) -> Scan:
    """`classes` are the labels in their folded form."""
    schema = table.schema
    place = {name: pl.nth(i) for i, name in enumerate(table.frame.collect_schema())}
    others = [name for name in (*schema.excluded, schema.time, schema.group) if name in place]
    names = list(dict.fromkeys([*schema.features, *filter(None, others)]))
    columns = [place[name].cast(pl.Float32, strict=False) for name in schema.numeric]
    columns += [folded(place[name]) for name in schema.categorical]
    columns += [place[name] for name in names[len(columns) :]]
    codes = {name: code for code, name in enumerate(classes)}
    frame = table.frame.select(
        *(column.alias(str(i)) for i, column in enumerate(columns)),
        label=folded(place[schema.label]).replace_strict(codes, return_dtype=pl.UInt16),
        test=(place[schema.test] if schema.test else pl.lit(False)).fill_null(False),
    ).drop_nulls("label")

    exact, near = Copies(), Copies()
    seen: list[set[int]] = [set() for _ in schema.features]
    some = _ClassSample(max(100, MAX_SAMPLE_CELLS // len(names) // len(classes)), len(classes))
    with progress("Auditing", rows, "rows") as bar:
        for batch in frame.collect_batches(chunk_size=BATCH_ROWS):
            if batch.is_empty():
                continue
            bits = [column_bits(column) for column in batch[:, : len(schema.features)]]
            vectors = mix(*bits)
            exact.add(batch.select("label", "test", vector=vectors))
            near.add(pl.DataFrame({"vector": _rounded_hash(bits, len(schema.numeric))}))
            for values, column in zip(seen, bits, strict=True):
                values.update((column.min(), column.max()) if len(values) < 2 else ())
            row = batch.hash_rows().to_numpy()
            # Copies of a flow would predict each other from any column at all.
            some.add(batch, vectors if schema.repeats == "merge" else row, row)
            bar.update(len(batch))
    chosen = some.rows()
    return Scan(
        exact=exact,
        rounded=near,
        constant=tuple(
            n for n, values in zip(schema.features, seen, strict=True) if len(values) < 2
        ),
        columns=dict(zip(names, chosen, strict=False)),
        labels=chosen["label"].to_numpy().astype(np.intp),
        sampled=some.cut,
    )


def _rounded_hash(bits: list[NDArray[Any]], numeric: int) -> Hashes:
    return mix(*(rounded(column.view(np.float32)) for column in bits[:numeric]), *bits[numeric:])


class _ClassSample:
    """One row for each key, and of each class the `size` lowest keys."""

    def __init__(self, size: int, classes: int) -> None:
        self.cut = False
        self._size = size
        self._limits = np.full(classes, np.iinfo(np.uint64).max, np.uint64)
        self._parts: list[pl.DataFrame] = []

    def add(self, batch: pl.DataFrame, keys: Hashes, ties: Hashes) -> None:
        wanted = keys <= self._limits[batch["label"].to_numpy()]
        self._parts.append(batch.with_columns(key=keys, tie=ties).filter(wanted))
        if sum(map(len, self._parts)) > 2 * self._size * len(self._limits):
            self.rows()

    def rows(self) -> pl.DataFrame:
        rows = pl.concat(self._parts).sort("key", "tie")
        rows = rows.filter(pl.struct("key", "label").is_first_distinct())
        kept = rows.filter(pl.int_range(pl.len()).over("label") < self._size)
        self.cut |= len(kept) < len(rows)
        for label, size, key in kept.group_by("label").agg(pl.len(), pl.max("key")).iter_rows():
            if size == self._size:
                self._limits[label] = key
        self._parts = [kept]
        return kept
