"""Reads from an SQL text which of its statements begin or end a transaction."""

from __future__ import annotations

BEGIN, COMMIT, ROLLBACK, OTHER = "begin", "commit", "rollback", "other"

_FIRST_WORDS = ("begin", "start", "commit", "end", "prepare", "rollback", "abort", "xa")
_QUOTED = r"""(?s)--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|`[^`]*`|(\$(?!\d)\w*\$).*?\1"""


def steps_of(text: str) -> list[str]:
    """One step for each statement, and two for one that ends a transaction `AND CHAIN`."""
    start = text[:64].lstrip().lower()
    if start[:1].isalpha() and not start.startswith(_FIRST_WORDS) and ";" not in text:
        return [OTHER]
    import re

    steps = []
    for statement in re.sub(_QUOTED, " ", text).split(";"):
        words = [word.lower() for word in statement.split(None, 5)[:5]]
        if words:
            steps += _steps_of_a_statement(words)
    return steps


def _steps_of_a_statement(words: list[str]) -> list[str]:
    if (words[0] == "begin" and "atomic" not in words) or words[:2] == ["start", "transaction"]:
        return [BEGIN]
    if words[0] in ("commit", "end") or words[:2] == ["prepare", "transaction"]:
        ending = COMMIT
    elif (words[0] in ("rollback", "abort") and "to" not in words) or words[:2] == ["xa", "rollback"]:
        ending = ROLLBACK
    else:
        return [OTHER]
    if "chain" in words and "no" not in words:
        return [ending, BEGIN]
    return [ending]


def from_the_first_ending(steps: list[str]) -> list[str]:
    for index, step in enumerate(steps):
        if step in (COMMIT, ROLLBACK):
            return steps[index:]
    return []
