from pathlib import Path
from typing import Annotated

import typer

import hedgerow


def leaderboard(
    folders: Annotated[list[Path] | None, typer.Argument(show_default="results")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
) -> None:
    """Rank all the results stored in some folders."""
    report = hedgerow.rank(*folders or ())
    print(report.markdown() if markdown else report)
