"""Timing bundles on this machine, one at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from hedgerow.contracts import Frozen
from hedgerow.device import gates, machine, stopwatch
from hedgerow.device.bundle import Bundle
from hedgerow.device.gates import Limits
from hedgerow.device.probe import Pass, Probe
from hedgerow.device.runtime import MODEL, onnxruntime, provider_named, providers_used
from hedgerow.progress import progress
from hedgerow.results.hardware import Hardware
from hedgerow.results.latency import Conditions, LatencyResult, Provenance, RowLatency, Throughput

PASSES = 3
"""Each is a new process, since where a model lands in memory moves its time."""
MOST_PASSES = 12
"""What looks like a regression is timed again, as a busy spell may pass."""
HOT_CELSIUS = 80
OTHER_LOAD = 0.15
"""A share of the machine's cores."""
UNSTEADY = 0.15


class Method(Frozen):
    threads: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field((1,), min_length=1)
    batches: tuple[Annotated[int, Field(ge=1, le=100_000)], ...] = (32, 256)
    provider: str = "cpu"
    seconds: float = Field(3, gt=0, le=600)
    profile: str | None = Field(None, max_length=100)
    tolerance: float = Field(gates.TOLERANCE, ge=0, le=10)


@dataclass
class _Trial:
    """One bundle with one number of threads."""

    probe: Probe
    bundle: Provenance
    checksum: str
    providers: dict[str, int]
    before: LatencyResult | None
    passes: list[Pass] = field(default_factory=list)
    celsius: list[float | None] = field(default_factory=list)

    def advance(self) -> None:
        self.celsius.append(machine.celsius())
        self.passes.append(self.probe.run())
        self.celsius.append(machine.celsius())

    @property
    def calm_us(self) -> float:
        return min(stopwatch.calmest(np.array(each.times)) for each in self.passes)


def measure(
    folders: Sequence[Path],
    method: Method,
    limits: Limits,
    baseline: Sequence[LatencyResult] | None,
) -> list[LatencyResult]:
    """Every bundle is checked before any is timed. They take turns, so a drift meets all alike."""
    trials = [trial for folder in folders for trial in _trials(folder, method, baseline)]
    with progress("Timing", PASSES * len(trials), "pass") as bar:
        for number in range(MOST_PASSES):
            for trial in trials:
                if number < PASSES or gates.regression(
                    trial.calm_us, trial.before, method.tolerance
                ):
                    bar.total = max(bar.total or 0, bar.n + 1)
                    trial.advance()
                    bar.update()
    return [_record(trial, method, limits) for trial in trials]


def _trials(
    folder: Path, method: Method, baseline: Sequence[LatencyResult] | None
) -> Iterator[_Trial]:
    provider = provider_named(method.provider)
    bundle = Bundle(folder, provider=provider)
    about, checksum = bundle.manifest.provenance, bundle.manifest.files[MODEL]
    used = providers_used(bundle.model, provider, bundle.rows[:1])
    for threads in dict.fromkeys(method.threads):
        probe = Probe(
            folder=folder,
            threads=threads,
            provider=provider,
            batches=method.batches,
            seconds=method.seconds / PASSES,
        )
        before = None
        if baseline is not None:
            before = gates.counterpart(baseline, about, checksum, threads, provider)
        yield _Trial(probe, about, checksum, used, before)


def _record(trial: _Trial, method: Method, limits: Limits) -> LatencyResult:
    passes = trial.passes
    times = np.concatenate([each.times for each in passes])
    p50, p90, p99 = np.percentile(times, [50, 90, 99])
    around = stopwatch.intervals(times, [50, 90, 99])
    latency = RowLatency(
        p50_us=p50,
        p90_us=p90,
        p99_us=p99,
        p50_interval=around[0],
        p90_interval=around[1],
        p99_interval=around[2],
        calm_us=trial.calm_us,
        calls=len(times),
    )
    batch_times = map(np.concatenate, zip(*(each.batch_times for each in passes), strict=True))
    record = LatencyResult(
        model=trial.bundle.model.name,
        latency=latency,
        batches=tuple(
            Throughput(batch=size, rows_per_second=size * 1e6 / spent.mean())
            for size, spent in zip(method.batches, batch_times, strict=True)
        ),
        load_ms=float(np.median([each.load_ms for each in passes])),
        peak_memory_bytes=max(each.peak_memory_bytes for each in passes),
        threads=trial.probe.threads,
        provider=next(iter(trial.providers)),
        provider_asked=trial.probe.provider,
        nodes_by_provider=trial.providers,
        runtime=f"onnxruntime {onnxruntime().__version__}",
        conditions=conditions(latency, max(each.other_load for each in passes), trial.celsius),
        bundle=trial.bundle,
        checksum=trial.checksum,
        profile=method.profile,
        hardware=Hardware.here(),
        created=datetime.now(UTC),
    )
    misses = [
        *limits.misses(record),
        gates.regression(latency.calm_us, trial.before, method.tolerance),
    ]
    return record.model_copy(update={"misses": tuple(filter(None, misses))})


def conditions(
    latency: RowLatency, other_load: float, celsius: Sequence[float | None]
) -> Conditions:
    heat, noise = [each for each in celsius if each is not None], []
    if other_load > OTHER_LOAD * Hardware.here().cores:
        noise.append(f"other work kept {other_load:.1f} cores busy")
    if (swing := latency.p50_interval[1] / latency.calm_us - 1) > UNSTEADY:
        noise.append(f"the median was up to {swing:.0%} above that of the calmest stretch")
    if max(heat, default=0) >= HOT_CELSIUS:
        noise.append(f"it reached {max(heat):.0f} °C, where processors slow down")
    return Conditions(
        governor=machine.governor(),
        celsius=(heat[0], heat[-1]) if heat else None,
        other_load=other_load,
        noise=tuple(noise),
    )
