"""Timing bundles, and keeping the records. A device install has all that this imports."""

from collections.abc import Sequence
from pathlib import Path

from hedgerow.contracts import InputError
from hedgerow.contracts.options import build
from hedgerow.data.cache import write_text
from hedgerow.device.bundle import find_bundles
from hedgerow.device.gates import Limits
from hedgerow.device.latency import Method, measure
from hedgerow.leaderboard.document import plain
from hedgerow.leaderboard.hardware import HardwareReport
from hedgerow.progress import say
from hedgerow.results.latency import load
from hedgerow.results.store import OUT


def latency(
    *bundles: str | Path,
    threads: Sequence[int] | None = None,
    batches: Sequence[int] | None = None,
    provider: str | None = None,
    seconds: float | None = None,
    profile: str | None = None,
    max_p99: float | str | None = None,
    max_size: int | str | None = None,
    max_memory: int | str | None = None,
    baseline: str | Path | None = None,
    tolerance: float | None = None,
    out: str | Path = OUT,
) -> HardwareReport:
    """Check and time each bundle, or folder of bundles, and store the records under `out`."""
    if not bundles:
        raise InputError("Name a bundle to time. `hedgerow export` writes them.")
    given = {
        "threads": threads,
        "batches": batches,
        "provider": provider,
        "seconds": seconds,
        "profile": profile,
        "tolerance": tolerance,
    }
    method = build(Method, "The timing", {k: v for k, v in given.items() if v is not None})
    limits = build(
        Limits, "The limit", {"max_p99": max_p99, "max_size": max_size, "max_memory": max_memory}
    )
    earlier = None if baseline is None else Path(baseline).expanduser().resolve()
    records = measure(find_bundles(*bundles), method, limits, load(earlier) if earlier else None)
    for record in records:
        # Replaced by each run, a baseline would let the second try of a regression pass.
        if (place := record.place(Path(out).expanduser())).resolve() != earlier:
            write_text(place, record.model_dump_json())
        name = plain(record.bundle.label)
        if record.provider_asked not in record.nodes_by_provider:
            say(f"{name} ran on {record.provider}, as {record.provider_asked} took none of it.")
        if record.conditions.noise:
            say(f"The machine was too noisy for {name}: {'; '.join(record.conditions.noise)}.")
        for miss in record.misses:
            say(f"{name} fails with --threads {record.threads}: {miss}.")
    return HardwareReport(tuple(records), limits)
