"""The limits that a timed bundle must keep, and the baseline that it must not fall behind."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, ByteSize, Field

from hedgerow.contracts import Frozen, InputError
from hedgerow.results.hardware import Hardware
from hedgerow.results.latency import LatencyResult, Provenance

TOLERANCE = 0.12
"""Halfway to a slowdown of a quarter, which must be caught."""

_MICROSECONDS = {"": 1, "us": 1, "µs": 1, "μs": 1, "ms": 1e3, "s": 1e6}


def _microseconds(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    found = re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?) *(\w*)", given.strip().lower())
    if not found or found[2] not in _MICROSECONDS:
        raise ValueError("write a time such as 200us or 1.5ms")
    return float(found[1]) * _MICROSECONDS[found[2]]


class Limits(Frozen):
    """A bare time is in microseconds, and a bare size in bytes."""

    max_p99: Annotated[float, BeforeValidator(_microseconds), Field(gt=0)] | None = None
    max_size: Annotated[ByteSize, Field(gt=0)] | None = None
    max_memory: Annotated[ByteSize, Field(gt=0)] | None = None

    def misses(self, record: LatencyResult) -> Iterator[str]:
        found = record.latency.p99_us, record.bundle.size_bytes, record.peak_memory_bytes
        for (name, limit, unit), value in zip(self._all(), found, strict=True):
            if limit is not None and value > limit:
                yield f"its {name} of {_shown(value)} {unit} is over the limit of {_shown(limit)}"

    def __str__(self) -> str:
        limits = (f"{name} at most {_shown(n)} {unit}" for name, n, unit in self._all() if n)
        return " and ".join(limits)

    def _all(self) -> list[tuple[str, float | None, str]]:
        return [
            ("p99", self.max_p99, "µs"),
            ("size", self.max_size, "bytes"),
            ("peak memory", self.max_memory, "bytes"),
        ]


def _shown(value: float) -> str:
    return f"{value:,.3f}".rstrip("0").rstrip(".")


def counterpart(
    baseline: Sequence[LatencyResult],
    bundle: Provenance,
    checksum: str,
    threads: int,
    provider: str,
) -> LatencyResult:
    """The record of the same file, or else of the same model, or else the only one there is."""
    here = [each for each in baseline if each.hardware == Hardware.here()]
    if baseline and not here:
        raise InputError(
            f"The baseline was timed on {baseline[0].hardware}, and this is {Hardware.here()}. "
            "Time a baseline on this machine."
        )
    alike = [each for each in here if (each.threads, each.provider_asked) == (threads, provider)]
    for matches in (
        [each for each in alike if each.checksum == checksum],
        [each for each in alike if _named(each.bundle) == _named(bundle)],
        [each for each in alike if each.model == bundle.model.name],
        alike,
    ):
        if len({each.checksum for each in matches}) == 1:
            return max(matches, key=lambda each: each.created)
    raise InputError(
        f"The baseline has no one record for {bundle.label} with --threads {threads} on "
        f"{provider}. Time a baseline with the same bundles and options."
    )


def _named(bundle: Provenance) -> tuple[str, str, str]:
    return bundle.label, bundle.data.plugin.label, bundle.study.task


def regression(calm_us: float, before: LatencyResult | None, tolerance: float) -> str | None:
    if before is None or (slowdown := calm_us / before.latency.calm_us - 1) <= tolerance:
        return None
    return (
        f"it is {slowdown:.0%} slower than the baseline's {before.bundle.label}, at "
        f"{calm_us:,.1f} µs against {before.latency.calm_us:,.1f}"
    )
