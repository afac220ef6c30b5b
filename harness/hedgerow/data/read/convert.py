"""One file's wanted columns, typed and written to the cache."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from hedgerow.contracts import Frozen, InputError
from hedgerow.data.read import cells, limits
from hedgerow.data.read.ahead import ahead
from hedgerow.data.read.sheet import Sheet
from hedgerow.data.read.store import entry
from hedgerow.data.read.times import seconds


class Wanted(Frozen):
    """The columns to make, each with its name in one file."""

    label: str
    text: dict[str, str | None]
    numbers: dict[str, str]
    times: dict[str, tuple[str, ...]]
    day_first: bool


class Tally(Frozen):
    rows: int
    labels: dict[str, int]
    bad_cells: dict[str, int]
    dropped: dict[str, int]


@dataclass(frozen=True)
class Converted:
    sheet: Sheet
    parts: list[Path]
    tally: Tally

    def same_rows(self, other: "Converted") -> bool:
        """Whether two files are copies, such as a zip and what was unpacked from it."""
        if (self.tally.rows, self.tally.labels) != (other.tally.rows, other.tally.labels):
            return False
        return self._row_hashes == other._row_hashes

    @cached_property
    def _row_hashes(self) -> int:
        total = scan(self.parts).select(pl.struct(pl.all()).hash().sum())
        return int(total.collect(engine="streaming").item())


def convert(sheet: Sheet, wanted: Wanted) -> Converted:
    def build(folder: Path) -> dict[str, object]:
        rows, labels, bad_cells, dropped = 0, Counter[str](), Counter[str](), Counter[str]()
        for place, block in enumerate(ahead(sheet.blocks(set(wanted.numbers.values()), dropped))):
            if block.is_empty():
                continue
            typed = _typed(block, sheet, wanted)
            rows += typed.height
            spellings = typed[wanted.label].drop_nulls().alias("label")
            labels.update(dict(spellings.value_counts().iter_rows()))
            check_classes(labels, wanted.label, sheet)
            # A row with no label, such as a spreadsheet's totals, is dropped as a whole later.
            unlabelled = len(spellings) < typed.height
            used = typed.filter(typed[wanted.label].is_not_null()) if unlabelled else typed
            bad_cells.update({n: used[n].null_count() for n in (*wanted.numbers, *wanted.times)})
            typed.write_parquet(folder / f"{place:06}.parquet", compression="lz4", statistics=False)
        return Tally(rows=rows, labels=labels, bad_cells=+bad_cells, dropped=+dropped).model_dump()

    parts, tally = entry(("convert", sheet.key, wanted.model_dump_json()), build)
    return Converted(sheet, parts, Tally(**tally))


def scan(parts: list[Path]) -> pl.LazyFrame:
    return pl.scan_parquet(parts, glob=False, hive_partitioning=False)


def check_classes(labels: Collection[str], label: str, sheet: Sheet) -> None:
    if len(labels) > limits.CLASSES:
        raise InputError(
            f"Column {label!r} of {sheet.name} has over {limits.CLASSES:,} different values, "
            "which is the limit for classes. Name the column that holds each row's class."
        )


def _typed(block: pl.DataFrame, sheet: Sheet, wanted: Wanted) -> pl.DataFrame:
    absent = pl.Series(dtype=pl.String).extend_constant(None, block.height)
    typed = {name: cells.text(block[own]) if own else absent for name, own in wanted.text.items()}
    values = cells.features([block[own] for own in wanted.numbers.values()], sheet)
    typed.update(zip(wanted.numbers, values, strict=True))
    for name, (first, *rest) in wanted.times.items():
        moment = block[first]
        for own in rest:
            moment = cells.text(moment) + " " + cells.text(block[own])
        typed[name] = seconds(moment, wanted.day_first)
    return pl.DataFrame(typed)
