"""The traffic that `flows` and `detect` read."""

import signal
import sys
from pathlib import Path
from typing import IO, Annotated

from typer import Argument

Paths = Annotated[
    list[Path],
    Argument(
        metavar="PATH...", help="Captures, Zeek logs, tables or folders. - is a piped capture."
    ),
]


def sources(paths: list[Path]) -> list[Path | IO[bytes]]:
    if Path("-") in paths:
        # Ctrl-C stops tcpdump as well, which ends the pipe. Only a second one loses the flows.
        signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return [sys.stdin.buffer if str(path) == "-" else path for path in paths]
