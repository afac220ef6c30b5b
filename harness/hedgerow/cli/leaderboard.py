from pathlib import Path
from typing import Annotated, Literal

import typer

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import quiet

Format = Literal["terminal", "markdown", "html", "json", "csv", "latex"]


def leaderboard(
    folders: options.Folders = None,
    suite: options.Terms = None,
    dataset: options.Dataset = None,
    task: options.Task = None,
    format: Annotated[Format, typer.Option(help="What to print.")] = "terminal",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write every format, with plots, here.")
    ] = None,
    max_p99: options.MaxP99 = None,
    max_size: options.MaxSize = None,
    max_memory: options.MaxMemory = None,
    json: options.Json = False,
) -> None:
    """Merge and rank the results stored in some folders."""
    with quiet():
        report = hedgerow.rank(
            *folders or (),
            suite=suite,
            dataset=dataset,
            task=task,
            max_p99=max_p99,
            max_size=max_size,
            max_memory=max_memory,
        )
    if out:
        report.write(out)
    format = "json" if json else format
    print(report if format == "terminal" else getattr(report, format)().rstrip("\n"))
