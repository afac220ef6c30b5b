from typing import Annotated

import typer

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json, quiet


def verify(
    folders: options.Folders = None,
    model: Annotated[str | None, typer.Option(help="Only this model's or policy's rows.")] = None,
    dataset: options.Dataset = None,
    data: options.Data = None,
    task: options.Task = None,
    suite: Annotated[str | None, typer.Option(help="A suite that says where the data is.")] = None,
    train: Annotated[
        bool, typer.Option(help="Train again. Without it, no model's code is run.")
    ] = True,
    out: options.Out = options.RESULTS,
    json: options.Json = False,
) -> None:
    """Check that stored rows follow from their predictions, and come out the same again."""
    with quiet():
        verdicts = hedgerow.verify(
            *folders or (),
            model=model,
            dataset=dataset,
            data=data,
            task=task,
            suite=suite,
            train=train,
            out=out,
        )
    if json:
        print_json(verdicts)
    else:
        print(*verdicts, sep="\n")
    raise typer.Exit(int(not all(verdict.passed for verdict in verdicts)))
