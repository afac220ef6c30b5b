from typing import TYPE_CHECKING, Annotated

import typer

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json, quiet

if TYPE_CHECKING:
    from hedgerow.runner.suite import Overrides


def run(
    suite: options.Suite = None,
    parts: options.Parts = None,
    dataset: options.Dataset = None,
    data: options.Data = None,
    task: options.Task = None,
    models: options.Models = None,
    attacks: options.Attacks = None,
    protocol: options.Protocol = None,
    seeds: options.Seeds = None,
    max_rows: options.MaxRows = None,
    out: options.Out = options.RESULTS,
    force: Annotated[bool, typer.Option("--force", help="Run finished jobs again.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the jobs.")] = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Workers to share the cores. 0 uses none.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Fail a step that takes longer.")
    ] = None,
    memory: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Fail a step that uses more, as in 4GB.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
    ] = None,
    energy: Annotated[
        bool, typer.Option("--energy", help="Train each model once more, to meter kWh and CO2.")
    ] = False,
    country: Annotated[
        str | None, typer.Option(metavar="CODE", help="Reckon that CO2 by its grid, as in GBR.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Train and score detectors, and print their leaderboard."""
    overrides: Overrides = {
        "parts": parts,
        "dataset": dataset,
        "data": data,
        "task": task,
        "models": models,
        "attacks": attacks,
        "protocol": protocol,
        "seeds": seeds,
        "max_rows": max_rows,
    }
    if dry_run:
        with quiet():
            plan = hedgerow.plan(suite, out=out, force=force, **overrides)
        return print_json(plan.jobs) if json else print(plan)
    with quiet():
        report = hedgerow.run(
            suite,
            out=out,
            force=force,
            jobs=jobs,
            timeout=timeout,
            memory=memory,
            scheduler=scheduler,
            energy=energy,
            country=country,
            **overrides,
        )
    if json:
        print_json([result.summary() for result in report.results])
    else:
        print(report)
    raise typer.Exit(int(report.failed))
