"""Collects the rows of the speed table, and prints it at the end. See docs/performance.md."""

from dataclasses import dataclass, field

import pytest
from tabulate import tabulate

_HEADERS = ["Work", "Input", "Hedgerow", "Fastest peer", "Ratio", "Target", "Limit", "Check"]
_rows = []


def _time(seconds):
    scale, unit = next(
        (s, u) for s, u in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if seconds * s >= 1 or u == "µs"
    )
    value = seconds * scale
    return f"{value:.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


@dataclass(frozen=True)
class Row:
    """One piece of work. Every time is in seconds, and was measured in this run."""

    work: str
    input: str
    seconds: float
    limit: tuple[str, float]
    """What bounds the work on this machine, and how long that alone takes."""
    peers: dict[str, float] = field(default_factory=dict)
    target: float | None = None
    check: str = ""
    """What shows that both sides did the same work, such as each one's MCC."""

    def cells(self):
        peer = ratio = target = ""
        if self.peers:
            name = min(self.peers, key=self.peers.get)
            gain = self.peers[name] / self.seconds
            peer, ratio = f"{_time(self.peers[name])}, {name}", f"{gain:.2f}x"
            if self.target:
                target = f"{self.target:g}x, {'met' if gain >= self.target else '**missed**'}"
        limit = f"{_time(self.limit[1])}, {self.limit[0]}"
        return [self.work, self.input, _time(self.seconds), peer, ratio, target, limit, self.check]


@pytest.fixture
def row():
    """Call it with the fields of `Row`. A missed target is shown, and fails no test."""

    def add(*arguments, **options):
        _rows.append(Row(*arguments, **options))
        print(f"\n{_rows[-1]}")

    return add


def pytest_terminal_summary(terminalreporter):
    if _rows:
        table = [each.cells() for each in _rows]
        terminalreporter.line("\n" + tabulate(table, _HEADERS, "pipe", disable_numparse=True))
