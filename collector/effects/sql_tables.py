"""The tables that a statement of SQL reads."""

from collections.abc import Iterator
from dataclasses import dataclass

from collector.effects.sql_tokens import name_at
from collector.effects.statement import words

QUERIES = words("SELECT WITH VALUES TABLE FROM DECLARE PIVOT UNPIVOT SUMMARIZE")
_OF_ONE_TABLE = words("TABLE DESCRIBE DESC COPY PIVOT UNPIVOT SUMMARIZE")
_RESERVED_QUERIES = words("SELECT WITH VALUES TABLE FROM")
"""A table may have the name of any other."""
_JOINING_WRITES = words("UPDATE DELETE MERGE")
_BEFORE_A_TABLE = words("FROM JOIN STRAIGHT_JOIN USING TABLE")
_CLAUSES = _JOINING_WRITES | words(
    "SELECT INSERT VALUES SET WHERE GROUP HAVING WINDOW QUALIFY ORDER LIMIT OFFSET FETCH FOR RETURNING"
)


@dataclass
class _Level:
    """The whole statement, or what is in one pair of brackets."""

    is_query: bool
    """FROM is also a word of EXTRACT, TRIM, COPY and REVOKE."""
    clause: str = ""
    defining: str | None = None
    """The name that WITH is giving."""


class _OwnNames(dict[str | None, int]):
    """The names that WITH has given, each with the depth of the brackets within which it holds."""

    def give(self, name: str | None, depth: int) -> None:
        self.setdefault(name, depth)

    def leave(self, depth: int) -> None:
        while self and next(reversed(self.values())) >= depth:
            self.popitem()


def tables_read(tokens: list[str], upper: list[str], *, is_query: bool) -> list[str]:
    """Those of the outermost query come first. A function, such as `json_each(…)`, counts only in the first place."""
    if upper[0] in _OF_ONE_TABLE and is_query and "(" not in upper[:2] and _RESERVED_QUERIES.isdisjoint(upper[1:2]):
        places = [(0, 1), *table_places(tokens, upper, is_query=False)]
    elif _BEFORE_A_TABLE.isdisjoint(upper):
        return []
    else:
        places = sorted(table_places(tokens, upper, is_query))
    tables: list[str] = []
    for _, position in places:
        name = name_at(tokens, position)
        if name and not (tables and upper[position + 1 : position + 2] == ["("]):
            tables.append(name)
    return tables


def tables_searched(tokens: list[str]) -> list[str]:
    """In SQLite, `IN` may be followed by a table."""
    names = (name_at(tokens, position + 1) for position, word in enumerate(tokens) if word.upper() == "IN")
    return [name for name in names if name]


def table_places(tokens: list[str], upper: list[str], is_query: bool) -> Iterator[tuple[int, int]]:
    """The depth and the position of each table. The names that WITH gives are no tables."""
    levels, own_names = [_Level(is_query)], _OwnNames()
    is_table_due = False
    for position, word in enumerate(upper):
        level, before = levels[-1], upper[position - 1] if position else ""
        after = upper[position + 1 : position + 2]
        if is_table_due and (word in ("ONLY", "LATERAL") or ":" in (word, *after)):  # DuckDB has `alias: table`.
            continue
        if word == "(":  # Where a table is due, it holds a query or a join.
            levels.append(_Level(is_table_due, "FROM" if is_table_due else ""))
            continue
        if is_table_due and not (before == "(" and word in QUERIES):
            is_table_due = False
            if after == ["."] or name_at(tokens, position) not in own_names:
                yield len(levels), position
        elif word == ")" and len(levels) > 1:
            own_names.leave(len(levels))
            levels.pop()
        elif before != "." and after != [","]:  # Such a word is a name, even `window`.
            is_table_due = _leads_to_a_table(level, before, word)
            if level.clause == "WITH" and word == "RECURSIVE":
                level.clause = word
            if word in ("WITH", "RECURSIVE", ",") and level.clause in ("WITH", "RECURSIVE"):
                own_names.give(level.defining, len(levels))
                level.defining = name_at(tokens, position + 1)
            if level.clause != "WITH":  # Without RECURSIVE, a name in its own query is a table's.
                own_names.give(level.defining, len(levels))


def _leads_to_a_table(level: _Level, before: str, word: str) -> bool:
    """Also moves the level on to the clause that the word begins."""
    begins_query = before in ("", "(") and word in QUERIES
    if word == "SELECT" or begins_query or (word in _JOINING_WRITES and before in ("", "(", ")")):
        level.is_query = True
    if word in _CLAUSES or (word == "WITH" and (begins_query or level.clause in ("", "INSERT"))):
        level.clause = word
    if word == "TABLE" and (before == "AS" or (level.clause == "INSERT" and before not in ("INTO", "OVERWRITE"))):
        return True
    if not level.is_query:
        return False
    if word == "TABLE":
        return before in ("(", "UNION", "ALL", "EXCEPT", "INTERSECT")
    if word == "USING":
        opens_list = level.clause in ("DELETE", "MERGE")
    else:
        opens_list = word in _BEFORE_A_TABLE and before not in ("DISTINCT", "DELETE")
    if opens_list:
        level.clause = "FROM"
    return opens_list or (word == "," and level.clause == "FROM")
