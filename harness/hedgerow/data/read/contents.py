"""Chosen columns of many files as one lazy frame, by way of a typed Parquet cache."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import polars as pl

from hedgerow.contracts import Frozen, InputError, Reading, suggestion
from hedgerow.data.read import cells, limits
from hedgerow.data.read.files import Files
from hedgerow.data.read.sheet import Sheet
from hedgerow.data.read.store import entry


@dataclass(frozen=True)
class Contents:
    frame: pl.LazyFrame
    """Streams from the cache. Numbers are float32, null where bad; the rest is text."""
    reading: Reading
    label: str
    labels: dict[str, int]
    """The count of rows for each spelling of a label."""

    @property
    def rows(self) -> int:
        """How many have a label."""
        return sum(self.labels.values())

    def relabel(self, spell: Callable[[str], str]) -> Self:
        """The same rows, with each label as `spell` gives it."""
        spellings = {label: spell(label) for label in self.labels}
        labels: Counter[str] = Counter()
        for label, count in self.labels.items():
            labels[spellings[label]] += count
        frame = self.frame.with_columns(pl.nth(0).replace(spellings))
        return replace(self, frame=frame, labels=dict(labels))

    def present(self, excluded: Mapping[str, str]) -> dict[str, str]:
        """Those of a dataset's excluded columns that these files have."""
        columns = self.frame.collect_schema()
        return {name: why for name, why in excluded.items() if name in columns}

    def sample_caveat(self, published_rows: int) -> tuple[str, ...]:
        """What a board must say when these are far fewer rows than the published whole."""
        if self.rows >= 0.8 * published_rows:
            return ()
        return (f"A sample: {self.rows:,} rows, where the whole has about {published_rows:,}.",)


class _Tally(Frozen):
    rows: int
    labels: dict[str, int]
    bad_cells: dict[str, int]
    dropped: dict[str, int]


def read(
    files: Files,
    *,
    label: str,
    numbers: Sequence[str] = (),
    text: Sequence[str] = (),
    optional: Collection[str] = (),
    spellings: Mapping[str, Sequence[str]] | None = None,
) -> Contents:
    """Read the named columns from each file that has the label.

    Every such file must have `numbers` and `text`. `optional` columns are text too, and are read
    from the files that have them. `spellings` gives a column's other names.
    """

    def aliases(name: str) -> tuple[str, ...]:
        return name, *(spellings or {}).get(name, ())

    files = files.having(*aliases(label))
    extra = [name for name in optional if any(s.column(*aliases(name)) for s in files.sheets)]
    wanted = list(dict.fromkeys([label, *numbers, *text, *extra]))
    plans = [{name: sheet.column(*aliases(name)) for name in wanted} for sheet in files.sheets]
    for sheet, plan in zip(files.sheets, plans, strict=True):
        for name in (*numbers, *text):
            if plan[name] is None:
                others = set(sheet.columns) - set(plan.values())
                hint = suggestion(name, others) if others else "Give files with the same columns."
                raise InputError(f"{sheet.name} has no column {name!r}. {hint}")

    parts: list[Path] = []
    labels: Counter[str] = Counter()
    bad_cells: Counter[str] = Counter()
    dropped = list(files.skipped)
    alike: dict[object, list[tuple[Sheet, list[Path]]]] = defaultdict(list)
    for sheet, plan in zip(files.sheets, plans, strict=True):
        key = ("read", sheet.key, list(plan.items()), list(numbers))
        paths, found = entry(key, partial(_convert, sheet, plan, numbers))
        tally = _Tally(**found)
        lookalikes = alike[tally.rows, frozenset(tally.labels.items())]
        if twin := next((s for s, theirs in lookalikes if _same_rows(paths, theirs)), None):
            dropped.append(f"Passed over {sheet.name}: it holds the same rows as {twin.name}.")
            continue
        if tally.rows:
            lookalikes.append((sheet, paths))
        parts += paths
        labels.update(tally.labels)
        bad_cells.update(tally.bad_cells)
        _check_classes(labels, label, sheet)
        dropped += [_dropped(what, n, sheet) for what, n in sorted(tally.dropped.items())]
    if not parts:
        raise InputError(f"{files.path} has a header but no rows. Give a file with rows.")
    reading = Reading(dropped=tuple(dropped), bad_cells=dict(bad_cells))
    return Contents(_scan(parts), reading, label, dict(sorted(labels.items())))


def _convert(
    sheet: Sheet, plan: dict[str, str | None], numbers: Sequence[str], folder: Path
) -> dict[str, object]:
    label = next(iter(plan))
    numeric = {name: str(plan[name]) for name in numbers}
    rows, labels, bad_cells, dropped = 0, Counter[str](), Counter[str](), Counter[str]()
    for place, block in enumerate(sheet.blocks(set(numeric.values()), dropped)):
        if block.is_empty():
            continue
        values = cells.features(block[list(numeric.values())], sheet) if numeric else None
        absent = pl.Series(dtype=pl.String).extend_constant(None, block.height)
        typed = pl.DataFrame(
            {
                name: values[numeric[name]]
                if values is not None and name in numeric
                else (cells.text(block[spelled]) if spelled else absent)
                for name, spelled in plan.items()
            }
        )
        rows += typed.height
        labels.update(dict(typed[label].drop_nulls().alias("label").value_counts().iter_rows()))
        _check_classes(labels, label, sheet)
        bad_cells.update({name: typed[name].null_count() for name in numeric})
        typed.write_parquet(folder / f"{place:06}.parquet", compression="lz4", statistics=False)
    return _Tally(rows=rows, labels=labels, bad_cells=+bad_cells, dropped=+dropped).model_dump()


def _scan(parts: list[Path]) -> pl.LazyFrame:
    return pl.scan_parquet(parts, glob=False, hive_partitioning=False)


def _same_rows(ours: list[Path], theirs: list[Path]) -> bool:
    """Whether two files are copies, such as a zip and what was unpacked from it."""
    total = pl.struct(pl.all()).hash().sum()
    first, second = (_scan(p).select(total).collect(engine="streaming") for p in (ours, theirs))
    return first.equals(second)


def _check_classes(labels: Collection[str], label: str, sheet: Sheet) -> None:
    if len(labels) > limits.CLASSES:
        raise InputError(
            f"Column {label!r} of {sheet.name} has over {limits.CLASSES:,} different values, "
            "which is the limit for classes. Name the column that holds each row's class."
        )


def _dropped(what: str, count: int, sheet: Sheet) -> str:
    several = what.replace("line ", "lines ") if "line " in what else f"{what}s"
    return f"Dropped {count:,} {what if count == 1 else several} in {sheet.name}."
