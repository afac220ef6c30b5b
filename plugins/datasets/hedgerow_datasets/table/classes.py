"""A table's labels: their spelling, and which of them are benign."""

import unicodedata
from collections.abc import Collection
from difflib import get_close_matches

from hedgerow.contracts import InputError, suggestion
from hedgerow.data.clean import fold
from hedgerow.data.read import mend_dashes

_USUAL = {"benign", "normal", "normal.", "normal traffic", "benign traffic", "benigntraffic"}
_YES_OR_NO = {"0": "1", "false": "true", "no": "yes"}


def spelling(label: str) -> str:
    mended = mend_dashes(label)
    if "\ufffd" in mended:
        raise InputError(f"The label {mended!r} is not UTF-8 text. Save the file as CSV UTF-8.")
    return mended


def benign_classes(labels: Collection[str], named: tuple[str, ...]) -> set[str]:
    """The labels that the user named as benign or, with none named, those that usually are."""
    classes = {label: _key(label) for label in labels}
    wanted = set(map(_key, named)) or _usual(set(classes.values()))
    return {label for label, key in classes.items() if key in wanted}


def check_benign(labels: Collection[str], named: tuple[str, ...]) -> None:
    """A mistyped name would turn the benign rows into attacks."""
    known = set(map(_key, labels))
    for name in named:
        key = _key(name)
        # A usual name, with nothing like it here, is no slip: the table has attacks only.
        absent = key in _USUAL and not _usual(known) and not get_close_matches(key, known, 1, 0.75)
        if key not in known and not absent:
            raise InputError(f"No row has the benign class {name!r}. {suggestion(name, labels)}")


def _key(label: str) -> str:
    return fold(unicodedata.normalize("NFC", spelling(label)))


def _usual(known: set[str]) -> set[str]:
    # Among several codes, 0 may be any class.
    return known & (_USUAL | {no for no, yes in _YES_OR_NO.items() if known <= {no, yes}})
