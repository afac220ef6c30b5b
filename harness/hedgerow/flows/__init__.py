"""From a table of packets to one row of features for each flow."""

from hedgerow.flows.features import FARM_FLOW_FEATURES

__all__ = ["FARM_FLOW_FEATURES"]
