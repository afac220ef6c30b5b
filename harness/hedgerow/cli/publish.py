from pathlib import Path
from typing import Annotated

import typer

import hedgerow
from hedgerow.cli import options


def publish(
    folders: options.Folders = None,
    suite: options.Terms = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of releases.")] = Path(
        "leaderboards"
    ),
    drop_stale: Annotated[
        bool, typer.Option("--drop-stale", help="Leave out stale rows that were not run again.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only check the releases against their results.")
    ] = False,
    withdraw: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Only withdraw its rows, with --reason.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Why they are withdrawn.")] = "",
    dataset: options.Dataset = None,
    task: options.Task = None,
) -> None:
    """Cut a numbered release of the boards, check the releases, or withdraw a row."""
    if check:
        faults = hedgerow.check_releases(out)
        print(*faults or ["Every release agrees with its results."], sep="\n")
        raise typer.Exit(int(bool(faults)))
    if withdraw:
        for erratum in hedgerow.withdraw(withdraw, reason, dataset=dataset, task=task, out=out):
            print(f"Withdrew {erratum.model} on {erratum.board}.")
    elif reason or dataset or task:
        raise typer.BadParameter("--reason, --dataset and --task go with --withdraw.")
    else:
        print(hedgerow.publish(*folders or (), suite=suite, out=out, drop_stale=drop_stale))
