from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hedgerow
from hedgerow.cli import options
from hedgerow.cli.output import print_json, quiet


def latency(
    bundles: Annotated[list[Path], Argument(help="Bundles, or folders of them.")],
    threads: Annotated[
        list[int] | None, Option(metavar="N", help="Threads to use. Repeatable.", show_default="1")
    ] = None,
    batches: Annotated[
        list[int] | None,
        Option("--batch", metavar="N", help="Rows in a batch. Repeatable.", show_default="32, 256"),
    ] = None,
    provider: Annotated[
        str | None, Option(help="ONNX Runtime's provider, as in cuda.", show_default="cpu")
    ] = None,
    seconds: Annotated[
        float | None, Option(help="How long single rows are timed for.", show_default="3")
    ] = None,
    profile: Annotated[str | None, Option(help="A name for this device, for the board.")] = None,
    max_p99: options.MaxP99 = None,
    max_size: options.MaxSize = None,
    max_memory: options.MaxMemory = None,
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Earlier --json output, not to fall behind.")
    ] = None,
    tolerance: Annotated[
        float | None, Option(help="The slowdown that --baseline lets pass.", show_default="0.12")
    ] = None,
    out: options.Out = options.RESULTS,
    json: options.Json = False,
) -> None:
    """Check and time bundles on this machine. Over a limit or the baseline, exit with 1."""
    with quiet():
        report = hedgerow.latency(
            *bundles,
            threads=threads,
            batches=batches,
            provider=provider,
            seconds=seconds,
            profile=profile,
            max_p99=max_p99,
            max_size=max_size,
            max_memory=max_memory,
            baseline=baseline,
            tolerance=tolerance,
            out=out,
        )
    if json:
        print_json(report.results)
    else:
        print(report)
    raise typer.Exit(int(report.failed))
