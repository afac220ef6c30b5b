"""The lasting record of one recovery policy in one scenario, with one detector."""

from datetime import datetime
from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import Field, JsonValue

from hedgerow.contracts import Frozen
from hedgerow.data.cache import digest, write_text
from hedgerow.results.measures import FAILURES, Status
from hedgerow.results.predictions import Packed
from hedgerow.results.store import file_name
from hedgerow.results.study import Data, Setting, Study

SUFFIX = ".recovery.json"

Measure: TypeAlias = Literal["mttr", "downtime", "false_interventions", "never_recovered", "cost"]


class Figures(Frozen):
    """None means undefined, as the time to recovery is where no attack took hold."""

    mttr: float | None = None
    """Steps from an attack to a healthy node, or to the episode's end if that came first."""
    downtime: float | None = None
    """Steps of an episode in which the node was not healthy."""
    false_interventions: float | None = None
    """Times in an episode that a healthy node was isolated or rolled back."""
    never_recovered: float | None = None
    """Of the episodes that had an attack or ended with the node down, the share that so ended."""
    cost: float | None = None
    """Of an episode."""
    intervals: dict[Measure, tuple[float, float]] = Field(default_factory=dict)


class Cell(Figures):
    link: float
    compute: int


class Trial(Frozen):
    """What policies were scored on. Results share a board only if their trials are equal."""

    label: str
    """The scenario's name, with the options that differ from the defaults."""
    options: dict[str, JsonValue]
    study: Study | None = None
    """Like `data`, None unless real detectors gave the scores."""
    data: Data | None = None

    @property
    def folder(self) -> str:
        return f"recovery-{file_name(self.label)}-{digest(self.model_dump(mode='json'))[:8]}"


class RecoveryResult(Figures):
    format: Literal[1] = 1
    policy: str
    scenario: str
    status: Status
    reason: str | None = None
    cells: tuple[Cell, ...] = ()

    plugin: Setting | None
    """None for the oracle, which is part of the harness."""
    baseline: bool = False
    """Whether gains in the paper's scenario are measured from this policy."""
    detector: Setting | None = None
    seed: int = 0
    """The detector's."""
    trial: Trial
    harness: Setting
    created: datetime
    costs: Packed | None = None
    """Of each episode, cell after cell, so that two policies can be compared on the same ones."""

    @property
    def failed(self) -> bool:
        return self.status in FAILURES

    @property
    def label(self) -> str:
        return self.plugin.label if self.plugin else self.policy

    @property
    def name(self) -> str:
        """Of its row on a board."""
        return self.label + (f" with {self.detector.label}" if self.detector else "")

    def summary(self) -> dict[str, JsonValue]:
        """Everything but the episodes' costs, as JSON values."""
        return self.model_dump(mode="json", exclude={"costs"})

    def place(self, out: Path) -> Path:
        key = digest(self.model_dump(mode="json", include={"plugin", "detector", "harness"}))
        return out / self.trial.folder / f"{file_name(self.policy)}-{key}{SUFFIX}"

    def save(self, out: Path) -> None:
        write_text(self.place(out), self.model_dump_json())
