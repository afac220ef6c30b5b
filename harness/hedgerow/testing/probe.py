"""What the checks of every kind of plugin share."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from hedgerow.contracts import ContractError
from hedgerow.runner.chosen import Chosen


@dataclass
class Probe:
    """Each `check_` method is a check. Its docstring tells the author how to fix a failure."""

    chosen: Chosen[Any]
    typed: str
    """The plugin's name and options, as they were given."""

    def tests(self) -> Iterator[tuple[str, str, Callable[[], None]]]:
        names = (name for cls in reversed(type(self).__mro__) for name in vars(cls))
        for name in (name for name in names if name.startswith("check_")):
            test = getattr(self, name)
            fix = " ".join((inspect.getdoc(test) or "").split())
            yield name.removeprefix("check_").replace("_", " "), fix, test

    def check_loads(self) -> None:
        """The entry point must name the plugin's class. Give options as NAME:key=value."""
        require(self.chosen.plugin is not None, "it gave no plugin")


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ContractError(fault)
