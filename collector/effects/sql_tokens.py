"""Splits SQL text of any dialect into statements of tokens, in one pass."""

import re
import sys
from collections.abc import Iterator
from itertools import pairwise

TEXT = "''"
"""The token for a string. SQLite and DuckDB take one for a name where a name is due, so there a single word is kept."""
UNCLOSED = "'"
"""The token for a string, a name or a comment that never ends, after which nothing can be known."""

_LONGEST_HEAD = 200
"""Of the tokens of a definition, how many are searched for the start of its body."""
_BACKSLASH_SYSTEMS = ("mysql", "mariadb", "tidb", "clickhouse", "hive", "spanner", "bigquery", "snowflake")
_NESTING_SYSTEMS = ("postgresql", "cockroachdb", "redshift", "duckdb", "mssql", "sql_server", "db2")
_NAMES = r"""|(?:[uU]&)?(?P<name>"(?:[^"]|"")*+"|`[^`]*+`|\[[^\W\d][\w $.-]*+\])"""
_ESCAPE = re.compile(r"\\(?!(?:\+00)?[dD][89a-fA-F])(\+[0-9a-fA-F]{6}|[0-9a-fA-F]{4})")
"""Of a character in a name such as `U&"t\\0065as"`. Half a surrogate pair stays, as no text can hold one."""
_REST = r"""|(?P<unclosed>['"`]|/\*|\$(?:[^\W\d]\w*+)?\$)|(?P<word>[\w@#%:][\w$#@]*+|\S)"""
_TEXTS = r"|(?P<text>[eE]'(?:[^'\\]|\\.|'')*+'|'[^']*+'|\$(?P<tag>(?:[^\W\d]\w*+)?)\$.*?\$(?P=tag)\$)"
_STANDARD = re.compile(r"(?P<comment>--[^\n\r]*|/\*.*?\*/)" + _TEXTS + _NAMES + _REST, re.DOTALL)
# Comments within comments, to a depth of 8. A deeper one counts as unclosed.
_NESTED_COMMENT = r"/\*(?:[^/*]|/(?!\*)|\*(?!/)|" * 8 + "(?!)" + r")*+\*/" * 8
_WITH_NESTING = re.compile(rf"(?P<comment>--[^\n\r]*|{_NESTED_COMMENT})" + _TEXTS + _NAMES + _REST, re.DOTALL)
# MySQL runs what is in /*! */, so only the marks of such a comment are skipped.
_WITH_BACKSLASHES = re.compile(
    r"(?P<comment>(?:--(?=\s|$)|#)[^\n]*|/\*M?!\d*|\*/|/\*.*?\*/)"
    r"|(?P<text>'(?:[^'\\]|\\.)*+')" + _NAMES.replace('[^"]|""', r'[^"\\]|\\.') + _REST,
    re.DOTALL,
)


def statements_in(text: str, system: str) -> Iterator[list[str]]:
    """Comments are left out. A quoted name keeps its quotes, so that it is never taken for a keyword."""
    tokens: list[str] = []
    for found in _pattern_for(system).finditer(text):
        if found.lastgroup == "unclosed":
            tokens.append(UNCLOSED)
            break
        if found.lastgroup == "text":
            tokens.append(found[0] if system in ("sqlite", "duckdb") and found[0][1:-1].isidentifier() else TEXT)
        elif found[0] == ";" and not _is_within_a_body(tokens, system):
            if tokens:
                yield tokens
            tokens = []
        elif found.lastgroup == "name":
            is_escaped = found[0][0] in "uU"
            tokens.append(_ESCAPE.sub(_character, found["name"]) if is_escaped else found["name"])
        elif system == "duckdb" and found[0][0] == ":":  # It has `alias:table`, and no `:parameter`.
            tokens += filter(None, found[0].partition(":"))
        elif found.lastgroup != "comment":
            tokens.append(found[0])
    if tokens:
        yield tokens


def _is_within_a_body(tokens: list[str], system: str) -> bool:
    """The statements of a routine, a rule or a trigger that is being defined are not run."""
    if not tokens or tokens[0].upper() != "CREATE":
        return False
    last_two = [token.upper() for token in tokens[-2:]]
    if last_two in ([";", "END"], ["ATOMIC", "END"]):
        return False
    head = [token.upper() for token in tokens[:_LONGEST_HEAD]]
    if "RULE" in head[:4]:
        return head.count("(") > head.count(")") and len(tokens) <= _LONGEST_HEAD
    is_a_trigger = system == "sqlite" and "TRIGGER" in head[:3] and "BEGIN" in head
    return is_a_trigger or (system == "postgresql" and ("BEGIN", "ATOMIC") in pairwise(head))


def _character(escape: re.Match[str]) -> str:
    return chr(min(int(escape[1], 16), sys.maxunicode))


def _pattern_for(system: str) -> re.Pattern[str]:
    if system.endswith(_BACKSLASH_SYSTEMS):
        return _WITH_BACKSLASHES
    return _WITH_NESTING if system.endswith(_NESTING_SYSTEMS) else _STANDARD


def end_of_name(tokens: list[str], position: int) -> int:
    """The position of the last part of the dotted name that starts here."""
    while tokens[position + 1 : position + 2] == ["."]:
        position += 2
    return position


def name_at(tokens: list[str], position: int) -> str | None:
    """The last part of the dotted name that starts here. Unquoted, it is in lower case, since SQL ignores that."""
    position = end_of_name(tokens, position)
    if position >= len(tokens):
        return None
    token = tokens[position]
    if token[0] in "\"'`[" and len(token) > 2:
        return token[1:-1]
    return token.lower() if token[0].isalpha() or token[0] in "_#" else None


def qualifier_at(tokens: list[str], position: int) -> str | None:
    """The part before the last, such as a table's schema, of the dotted name that starts here."""
    end = end_of_name(tokens, position)
    return name_at([tokens[end - 2]], 0) if end > position else None
