"""Inputs of any size, made from a real sample or by the simulated farm."""

import os

import numpy as np
import polars as pl

from hedgerow.flows import PACKETS
from hedgerow_datasets.farm_sim import FarmSim
from hedgerow_datasets.farm_sim.capture import write_capture

CICIDS_SAMPLE, CICIDS_ROWS = "cicids2017/original/cicids_sample.csv", 2_830_743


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
        _settle(file)
    return target


def farm_packets(count):
    """The farm's traffic, in stretches of 42 hours."""
    days = []
    while sum(map(len, days)) < count:
        packets = FarmSim(seed=len(days), hours=42).packets()
        days.append(packets.with_columns(pl.col("time") + len(days) * 43 * 3600 * 10**6))
    return pl.concat(days).cast(PACKETS).head(count)


def write_packets(packets, target):
    with target.open("wb") as file:
        write_capture(packets, file)
        _settle(file)
    return target


def _settle(file):
    """Or the disk would still be busy with it during the timing."""
    file.flush()
    os.fsync(file.fileno())
