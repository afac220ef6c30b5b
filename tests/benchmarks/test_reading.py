"""Memory while a very large file is read. It needs 10 GB of free disk."""

import shutil
import sys

import pytest

from tests.benchmarks.inputs import CICIDS_ROWS, CICIDS_SAMPLE, write_flows
from tests.benchmarks.processes import PEAK_BYTES, python

CAPPED = f"""
from pathlib import Path
from hedgerow.data.protocol import Protocol
from hedgerow_datasets.cicids2017 import Cicids2017
sample = Protocol().sample(Cicids2017().load(Path("flows.csv")), 200_000)
print([sum(each.read for each in sample.classes), {PEAK_BYTES}])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_memory_stays_flat_at_ten_times_the_rows_with_a_cap(benchmark, shared, tmp_path):
    def peak(rows):
        write_flows(shared(CICIDS_SAMPLE), tmp_path / "flows.csv", rows)
        read, found = python("-c", CAPPED, folder=tmp_path).json
        assert read == rows
        return found / 1e9

    once, tenfold = peak(CICIDS_ROWS), benchmark.pedantic(peak, (10 * CICIDS_ROWS,), rounds=1)
    shutil.rmtree(tmp_path)
    print(f"{once:.2f} GB, then {tenfold:.2f} GB")
    assert tenfold < min(2, 1.5 * once)
