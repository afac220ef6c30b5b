"""Progress bars and messages. Both go to standard error, which leaves the output to results."""

from __future__ import annotations

import io
import sys
from threading import RLock
from typing import NoReturn

from tqdm import tqdm

# tqdm's own lock is a semaphore between processes, which a killed worker would leak.
tqdm.set_lock(RLock())


class _Lines(io.StringIO):
    """A log file cannot redraw a bar, so each drawing becomes a line."""

    def write(self, text: str) -> int:
        if text.strip():
            print(text.strip(), file=sys.stderr)
        return len(text)


def progress(what: str, total: int | None, unit: str) -> tqdm[NoReturn]:
    """A bar that shows once work has taken a while; in a log file, a plain line now and then."""
    live = sys.stderr.isatty()
    return tqdm(
        desc=what,
        total=total,
        unit=unit,
        unit_scale=total is None or total > 9999,
        leave=False,
        file=sys.stderr if live else _Lines(),
        delay=1 if live else 15,
        mininterval=0.1 if live else 15,
        position=None if live else 0,
        ncols=None if live else 0,
    )


def say(message: str) -> None:
    """Tell the user something, without tearing a bar."""
    tqdm.write(message, file=sys.stderr)
