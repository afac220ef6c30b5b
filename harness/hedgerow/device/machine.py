"""The state of the machine while it is timed."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

SYSTEM = Path("/sys")


def governor() -> str | None:
    found = set(_read("devices/system/cpu/cpu[0-9]*/cpufreq/scaling_governor"))
    return "+".join(sorted(found)) or None


def celsius() -> float | None:
    """The hottest sensor."""
    found = _read("class/thermal/thermal_zone*/temp") or _read("class/hwmon/hwmon*/temp*_input")
    return max((int(each) / 1000 for each in found), default=None)


def busy_seconds() -> float:
    """Of all cores, with what a virtual machine's host took from them."""
    times = psutil.cpu_times()._asdict()
    return float(
        sum(v for k, v in times.items() if k not in ("idle", "iowait", "guest", "guest_nice"))
    )


def peak_memory() -> int:
    """Of this process. The peak that `getrusage` gives would be its parent's, if that is higher."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return int(found[1]) * 1024
    return int(psutil.Process().memory_info().rss)


def _read(pattern: str) -> list[str]:
    found = []
    for path in SYSTEM.glob(pattern):
        with suppress(OSError):  # A sensor that is switched off cannot be read.
            found.append(path.read_bytes().decode().strip())
    return list(filter(None, found))
