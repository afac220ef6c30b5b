"""From packets to flows: assign each packet, total each flow, and name its features.

`flow_features(assign_flows(packets, window=5))` does that for a table in memory. `Tracker` does it
for packets that keep coming.
"""

from hedgerow.flows.meter.assign import assign_flows
from hedgerow.flows.meter.features import flow_features
from hedgerow.flows.meter.tracker import Tracker

__all__ = ["Tracker", "assign_flows", "flow_features"]
