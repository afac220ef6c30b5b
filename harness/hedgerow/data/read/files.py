"""Finding the tables in a file, a folder or a zip, and choosing among them."""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

from hedgerow.contracts import InputError, suggestion
from hedgerow.data.folders import LITTER, walk
from hedgerow.data.read.delimited import Delimited
from hedgerow.data.read.header import NotATable
from hedgerow.data.read.parquet import Parquet
from hedgerow.data.read.sheet import Sheet
from hedgerow.data.read.source import DAMAGE, Source, unreadable

_TABLES = {".csv", ".tsv", ".parquet", ".pq"}
_PERHAPS_TABLES = {"", ".txt", ".data", ".tab"}
_OTHER_DATA = {".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz", ".7z", ".rar", ".zst", ".arff"}


@dataclass(frozen=True)
class Files:
    """The tables at a path."""

    path: Path
    sheets: tuple[Sheet, ...]
    skipped: tuple[str, ...] = ()
    """A sentence for each kind of file that was passed over."""

    def only(self, wanted: Callable[[Sheet], object], others: str) -> Self:
        """The sheets that are wanted. `others` tells the user why the rest are passed over."""
        rest = [sheet.name for sheet in self.sheets if not wanted(sheet)]
        skipped = self.skipped + _passed_over(rest, others)
        return replace(self, sheets=tuple(filter(wanted, self.sheets)), skipped=skipped)

    def having(self, *names: str) -> Self:
        """The sheets that have a column by one of these names. There must be one."""
        found = self.only(lambda sheet: sheet.column(*names), f"no column {names[0]!r}")
        if not found.sheets:
            widest = max(self.sheets, key=lambda sheet: len(sheet.columns))
            advice = suggestion(names[0], widest.columns) if widest.headed else "It has no header."
            raise InputError(f"{widest.name} has no column {names[0]!r}. {advice}")
        # A file of the same width is no codebook, but more rows, which must not be lost.
        widths = {len(sheet.columns) for sheet in found.sheets}
        for sheet in self.sheets:
            if len(sheet.columns) in widths and not sheet.column(*names):
                raise InputError(
                    f"{sheet.name} has no column {names[0]!r}, though {found.sheets[0].name} has. "
                    "Give it the same header, or move it away."
                )
        return found

    def one_kind(self, kind: Callable[[Sheet], str], option: str, chosen: str | None) -> Self:
        """The sheets of the `chosen` kind. With none chosen, all must be of one kind."""
        examples = {kind(sheet): sheet.name for sheet in reversed(self.sheets)}
        found = ", ".join(f"{option}={name} ({examples[name]})" for name in sorted(examples))
        if chosen is None and len(examples) > 1:
            raise InputError(
                f"{self.path} holds files that must not be mixed. Point --data at one kind, "
                f"or choose with an option: {found}."
            )
        if chosen is not None and chosen not in examples:
            raise InputError(f"{self.path} has no files for {option}={chosen}. It has: {found}.")
        return self.only(lambda sheet: chosen in (None, kind(sheet)), f"not {option}={chosen}")


def find_files(path: Path, *, header: bool | None = None) -> Files:
    """Every table in a file, a zip, or a folder and all below it.

    `header` says whether text files name their columns, where that is not to be found out.
    """
    sheets, refusals, others = [], [], defaultdict(list)
    for source in _sources(path):
        named = source.path == path and not source.member
        if named or source.suffix in _TABLES | _PERHAPS_TABLES:
            try:
                sheets.append(_open(source, header))
            except NotATable as refusal:
                # A file that should hold rows, and cannot be read, must not go missing.
                if named or (source.suffix in _TABLES and refusal.hides_rows):
                    raise
                refusals += [refusal] if source.suffix in _TABLES else []
                others["not a table"].append(source.name)
        elif source.suffix in _OTHER_DATA:
            others["unpack it, or save it as CSV"].append(source.name)
    skipped = sum((_passed_over(names, why) for why, names in others.items()), ())
    if not sheets and refusals:
        raise refusals[0]
    if not sheets:
        raise InputError(" ".join([f"{path} holds no CSV, TSV or Parquet file.", *skipped]))
    return Files(path, tuple(sheets), skipped)


def _open(source: Source, header: bool | None) -> Sheet:
    if next(source.chunks(4), b"") == b"PAR1":
        return Parquet.open(source)
    return Delimited.open(source, header)


def _sources(path: Path) -> Iterator[Source]:
    for file in walk(path) if path.is_dir() else [path]:
        name = file.relative_to(path).as_posix() if path.is_dir() else file.name
        if file.suffix.lower() != ".zip":
            yield Source(name, file)
            continue
        try:
            with zipfile.ZipFile(file) as archive:
                members = sorted(archive.infolist(), key=lambda member: member.filename)
        except DAMAGE as error:
            raise unreadable(name, error) from error
        for member in members:
            parts = PurePosixPath(member.filename).parts
            if not member.is_dir() and not any(part.startswith(LITTER) for part in parts):
                yield Source(f"{name}/{member.filename}", file, member)


def _passed_over(names: list[str], why: str) -> tuple[str, ...]:
    more = f" and {len(names) - 3:,} more" if names[3:] else ""
    return (f"Passed over {', '.join(names[:3])}{more}: {why}.",) if names else ()
