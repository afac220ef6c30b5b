"""The offline default: behaviours become conversations, then packets, then flows."""

from pathlib import Path
from typing import ClassVar

import numpy as np
import polars as pl
from pydantic import Field

from hedgerow.contracts import Dataset, InputError, Schema, Table
from hedgerow.flows import ENDPOINTS, FARM_FLOW_FEATURES, assign_flows, flow_features
from hedgerow_datasets.evasion import FlowmeterRules
from hedgerow_datasets.farm_sim.conversations import draw_conversations
from hedgerow_datasets.farm_sim.farm import CLASSES
from hedgerow_datasets.farm_sim.wire import send

SCHEMA = Schema(
    label="traffic",
    benign=("Normal",),
    numeric=FARM_FLOW_FEATURES,
    time="ts",
    excluded={
        "id.orig_h": "an address",
        "id.orig_p": "a port",
        "id.resp_h": "an address",
        "id.resp_p": "a port",
    },
    families={name: "denial of service" for name in CLASSES if name.endswith(("_Flood", "_DDOS"))},
    feature_set="flowmeter",
    window=5,
    rules=FlowmeterRules(longest=5),
)


class FarmSim(Dataset):
    """A simulated farm under Farm-Flow's attacks; needs no download."""

    source: ClassVar[str] = "Simulated by Hedgerow"
    terms: ClassVar[str] = "Simulated traffic: its scores say nothing about a real farm."
    simulated: ClassVar[bool] = True

    seed: int = Field(0, ge=0, lt=2**32)
    """The same seed gives the same traffic."""
    hours: int = Field(4, ge=1, le=48)
    """Hours of traffic, up to 48. Each gives about 2,400 distinct flows."""

    def packets(self) -> pl.DataFrame:
        """The farm's packet table in time order, with each packet's class in `traffic`."""
        # NumPy promises that RandomState's streams never change. Generator's may.
        random = np.random.RandomState(self.seed)
        return send(draw_conversations(random, self.hours), random)

    def load(self, path: Path | None) -> Table:
        if path is not None:
            raise InputError(
                f"farm_sim is simulated and reads no files, but --data gives {path}. "
                "Name the dataset in it with --dataset (see `hedgerow plugins`), or drop --data."
            )
        flows = flow_features(
            assign_flows(self.packets(), window=SCHEMA.window), keep=[SCHEMA.label]
        )
        flows = flows.select("ts", *ENDPOINTS, *SCHEMA.numeric, pl.col(SCHEMA.label).cast(str))
        return Table(flows.lazy(), SCHEMA)
