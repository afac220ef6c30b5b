"""What a dataset's columns mean."""

from typing import Literal

from pydantic import Field

from hedgerow.contracts.evasion import Rules
from hedgerow.contracts.values import Frozen


class Schema(Frozen):
    """The role of each column. A column that is not named here is ignored.

    Labels and categories are compared without regard to case or padding, and `1.0` is `1`.
    Any other spellings are the dataset's to merge.
    """

    label: str
    """The column that holds each row's original class."""
    benign: tuple[str, ...]
    """The classes that are not attacks."""
    numeric: tuple[str, ...] = ()
    """Features that are numbers, in an order that does not depend on the files."""
    categorical: tuple[str, ...] = ()
    """Features that are names. Detectors get them after the numbers, as codes."""
    time: str | None = None
    """A datetime or numeric column that orders the rows for the split."""
    group: str | None = None
    """A column whose rows stay on one side of the split."""
    test: str | None = None
    """A boolean column that marks the test rows, where the dataset fixes them."""
    excluded: dict[str, str] = Field(default_factory=dict)
    """Columns that must never be features, each with the reason. The audit examines them."""
    repeats: Literal["merge", "keep"] = "merge"
    """Flows keep one row for each feature vector. Sensor readings repeat by nature."""
    quotas: dict[str, tuple[int, int]] = Field(default_factory=dict)
    """By class, the most rows to draw: of those that are not fixed as test rows, and that are."""
    families: dict[str, str] = Field(default_factory=dict)
    """The family of each attack class that has relatives, such as the floods."""
    feature_set: str | None = None
    """The tool that defines the features. Datasets that share one share its column names."""
    window: float | None = None
    """The seconds after which flows were cut, if they were. `hedgerow detect` cuts alike."""
    scaled: bool = False
    """Whether the values were scaled before they were published."""
    rules: Rules | None = None
    """What the sender of a flow can change. Without them, realistic evasion is skipped."""

    @property
    def features(self) -> tuple[str, ...]:
        return self.numeric + self.categorical
