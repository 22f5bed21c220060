"""The writes that SQL takes back, by a rollback of their transaction or to a savepoint."""

from collections.abc import Iterator, Sequence

from collector.effects.sql_text import read_statement
from collector.effects.sql_tokens import name_at, statements_in
from collector.effects.statement import Access

Write = tuple[int, str | None, str | None]
"""The number of a text, with the operation and the table of one of its writes."""
_Mark = tuple[str | None, int]
"""A savepoint's name, or None for the start of the transaction, and how many writes there were by then."""


def taken_back(texts: Sequence[str], system: str, *, in_a_transaction: bool) -> set[Write]:
    """Of texts that one connection sent in this order. A write that a text also made and kept is not among them."""
    made: list[Write] = []
    lost: set[Write] = set()
    # PostgreSQL runs the statements of one text as one transaction.
    marks: list[_Mark] = [(None, 0)] if in_a_transaction or system == "postgresql" else []
    for number, tokens in _numbered_statements(texts, system):
        verb = tokens[0].upper()
        is_named = verb in ("SAVEPOINT", "RELEASE") or "TO" in map(str.upper, tokens)
        name = name_at(tokens, len(tokens) - 1) if is_named else None
        if verb == "SAVEPOINT" or (verb in ("BEGIN", "START") and not marks):
            marks.append((name, len(made)))
        elif verb in ("ROLLBACK", "ABORT", "RELEASE") and (place := _last_place(marks, name)) is not None:
            if verb != "RELEASE":
                lost.update(made[marks[place][1] :])
                del made[marks[place][1] :]
            stays = verb != "RELEASE" and name is not None
            del marks[place + stays :]
        elif verb in ("COMMIT", "END"):
            marks.clear()
        found = read_statement(tokens, system)
        made += [(number, each.operation, each.target) for each in found if each.access == Access.WRITE]
    return lost.difference(made)


def _last_place(marks: list[_Mark], name: str | None) -> int | None:
    """A name that is given again hides the earlier savepoint until it is released."""
    return next((place for place in reversed(range(len(marks))) if marks[place][0] == name), None)


def _numbered_statements(texts: Sequence[str], system: str) -> Iterator[tuple[int, list[str]]]:
    for number, text in enumerate(texts):
        for tokens in statements_in(text, system):
            yield number, tokens
