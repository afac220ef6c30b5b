"""The lasting record of one bundle, timed on one device. It names no host, user or path."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import PositiveFloat, TypeAdapter, ValidationError

from hedgerow.contracts import Frozen, InputError
from hedgerow.data.cache import digest
from hedgerow.results.hardware import Hardware
from hedgerow.results.measures import Latency
from hedgerow.results.store import file_name
from hedgerow.results.study import Data, Setting, Study

SUFFIX = ".latency.json"

Precision: TypeAlias = Literal["float32", "int8"]
Interval: TypeAlias = tuple[float, float]


class Provenance(Frozen):
    """Which detector a bundle holds, and how the bundle itself scored on the test rows."""

    model: Setting
    seed: int
    precision: Precision
    mcc: float
    size_bytes: int
    """Of the ONNX file."""
    board: str
    """The title of the study's board."""
    study: Study
    data: Data
    harness: Setting

    @property
    def label(self) -> str:
        return self.model.label + (" (int8)" if self.precision == "int8" else "")


class RowLatency(Latency):
    """Each percentile has a 95% interval."""

    p90_us: float
    p50_interval: Interval
    p90_interval: Interval
    p99_interval: Interval
    calm_us: PositiveFloat
    """The median of the fastest stretch of calls. Other work disturbs it least, so gates use it."""


class Throughput(Frozen):
    batch: int
    rows_per_second: float


class Conditions(Frozen):
    """The state of the machine. None is what it does not report."""

    governor: str | None
    celsius: tuple[float, float] | None
    """The hottest sensor, before and after."""
    other_load: float
    """The cores' worth of work that other programs, or other guests of the host, did meanwhile."""
    noise: tuple[str, ...]
    """Each reason not to trust the times. There are none on a quiet machine."""


class LatencyResult(Frozen):
    format: Literal[1] = 1
    model: str
    latency: RowLatency
    batches: tuple[Throughput, ...]
    load_ms: float
    peak_memory_bytes: int
    """Of a new process, Python included, that loads the model and scores single rows."""
    threads: int
    provider: str
    """The one that ran most nodes."""
    provider_asked: str
    nodes_by_provider: dict[str, int]
    runtime: str
    conditions: Conditions
    misses: tuple[str, ...] = ()
    """A sentence for each gate that it failed."""

    bundle: Provenance
    checksum: str
    """Of the ONNX file."""
    profile: str | None
    """The user's name for the device."""
    hardware: Hardware
    created: datetime

    @property
    def failed(self) -> bool:
        return bool(self.misses)

    @property
    def device(self) -> str:
        """Times are compared only where this is equal."""
        return f"{self.profile} ({self.hardware})" if self.profile else str(self.hardware)

    @property
    def key(self) -> str:
        """A record replaces an older one with the same key."""
        bundle = self.checksum, self.bundle.label, self.bundle.study.model_dump(mode="json")
        return digest(self.device, bundle, self.threads, self.provider_asked, self.runtime)

    def place(self, out: Path) -> Path:
        folder = out / f"hardware-{file_name(self.profile or self.hardware.cpu)}"
        return folder / f"{file_name(self.model)}-{self.key}{SUFFIX}"


def load(path: Path) -> list[LatencyResult]:
    """One stored record, or the list that `hedgerow latency --json` prints."""
    text = path.read_text("utf-8-sig", errors="replace").strip()
    try:
        return TypeAdapter(list[LatencyResult]).validate_json(
            text if text[:1] == "[" else f"[{text}]"
        )
    except ValidationError as error:
        if any(each["loc"][1:] == ("format",) for each in error.errors()):
            raise InputError(f"{path} is in a newer format. Upgrade Hedgerow to read it.") from None
        raise InputError(f"{path} is not a whole record from `hedgerow latency`.") from None


def load_all(folders: Iterable[Path]) -> list[LatencyResult]:
    """Every record under the folders, which may be none."""
    paths = (path for folder in folders for path in sorted(folder.rglob(f"*{SUFFIX}")))
    return [record for path in paths for record in load(path)]
