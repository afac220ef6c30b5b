from typing import Annotated

import typer

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json, quiet

Scenarios = Annotated[
    list[str] | None,
    typer.Option(
        "--scenario",
        metavar="field|paper[:OPTIONS]",
        help="A scenario, as in field:damage=3. Repeatable.",
        show_default="field",
    ),
]
Policies = Annotated[
    list[str] | None,
    typer.Option("--policy", metavar="NAME[:OPTIONS]", help="A recovery policy. Repeatable."),
]


def recover(
    scenarios: Scenarios = None,
    policies: Policies = None,
    dataset: options.Dataset = None,
    data: options.Data = None,
    task: options.Task = None,
    models: options.Models = None,
    protocol: options.Protocol = None,
    max_rows: options.MaxRows = None,
    out: options.Out = options.RESULTS,
    json: options.Json = False,
) -> None:
    """Score recovery policies on a simulated node.

    With --dataset and --model, real detectors' scores drive it, and the board ranks each detector
    with each policy.
    """
    with quiet():
        report = hedgerow.recover(
            scenarios=scenarios,
            policies=policies,
            dataset=dataset,
            data=data,
            task=task,
            models=models,
            protocol=protocol,
            max_rows=max_rows,
            out=out,
        )
    if json:
        print_json([result.summary() for result in report.results])
    else:
        print(report)
    raise typer.Exit(int(report.failed))
