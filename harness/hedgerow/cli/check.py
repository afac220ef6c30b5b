from typing import Annotated

import typer

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json, quiet


def check(
    name: Annotated[str, typer.Argument(metavar="NAME[:OPTIONS]", help="An installed plugin.")],
    data: options.Data = None,
    json: options.Json = False,
) -> None:
    """Hold a plugin to its contract, and say how to fix what fails."""
    with quiet():
        findings = hedgerow.check(name, data)
    if json:
        print_json(findings)
    else:
        print(*findings, sep="\n")
    raise typer.Exit(int(any(finding.status == "failed" for finding in findings)))
