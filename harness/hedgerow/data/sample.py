"""The rows of a study: repeats merged, the row cap applied, in an order set by their content.

The table is streamed twice. The first pass spills a small key for each row to disk, in buckets
by feature hash, so that all copies of a row meet in one bucket and memory stays flat. The second
fetches the features of the rows that were chosen.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from hedgerow.contracts import InputError, Matrix, Schema, Table
from hedgerow.data.cache import cache_folder, digest
from hedgerow.data.clean import Batch, batches, fold
from hedgerow.data.hashing import Hashes, column_bits, mix, text_hash
from hedgerow.progress import progress

MAX_CELLS = 250_000_000
"""The default row cap keeps the features within 1 GB."""

_BUCKETS = 64
_ROWS_AT_ONCE = 500_000
_KEY = np.dtype([("vector", "u8"), ("label", "u8"), ("time", "f8"), ("group", "u8"), ("test", "?")])


@dataclass(frozen=True)
class SampleClass:
    name: str
    benign: bool
    read: int
    """Rows in the table."""
    distinct: int
    """Rows left once repeats are merged, before the row cap."""


@dataclass(frozen=True)
class Sample:
    schema: Schema
    x: Matrix
    """Categories are codes into `categories`, and a missing cell is NaN."""
    keys: pl.DataFrame
    """For each row: `label` (into `classes`), `time`, `group` (0 for none), `test`, its count
    of `repeats`, the hash of its features as `vector`, and a hash of its own as `id`."""
    classes: tuple[SampleClass, ...]
    categories: dict[str, tuple[str, ...]]
    fingerprint: str
    """Of all the cleaned rows, whatever the cap and the order."""
    merged: bool
    cap: int | None
    """The row cap, if it left any row out."""
    unlabelled: int


@dataclass
class _Census:
    """What the first pass counts."""

    read: Counter[str] = field(default_factory=Counter)
    spellings: dict[str, str] = field(default_factory=dict)
    unlabelled: int = 0
    checksum: int = 0


def draw(table: Table, *, merge: bool, max_rows: int | None = None) -> Sample:
    """With `merge`, keep one row for each feature vector. Past the cap, cut the largest classes."""
    schema = table.schema
    cap = max_rows or MAX_CELLS // max(len(schema.features), 1)
    quotas = {
        (text_hash(fold(name)), test): most[test]
        for name, most in schema.quotas.items()
        for test in (False, True)
    }
    distinct: Counter[tuple[int, bool]] = Counter()
    chosen = pl.DataFrame()
    with TemporaryDirectory(dir=cache_folder("scratch")) as scratch:
        census = _spill(table, Path(scratch))
        if not census.read:
            raise InputError(f"The dataset has no rows with a label in {schema.label!r}.")
        for keys in _unspill(Path(scratch)):
            keys = _identified(_merged(keys) if merge else _numbered(keys))
            for label, test, count in keys.group_by("label", "test").len().iter_rows():
                distinct[label, test] += count
            allowed = Counter({k: min(n, quotas.get(k, n)) for k, n in distinct.items()})
            chosen = _capped(pl.concat([chosen, keys], how="diagonal"), allowed, cap)
    if chosen.is_empty():
        raise InputError(
            f"A cap of {cap} rows is too few for {len(census.read)} classes. Raise it."
        )

    labels = sorted(census.read)
    benign = {fold(name) for name in schema.benign}
    codes = {text_hash(label): code for code, label in enumerate(labels)}
    chosen = chosen.sort("vector", "id")
    x, categories = _fetch(table, chosen["vector"].to_numpy(), census)
    return Sample(
        schema=schema,
        x=x,
        keys=chosen.with_columns(pl.col("label").replace_strict(codes, return_dtype=pl.Int32)),
        classes=tuple(
            SampleClass(
                census.spellings[c],
                c in benign,
                census.read[c],
                sum(distinct[text_hash(c), test] for test in (False, True)),
            )
            for c in labels
        ),
        categories=categories,
        fingerprint=digest(
            [name.casefold() for name in schema.features],
            [(label, label in benign, census.read[label]) for label in labels],
            census.checksum,
            *sorted(quotas.items()),
        ),
        merged=merge,
        cap=cap if len(chosen) < allowed.total() else None,
        unlabelled=census.unlabelled,
    )


def _spill(table: Table, scratch: Path) -> _Census:
    census = _Census()
    with progress("Finding repeats", None, "rows") as bar:
        for batch in batches(table):
            counts = batch.marks.group_by("label", "spelling").len().drop_nulls()
            for label, spelling, count in counts.iter_rows():
                census.read[label] += count
                census.spellings[label] = min(spelling, census.spellings.get(label, spelling))
            keys = _keys(batch)
            census.unlabelled += len(batch.vectors) - len(keys)
            rows = mix(*(keys[name].view(f"u{_KEY[name].itemsize}") for name in _KEY.names or ()))
            census.checksum = (census.checksum + int(rows.sum())) % 2**64
            buckets = keys["vector"] % _BUCKETS
            for bucket in np.unique(buckets):
                with (scratch / str(bucket)).open("ab") as file:
                    file.write(keys[buckets == bucket].tobytes())
            bar.update(len(batch.vectors))
    return census


def _keys(batch: Batch) -> np.ndarray:
    keys = np.empty(len(batch.vectors), _KEY)
    keys["vector"] = batch.vectors
    keys["label"] = column_bits(batch.marks["label"])
    keys["time"] = column_bits(batch.marks["time"]).view("f8")
    keys["group"] = column_bits(batch.marks["group"])
    keys["test"] = batch.marks["test"].to_numpy()
    return keys.compress(batch.marks["label"].is_not_null().to_numpy())


def _unspill(scratch: Path) -> Iterator[pl.DataFrame]:
    files = sorted(scratch.iterdir())
    rows = sum(file.stat().st_size for file in files) // _KEY.itemsize
    parts = min(len(files), 1 + rows // _ROWS_AT_ONCE)
    for part in range(parts):
        keys = np.concatenate([np.fromfile(file, _KEY) for file in files[part::parts]])
        yield pl.from_numpy(keys).with_columns(pl.col("time").fill_nan(None))


def _merged(keys: pl.DataFrame) -> pl.DataFrame:
    """The earliest copy of each vector, with its commonest label. A fixed test row always wins."""
    keys = keys.filter(pl.col("test") == pl.col("test").any().over("vector"))
    votes = keys.group_by("vector", "label").len()
    labels = (
        votes.with_columns(tie=mix(votes["vector"].to_numpy(), votes["label"].to_numpy()))
        .sort("len", "tie", descending=True)
        .group_by("vector")
        .agg(pl.col("label").first(), repeats=pl.col("len").sum())
    )
    earliest = keys.drop("label").sort("time", "group", nulls_last=True)
    return earliest.unique("vector", keep="first").join(labels, "vector").with_columns(copy=0)


def _numbered(keys: pl.DataFrame) -> pl.DataFrame:
    """Every row, with its copies numbered so that each has an identity of its own."""
    return keys.sort("test", "time", "group").with_columns(
        repeats=1, copy=pl.int_range(pl.len()).over("vector", "label")
    )


def _identified(keys: pl.DataFrame) -> pl.DataFrame:
    parts = (keys[name].cast(pl.UInt64).to_numpy() for name in ("vector", "label", "copy"))
    return keys.with_columns(id=mix(*parts)).drop("copy")


def _capped(keys: pl.DataFrame, sizes: Counter[tuple[int, bool]], cap: int) -> pl.DataFrame:
    """The lowest ids of each class, up to its size and the one level at which all fit the cap.

    A class's fixed test rows count as a class of their own, so that a small test set stays whole.
    """
    level = room = cap
    for left, size in zip(range(len(sizes), 0, -1), sorted(sizes.values()), strict=True):
        if size * left > room:
            level = room // left
            break
        room -= size
    if len(keys) == sum(min(size, level) for size in sizes.values()):
        return keys
    most = pl.DataFrame(
        [(*kind, min(size, level)) for kind, size in sizes.items()],
        {"label": pl.UInt64, "test": pl.Boolean, "most": pl.Int64},
        orient="row",
    )
    rank = pl.col("id").rank("ordinal").over("label", "test")
    return keys.join(most, ["label", "test"]).filter(rank <= pl.col("most")).drop("most")


def _fetch(
    table: Table, vectors: Hashes, census: _Census
) -> tuple[Matrix, dict[str, tuple[str, ...]]]:
    """The features behind each hash. Matching by hash lets the table come in any order."""
    schema, numeric = table.schema, len(table.schema.numeric)
    wanted, places = np.unique(vectors, return_inverse=True)
    x = np.empty((len(wanted), len(schema.features)), np.float32)
    texts = np.empty((len(wanted), len(schema.categorical)), object)
    found = np.zeros(len(wanted), bool)
    with progress("Taking rows", census.read.total() + census.unlabelled, "rows") as bar:
        for batch in batches(table):
            at = np.searchsorted(wanted, batch.vectors).clip(max=len(wanted) - 1)
            new = (wanted[at] == batch.vectors) & ~found[at]
            rows, at = batch.features.filter(new), at[new]
            if numeric:
                numbers = rows[:, :numeric].to_numpy()
                x[at, :numeric] = np.where(np.isfinite(numbers), numbers + 0, np.nan)
            if schema.categorical:
                texts[at] = rows[:, numeric:].to_numpy()
            found[at] = True
            bar.update(len(batch.vectors))
    if not found.all():
        raise InputError("The dataset gave other rows when it was read a second time.")

    categories = {}
    for i, name in enumerate(schema.categorical):
        column = pl.Series(texts[:, i].tolist(), dtype=pl.String)
        categories[name] = tuple(column.drop_nulls().unique().sort())
        x[:, numeric + i] = (column.rank("dense") - 1).to_numpy()
    return (x if len(wanted) == len(vectors) else x[places]), categories
