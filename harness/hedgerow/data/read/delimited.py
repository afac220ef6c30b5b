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
from hedgerow.data.read import limits
from hedgerow.data.read.header import find_header
from hedgerow.data.read.names import distinct_names, plain
from hedgerow.data.read.sheet import Sheet, without_empty_rows
from hedgerow.data.read.source import Source
from hedgerow.progress import progress

BLOCK_BYTES = 2**24
_CUT_OFF = "cut-off last line"


@dataclass(frozen=True)
class Delimited(Sheet):
    separator: str = ","
    titles: int = 0

    @classmethod
    def open(cls, source: Source, headed: bool | None) -> Self:
        start = _with_newlines(next(source.chunks(limits.LINE_BYTES + 1), b""))
        _check_lines(source.name, start)
        found = find_header(source.name, start, headed)
        return cls(source, found.columns, found.headed, found.separator, found.titles)

    def blocks(self, numbers: Collection[str], dropped: Counter[str]) -> Iterator[pl.DataFrame]:
        dropped["line above the table"] += self.titles
        line = self.titles + self.headed + 1
        for lines, last in self._whole_lines():
            block = self._parse_quickly(lines, numbers)
            if block is None:
                block = self._parse_carefully(lines, line, last, dropped)
            line += block.height
            if last and not lines.endswith(b"\n") and not dropped[_CUT_OFF] and _ends_early(block):
                dropped[_CUT_OFF] += 1
                block = block.head(-1)
            yield self._without_headers(without_empty_rows(block, dropped), dropped)

    def _whole_lines(self) -> Iterator[tuple[bytes, bool]]:
        """Blocks that end where a row ends, each with whether it is the last."""
        chunks = self.source.chunks(BLOCK_BYTES)
        first = next(chunks).removeprefix(b"\xef\xbb\xbf")
        *above, pending = _with_newlines(first).split(b"\n", self.titles + self.headed)
        if len(above) < self.titles + self.headed:
            return
        with progress(f"Reading {self.name}", self.source.size, "B") as bar:
            bar.update(len(first))
            for chunk in map(_with_newlines, chunks):
                _check_lines(self.name, pending)
                end = self._last_row_end(pending)
                yield pending[:end], False
                pending = pending[end:] + chunk
                bar.update(len(chunk))
            _check_lines(self.name, pending)
            yield pending, True

    def _last_row_end(self, lines: bytes) -> int:
        end = lines.rfind(b"\n") + 1
        quotes = lines.count(b'"', 0, end) if b'"' in lines else 0
        while quotes % 2:
            before = lines.rfind(b"\n", 0, end - 1) + 1
            quotes -= lines.count(b'"', before, end)
            end = before
            if len(lines) - end > limits.LINE_BYTES:
                raise InputError(f"{self.name} opens a quote that it never closes. Remove it.")
        return end

    def _parse_quickly(self, lines: bytes, numbers: Collection[str]) -> pl.DataFrame | None:
        """The block, unless a line has the wrong number of cells or a stray quote."""
        if self.separator.encode() + b' "' in lines[: limits.LINE_BYTES]:
            return None
        for typed in (numbers, ()) if numbers else ((),):
            with suppress(pl.exceptions.PolarsError):
                block = pl.read_csv(
                    lines,
                    has_header=False,
                    separator=self.separator,
                    schema={c: pl.Float64 if c in typed else pl.String for c in self.columns},
                    null_values=dict.fromkeys(typed, "-") or None,
                    encoding="utf8-lossy",
                )
                # Polars fills a short line with nulls, and says nothing.
                if not block[self.columns[-1]].has_nulls():
                    return block
                marks = lines.count(self.separator.encode())
                whole = b'"' not in lines and marks == block.height * (block.width - 1)
                return block if whole else None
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
                    if (
                        last
                        and reader.line_num == line - first_line + 1
                        and not text.read().strip()
                    ):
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
            raise InputError(f"{self.name} opens a quote that it never closes. Remove it.")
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


def _with_newlines(chunk: bytes) -> bytes:
    """Excel for the Mac can end lines with a carriage return alone."""
    return chunk if b"\n" in chunk else chunk.replace(b"\r", b"\n")


def _check_lines(name: str, lines: bytes) -> None:
    start = 0
    while start + limits.LINE_BYTES < len(lines):
        start = lines.rfind(b"\n", start, start + limits.LINE_BYTES + 1) + 1
        if not start:
            raise InputError(
                f"{name} has a line of over {limits.LINE_BYTES:,} bytes, which is the limit. "
                "Check that it is a table, with a line for each row."
            )


def _ends_early(block: pl.DataFrame) -> bool:
    """Whether the very last cell is a new word, and the mere start of a common one."""
    cells = block.to_series(-1)
    if cells.dtype != pl.String or cells.is_empty() or not (word := cells[-1]):
        return False
    others = cells.head(-1)
    longer = others.filter(others.str.starts_with(word)).str.strip_chars()
    return not word[-1].isdigit() and word.strip() not in longer and longer.is_duplicated().any()
