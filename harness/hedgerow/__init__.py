"""A benchmarking harness for intrusion detection and recovery in agricultural IoT.

Each command is a function here. They are imported on first use, so that `--help` stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hedgerow.contracts import InputError as InputError
    from hedgerow.contracts import JobFailed as JobFailed
    from hedgerow.device.detection import detect as detect
    from hedgerow.flows.extraction import extract as extract
    from hedgerow.leaderboard.comparison import compare as compare
    from hedgerow.registry import plugins as plugins
    from hedgerow.runner.audit import audit as audit
    from hedgerow.runner.explain import explain as explain
    from hedgerow.runner.export import export_bundles as export_bundles
    from hedgerow.runner.latency import latency as latency
    from hedgerow.runner.plan import plan as plan
    from hedgerow.runner.publish import check_releases as check_releases
    from hedgerow.runner.publish import publish as publish
    from hedgerow.runner.publish import withdraw as withdraw
    from hedgerow.runner.rank import rank as rank
    from hedgerow.runner.recover import recover as recover
    from hedgerow.runner.run import run as run
    from hedgerow.runner.verify import verify as verify
    from hedgerow.testing.contract import check as check
    from hedgerow.testing.scaffold import new as new

_HOMES = {
    "InputError": "contracts",
    "JobFailed": "contracts",
    "audit": "runner.audit",
    "check": "testing.contract",
    "check_releases": "runner.publish",
    "compare": "leaderboard.comparison",
    "detect": "device.detection",
    "explain": "runner.explain",
    "export_bundles": "runner.export",
    "latency": "runner.latency",
    "new": "testing.scaffold",
    "extract": "flows.extraction",
    "plan": "runner.plan",
    "plugins": "registry",
    "publish": "runner.publish",
    "rank": "runner.rank",
    "recover": "runner.recover",
    "run": "runner.run",
    "verify": "runner.verify",
    "withdraw": "runner.publish",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hedgerow' has no attribute {name!r}")
    return getattr(import_module(f"hedgerow.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
