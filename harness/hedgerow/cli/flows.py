import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json


def flows(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="PATH...", help="Captures, Zeek logs or folders. - reads a piped capture."
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The .parquet or .csv file to write.")],
    window: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Cut flows this often. By default they end as Zeek's do."),
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file of rules that label the flows.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Turn captures or Zeek logs into a labelled table of flows."""
    sources = [sys.stdin.buffer if str(path) == "-" else path for path in paths]
    if Path("-") in paths:
        # Ctrl-C stops tcpdump as well, which ends the pipe. Only a second one loses the flows.
        signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, signal.SIG_DFL))
    written = hedgerow.extract(*sources, out=out, window=window, labels=labels)
    if json:
        print_json(written)
    else:
        print(written)
