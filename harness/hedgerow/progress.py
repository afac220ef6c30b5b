"""Progress bars and messages. Both go to standard error, which leaves the output to results."""

from __future__ import annotations

import sys
from typing import NoReturn

from tqdm import tqdm


def progress(what: str, total: int | None, unit: str) -> tqdm[NoReturn]:
    """A bar that shows once work has taken a while; in a log file, a plain line now and then."""
    scaled = total is None or total > 9999
    if sys.stderr.isatty():
        return tqdm(desc=what, total=total, unit=unit, unit_scale=scaled, leave=False, delay=1)
    return tqdm(
        desc=what,
        total=total,
        unit=unit,
        unit_scale=scaled,
        leave=False,
        delay=15,
        mininterval=15,
        position=0,
        bar_format="{desc}: {n_fmt}/{total_fmt} {unit} [{elapsed}<{remaining}{postfix}]\n",
    )


def say(message: str) -> None:
    """Tell the user something, without tearing a bar."""
    tqdm.write(message, file=sys.stderr)
