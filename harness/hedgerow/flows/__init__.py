"""From packets or Zeek's logs to one row of features for each flow.

`read_flows` gives batches of flows from files or a pipe. `capture` decodes packets, `meter` turns
them into flows, `zeek` and `tables` read flows that exist already, and `labels` applies rules.
"""

from hedgerow.flows.addresses import address_number
from hedgerow.flows.columns import (
    DIFFERENCES,
    ENDPOINTS,
    FARM_FLOW_FEATURES,
    FEATURES,
    FLOWMETER_FEATURES,
    WINDOW,
)
from hedgerow.flows.meter import assign_flows, flow_features
from hedgerow.flows.packets import PACKETS, Flag
from hedgerow.flows.reading import read_flows

__all__ = [
    "DIFFERENCES",
    "ENDPOINTS",
    "FARM_FLOW_FEATURES",
    "FEATURES",
    "FLOWMETER_FEATURES",
    "PACKETS",
    "WINDOW",
    "Flag",
    "address_number",
    "assign_flows",
    "flow_features",
    "read_flows",
]
