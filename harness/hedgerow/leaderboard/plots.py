"""The look that all plots share, and drawing one."""

import io
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from hedgerow.data.cache import staged, write_text
from hedgerow.leaderboard.document import Block, Plot, markdown
from hedgerow.progress import progress

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A user's name with two dollar signs is not a formula.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "legend.edgecolor": "0.6",
    "svg.fonttype": "none",
    "svg.hashsalt": "hedgerow",  # With no date either, the same plot gives the same bytes.
}


def render(plot: Plot, kind: str) -> bytes:
    """As `png` or `svg`."""
    image = io.BytesIO()
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=plot.inches, layout="constrained")
        # matplotlib's own wrapping parses formulas whatever the style says.
        figure.suptitle(textwrap.fill(plot.caption, int(11 * plot.inches[0])), fontsize=10)
        plot.draw(figure)
        unsigned = {"Software": None} if kind == "png" else {"Creator": None, "Date": None}
        figure.savefig(image, format=kind, dpi=120, metadata=unsigned)
    return image.getvalue()


def write_page(folder: Path, blocks: Iterable[Block]) -> None:
    """A README.md with its plots beside it."""
    blocks = list(blocks)
    plots = [block for block in blocks if isinstance(block, Plot)]
    with progress("Plots", len(plots), "plot") as bar:
        for plot in plots:
            with staged(folder / plot.file) as draft:
                draft.write_bytes(render(plot, "png"))
            bar.update()
    write_text(folder / "README.md", markdown(blocks))
