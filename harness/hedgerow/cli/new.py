import shlex
from pathlib import Path
from typing import Annotated

import typer

import hedgerow


def new(
    kind: Annotated[str, typer.Argument(help="dataset, model, attack or recovery.")],
    name: Annotated[str, typer.Argument(help="Its name on the board, as in my_net.")],
    framework: Annotated[
        str | None,
        typer.Option(metavar="flax|sklearn|torch", help="For a model.", show_default="flax"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write it.", show_default="NAME")
    ] = None,
) -> None:
    """Start a plugin package that works as it stands."""
    folder = hedgerow.new(kind, name, framework=framework, out=out).absolute()
    print(f"Wrote {folder}. Next:")
    print(f"  pip install -e {shlex.quote(str(folder))}\n  hedgerow check {name}")
