"""The order in which jobs start.

Long jobs go first, so that no worker ends up alone on one. For the rest, a worker stays with its
model: the first job of a model imports and compiles, which can take longer than all its others.
"""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from math import inf

from pydantic import TypeAdapter, ValidationError

from hedgerow.data.cache import cache_folder, write_text
from hedgerow.results.record import Result
from hedgerow.runner.execution.order import Order
from hedgerow.runner.jobs import Job

_PACES = TypeAdapter(dict[str, float])
_LONG_SECONDS = 15


class Backlog:
    """Guesses from each model's last seconds per training cell. One never seen counts as slow."""

    def __init__(self, orders: Iterable[Order]) -> None:
        self._file = cache_folder("settings") / "paces.json"
        self._paces: dict[str, float] = {}
        with suppress(FileNotFoundError, ValidationError):
            self._paces = _PACES.validate_json(self._file.read_bytes())
        self._waiting: dict[str, deque[Order]] = {}
        self._begun: set[str] = set()
        for order in sorted(orders, key=lambda order: -_cells(order.job)):
            self._waiting.setdefault(order.model, deque()).append(order)

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def take(self, running: Iterable[Order]) -> Order:
        """The order for a worker that has come free."""
        busy = {order.model for order in running}

        def urgency(model: str) -> tuple[float, bool, bool, float]:
            waiting = self._waiting[model]
            seconds = self._paces.get(model, inf) * _cells(waiting[0].job)
            long = seconds if _LONG_SECONDS < seconds < inf else 0
            return long, model not in busy, model in self._begun, seconds * len(waiting)

        label = max(self._waiting, key=urgency)
        self._begun.add(label)
        order = self._waiting[label].popleft()
        if not self._waiting[label]:
            del self._waiting[label]
        return order

    def learn(self, job: Job, result: Result) -> None:
        if result.training:
            self._paces[result.plugin.label] = result.training.seconds / _cells(job)

    def remember(self) -> None:
        with suppress(OSError):
            write_text(self._file, _PACES.dump_json(self._paces).decode())


def _cells(job: Job) -> int:
    return sum(each.train for each in job.facts.classes) * len(job.facts.features)
