"""Chosen columns of many files as one lazy frame, by way of a typed Parquet cache."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Self

import polars as pl

from hedgerow.contracts import InputError, Reading
from hedgerow.data.read.convert import Converted, Wanted, check_classes, convert, scan
from hedgerow.data.read.files import Files
from hedgerow.data.read.sheet import Sheet


@dataclass(frozen=True)
class Contents:
    frame: pl.LazyFrame
    """Streams from the cache. Numbers are float32, times are float64 seconds, the rest is text."""
    reading: Reading
    label: str
    labels: dict[str, int]
    """The count of rows for each spelling of a label."""
    time: str | None
    """The column of times, if one was asked for."""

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

    def with_columns(self, **columns: pl.Expr) -> Self:
        return replace(self, frame=self.frame.with_columns(**columns))

    def __add__(self, other: Self) -> Self:
        """The rows of both. A column that one lacks is null in its rows."""
        reading = Reading(
            dropped=tuple(dict.fromkeys(self.reading.dropped + other.reading.dropped)),
            bad_cells=Counter(self.reading.bad_cells) + Counter(other.reading.bad_cells),
        )
        return replace(
            self,
            frame=pl.concat([self.frame, other.frame], how="diagonal"),
            reading=reading,
            labels=dict(Counter(self.labels) + Counter(other.labels)),
        )

    def present(self, excluded: Mapping[str, str]) -> dict[str, str]:
        """Those of a dataset's excluded columns that these files have."""
        columns = self.frame.collect_schema()
        return {name: why for name, why in excluded.items() if name in columns}

    def sample_caveat(self, published_rows: int) -> tuple[str, ...]:
        """What a board must say when these are far fewer rows than the published whole."""
        if self.rows >= 0.8 * published_rows:
            return ()
        return (f"A sample: {self.rows:,} rows, where the whole has about {published_rows:,}.",)


def read(
    files: Files,
    *,
    label: str,
    numbers: Sequence[str] = (),
    text: Sequence[str] = (),
    optional: Collection[str] = (),
    time: Sequence[str] = (),
    day_first: bool = True,
    spellings: Mapping[str, Sequence[str]] | None = None,
) -> Contents:
    """Read the named columns from each file that has the label.

    Every such file must have `numbers`, `text` and `time`, which is one column, or a date's and
    a clock's. `optional` columns are text, read from the files that have them. `spellings` gives
    a column's other names; case, padding and word dividers never matter.
    """

    def aliases(name: str) -> tuple[str, ...]:
        return name, *(spellings or {}).get(name, ())

    files = files.having(*aliases(label))
    moment = "+".join(time) or None
    extra = [name for name in optional if any(s.column(*aliases(name)) for s in files.sheets)]
    words = [name for name in (label, *text, *extra) if name != moment]

    def wanted(sheet: Sheet) -> Wanted:
        own = {name: sheet.column(*aliases(name)) for name in (*words, *numbers, *time)}
        if missing := [name for name in (*numbers, *text, *time) if not own[name]]:
            close = get_close_matches(missing[0], set(sheet.columns) - set(own.values()), 1, 0.8)
            advice = f"Is it {close[0]!r}? Rename it." if close else "Check that it belongs here."
            raise InputError(f"{sheet.name} has no column {missing[0]!r}. {advice}")
        return Wanted(
            label=label,
            text={name: own[name] for name in words},
            numbers={name: str(own[name]) for name in numbers},
            times={moment: tuple(str(own[name]) for name in time)} if moment else {},
            day_first=day_first,
        )

    # Every header is checked before any file is read.
    plans = [wanted(sheet) for sheet in files.sheets]
    kept: list[Converted] = []
    labels, bad_cells, dropped = Counter[str](), Counter[str](), list(files.skipped)
    for each in map(convert, files.sheets, plans):
        name, tally = each.sheet.name, each.tally
        if twin := next(filter(each.same_rows, kept), None):
            dropped.append(f"Passed over {name}: it holds the same rows as {twin.sheet.name}.")
            continue
        if moment and 2 * tally.bad_cells.get(moment, 0) > tally.rows:
            raise InputError(
                f"Most cells of {moment!r} in {name} are not times. "
                "Write them as numbers, or like 2024-03-31 17:05:00."
            )
        kept += [each] if tally.rows else []
        labels.update(tally.labels)
        check_classes(labels, label, each.sheet)
        bad_cells.update(tally.bad_cells)
        dropped += [_dropped(what, count, name) for what, count in sorted(tally.dropped.items())]
    if not kept:
        raise InputError(f"{files.sheets[0].name} has a header but no rows. Give a file with rows.")
    frame = scan([part for each in kept for part in each.parts])
    reading = Reading(dropped=tuple(dropped), bad_cells=bad_cells)
    return Contents(frame, reading, label, dict(sorted(labels.items())), moment)


def _dropped(what: str, count: int, file: str) -> str:
    several = what.replace("line ", "lines ") if "line " in what else f"{what}s"
    return f"Dropped {count:,} {what if count == 1 else several} in {file}."
