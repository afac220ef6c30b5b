"""What a cell means: the one policy for numbers, and the one for text."""

import math

import polars as pl

from hedgerow.contracts import InputError
from hedgerow.data.read.sheet import Sheet

_DECIMAL_COMMA = r"^[-+]?\d*,\d+([eE][-+]?\d+)?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"
DRESSED = (
    r"^[-+]?\d{1,3}(([,'\u2019\s]\d{3})+([.,]\d+)?|(\.\d{3})+,\d+|(\.\d{3}){2})$"
    r"|^\(\d[\d.,]*\)$|^\d[\d.,]*-$"
)
"""A number as a spreadsheet shows it: with thousands marked, or an accountant's minus."""


def text(cells: pl.Series) -> pl.Series:
    """Text without padding, and with one encoding for each accent. An empty cell is null."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    elif cells.dtype.is_nested() or cells.dtype == pl.Binary:
        cells = pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells])
    elif cells.dtype == pl.Duration:
        cells = cells.dt.total_seconds(fractional=True)
    words = cells.cast(pl.String)
    spellings = words.unique()
    odd = spellings.filter(spellings.str.contains(r"^ | $|^$|[^ -~]"))
    if odd.is_empty():
        return words
    mended = odd.str.strip_chars("\0").str.strip_chars().str.normalize("NFC").replace("", None)
    return words.replace(odd, mended)


def number(cells: pl.Series) -> pl.Series:
    """Float64, with true and false as 1 and 0. A cell that holds no number is null."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64)
    words = cells if cells.dtype == pl.String else text(cells)
    values = words.cast(pl.Float64, strict=False)
    if values.null_count() == words.null_count():
        return values
    places = (values.is_null() & words.is_not_null()).arg_true()
    rest = words.gather(places).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    rest = rest.replace({"true": "1", "false": "0"}).str.replace_many({"\u2212": "-", ",": "."})
    return values.scatter(places, rest.cast(pl.Float64, strict=False))


def features(columns: list[pl.Series], sheet: Sheet) -> list[pl.Series]:
    """Float32, with null for each cell that holds no finite float32 number.

    All formats go by way of float64, so that they round alike.
    """
    _check_marks([cells for cells in columns if cells.dtype == pl.String], sheet)
    exact = [cells if cells.dtype in (pl.Float64, pl.Int32) else number(cells) for cells in columns]
    # One query casts all columns at once.
    values = pl.DataFrame(exact).cast(pl.Float32)
    return [_finite(cells) for cells in values]


def _finite(values: pl.Series) -> pl.Series:
    if math.isfinite(values.sum()):
        return values
    return values.set(~values.is_finite(), None)


def _check_marks(columns: list[pl.Series], sheet: Sheet) -> None:
    """Refuse numbers whose commas, points or brackets could be read in two ways."""
    commas, decimal = None, sheet.separator == ";"
    for cells in columns:
        odd = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).str.strip_chars()
        comma = odd.str.contains(_DECIMAL_COMMA)
        if len(dressed := odd.filter(odd.str.contains(DRESSED) & ~comma)):
            raise _ambiguous(dressed, sheet)
        if comma.any():
            commas = odd.filter(comma)
            decimal |= not commas.str.contains(_THOUSANDS).all()
    if commas is not None:
        points = any(cells.str.contains(r"^\s*[-+]?\d*\.\d+\s*$").any() for cells in columns)
        if points or not decimal:
            raise _ambiguous(commas, sheet)


def _ambiguous(cells: pl.Series, sheet: Sheet) -> InputError:
    return InputError(
        f"Column {cells.name!r} of {sheet.name} holds {cells[0]!r}. Save plain numbers: no "
        "thousands separators, one kind of decimal mark, and any minus sign in front."
    )
