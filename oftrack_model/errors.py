"""The one kind of error that a user is meant to read."""

import difflib
from collections.abc import Iterable


class OFTrackError(Exception):
    """Bad input or a missing prerequisite. The message is one line, and names the cause."""


def unknown(kind: str, name: str, known: Iterable[str]) -> OFTrackError:
    """The error for a misspelt name, with the nearest known name, or else all of them."""
    known = list(known)
    spellings = {each.lower(): each for each in known}
    near = [spellings[each] for each in difflib.get_close_matches(name.lower(), spellings, n=1)]
    hint = f"did you mean '{near[0]}'?" if near else f"choose from: {', '.join(known)}"
    return OFTrackError(f"unknown {kind} '{name}'; {hint}")
