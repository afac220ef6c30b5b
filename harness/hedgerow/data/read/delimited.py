"""CSV and its relatives, a block of whole lines at a time."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import polars as pl

from hedgerow.contracts import InputError
from hedgerow.data.read.ahead import ahead
from hedgerow.data.read.header import find_header
from hedgerow.data.read.lines import first_lines, unclosed_quote, whole_lines
from hedgerow.data.read.names import distinct_names, plain
from hedgerow.data.read.sheet import Sheet, without_empty_rows
from hedgerow.data.read.source import Source

_CUT_OFF = "cut-off last line"


@dataclass(frozen=True)
class Delimited(Sheet):
    separator: str = ","
    titles: int = 0

    @classmethod
    def open(cls, source: Source, headed: bool | None) -> Self:
        found = find_header(source.name, first_lines(source), headed)
        return cls(source, found.columns, found.headed, found.separator, found.titles)

    def blocks(self, numbers: Collection[str], dropped: Counter[str]) -> Iterator[pl.DataFrame]:
        dropped["line above the table"] += self.titles
        line = self.titles + self.headed + 1
        worded: set[str] = set()
        whole: set[str] | None = None
        for lines, last in ahead(whole_lines(self.source, self.titles + self.headed)):
            block = self._parse_quickly(lines, set(numbers) - worded, whole or ())
            if block is None:
                block = self._parse_carefully(lines, line, last, dropped)
            line += block.height
            if last and not dropped[_CUT_OFF] and _ends_early(lines, block):
                dropped[_CUT_OFF] += 1
                block = block.head(-1)
            block = self._without_headers(without_empty_rows(block, dropped), dropped)
            # A column that held a word will likely hold more, which would fail a typed parse.
            worded = {name for name in numbers if not last and _has_words(block[name])}
            whole = whole if last else _still_whole(block, whole)
            yield block

    def _parse_quickly(
        self, lines: bytes, numbers: Collection[str], whole: Collection[str]
    ) -> pl.DataFrame | None:
        """The block, unless a line has the wrong number of cells or a stray quote."""
        if b'"' in lines and f'{self.separator} "'.encode() in lines:
            return None
        floats = tuple(pl.Float64 if name in numbers else pl.String for name in self.columns)
        narrow = (pl.Int32 if c in whole else t for c, t in zip(self.columns, floats, strict=True))
        for types in dict.fromkeys([tuple(narrow), floats, (pl.String,) * len(floats)]):
            with suppress(pl.exceptions.PolarsError):
                block = pl.read_csv(
                    lines,
                    has_header=False,
                    separator=self.separator,
                    schema=dict(zip(self.columns, types, strict=True)),
                    encoding="utf8-lossy",
                )
                # Polars fills a short line with nulls, and says nothing.
                if not block[self.columns[-1]].has_nulls():
                    return block
                marks = lines.count(self.separator.encode())
                full = b'"' not in lines and marks == block.height * (block.width - 1)
                return block if full else None
        return None

    def _parse_carefully(
        self, lines: bytes, first_line: int, last: bool, dropped: Counter[str]
    ) -> pl.DataFrame:
        text = io.StringIO(lines.decode("utf-8", "replace"), newline="")
        reader = csv.reader(text, delimiter=self.separator, skipinitialspace=True)
        width = len(self.columns)
        rows: list[list[str]] = []
        line = first_line
        try:
            for cells in reader:
                if len(cells) < width and any(cell.strip() for cell in cells):
                    one_line = first_line + reader.line_num == line + 1
                    if last and one_line and not text.read().strip():
                        dropped[_CUT_OFF] += 1
                        break
                    raise self._ragged(line, cells)
                if any(cell.strip() for cell in cells[width:]):
                    raise self._ragged(line, cells)
                rows.append(cells[:width] + [""] * (width - len(cells)))
                line = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(f"Line {line:,} of {self.name}: {error}. Check its quotes.") from error
        if rows and "\n" in rows[-1][-1] and lines.count(b'"') % 2:
            raise unclosed_quote(self.source)
        return pl.DataFrame(rows, schema=dict.fromkeys(self.columns, pl.String), orient="row")

    def _ragged(self, line: int, cells: list[str]) -> InputError:
        return InputError(
            f"Line {line:,} of {self.name} has {len(cells)} cells, but the table has "
            f"{len(self.columns)} columns. Look for a stray quote or {self.separator!r} there, "
            "or remove the line."
        )

    def _without_headers(self, block: pl.DataFrame, dropped: Counter[str]) -> pl.DataFrame:
        """Files joined end to end leave their headers among the rows."""
        if not self.headed or any(kind != pl.String for kind in block.dtypes):
            return block
        names = [plain(name) for name in self.columns]
        cells = block.to_series(block.width // 2)
        worded = cells.filter(cells.str.contains(r"\p{L}")).unique()
        suspects = cells.is_in([cell for cell in worded if plain(cell) in names])
        headers = []
        for place, *row in block.with_row_index("\0").filter(suspects).iter_rows():
            found = [plain(name) for name in distinct_names(cell or "" for cell in row)]
            if found == names:
                headers.append(place)
            elif sorted(found) == sorted(names):
                raise InputError(
                    f"{self.name} repeats its header with the columns in another order. "
                    "Keep the parts as separate files in one folder."
                )
        dropped["repeated header"] += len(headers)
        return block.filter(~pl.int_range(pl.len()).is_in(headers)) if headers else block


def _still_whole(block: pl.DataFrame, before: set[str] | None) -> set[str]:
    """The columns to parse as integers next, which is quicker. Each failure leaves fewer."""
    kept = set()
    for cells in block if before is None else (block[name] for name in before):
        if cells.dtype == pl.Int32:
            return before or set()
        if cells.dtype == pl.Float64 and cells.cast(pl.Int32, strict=False).eq_missing(cells).all():
            kept.add(cells.name)
    # If none explains the failure, they are written like 1.0.
    return set() if kept == before else kept


def _has_words(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return False
    return cells.cast(pl.Float64, strict=False).null_count() > cells.null_count()


def _ends_early(lines: bytes, block: pl.DataFrame) -> bool:
    """Whether the very last cell stops inside quotes, or midway through a word seen above."""
    if lines.endswith(b"\n") or block.is_empty():
        return False
    if lines.count(b'"') % 2 and b'"' in lines.rpartition(b"\n")[2]:
        return True
    cells = block.to_series(-1)
    if cells.dtype != pl.String or not (word := cells[-1]) or word[-1].isdigit():
        return False
    others = cells.head(-1).str.strip_chars()
    longer = others.filter(others.str.contains(rf"^{pl.escape_regex(word.lstrip())}\w"))
    return word.strip() not in others and longer.is_duplicated().any()
