"""Rules for realistic evasion: a flow's features, worked out again after its sender's changes."""

from hedgerow_datasets.evasion.cicflowmeter import CicFlowMeterRules
from hedgerow_datasets.evasion.flowmeter import FlowmeterRules

__all__ = ["CicFlowMeterRules", "FlowmeterRules"]
