"""Anyone's table. `leaks` finds what must be no feature, `timing` what orders the rows."""

from hedgerow_datasets.table.dataset import OwnTable

__all__ = ["OwnTable"]
