import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json, quiet


def audit(
    dataset: options.Dataset = None, data: options.Data = None, json: options.Json = False
) -> None:
    """Show what is in a dataset, and what leaks."""
    from hedgerow.data.audit import report

    with quiet():
        found = hedgerow.audit(dataset, data)
    if json:
        print_json(found)
    else:
        print(report(found))
