"""Reading CSV beside pandas. Each read has a new process and an empty cache, and is timed from
after its imports. The file is in the page cache for all alike."""

import shutil
import sys

import pytest

from tests.benchmarks.inputs import CICIDS_ROWS, CICIDS_SAMPLE, write_flows
from tests.benchmarks.processes import PEAK_BYTES, python

_MEASURE = """
import json, pathlib, sys, time
path = pathlib.Path(sys.argv[1])
{}
start = time.perf_counter()
rows = {}
print(json.dumps(dict(rows=rows, seconds=time.perf_counter() - start, peak={})))
"""
_COUNT = ".load(path).frame.select(pl.len()).collect().item()"
OURS = {
    "cicids2017": ("import polars as pl, hedgerow_datasets.cicids2017 as d", "d.Cicids2017()"),
    "table": ("import polars as pl, hedgerow_datasets.table as d", "d.OwnTable()"),
}
PEERS = {
    "pandas": ("import pandas", "len(pandas.read_csv(path))"),
    "pandas with pyarrow": (
        "import pandas, pyarrow.csv",
        "len(pandas.read_csv(path, engine='pyarrow'))",
    ),
}
PARSING = (
    "import polars as pl; *numbers, label = pl.read_csv(path, n_rows=1).columns\n"
    "schema = dict.fromkeys(numbers, pl.Float64) | {label: pl.String}",
    "sum(map(len, pl.scan_csv(path, schema=schema, encoding='utf8-lossy').collect_batches()))",
)
READERS = {name: (imports, plugin + _COUNT) for name, (imports, plugin) in OURS.items()}
READERS |= PEERS | {"polars": PARSING}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")


def read(reader, path):
    found = python("-c", _MEASURE.format(*reader, PEAK_BYTES), path, folder=path.parent).json
    shutil.rmtree(path.with_name("cache"), ignore_errors=True)
    return found


@pytest.mark.parametrize("rows", [100_000, CICIDS_ROWS])
def test_reading(rows, shared, tmp_path, row):
    path = write_flows(shared(CICIDS_SAMPLE), tmp_path / "flows.csv", rows)
    size = f"{rows:,} rows, {path.stat().st_size / 1e6:.0f} MB"
    rounds = [{name: read(reader, path) for name, reader in READERS.items()} for _ in range(2)]
    path.unlink()
    assert {found["rows"] for each in rounds for found in each.values()} == {rows}
    seconds = {name: min(each[name]["seconds"] for each in rounds) for name in READERS}
    peak = {name: max(each[name]["peak"] for each in rounds) / 1e9 for name in READERS}
    for name in OURS:
        arrow = "pandas with pyarrow"
        row(
            f"Read CSV as `{name}`",
            size,
            seconds[name],
            ("polars parsing alone", seconds["polars"]),
            {peer: seconds[peer] for peer in PEERS},
            2,
            f"Same rows. {seconds[arrow] / seconds[name]:.2f}x {arrow}, "
            f"in {peak[name]:.2f} GB against its {peak[arrow]:.2f}",
        )
        assert peak[name] < 2
