"""Where a text file's table begins, what divides its cells, and what its columns are called."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from hedgerow.contracts import InputError
from hedgerow.data.read import limits
from hedgerow.data.read.names import distinct_names

# On a tie the comma comes late, since it may be a decimal mark.
_SEPARATORS = "\t;,|"
_LINES = 60
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES))


class NotATable(InputError):
    """The file holds something else."""

    def __init__(self, message: str, hides_rows: bool = True) -> None:
        super().__init__(message)
        self.hides_rows = hides_rows


@dataclass(frozen=True)
class Header:
    columns: tuple[str, ...]
    headed: bool
    separator: str
    titles: int
    """How many lines stand above the table."""


def find_header(name: str, start: bytes, headed: bool | None) -> Header:
    """Make sense of a file's first lines. With `headed` None, a line of numbers is no header."""
    text = start.decode("utf-8-sig", "replace")
    if not text.strip():
        raise NotATable(f"{name} is empty. Give a file with a header and rows.", hides_rows=False)
    if text.lstrip()[:15].lower().startswith(("<!doctype", "<html", "<?xml")):
        raise NotATable(f"{name} is a web page, not a table. Download the data again.")
    if text.startswith("version https://git-lfs"):
        raise NotATable(f"{name} is a Git LFS pointer, not a table. Run `git lfs pull`.")
    if start.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in start[:64]:
        raise NotATable(
            f"{name} is not UTF-8 text: it may be UTF-16, a workbook or an archive. "
            "Save it as CSV UTF-8 or Parquet, bare or in a .zip, .gz, .bz2 or .xz file."
        )
    lines = [line.group().rstrip("\r\n") for line in islice(re.finditer(".*\n?", text), _LINES)]
    readings = {mark: [_cells(line, mark) for line in lines] for mark in _SEPARATORS}
    separator = max(readings, key=lambda mark: _usual([len(row) for row in readings[mark]])[1])
    rows = readings[separator]
    width, _ = _usual([_used_width(row) for row in rows])
    # A spreadsheet pads a title to the table's width, with empty cells.
    full = (i for i, row in enumerate(rows) if len(row) >= width < 2 * sum(map(bool, row)))
    titles = next(full, None)
    if width < 2 or titles is None:
        raise NotATable(
            f"{name} is not a table: no comma, semicolon, tab or bar divides its first lines "
            "into columns. Save it as CSV or Parquet.",
            hides_rows=False,
        )
    cells = rows[titles]
    if headed is None:
        headed = not _is_data(cells)
    if not headed:
        digits = max(2, len(str(len(cells))))
        cells = [f"column_{place + 1:0{digits}}" for place in range(len(cells))]
    return Header(distinct_names(cells), headed, separator, titles)


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _used_width(cells: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(cells) if cell), default=0)


def _usual(widths: list[int]) -> tuple[int, int]:
    """The commonest width of two cells or more, and how many lines have it."""
    counts = Counter(width for width in widths if width > 1)
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def _is_data(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    # pandas calls unnamed columns 0, 1, 2 and so on.
    counting = len(numbers) > 2 and numbers == [str(n) for n in range(len(numbers))]
    return 2 * len(numbers) >= len(cells) and not counting
