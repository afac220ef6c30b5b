import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hedgerow
from hedgerow.cli.output import print_json
from hedgerow.cli.sources import Paths, sources


def detect(
    bundle: Annotated[Path, Argument(help="A folder from `hedgerow export`.")],
    paths: Paths,
    window: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Cut flows this often.", show_default="as in training"),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Add the alerts to this file, and print the summary."),
    ] = None,
    json: Annotated[bool, Option("--json", help="With --out, print the summary as JSON.")] = False,
) -> None:
    """Print an alert, as a line of JSON, for each flow that a bundle calls an attack."""
    from hedgerow.leaderboard.alerts import describe

    summary = hedgerow.detect(bundle, *sources(paths), out=out or sys.stdout, window=window)
    if out and json:
        print_json(summary)
    else:
        print(describe(summary), file=sys.stdout if out else sys.stderr)
