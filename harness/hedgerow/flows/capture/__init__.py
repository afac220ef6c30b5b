"""From a capture's bytes to flows: find its records, decode their headers, and track them."""

from hedgerow.flows.capture.reading import capture_flows
from hedgerow.flows.capture.records import is_capture

__all__ = ["capture_flows", "is_capture"]
