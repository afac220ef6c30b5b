"""The hardware board: what each bundle costs on each device, beside its own MCC.

A device prints it too, so it imports nothing that needs SciPy, such as `board`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from hedgerow.data.cache import digest
from hedgerow.device.gates import Limits
from hedgerow.leaderboard import document
from hedgerow.leaderboard.document import Block, Grid, Heading, Notes, Plot
from hedgerow.leaderboard.figures import MISSING, count, decimal, several, size
from hedgerow.results.latency import LatencyResult
from hedgerow.results.store import study_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NO_LIMITS = Limits()
_KEY = (
    "Times are of one row through ONNX Runtime from Python, with 95% intervals. MCC is the "
    "bundle's own, on the test rows. Memory is the peak of a process that scores single rows."
)


@dataclass(frozen=True, repr=False)
class HardwareReport:
    results: tuple[LatencyResult, ...]
    limits: Limits = NO_LIMITS

    @property
    def failed(self) -> bool:
        return any(result.failed for result in self.results)

    def markdown(self) -> str:
        shown = blocks(self.results, self.limits)
        return document.markdown(block for block in shown if not isinstance(block, Plot))

    def __repr__(self) -> str:
        return document.terminal(blocks(self.results, self.limits))

    _repr_markdown_ = markdown


def blocks(records: Iterable[LatencyResult], limits: Limits = NO_LIMITS) -> list[Block]:
    """A table for each device and study. Of a bundle's repeated timings, the newest stands."""
    newest = {each.key: each for each in sorted(records, key=lambda each: each.created)}
    ranked = sorted(newest.values(), key=_order)
    page: list[Block] = []
    for device, timed in groupby(ranked, lambda each: each.device):
        page.append(Heading(f"Hardware: {device}"))
        for _, rivals in groupby(timed, lambda each: each.bundle.study):
            page += _table(list(rivals), limits)
    return [*page, _KEY] if page else []


def _order(record: LatencyResult) -> tuple[object, ...]:
    bundle = record.bundle
    board = bundle.board, study_name(bundle.study)
    return record.device, *board, -bundle.mcc, record.latency.p99_us, record.key


def _table(records: Sequence[LatencyResult], limits: Limits) -> Iterator[Block]:
    first = records[0]
    title = first.bundle.board
    sizes = sorted({each.batch for record in records for each in record.batches})
    header = ["#", "Bundle", "MCC", "Threads", "p50 (µs)", "p90 (µs)", "p99 (µs)"]
    header += [*(f"Rows/s in {n:,}s" for n in sizes), "Load (ms)", "Memory", "Size"]
    yield Heading(title, 3)
    yield Grid(header, [_row(number, each, sizes) for number, each in enumerate(records, 1)])
    if limits != NO_LIMITS:
        yield _best(records, limits)
    yield Notes(list(_notes(records)))
    yield Plot(
        f"MCC against latency on {first.profile or first.hardware.cpu}: {title}",
        f"plots/hardware-{digest(first.device)[:8]}-{study_name(first.bundle.study)}.png",
        (7.5, max(3.6, 1 + 0.2 * len(records))),
        partial(_draw, records, limits),
    )


def _row(number: int, record: LatencyResult, sizes: Sequence[int]) -> list[str]:
    latency, speeds = record.latency, {e.batch: e.rows_per_second for e in record.batches}
    percentiles = (
        (latency.p50_us, *latency.p50_interval),
        (latency.p90_us, *latency.p90_interval),
        (latency.p99_us, *latency.p99_interval),
    )
    return [
        str(number),
        record.bundle.label + "*" * bool(record.conditions.noise),
        decimal(record.bundle.mcc),
        str(record.threads),
        *("{} ({} to {})".format(*map(_time, each)) for each in percentiles),
        *(count(speeds.get(n)) for n in sizes),
        _time(record.load_ms),
        size(record.peak_memory_bytes),
        size(record.bundle.size_bytes),
    ]


def _time(value: float) -> str:
    return f"{value:.1f}" if value < 100 else count(value)


def _best(records: Sequence[LatencyResult], limits: Limits) -> str:
    for number, each in enumerate(records, 1):
        if not any(limits.misses(each)):
            return (
                f"The best with {limits} is #{number}, {each.bundle.label} on "
                f"{several(each.threads, 'thread')}, with an MCC of {decimal(each.bundle.mcc)}."
            )
    return f"No bundle has {limits}."


def _notes(records: Sequence[LatencyResult]) -> Iterator[str]:
    numbered = list(enumerate(records, 1))
    for setting in dict.fromkeys(map(_setting, records)):
        alike = [(number, each) for number, each in numbered if _setting(each) == setting]
        which = "All" if alike == numbered else ", ".join(f"#{number}" for number, _ in alike)
        heat = [c for _, each in alike for c in each.conditions.celsius or ()]
        celsius = f"{min(heat):.0f} to {max(heat):.0f} °C" if heat else MISSING
        yield f"{which} ran on {setting}, temperature {celsius}."
    for number, each in numbered:
        if noise := each.conditions.noise:
            yield f"* The machine was too noisy for #{number}: {'; '.join(noise)}."
    yield from dict.fromkeys(caveat for each in records for caveat in each.bundle.data.caveats)


def _setting(record: LatencyResult) -> str:
    used = record.nodes_by_provider
    providers = " and ".join(f"{name} ({several(n, 'node')})" for name, n in used.items())
    providers = providers if len(used) > 1 else record.provider
    if record.provider_asked not in used:
        providers += f", not the {record.provider_asked} that was asked for"
    return f"{providers}, with {record.runtime}, governor {record.conditions.governor or MISSING}"


def _draw(records: Sequence[LatencyResult], limits: Limits, figure: Figure) -> None:
    from matplotlib.ticker import LogLocator

    axes = figure.subplots()
    for number, each in enumerate(records, 1):
        p50, p99, mcc = each.latency.p50_us, each.latency.p99_us, each.bundle.mcc
        colour = f"C{(number - 1) % 10}"
        threads = f", {each.threads} threads" if each.threads > 1 else ""
        name = f"#{number} {each.bundle.label[:36]}{threads}"
        fill = "white" if any(limits.misses(each)) else colour
        axes.plot([p50, p99], [mcc, mcc], "-|", color=colour, markevery=[1], linewidth=1)
        axes.plot(p50, mcc, "o", color=colour, markerfacecolor=fill, markersize=5, label=name)
        axes.annotate(
            str(number), (p50, mcc), xytext=(-4, 2), textcoords="offset points", ha="right"
        )
    if limits.max_p99:
        axes.axvline(limits.max_p99, color="grey", linestyle=":", label="Limit on p99")
    hollow = ". Hollow: over a limit" if any(any(limits.misses(e)) for e in records) else ""
    axes.set(xscale="log", xlabel=f"One row, from p50 to p99 (µs){hollow}", ylabel="MCC")
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.6, high * 1.6)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.xaxis.set_minor_formatter(lambda *_: "")
    axes.margins(y=0.12)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
