"""The lasting record of one job: one model, one seed, one split."""

from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import Field, JsonValue

from hedgerow.contracts import Frozen, Labels
from hedgerow.data.split import SplitFacts, targets
from hedgerow.results.hardware import Hardware
from hedgerow.results.measures import (
    FAILURES,
    AttackResult,
    Energy,
    Latency,
    Metrics,
    OperatingPoint,
    Status,
    Training,
)
from hedgerow.results.predictions import Predictions
from hedgerow.results.study import Data, Setting, Study
from hedgerow.results.submission import Submission


class Grid(Frozen):
    """The settings among which a model's best is chosen on validation rows."""

    key: str
    size: int


class Result(Frozen):
    format: Literal[1] = 1
    key: str
    """Covers the study, the model's options and source, the seed, the libraries and the harness."""
    model: str
    seed: int
    fold: int = 0
    status: Status
    reason: str | None = None

    metrics: Metrics | None = None
    validation: Metrics | None = None
    operating_points: tuple[OperatingPoint, ...] = ()
    figures: dict[str, float] = Field(default_factory=dict)
    parameters: int | None = None
    size_bytes: int | None = None
    training: Training | None = None
    latency: Latency | None = None
    energy: Energy | None = None
    attacks: tuple[AttackResult, ...] = ()

    plugin: Setting
    baseline: bool = False
    grid: Grid | None = None
    submission: Submission | None = None
    """Who sent the row that this result reproduces."""
    unproven: bool = Field(False, exclude=True)
    """Set on reading, for a result that lies in a submission."""
    study: Study
    data: Data
    split: SplitFacts
    harness: Setting
    hardware: Hardware
    created: datetime
    predictions: dict[Literal["validation", "test"], Predictions] = Field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.status in FAILURES or any(each.status in FAILURES for each in self.attacks)

    def outcomes(self) -> tuple[Labels, Labels]:
        """The true class and the decision for each test row."""
        test = self.predictions["test"]
        return targets(self.split)[test.originals.array()], test.decisions.array().astype(np.int32)

    def summary(self) -> dict[str, JsonValue]:
        """Everything but the predictions, as JSON values."""
        return self.model_dump(mode="json", exclude={"predictions"})
