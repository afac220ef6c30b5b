import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json, quiet


def explain(
    suite: options.Suite = None,
    parts: options.Parts = None,
    dataset: options.Dataset = None,
    data: options.Data = None,
    task: options.Task = None,
    models: options.Models = None,
    protocol: options.Protocol = None,
    max_rows: options.MaxRows = None,
    out: options.Out = options.RESULTS,
    json: options.Json = False,
) -> None:
    """Show which features drive a detector, and why it confuses some classes."""
    with quiet():
        explained = hedgerow.explain(
            suite,
            parts=parts,
            dataset=dataset,
            data=data,
            task=task,
            models=models,
            protocol=protocol,
            max_rows=max_rows,
            out=out,
        )
    if json:
        print_json(explained)
    else:
        print(*explained, sep="\n\n")
