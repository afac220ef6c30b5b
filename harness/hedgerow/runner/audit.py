"""Auditing the dataset that a command names."""

from pathlib import Path

from hedgerow.data.audit import Audit, examine
from hedgerow.runner.datasets import open_dataset
from hedgerow.runner.suite import load_suite


def audit(dataset: str | None = None, data: str | Path | None = None) -> Audit:
    """What is in a dataset, and what leaks. With none named, the quick suite's is audited."""
    opened = open_dataset(load_suite(dataset=dataset, data=data).datasets[0])
    found = examine(opened.table)
    simulated = (f"{opened.setting.name} is simulated.",) if opened.plugin.simulated else ()
    return found.model_copy(update={"caveats": simulated + found.caveats})
