from typing import Annotated

import typer

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json

Name = Annotated[str, typer.Argument(help="A model, as the board names it.")]


def compare(
    a: Name,
    b: Name,
    dataset: options.Dataset = None,
    task: options.Task = None,
    out: options.Out = options.RESULTS,
    json: options.Json = False,
) -> None:
    """Test whether one model really beats another, from stored results."""
    comparisons = hedgerow.compare(a, b, out=out, dataset=dataset, task=task)
    if json:
        print_json(comparisons)
    else:
        print(*comparisons, sep="\n\n")
