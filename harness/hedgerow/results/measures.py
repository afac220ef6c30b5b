"""The measurements in a result. None means undefined, and is shown as n/a."""

from typing import Literal, TypeAlias

from hedgerow.contracts import Access, Budget, Frozen, TrainingLog
from hedgerow.results.predictions import Packed
from hedgerow.results.study import Setting

Status: TypeAlias = Literal["ok", "skipped", "error", "invalid", "timeout", "memory", "crashed"]
"""`invalid` is an answer that the contract forbids, such as NaN."""

FAILURES: tuple[Status, ...] = ("error", "invalid", "timeout", "memory", "crashed")


class ClassMetrics(Frozen):
    name: str
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


class Metrics(Frozen):
    accuracy: float
    mcc: float
    kappa: float | None
    precision: float | None
    """Like recall and F1, the mean over the classes for which it is defined."""
    recall: float | None
    f1: float | None
    roc_auc: float | None
    pr_auc: float | None
    detection_rate: float | None
    """The share of attack rows that were called any kind of attack."""
    weighted_detection_rate: float | None
    """The same, with each row weighted by its repeats."""
    true_negative_rate: float | None
    false_alarm_rate: float | None
    classes: tuple[ClassMetrics, ...]
    confusion: tuple[tuple[int, ...], ...]
    """A row for each true class, a column for each decision."""


class OperatingPoint(Frozen):
    """Test rates at the threshold that held validation false alarms to `target`."""

    target: float
    threshold: float
    detection_rate: float | None
    false_alarm_rate: float | None


class Training(TrainingLog):
    seconds: float
    """The whole fit, with preprocessing and compilation."""
    cores: int
    """The job's share of the machine."""


class Latency(Frozen):
    """One row through the detector's Python interface, preprocessing included."""

    p50_us: float
    p99_us: float
    calls: int


class AttackOutcome(Frozen):
    """What one attack did at one budget."""

    rows: int = 0
    clean_accuracy: float | None = None
    accuracy: float | None = None
    """The share of rows that are right before the attack, and on which it did not succeed."""
    success_rate: float | None = None
    """Of the rows that were right; for evasion, of the attack flows that were detected."""
    distance: float | None = None
    """The mean length (L2) of the moves that succeeded, in standard deviations."""
    bytes: float | None = None
    """Like `seconds`, the mean overhead of the flows that evaded."""
    seconds: float | None = None
    held: Packed | None = None
    """For each attacked row, 1 if it counts towards `accuracy`."""


class Footprint(Frozen):
    kwh: float
    co2_g: float


class Energy(Frozen):
    """Of the processors alone."""

    training: Footprint
    thousand_predictions: Footprint
    """Of one row each."""
    method: Literal["measured", "estimated"]
    """Read from the processor's counters, or worked out from its rated power and its load."""
    grid: str
    """Whose electricity the CO2 is reckoned by."""


class AttackResult(AttackOutcome):
    key: str
    name: str
    plugin: Setting
    status: Status
    reason: str | None = None
    budget: Budget | None = None
    access: Access | None = None
    surrogate: Setting | None = None
