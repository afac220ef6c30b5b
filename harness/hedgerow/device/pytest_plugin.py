"""A pytest-benchmark fixture for a team's own bundles.

Load it with `pytest_plugins = ["hedgerow.device.pytest_plugin"]`.
"""

from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import pytest

from hedgerow.device.bundle import Bundle
from hedgerow.device.runtime import CPU, providers_used


@pytest.fixture
def time_bundle(benchmark: Any) -> Callable[..., Bundle]:
    """Checks a bundle's answers, then benchmarks it on one row after another."""

    def time(folder: str | Path, *, threads: int = 1, provider: str = CPU) -> Bundle:
        bundle = Bundle(folder, threads=threads, provider=provider)
        about = bundle.manifest.provenance
        benchmark.extra_info.update(
            model=about.label,
            mcc=about.mcc,
            size_bytes=about.size_bytes,
            threads=threads,
            nodes_by_provider=providers_used(bundle.model, provider, bundle.rows[:1]),
        )
        rows = cycle(bundle.rows[:, None])
        benchmark(lambda: bundle.predict(next(rows)))
        return bundle

    return time
