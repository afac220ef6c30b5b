"""Reading a CICIDS2017-size file, beside pandas. Each run has a new process and a cold cache."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

ROWS = 2_830_743
GB = 10**9

_MEASURE = """
import json, sys, time
from pathlib import Path
path = Path(sys.argv[1])
{imports}
start = time.perf_counter()
rows = {work}
seconds = time.perf_counter() - start
# Unlike getrusage, this peak does not start from the parent's.
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
print(json.dumps(dict(rows=rows, seconds=seconds, peak_bytes=peak)))
"""
_OURS = "import polars as pl; from hedgerow_datasets.cicids2017 import Cicids2017"
READERS = {
    "pandas": ("import pandas", "len(pandas.read_csv(path))"),
    "pandas with pyarrow": (
        "import pandas, pyarrow",
        "len(pandas.read_csv(path, engine='pyarrow'))",
    ),
    "hedgerow": (_OURS, "Cicids2017().load(path).frame.select(pl.len()).collect().item()"),
}
CAPPED = (
    f"{_OURS}; from hedgerow.data.protocol import Protocol",
    "sum(c.read for c in Protocol().sample(Cicids2017().load(path), 200_000).classes)",
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")


def write_flows(sample, target, rows):
    """The sample's lines over and over, each with a new duration so that none is a repeat."""
    header, *lines = sample.read_text(encoding="utf-8-sig").splitlines()
    port, _, rest = pl.Series(lines).str.splitn(",", 3).struct.unnest()
    random = np.random.default_rng(0)
    with target.open("wb") as file:
        file.write(f"{header}\n".encode())
        for start in range(0, rows, len(lines)):
            duration = random.integers(1, 120_000_000, len(lines))
            block = pl.DataFrame({"port": port, "duration": duration, "rest": rest})
            block.head(rows - start).write_csv(file, include_header=False, quote_style="never")
        file.flush()
        os.fsync(file.fileno())


def measure(reader, path):
    cache = path.with_name("cache")
    script = _MEASURE.format(imports=reader[0], work=reader[1])
    environment = os.environ | {"HEDGEROW_CACHE": str(cache)}
    try:
        printed = subprocess.check_output([sys.executable, "-c", script, path], env=environment)
    finally:
        shutil.rmtree(cache, ignore_errors=True)
    return json.loads(printed)


@pytest.fixture
def flows(shared, tmp_path):
    def make(rows):
        write_flows(shared("cicids2017/original/cicids_sample.csv"), tmp_path / "flows.csv", rows)
        return tmp_path / "flows.csv"

    yield make
    shutil.rmtree(tmp_path)


def test_reading_beside_pandas_in_under_2_gb(benchmark, flows):
    path, runs = flows(ROWS), {name: [] for name in READERS}

    def side_by_side():
        for name, reader in READERS.items():
            runs[name].append(measure(reader, path))

    benchmark.pedantic(side_by_side, rounds=2)
    best = {name: min(found, key=lambda run: run["seconds"]) for name, found in runs.items()}
    benchmark.extra_info.update(best, file_bytes=path.stat().st_size)
    print(json.dumps(benchmark.extra_info, indent=1))
    assert {run["rows"] for run in best.values()} == {ROWS}
    assert max(run["peak_bytes"] for run in runs["hedgerow"]) < 2 * GB
    if (ratio := best["pandas"]["seconds"] / best["hedgerow"]["seconds"]) < 3:
        pytest.xfail(f"the goal is 3x pandas, and this machine gives {ratio:.2f}x")


def test_memory_stays_flat_at_ten_times_the_rows_with_a_cap(benchmark, flows):
    once = measure(CAPPED, flows(ROWS))
    tenfold = benchmark.pedantic(measure, (CAPPED, flows(10 * ROWS)), rounds=1)
    benchmark.extra_info.update(once=once, tenfold=tenfold)
    print(json.dumps(benchmark.extra_info, indent=1))
    assert (once["rows"], tenfold["rows"]) == (ROWS, 10 * ROWS)
    assert tenfold["peak_bytes"] < min(2 * GB, 1.5 * once["peak_bytes"])
