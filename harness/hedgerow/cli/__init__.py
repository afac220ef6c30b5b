"""The `hedgerow` command. Each file here is a thin call into the function of the same name."""

import atexit
import gc
import io
import sys
from importlib import metadata
from typing import Annotated

import typer

import hedgerow
from hedgerow.cli import (
    audit,
    check,
    compare,
    detect,
    explain,
    export,
    flows,
    latency,
    leaderboard,
    new,
    plugins,
    publish,
    recover,
    run,
    verify,
)

ON_DEVICE = ("latency", "flows", "detect")

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(run.run)
app.command()(plugins.plugins)
app.command()(audit.audit)
app.command()(compare.compare)
app.command()(explain.explain)
app.command()(leaderboard.leaderboard)
app.command()(publish.publish)
app.command()(verify.verify)
app.command()(new.new)
app.command()(check.check)
app.command()(recover.recover)
app.command()(export.export)
app.command()(latency.latency)
app.command()(flows.flows)
app.command()(detect.detect)


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Benchmark intrusion detectors for agricultural IoT. Start with `hedgerow run`."""
    if version or not context.invoked_subcommand:
        print(f"hedgerow {metadata.version('hedgerow')}" if version else context.get_help())
        raise typer.Exit
    command = context.invoked_subcommand
    if command not in ON_DEVICE and metadata.version("hedgerow").endswith("+device"):
        raise hedgerow.InputError(
            f"This is the device install, and `{command}` needs the full one: in a clone of "
            "Hedgerow and a new environment, run pip install -e '.[export]'."
        )


def main(arguments: list[str] | None = None) -> int:
    """The exit status: 0 if all went well, 1 if a job failed, 2 for bad input."""
    # Thousands of records stay alive for a board, and every collection would walk them all.
    gc.set_threshold(100_000)
    # The collection at exit would take most of a second once JAX is imported.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return app(arguments, prog_name="hedgerow", standalone_mode=False) or 0
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    except (hedgerow.InputError, OSError) as error:
        message, status = str(error), 2
    except hedgerow.JobFailed as error:
        message, status = str(error), 1
    print("hedgerow:", *message.split(), file=sys.stderr)
    return status
