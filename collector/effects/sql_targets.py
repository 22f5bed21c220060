"""The tables that a write of SQL changes. None stands for one that the text does not name."""

from collections.abc import Iterator
from itertools import pairwise

from collector.effects.sql_joined_writes import changed_tables
from collector.effects.sql_tokens import name_at
from collector.effects.statement import words

A_FILE = "{file}"
"""The target of a statement that puts rows into a file."""
ROW_WRITES = words("INSERT UPDATE DELETE MERGE REPLACE UPSERT")
_UPKEEP = words("VACUUM ANALYZE OPTIMIZE")
_BEFORE_ROWS = words(
    "INTO FROM OR REPLACE IGNORE ABORT FAIL ROLLBACK ONLY LOW_PRIORITY HIGH_PRIORITY DELAYED QUICK OVERWRITE TABLE"
)
_BEFORE_UPKEEP = words("FULL FREEZE VERBOSE ANALYZE ANALYSE LOCAL NO_WRITE_TO_BINLOG TABLE ONLY")
_KINDS = words("TABLE VIEW INDEX TRIGGER SEQUENCE SCHEMA DATABASE FUNCTION PROCEDURE EXTENSION TYPE")
_BEFORE_A_TARGET = (
    _BEFORE_ROWS | _KINDS | words("TEMP TEMPORARY UNLOGGED VIRTUAL MATERIALIZED UNIQUE CONCURRENTLY IF NOT EXISTS")
)
_WITH_TABLE_LISTS = _UPKEEP | words("TRUNCATE DROP UPDATE DELETE RENAME GRANT REVOKE")
_AFTER_A_TABLE_LIST = words("SET WHERE USING RETURNING OUTPUT ORDER LIMIT SELECT")
_BEFORE_A_SECOND_TABLE = (
    ("RENAME", "TO"),
    ("RENAME", "AS"),
    ("ATTACH", "PARTITION"),
    ("DETACH", "PARTITION"),
    ("WITH", "TABLE"),
)


def targets_of(tokens: list[str], upper: list[str]) -> list[str | None]:
    """Of the write that the tokens begin with."""
    if destination := copied_to(upper):
        return [None if destination == "PROGRAM" else A_FILE]
    verb, position = upper[0], _first_target(upper)
    if not _names_its_target(upper, position):
        return [None]
    listed = [position, *_further_tables(upper, position)] if verb in _WITH_TABLE_LISTS else [position]
    if verb in ("UPDATE", "DELETE"):
        return changed_tables(tokens, upper, listed)
    targets = [name_at(tokens, each) for each in listed]
    if verb == "ALTER":
        targets += [name_at(tokens, n + 2) for n, pair in enumerate(pairwise(upper)) if pair in _BEFORE_A_SECOND_TABLE]
    if _reaches_unnamed_tables(upper):
        targets.append(None)
    return targets


def joined_to(tokens: list[str], upper: list[str]) -> list[str | None]:
    """The tables of an UPDATE that lists several, be they changed or not."""
    if upper[0] != "UPDATE":
        return []
    first = _first_target(upper)
    further = list(_further_tables(upper, first))
    return [name_at(tokens, position) for position in (first, *further)] if further else []


def copied_to(upper: list[str]) -> str | None:
    """The token that follows the TO of a COPY that takes rows out."""
    depth = 0
    for word, after in pairwise(upper if upper[0] == "COPY" else ()):
        depth += (word == "(") - (word == ")")
        if depth == 0 and word in ("FROM", "TO"):
            return after if word == "TO" else None
    return None


def filled_tables(tokens: list[str], upper: list[str]) -> Iterator[str]:
    """The tables that a query fills with INTO."""
    for position, (word, after) in enumerate(pairwise(upper)):
        if word == "INTO" and after in ("OUTFILE", "DUMPFILE"):
            yield A_FILE
        elif word == "INTO" and after[0] not in "@:" and after != "INTO":
            yield name_at(tokens, _target_after(upper, position)) or "into"


def _first_target(upper: list[str]) -> int:
    verb = upper[0]
    if verb in ("COMMENT", "GRANT", "REVOKE") and "ON" in upper:
        return _target_after(upper, upper.index("ON"))
    position = _target_after(upper, 0)
    marker = {"DELETE": "FROM", "LOAD": "TABLE"}.get(verb)
    if verb == "CREATE" and not {"INDEX", "TRIGGER"}.isdisjoint(upper[:position]):
        marker = "ON"
    if marker in upper[position:] and marker not in upper[:position]:
        position = upper.index(marker, position) + 1
    return position + 1 if upper[position : position + 1] == ["ONLY"] else position


def _target_after(upper: list[str], start: int) -> int:
    if upper[start] in ROW_WRITES:  # A table may be named `sequence`.
        passed_over = _BEFORE_ROWS
    else:
        passed_over = _BEFORE_UPKEEP if upper[start] in _UPKEEP else _BEFORE_A_TARGET
    position = start + 1
    while position < len(upper) and upper[position] in passed_over:
        position += 1
    return position


def _names_its_target(upper: list[str], position: int) -> bool:
    """What stands there may be a word of the syntax, or a part of some table, such as a column or a policy."""
    verb, before = upper[0], upper[:position]
    if verb == "DO" or upper[position : position + 1] in (["ALL"], ["AS"]):
        return False
    if verb in ("COMMENT", "REINDEX"):
        return "TABLE" in before or "VIEW" in before
    return verb not in ("CREATE", "ALTER", "DROP") or not _KINDS.isdisjoint(before)


def _further_tables(upper: list[str], first: int) -> Iterator[int]:
    """The positions of the tables that are listed or joined after the first."""
    ends = ("TO", "FROM") if upper[0] in ("GRANT", "REVOKE") else _AFTER_A_TABLE_LIST
    depth = 0
    for position in range(first, len(upper) - 1):
        word = upper[position]
        depth += (word == "(") - (word == ")")
        if depth < 0 or (depth == 0 and word in ends):
            return
        if depth == 0 and word in (",", "JOIN", "TO") and upper[position + 1] != "(":
            yield position + 2 if upper[position + 1] == "ONLY" else position + 1


def _reaches_unnamed_tables(upper: list[str]) -> bool:
    if upper[0] not in ("ALTER", "DROP", "TRUNCATE"):
        return False
    if upper[0] != "TRUNCATE" and not {"INDEX", "TRIGGER", "SCHEMA", "DATABASE"}.isdisjoint(upper[1:2]):
        return True
    return any(word == "CASCADE" and before not in ("DELETE", "UPDATE") for before, word in pairwise(upper))
