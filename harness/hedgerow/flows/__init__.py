"""From a table of packets to one row of features for each flow.

`flow_features(assign_flows(packets, window=5))` gives Farm-Flow's features.
"""

from hedgerow.flows.assign import assign_flows
from hedgerow.flows.features import ENDPOINTS, FARM_FLOW_FEATURES, flow_features
from hedgerow.flows.packets import PACKETS, Flag

__all__ = ["ENDPOINTS", "FARM_FLOW_FEATURES", "PACKETS", "Flag", "assign_flows", "flow_features"]
