from pathlib import Path
from typing import Annotated

from typer import Option

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json
from hedgerow.cli.sources import Paths, sources


def flows(
    paths: Paths,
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
    written = hedgerow.extract(*sources(paths), out=out, window=window, labels=labels)
    if json:
        print_json(written)
    else:
        print(written)
