"""The machine on which something was timed. It names no host and no user."""

import os
import platform
import re
from functools import cache
from pathlib import Path
from typing import Self

import psutil

from hedgerow.contracts import Frozen


class Hardware(Frozen):
    """Times are compared only between equal profiles."""

    cpu: str
    cores: int
    memory_gb: int
    system: str

    @classmethod
    @cache
    def here(cls) -> Self:
        return cls(
            cpu=_cpu(),
            cores=os.cpu_count() or 1,
            memory_gb=round(psutil.virtual_memory().total / 2**30),
            system=f"{platform.system()} {platform.machine()}",
        )

    def __str__(self) -> str:
        return f"{self.cpu}, {self.cores} cores, {self.memory_gb} GB, {self.system}"


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    # Arm boards give a "Model" where x86 gives a "model name".
    found = re.search(r"^(?:model name|Model)\s*: (.+)$", text, re.MULTILINE)
    return found[1] if found else platform.processor() or platform.machine()
