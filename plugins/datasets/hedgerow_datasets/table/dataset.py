"""The `table` dataset: its options, and the role that they and the content give each column."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import polars as pl

from hedgerow.contracts import Dataset, InputError, Schema, Table, suggestion
from hedgerow.data.read import Column, Contents, Files, Sheet, find_files, plain, read, survey
from hedgerow.flows import WINDOW
from hedgerow_datasets.table.classes import benign_classes, check_benign, spelling
from hedgerow_datasets.table.leaks import TIME, is_numeric, why_left_out
from hedgerow_datasets.table.timing import is_day_first, ordering_time

_USUAL_LABELS = ("label", "class", "attack type", "attack", "target")
_TEST = "from the test file"


@dataclass(frozen=True)
class _Roles:
    features: list[Column]
    excluded: dict[str, str]
    restored: dict[str, str]
    time: list[Column]
    group: str | None


class OwnTable(Dataset):
    """Your own CSV, TSV or Parquet file, or a folder or zip of them."""

    label: str | None = None
    """The column of classes, by default `label` or `class`. With no header, its number from 1."""
    benign: tuple[str, ...] = ()
    """The classes that are not attacks: by default benign or normal, or 0 of 0 and 1."""
    drop: tuple[str, ...] = ()
    """Columns to leave out, beyond the addresses, ports, ids, times and label copies found."""
    keep: tuple[str, ...] = ()
    """Columns to use as features although they may leak. The board says so."""
    time: tuple[str, ...] = ()
    """The column to split by, or a date and a clock joined by +. By default, one that is found."""
    group: str | None = None
    """A column, such as the device, whose rows stay on one side of the split."""
    test: Path | None = None
    """A file or folder that holds the test rows."""
    header: bool | None = None
    """Whether the first line names the columns. By default it does, unless it is numbers."""
    dates: Literal["day_first", "month_first"] | None = None
    """How to read 01/02/2024, where the column does not show it."""
    repeats: Literal["merge", "keep"] = "merge"
    """Keep repeated rows, as sensor readings need. Such results get their own board."""

    def load(self, path: Path | None) -> Table:
        if path is None:
            raise InputError("The table dataset needs a file, folder or zip: give it with --data.")
        files, test_files = self._find(path)
        label = self._label(files)
        files = files.having(label)
        described = survey(files, label)
        roles = self._roles(files.sheets[0], label, described.columns, described.labels)
        found = self._read(files, label, roles)
        if test_files:
            found = found.with_columns(**{_TEST: pl.lit(False)})
            found += self._read(test_files, label, roles).with_columns(**{_TEST: pl.lit(True)})
        found = found.relabel(spelling)
        check_benign(found.labels, self.benign)
        numeric = [c.name for c in roles.features if is_numeric(c) or c.name == found.time]
        schema = Schema(
            label=label,
            benign=tuple(sorted(benign_classes(found.labels, self.benign))),
            numeric=tuple(numeric),
            categorical=tuple(c.name for c in roles.features if c.name not in numeric),
            time=found.time,
            group=roles.group,
            test=_TEST if test_files else None,
            excluded=roles.excluded,
            repeats=self.repeats,
            window=next(
                (c.low for c in described.columns if c.name == WINDOW and c.low == c.high), None
            ),
        )
        caveats = [
            f"{name!r} was kept as a feature: {why}." for name, why in roles.restored.items()
        ]
        if self.repeats == "keep":
            caveats.append("Repeated rows were kept, so copies of a test row may be in training.")
        if not schema.benign:
            caveats.append("No class counts as benign. If one is, name it with benign=.")
        return Table(found.frame, schema, found.reading, tuple(caveats))

    def _find(self, path: Path) -> tuple[Files, Files | None]:
        files = find_files(path, header=self.header)
        if self.test is None:
            return files, None
        places = (self.test.expanduser(), (path if path.is_dir() else path.parent) / self.test)
        if (place := next(filter(Path.exists, places), None)) is None:
            raise InputError(f"The test file {self.test} does not exist. Check the path in test=.")
        test = find_files(place, header=self.header)
        tested = {sheet.source.key for sheet in test.sheets}
        train = tuple(sheet for sheet in files.sheets if sheet.source.key not in tested)
        if not train:
            raise InputError(f"{path} holds only the test rows. Give the training rows to --data.")
        return replace(files, sheets=train), test

    def _label(self, files: Files) -> str:
        sheets = sorted(files.sheets, key=lambda sheet: -len(sheet.columns))
        for name in [self.label] if self.label else _USUAL_LABELS:
            if own := next(filter(None, (_column(sheet, name) for sheet in sheets)), None):
                return own
        if not sheets[0].headed:
            raise InputError(
                f"{sheets[0].name} seems to have no header. Give the label's place, from label=1 "
                f"to label={len(sheets[0].columns)}, or add header=true."
            )
        hint = suggestion(self.label or "label", sheets[0].columns)
        if self.label and self.label.isdigit():
            hint = "If it has no header, add header=false."
        problem = f"no column {self.label!r}" if self.label else "no label column: add label=NAME"
        raise InputError(f"{sheets[0].name} has {problem}. {hint}")

    def _roles(self, sheet: Sheet, label: str, columns: list[Column], labels: list[str]) -> _Roles:
        by_name = {plain(column.name): column for column in columns}

        def named(option: str, names: tuple[str, ...]) -> list[Column]:
            own = [plain(_column(sheet, name) or name) for name in names]
            for name, key in zip(names, own, strict=True):
                if key == plain(label):
                    raise InputError(f"{name!r} is the label, so it cannot be in {option}=.")
                if key not in by_name:
                    hint = suggestion(name, (column.name for column in columns))
                    raise InputError(f"{option}={name} is no column of {sheet.name}. {hint}")
            return [by_name[key] for key in own]

        drop, keep, time = (named(o, getattr(self, o)) for o in ("drop", "keep", "time"))
        group = named("group", (self.group,) if self.group else ())
        if both := [column.name for column in keep if column in drop]:
            raise InputError(f"{both[0]!r} is in both drop= and keep=. Take it out of one.")
        benign = benign_classes(labels, self.benign)
        reasons = {column.name: why_left_out(column, benign.__contains__) for column in columns}
        reasons |= {
            name: reasons[name] or "stands after the label" for name in _after(sheet, label)
        }
        reasons |= {column.name: TIME for column in time}
        reasons |= {column.name: "the group" for column in group}
        reasons |= {column.name: "named in drop=" for column in drop}
        excluded = {name: why for name, why in reasons.items() if why}
        restored = {c.name: excluded.pop(c.name) for c in keep if c.name in excluded}
        features = [column for column in columns if column.name not in excluded]
        _check(features, excluded, sheet)
        if not time and not group:
            time = ordering_time([column for column in columns if reasons[column.name] == TIME])
        return _Roles(features, excluded, restored, time, group[0].name if group else None)

    def _read(self, files: Files, label: str, roles: _Roles) -> Contents:
        time = [column.name for column in roles.time]
        features = [column for column in roles.features if [column.name] != time]
        text = [column.name for column in features if not is_numeric(column)]
        day_first = self.dates == "day_first" if self.dates else all(map(is_day_first, roles.time))
        return read(
            files,
            label=label,
            numbers=[column.name for column in features if is_numeric(column)],
            text=[*text, roles.group] if roles.group else text,
            optional=roles.excluded,
            time=time,
            day_first=day_first,
        )


def _column(sheet: Sheet, name: str) -> str | None:
    """A column by its name or, in a file with no header, by its place from 1."""
    place = re.fullmatch(r"(?:column )?0*([1-9]\d{0,5})", plain(name))
    if not sheet.headed and place and int(place[1]) <= len(sheet.columns):
        return sheet.columns[int(place[1]) - 1]
    return sheet.column(name)


def _after(sheet: Sheet, label: str) -> tuple[str, ...]:
    """With no names to go by, what follows a label near the end is taken to be about the label."""
    place = sheet.columns.index(str(sheet.column(label)))
    return () if sheet.headed or place < 0.75 * len(sheet.columns) else sheet.columns[place + 1 :]


def _check(features: list[Column], excluded: dict[str, str], sheet: Sheet) -> None:
    if not features and excluded:
        reasons = ", ".join(f"{name} ({why})" for name, why in list(excluded.items())[:8])
        raise InputError(f"No feature is left in {sheet.name}: {reasons}. Restore one with keep=.")
    for column in features:
        where = f"Column {column.name!r} of {sheet.name}"
        if column.mostly("unit"):
            raise InputError(f"{where} holds numbers with units. Save bare numbers, or use drop=.")
        if column.kinds["garbled"] and not is_numeric(column):
            raise InputError(f"{where} is not UTF-8 text. Save the file as CSV UTF-8.")
