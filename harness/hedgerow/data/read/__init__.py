"""Files as people have them, to typed rows: find the files, then read the columns you want."""

from hedgerow.data.read.contents import Contents, read
from hedgerow.data.read.files import Files, find_files
from hedgerow.data.read.names import mend_dashes, plain
from hedgerow.data.read.sheet import Sheet

__all__ = ["Contents", "Files", "Sheet", "find_files", "mend_dashes", "plain", "read"]
