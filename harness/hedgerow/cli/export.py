from pathlib import Path
from typing import Annotated

import typer

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json, quiet


def export(
    suite: options.Suite = None,
    parts: options.Parts = None,
    dataset: options.Dataset = None,
    data: options.Data = None,
    task: options.Task = None,
    models: options.Models = None,
    protocol: options.Protocol = None,
    max_rows: options.MaxRows = None,
    int8: Annotated[bool, typer.Option("--int8", help="Quantise it, and score it again.")] = False,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The bundle's folder; for several, their parent.")
    ] = Path("bundles"),
    results: options.Out = options.RESULTS,
    json: options.Json = False,
) -> None:
    """Write a detector as a bundle for a device: ONNX, with its preprocessing inside."""
    with quiet():
        exports = hedgerow.export_bundles(
            suite,
            parts=parts,
            dataset=dataset,
            data=data,
            task=task,
            models=models,
            protocol=protocol,
            max_rows=max_rows,
            int8=int8,
            out=out,
            results=results,
        )
    if json:
        print_json(exports.bundles)
    else:
        print(exports)
    raise typer.Exit(int(exports.failed))
