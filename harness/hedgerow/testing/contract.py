"""Holding a plugin to its contract."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from unittest import SkipTest

from hedgerow import registry
from hedgerow.contracts import ContractError, InputError, Unsupported, suggestion
from hedgerow.contracts.options import parse
from hedgerow.runner.choices import DatasetChoice
from hedgerow.runner.chosen import Chosen
from hedgerow.testing.datasets import DatasetProbe
from hedgerow.testing.models import ModelProbe
from hedgerow.testing.probe import Probe
from hedgerow.testing.runs import AttackProbe, PolicyProbe

_PROBES: dict[str, type[Probe]] = {
    "dataset": DatasetProbe,
    "model": ModelProbe,
    "attack": AttackProbe,
    "recovery policy": PolicyProbe,
}


class CheckFailed(AssertionError):
    """Says what went wrong, and how to fix it."""


@dataclass(frozen=True)
class Check:
    name: str
    fix: str
    test: Callable[[], None]

    def __call__(self) -> None:
        try:
            self.test()
        except Unsupported as reason:
            raise SkipTest(str(reason)) from None
        except (Exception, SystemExit) as error:
            known = isinstance(error, ContractError | InputError)
            cause = str(error) if known else registry.one_line(error)
            raise CheckFailed(f"{cause.rstrip('.')}. {self.fix}") from error

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["passed", "skipped", "failed"]
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.status:<8} {self.check}" + (f": {self.detail}" if self.detail else "")


def checks(plugin: str, data: str | Path | None = None) -> list[Check]:
    """The checks for `NAME[:options]`. Later ones build on earlier ones. Nothing is run yet."""
    registry.refresh()
    name, found = parse(plugin)[0], []
    choice = DatasetChoice(name=plugin, data=data)
    for kind in (each for each in registry.KINDS if name in each.names()):
        probe = _PROBES[kind.noun](Chosen(kind, choice), plugin)
        found += [Check(title, fix, test) for title, fix, test in probe.tests()]
    if not found:
        known = [each for kind in registry.KINDS for each in kind.names()]
        raise InputError(
            f"There is no plugin {name!r}. {suggestion(name, known)} A new one must be installed."
        )
    return found


def check(plugin: str, data: str | Path | None = None) -> list[Finding]:
    """Run the checks. A fault that stops several of them is reported once, by the first."""
    findings, causes = [], set()
    for each in checks(plugin, data):
        try:
            each()
            findings.append(Finding(each.name, "passed"))
        except SkipTest as reason:
            findings.append(Finding(each.name, "skipped", str(reason)))
        except CheckFailed as failure:
            cause = str(failure.__cause__)
            if cause in causes:
                findings.append(Finding(each.name, "skipped", "the fault above stops it"))
            else:
                findings.append(Finding(each.name, "failed", str(failure)))
            causes.add(cause)
    return findings
