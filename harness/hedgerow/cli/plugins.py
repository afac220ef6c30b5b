from itertools import groupby
from typing import Annotated

import typer

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json, quiet


def plugins(
    names: Annotated[
        list[str] | None, typer.Argument(help="Explain these plugins' options.")
    ] = None,
    json: options.Json = False,
) -> None:
    """List the installed plugins with their options, and any that failed to load."""
    with quiet():
        installed = hedgerow.plugins(*names or ())
    if json:
        return print_json(installed)
    for kind, group in groupby(installed, key=lambda plugin: plugin.kind):
        print(f"{kind.capitalize()} plugins")
        for plugin in group:
            print(plugin.describe(fully=bool(names)))
        print()
    if not names:
        print("`hedgerow plugins NAME` explains a plugin's options.")
    return None
