"""Dates and times as people write them, to seconds since 1970."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import polars as pl

from hedgerow.data.read import cells

_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][a-z]{3,9}[- ](?:\d{4}|\d\d)|[a-z]{3,9} +\d\d?,? \d{4}"
)
_CLOCK = r"(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?"
_ZONE = r"z|utc|gmt|(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?"
_MOMENT = rf"(?i)^(?<date>{_DATE})?[\st,]*(?:{_CLOCK} ?(?:{_ZONE})?)?$"
_NAMED_MONTH = ("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def seconds(column: pl.Series, day_first: bool) -> pl.Series:
    """Float64, and null where a cell is no time. A number is taken as it is."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None)
    words = cells.text(column)
    micros = words.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False, cache=False)
    found = micros.dt.epoch("us") / 1e6
    if found.null_count() > words.null_count():
        found = found.fill_null(cells.number(words).fill_nan(None))
    if found.null_count() > words.null_count():
        found = found.fill_null(_microseconds(pieces(words), day_first) / 1e6)
    return found


def pieces(words: pl.Series) -> pl.DataFrame:
    """Each cell's `date`, `hour` and so on, as text. All are null if the cell is no time."""
    return words.str.extract_groups(_MOMENT).struct.unnest()


def midnight(date: str, day_first: bool) -> int | None:
    """The second at which a date begins, or None if there is no such date."""
    order = "%d %m" if day_first else "%m %d"
    forms = ["%Y %m %d"] if date[:4].isdigit() else [f"{order} %Y", f"{order} %y", *_NAMED_MONTH]
    spaced = re.sub(r"[-/., ]+", " ", date)
    for form in forms:
        with suppress(ValueError):
            return int(datetime.strptime(spaced, form).replace(tzinfo=UTC).timestamp())
    return None


def _microseconds(found: pl.DataFrame, day_first: bool) -> pl.Series:
    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    dates = {date: midnight(date, day_first) for date in found["date"].drop_nulls().unique()}
    day = pl.col("date").replace_strict(dates, default=0, return_dtype=pl.Int64)
    afternoon = pl.col("half").str.to_lowercase() == "pm"
    hour = pl.coalesce(part("hour") % 12 + 12 * afternoon.cast(pl.Int64), part("hour"))
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes = 60 * hour + part("minute") - east * (60 * part("hours") + part("minutes"))
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    total = (day + 60 * minutes) * 10**6 + (second * 1e6).round().cast(pl.Int64)
    timed = pl.col("date").is_not_null() | pl.col("hour").is_not_null()
    return found.select(pl.when(timed).then(total)).to_series()
