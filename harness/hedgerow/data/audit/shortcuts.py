"""Single columns that give the label away."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.data.audit.findings import Shortcut

STRONG = 0.9
GIVEN_AWAY = 0.98
_BINS = 256
_MIN_BIN_ROWS = 5
_FEW_VALUES = 20
_MIN_CLASS_ROWS = 10

Codes = NDArray[np.intp]


def is_shortcut(found: Shortcut) -> bool:
    """A feature may be strong by right. An address or a time may not."""
    return found.left_out is not None or found.balanced_accuracy >= GIVEN_AWAY


def telling_columns(
    columns: Mapping[str, pl.Series], labels: Codes, benign: list[int], left_out: Mapping[str, str]
) -> tuple[Shortcut, ...]:
    """The columns that reach `STRONG` alone on either task, best first."""
    everything = np.ones(len(labels), bool)
    tasks: dict[Literal["binary", "multiclass"], tuple[Codes, NDArray[np.bool_]]] = {
        "multiclass": (labels, np.bincount(labels)[labels] >= _MIN_CLASS_ROWS),
        "binary": (np.isin(labels, benign).astype(np.intp), everything),
    }
    tasks = {task: (y, used) for task, (y, used) in tasks.items() if len(np.unique(y[used])) > 1}
    found = []
    for name, column in columns.items() if tasks else ():
        cells = _cells(column)
        scores = {task: _score(cells[used], y[used]) for task, (y, used) in tasks.items()}
        task, score = max(scores.items(), key=lambda item: (item[1], item[0] == "binary"))
        if score >= STRONG:
            why = left_out.get(name)
            found.append(Shortcut(column=name, task=task, balanced_accuracy=score, left_out=why))
    return tuple(sorted(found, key=lambda each: (-each.balanced_accuracy, each.column)))


def _cells(column: pl.Series) -> Codes:
    """A code that like values share: each name, each common number, each run of rare numbers."""
    words = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    column = column.cast(pl.String) if words else column.to_physical()
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        return column.str.to_lowercase().rank("dense").fill_null(0).to_numpy().astype(np.intp)
    values = numbers.to_numpy()
    known = np.isfinite(values)
    ordered = np.sort(values[known])
    edges, counts = np.unique(ordered, return_counts=True)
    step = max(_MIN_BIN_ROWS, len(ordered) // _BINS)
    if len(edges) > _FEW_VALUES:
        common = edges[counts >= step]
        edges = np.unique([*ordered[::step], *common, *np.nextafter(common, np.inf)])
    return np.where(known, np.searchsorted(edges, values, "right"), 0)


def _score(cells: Codes, labels: Codes) -> float:
    """The mean recall of naming, for each row, the class that its cell's other rows favour.

    Every class weighs the same. A row that is alone in its cell gets the commonest class.
    """
    sizes = np.bincount(labels)
    pairs, counts = np.unique(cells * len(sizes) + labels, return_counts=True)
    votes = pl.DataFrame(
        {"cell": pairs // len(sizes), "label": pairs % len(sizes), "rows": counts}
    ).with_columns(size=sizes[pairs % len(sizes)])
    rows, size = pl.col("rows"), pl.col("size")
    share = rows / size
    # Only a cell's leading class can win, and only if it leads without the row itself.
    leaders = (
        votes.sort(share, "label", descending=True)
        .group_by("cell")
        .agg(pl.all().first(), rival=share.slice(1, 1).sum(), alone=rows.sum() == 1)
    )
    right = ((rows - 1) / size > pl.col("rival")) | (
        pl.col("alone") & (pl.col("label") == sizes.argmax())
    )
    total = leaders.select(share.filter(right).sum()).item()
    return round(float(total / np.count_nonzero(sizes)), 6)
