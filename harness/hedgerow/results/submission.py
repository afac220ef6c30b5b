"""Results that were sent from outside. Test labels are public, so these prove nothing alone."""

import tomllib
from pathlib import Path

from pydantic import Field

from hedgerow.contracts import Frozen, InputError
from hedgerow.contracts.options import build

FILE = "submission.toml"
FOLDER = "submissions"


class Submission(Frozen):
    author: str = Field(min_length=1, max_length=200)
    licence: str = Field(min_length=1, max_length=200)
    source: str = Field(pattern=r"^https://\S+$", max_length=500)
    commit: str = Field(pattern=r"^[0-9a-f]{40}$")
    """A branch or a tag could be moved after the review."""


def submission_of(folder: Path) -> Submission | None:
    """Who sent the results in a folder, if it is, or lies in, a submission."""
    folders = [folder.absolute(), *folder.absolute().parents]
    for path in filter(Path.is_file, (each / FILE for each in folders)):
        try:
            return build(Submission, str(path), tomllib.loads(path.read_text("utf-8-sig")))
        except (tomllib.TOMLDecodeError, UnicodeError) as error:
            raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    if any(each.name == FOLDER and Path.cwd() in each.parents for each in folders):
        raise InputError(f"{folder} needs a {FILE} with its author, licence, source and commit.")
    return None
