"""The ways in which work stops short."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user's input is wrong. The message is one line: what, where, and what to do."""


class Unsupported(Exception):
    """A plugin cannot do this job. It is skipped, and the message is shown as the reason."""


class ContractError(Exception):
    """A plugin gave something that its contract forbids. Its job fails."""


class JobFailed(Exception):
    """A command cannot go on, because a job or a check that it needs has failed."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The sentence that ends the message about a mistyped name."""
    known = {choice.casefold(): choice for choice in sorted(choices)}
    if close := get_close_matches(word.casefold(), known, n=1):
        return f"Did you mean {known[close[0]]!r}?"
    if not known:
        return "There are none."
    names = list(known.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if names[30:] else '.'}"
