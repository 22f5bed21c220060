"""The routines that a statement of SQL calls, and that may write: all but those that a database is known to come with.

Those are in `sql_functions.json`, which `tools/write_sql_functions.py` writes.
"""

import json
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from collector.effects.sql_tables import table_places
from collector.effects.sql_targets import ROW_WRITES
from collector.effects.sql_tokens import end_of_name, name_at, qualifier_at
from collector.effects.statement import words

TABLE = Path(__file__).with_name("sql_functions.json")

EMBEDDED_SYSTEMS = ("sqlite", "duckdb")
"""They run in the program, so they have no server and no stored routines."""
_LISTS = {"postgresql": ("postgresql", "extensions"), "mysql": ("mysql",), "mariadb": ("mysql",)}
_UNNAMED_SYSTEMS = ("", "other_sql")

FILE_WRITING_FUNCTIONS = words("WRITEFILE ENABLE_LOGGING")
"""Those of SQLite and DuckDB."""
_WRITING_FUNCTIONS = FILE_WRITING_FUNCTIONS | words(
    "NEXTVAL SETVAL PG_NOTIFY PG_TERMINATE_BACKEND PG_CANCEL_BACKEND LO_CREATE LO_CREAT LO_IMPORT LO_EXPORT LO_UNLINK"
    " LO_PUT LO_FROM_BYTEA LOWRITE CHECKPOINT FORCE_CHECKPOINT"
)
_RUNNING_A_TEXT = words(
    "QUERY QUERY_TABLE JSON_EXECUTE_SERIALIZED_SQL POSTGRES_QUERY POSTGRES_EXECUTE MYSQL_QUERY MYSQL_EXECUTE"
    " SQLITE_QUERY"
)
"""DuckDB's, whose argument is a statement or names a table."""
_OF_ANY_SYSTEM = words(
    "BY SET SETS CUBE ROLLUP OVER FILTER CONFLICT MATERIALIZED VARYING ZONE ESCAPE VALUE AGAINST COLUMNS OF OPERATOR"
    " REPEATABLE EXPLAIN COPY FIRST NEXT PASSING INDEX KEY ANY SOME ROW ARRAY TOP"
    " RETURNING OVERLAPS SECOND LAST SQL_NO_CACHE SYSTEM BERNOULLI SYSTEM_ROWS SYSTEM_TIME"
    " GETDATE SCOPE_IDENTITY OPENJSON STRING_SPLIT HAS_PERMS_BY_NAME HAS_DBACCESS GENERATE_UUID"
)
"""The words of syntax that no server reserves, and the functions that clients of other systems call as they connect."""
_BEFORE_A_LIST_OF_COLUMNS = words(
    "AS INTO INSERT IGNORE REPLACE COPY TABLE EXISTS REFERENCES WITH RECURSIVE ORDINALITY"
)
"""A name that follows one of these is that of a table, an alias or a type."""


def routines_called(tokens: list[str], upper: list[str], system: str) -> list[str]:
    """The functions that are known to write, and those that are not known to leave everything as it is."""
    found = ["pragma_optimize"] if "PRAGMA_OPTIMIZE" in upper else []  # the one pragma that writes as a table
    if not {(".", "NEXTVAL"), ("NEXT", "VALUE")}.isdisjoint(pairwise(upper)):
        found.append("nextval")
    if "(" not in upper:
        return found
    as_tables = {position for _, position in table_places(tokens, upper, is_query=True)}
    ends_of_tables = {end_of_name(upper, position) for position in as_tables}
    # Where the built-ins are not listed, only a function that the statement is there to call is suspect.
    has_a_table = upper[0] in ROW_WRITES or any(upper[end + 1 : end + 2] != ["("] for end in ends_of_tables)
    is_any_suspect = system in _LISTS or system in _UNNAMED_SYSTEMS or not has_a_table
    for start, end in _names_before_brackets(upper):
        name = name_at(tokens, end)
        if not name or (start not in as_tables and _names_no_function(upper, start, ends_of_tables)):
            continue
        if upper[end] in _WRITING_FUNCTIONS or (system == "duckdb" and upper[end] in _RUNNING_A_TEXT):
            found.append(name)
        elif system not in EMBEDDED_SYSTEMS and (is_any_suspect or start in as_tables):
            schema = qualifier_at(tokens, start)
            if name.lower() not in _built_in(system, schema):
                found.append(name)
    return found


def is_a_built_in_write(name: str) -> bool:
    """Whether a routine that writes is one whose name says all that it changes."""
    return name.upper() in _WRITING_FUNCTIONS


def _names_before_brackets(upper: list[str]) -> Iterator[tuple[int, int]]:
    """The positions of the first and last part of each. The alias of a bracket is left out, and so is a WITH's name."""
    openings: list[int] = []
    opening_of_last = 0
    found: dict[int, int] = {}
    for position, word in enumerate(upper):
        if word == "(":
            start = position - 1
            while start > 1 and upper[start - 1] == ".":
                start -= 2
            is_an_alias = upper[start - 1] == ")" and upper[opening_of_last - 2] != "DISTINCT"
            if start > 0 and not is_an_alias:
                found[position - 1] = start
            openings.append(position)
        elif word == ")" and openings:
            opening_of_last = openings.pop()
            if _begins_a_named_query(upper[position + 1 : position + 4]):
                found.pop(opening_of_last - 1, None)
    return ((start, end) for end, start in found.items())


def _begins_a_named_query(following: list[str]) -> bool:
    """`AS (a int)`, after a function, gives the columns of its result."""
    if following[:2] == ["AS", "("]:
        return following[-1] in ("(", "SELECT", "VALUES", "TABLE", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE")
    return following[:2] in (["AS", "NOT"], ["AS", "MATERIALIZED"])


def _names_no_function(upper: list[str], start: int, ends_of_tables: set[int]) -> bool:
    return upper[start - 1] in _BEFORE_A_LIST_OF_COLUMNS or start - 1 in ends_of_tables or upper[start][0] == ":"


def _built_in(system: str, schema: str | None) -> frozenset[str]:
    """For a system that is not listed, those of all that are."""
    if schema in (None, "pg_catalog", "information_schema"):
        return _listed(*_LISTS.get(system, ("postgresql", "extensions", "mysql", "sqlite")))
    return _listed("extensions") if schema in ("public", "extensions") else frozenset()


@cache
def _listed(*lists: str) -> frozenset[str]:
    table = json.loads(TABLE.read_text())
    return frozenset(map(str.lower, _OF_ANY_SYSTEM)).union(*(table[name] for name in lists))
