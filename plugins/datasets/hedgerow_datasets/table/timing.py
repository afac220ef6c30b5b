"""Which of a table's times orders its rows, and whether its dates put the day first."""

from hedgerow.contracts import InputError
from hedgerow.data.read import Column, midnight
from hedgerow_datasets.table.leaks import is_numeric


def ordering_time(times: list[Column]) -> list[Column]:
    """The fullest of the times found: one column, or a date's and a clock's."""
    dates = [column for column in times if column.mostly("date")]
    clocks = [column for column in times if column.mostly("clock")]
    both = [column for column in dates if column in clocks]
    if both or (dates and clocks):
        return _finest(both) or _finest(dates) + _finest(clocks)
    chosen = _finest([column for column in times if is_numeric(column)]) or _finest(dates + clocks)
    if times and not chosen:
        raise InputError(
            f"Column {times[0].name!r} seems to be a time, in a form that cannot be read. Write it "
            f"like 2024-03-31 17:05:00, or split without it: drop={times[0].name}."
        )
    return chosen


def is_day_first(column: Column) -> bool:
    """Decided by dates that can be read one way only, or not at all if both ways order alike."""
    readings = [(midnight(date, True), midnight(date, False)) for date in column.dates]
    only_day = any(month is None and day is not None for day, month in readings)
    only_month = any(day is None and month is not None for day, month in readings)
    if only_day != only_month:
        return only_day
    both = sorted((day, month) for day, month in readings if day is not None and month is not None)
    if not only_day and both == sorted(both, key=lambda pair: pair[1]):
        return True
    example = min(date for date in column.dates if midnight(date, True) != midnight(date, False))
    raise InputError(
        f"Column {column.name!r} has dates such as {example}, and the order of its rows depends "
        "on which part is the day. Add dates=day_first or dates=month_first."
    )


def _finest(columns: list[Column]) -> list[Column]:
    """The one with the most values; the first by name among those that come close."""
    most = max((column.distinct for column in columns), default=0)
    return [column for column in columns if column.distinct >= most / 2][:1]
