"""Which of its tables an UPDATE or a DELETE changes, where it joins several or names one by an alias."""

from collections.abc import Iterator, Sequence

from collector.effects.sql_tables import table_places
from collector.effects.sql_tokens import end_of_name, name_at, qualifier_at
from collector.effects.statement import words

_AFTER_A_TABLE = words(
    "SET WHERE USING FROM RETURNING OUTPUT ORDER LIMIT ON JOIN LEFT RIGHT INNER CROSS FULL NATURAL STRAIGHT_JOIN"
    " PARTITION USE FORCE IGNORE WITH INDEXED NOT"
)
_MODIFIERS = words("LOW_PRIORITY QUICK IGNORE")
_AFTER_ASSIGNMENTS = words("WHERE FROM RETURNING OUTPUT ORDER LIMIT")


def changed_tables(tokens: list[str], upper: list[str], listed: Sequence[int]) -> list[str | None]:
    """`listed` are the positions of the tables that it may change. Where it does not say which, that is not known."""
    places = [*listed, *(position for depth, position in table_places(tokens, upper, False) if depth == 1)]
    tables = {_known_as(tokens, upper, position): name_at(tokens, position) for position in places}
    names = list(_assigned_to(tokens, upper) if upper[0] == "UPDATE" else _before_from(tokens, upper))
    if names and tables.keys() >= set(names):
        return [tables[name] for name in names]
    if upper[0] == "UPDATE" and len(listed) > 1:
        return [tables.get(name) for name in names] or [None]
    return [tables[_known_as(tokens, upper, position)] for position in listed]


def _known_as(tokens: list[str], upper: list[str], position: int) -> str | None:
    """The alias of the table that stands here, or else its name."""
    after = end_of_name(upper, position) + 1
    after += upper[after : after + 1] == ["AS"]
    has_alias = _AFTER_A_TABLE.isdisjoint(upper[after : after + 1])
    return (has_alias and name_at(tokens, after)) or name_at(tokens, position)


def _before_from(tokens: list[str], upper: list[str]) -> Iterator[str | None]:
    """As in `DELETE a, b FROM …`."""
    for position in range(1, upper.index("FROM") if "FROM" in upper else 0):
        if upper[position] not in _MODIFIERS and upper[position] not in (",", ".", "*"):
            yield name_at(tokens[position : position + 1], 0)


def _assigned_to(tokens: list[str], upper: list[str]) -> Iterator[str | None]:
    """What stands before the column of each assignment, as in `SET a.n = 1`, or an empty text where nothing does."""
    depth = 0
    for position in range(upper.index("SET") if "SET" in upper else len(upper), len(upper) - 1):
        word = upper[position]
        depth += (word == "(") - (word == ")")
        if depth < 0 or (depth == 0 and word in _AFTER_ASSIGNMENTS and upper[position - 1] != "DISTINCT"):
            return
        if depth == 0 and word in ("SET", ","):
            yield qualifier_at(tokens, position + 1) or ""
