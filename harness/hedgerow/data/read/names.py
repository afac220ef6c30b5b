"""The spellings of a column's or a class's name that mean the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# An en dash from Windows-1252, as it looks after each wrong way of decoding it.
_DASH = re.compile(r" (?:[\x96\ufffd\u2013\u2014?]|\xef\xbf\xbd|\xc2\x96|\xe2\u20ac\u201c) ")
_PATTERN = re.compile(r"^(\*|\^.*\$)$")


def plain(name: str) -> str:
    """The form in which names are compared: no case, padding or choice of word divider."""
    return re.sub(r"[\s_./\ufeff]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def mend_dashes(label: str) -> str:
    """The label with a hyphen for a dash between words, however the dash was garbled."""
    return _DASH.sub(" - ", " ".join(label.split()))


def distinct_names(cells: Iterable[str]) -> tuple[str, ...]:
    """A header's names, with blank and repeated ones named as pandas would have saved them."""
    names: dict[str, str] = {}
    copies: Counter[str] = Counter()
    for place, cell in enumerate(cells):
        # Polars takes a name such as `*` or `^a$` for a pattern, so those go in brackets.
        name = first = _PATTERN.sub(r"[\g<0>]", " ".join(cell.split())) or f"Unnamed: {place}"
        while plain(name) in names:
            copies[first] += 1
            name = f"{first}.{copies[first]}"
        names[plain(name)] = name
    return tuple(names.values())
