"""What an audit finds. Its JSON form is these fields."""

from typing import Literal

from hedgerow.contracts import Frozen


class Shortcut(Frozen):
    """A column that gives the label away on its own."""

    column: str
    task: Literal["binary", "multiclass"]
    balanced_accuracy: float
    """Of predicting each row from the other rows with a like value in this column."""
    left_out: str | None
    """Why it is no feature, or None if it is one."""


class Conflicts(Frozen):
    """Rows with equal features and different labels."""

    rows: int
    ceiling: float
    """The highest multiclass accuracy that any detector can reach on these rows."""
    binary_ceiling: float
    majority: float
    """The accuracy of always naming the commonest class."""
    binary_majority: float


class Overlap(Frozen):
    """Shares of the test rows that have a twin among the training rows."""

    random: float
    """Copies, as expected of a random split, or as found in the split that the dataset fixes."""
    strict: float | None
    strict_near: float | None
    """Copies and near-repeats. Both are None if the rows are too few to split."""


class Drift(Frozen):
    column: str
    distance: float
    """Kolmogorov-Smirnov's, between the strict split's training and test rows."""


class Audit(Frozen):
    rows: int
    """As read, with or without a label. All other figures are of the rows that have one."""
    unlabelled: int
    distinct_rows: int
    near_repeats: int
    """Distinct rows that stop being so once each number is rounded to about 1 part in 200."""
    features: tuple[str, ...]
    excluded: dict[str, str]
    classes: dict[str, int]
    benign: tuple[str, ...]
    repeats: Literal["merge", "keep"]
    conflicts: Conflicts
    dropped: tuple[str, ...]
    bad_cells: dict[str, int]
    constant_columns: tuple[str, ...]
    split: Literal["fixed", "group", "time", "hash"]
    overlap: Overlap
    drift: tuple[Drift, ...]
    """The features that drift beyond chance, furthest first."""
    shortcuts: tuple[Shortcut, ...]
    strong_features: tuple[Shortcut, ...]
    """Features that go most of the way alone, as honest ones can."""
    sampled: tuple[str, ...]
    """A sentence for each figure that comes from a sample of the rows."""
    caveats: tuple[str, ...]
    verdict: tuple[str, ...] = ()
