"""The look that all plots share, and writing one to a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from hedgerow.data.cache import staged

_STYLE = {
    "text.parse_math": False,  # A user's name with two dollar signs is not a formula.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "legend.frameon": False,
}


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure, in inches, that is saved as a PNG when the block ends."""
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        drawn = Figure(figsize=(width, height), layout="constrained")
        yield drawn
        with staged(path) as draft:
            drawn.savefig(draft, format="png", dpi=130, metadata={"Software": None})
