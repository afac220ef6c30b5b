"""For plugin authors: a package to start from, and the checks that hold it to its contract.

import pytest
from hedgerow.testing import checks

@pytest.mark.parametrize("check", checks("my_model"), ids=str)
def test_contract(check):
    check()
"""

from hedgerow.testing.contract import Check, CheckFailed, check, checks

__all__ = ["Check", "CheckFailed", "check", "checks"]
