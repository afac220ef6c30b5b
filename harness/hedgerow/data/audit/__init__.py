"""What is in a dataset, and what leaks."""

from hedgerow.data.audit.examine import examine
from hedgerow.data.audit.findings import Audit
from hedgerow.data.audit.report import report

__all__ = ["Audit", "examine", "report"]
