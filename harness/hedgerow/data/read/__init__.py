"""Files as people have them, to typed rows: find the files, then read the columns you want."""

from hedgerow.data.read.contents import Contents, read
from hedgerow.data.read.files import Files, find_files
from hedgerow.data.read.names import mend_dashes, plain
from hedgerow.data.read.sheet import Sheet
from hedgerow.data.read.survey import Column, survey
from hedgerow.data.read.times import midnight

__all__ = [
    "Column",
    "Contents",
    "Files",
    "Sheet",
    "find_files",
    "mend_dashes",
    "midnight",
    "plain",
    "read",
    "survey",
]
