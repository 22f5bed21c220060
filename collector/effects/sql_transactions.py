"""The writes that SQL takes back, by a rollback of their transaction or to a savepoint."""

from collections.abc import Iterator, Sequence

from collector.effects.sql_text import read_statement
from collector.effects.sql_tokens import name_at, statements_in
from collector.effects.statement import Access

Write = tuple[int, str | None, str | None]
"""The number of a text, with the operation and the table of one of its writes."""


def taken_back(texts: Sequence[str], system: str, *, in_a_transaction: bool) -> set[Write]:
    """Of texts that one connection sent in this order. A write that a text also made and kept is not among them."""
    made: list[Write] = []
    lost: set[Write] = set()
    marks: dict[str | None, int] = {None: 0} if in_a_transaction else {}
    """How many writes there were at each savepoint, and under None as the transaction began."""
    for number, tokens in _numbered_statements(texts, system):
        verb = tokens[0].upper()
        name = name_at(tokens, len(tokens) - 1) if verb == "SAVEPOINT" or "TO" in map(str.upper, tokens) else None
        if verb in ("BEGIN", "START"):
            marks.setdefault(None, len(made))
        elif verb == "SAVEPOINT":
            marks[name] = len(made)
        elif verb in ("ROLLBACK", "ABORT") and name in marks:
            lost.update(made[marks[name] :])
            del made[marks[name] :]
        if verb in ("COMMIT", "END") or (verb in ("ROLLBACK", "ABORT") and name is None):
            marks.clear()
        found = read_statement(tokens, system)
        made += [(number, each.operation, each.target) for each in found if each.access == Access.WRITE]
    return lost.difference(made)


def _numbered_statements(texts: Sequence[str], system: str) -> Iterator[tuple[int, list[str]]]:
    for number, text in enumerate(texts):
        for tokens in statements_in(text, system):
            yield number, tokens
