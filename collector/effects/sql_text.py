"""What SQL text does. It is a write unless it is known to be a read, or to have no effect."""

import re
from collections.abc import Iterator
from itertools import pairwise

from collector.effects.sql_routines import routines_called
from collector.effects.sql_tables import QUERIES, tables_read, tables_searched
from collector.effects.sql_targets import ROW_WRITES, copied_to, filled_tables, joined_to, targets_of
from collector.effects.sql_tokens import UNCLOSED, name_at, statements_in
from collector.effects.statement import Access, Statement, weightiest, words

_OTHER_READS = words("SHOW FETCH MOVE HELP CHECKSUM")
_EXPLAINING = words("EXPLAIN DESCRIBE DESC")
_CONTROL = words(
    "BEGIN START COMMIT END ROLLBACK ABORT SAVEPOINT SAVE RELEASE XA SET RESET USE DISCARD DEALLOCATE CLOSE"
    " LOCK UNLOCK LISTEN UNLISTEN PREPARE"
)
_RESERVED_WRITES = words("INSERT UPDATE DELETE CREATE ALTER DROP TRUNCATE GRANT REVOKE EXEC EXECUTE")
_OTHER_WRITES = words("CALL DO COPY LOAD RENAME COMMENT VACUUM ANALYZE REINDEX REFRESH OPTIMIZE NOTIFY ATTACH DETACH")
WRITE_VERBS = ROW_WRITES | _RESERVED_WRITES | _OTHER_WRITES
VERBS = QUERIES | _OTHER_READS | _EXPLAINING | _CONTROL | WRITE_VERBS | {"PRAGMA"}
_EXPLAINABLE = (QUERIES | WRITE_VERBS) - {"ANALYZE"}

_OF_A_TRANSACTION = words(
    "TRANSACTION TRAN WORK DEFERRED IMMEDIATE EXCLUSIVE CONCURRENT ISOLATION READ DEFERRABLE DISTRIBUTED"
)
_OF_THE_SERVER = words("GLOBAL @@GLOBAL PERSIST @@PERSIST PERSIST_ONLY PASSWORD MASTER SLAVE REPLICA BINARY")
_OF_AN_OUTPUT_FILE = words("LOG_QUERY_PATH PROFILING_OUTPUT PROFILE_OUTPUT HTTP_LOGGING_OUTPUT LOGGING_STORAGE")
"""The settings after which DuckDB writes to a file."""
_OF_A_SECRET = re.compile(r"(CREATE|DROP) (OR REPLACE )?(PERSISTENT |TEMPORARY )?SECRET\b", re.IGNORECASE)
_OF_A_SETTING = words("= TO ON OFF NAMES CHARACTER CHARSET TRANSACTION SESSION LOCAL ZONE ROLE CONSTRAINTS SCHEMA")
_DESCRIBING_PRAGMAS = words(
    "TABLE_INFO TABLE_XINFO TABLE_LIST INDEX_INFO INDEX_XINFO INDEX_LIST FOREIGN_KEY_LIST FOREIGN_KEY_CHECK"
    " INTEGRITY_CHECK QUICK_CHECK DATABASE_LIST COLLATION_LIST FUNCTION_LIST MODULE_LIST PRAGMA_LIST COMPILE_OPTIONS"
    " PAGE_COUNT FREELIST_COUNT DATA_VERSION"
)
_STORED_PRAGMAS = words("USER_VERSION SCHEMA_VERSION APPLICATION_ID AUTO_VACUUM")
_SESSION_PRAGMAS = words(
    "FOREIGN_KEYS DEFER_FOREIGN_KEYS BUSY_TIMEOUT SYNCHRONOUS JOURNAL_MODE JOURNAL_SIZE_LIMIT LOCKING_MODE CACHE_SIZE"
    " CACHE_SPILL TEMP_STORE MMAP_SIZE QUERY_ONLY READ_UNCOMMITTED RECURSIVE_TRIGGERS CASE_SENSITIVE_LIKE THREADS"
    " LEGACY_ALTER_TABLE TRUSTED_SCHEMA SECURE_DELETE WAL_AUTOCHECKPOINT AUTOMATIC_INDEX IGNORE_CHECK_CONSTRAINTS"
    " ANALYSIS_LIMIT MAX_PAGE_COUNT PAGE_SIZE ENCODING"
)
"""The last two reach the file only as a later statement makes or rebuilds it."""


def read_sql_text(text: str, system: str) -> Statement:
    """Of several writes, one that changes rows stands for all."""
    found = []
    for tokens in statements_in(text, system):
        found += read_statement(tokens, system)
        if system == "sqlite":
            found += [Statement(Access.READ, "SELECT", table) for table in tables_searched(tokens)]
    return weightiest(sorted(found, key=lambda statement: statement.operation not in ROW_WRITES))


def changes_a_secret(text: str, system: str) -> bool:
    """DuckDB may keep a secret in a file of its own."""
    return any(_OF_A_SECRET.match(" ".join(tokens[:5])) for tokens in statements_in(text, system))


def read_statement(tokens: list[str], system: str) -> list[Statement]:
    """Each write and each read of one statement, or else what it is."""
    first = next((position for position, token in enumerate(tokens) if token not in ("(", "{")), 0)
    tokens = tokens[first:]
    upper = [token.upper() for token in tokens]
    verb = upper[0]
    if verb == "PRAGMA":
        return [Statement(_pragma(tokens), verb)]
    if upper[:2] == ["SET", "STATEMENT"] and "FOR" in upper[:-1]:  # MariaDB's settings for one statement
        return read_statement(tokens[upper.index("FOR") + 1 :], system)
    if verb == "ANALYZE" and not (ROW_WRITES | {"SELECT"}).isdisjoint(upper[1:5]):  # MariaDB's EXPLAIN ANALYZE
        return read_statement(["EXPLAIN", *tokens], system)
    if verb == "PREPARE" and UNCLOSED not in tokens:  # It is EXECUTE that does something.
        return [Statement(Access.NONE, verb)]
    only_plans = verb in _EXPLAINING and {"ANALYZE", "ANALYSE"}.isdisjoint(upper)
    if verb in _EXPLAINING and not only_plans:
        explained = next((position for position, word in enumerate(upper) if word in _EXPLAINABLE), 0)
        if upper[explained] in WRITE_VERBS:
            return read_statement(tokens[explained:], system)
    starts = [] if only_plans else _starts_of_writes(upper)
    if starts:
        parts = [slice(start, end) for start, end in pairwise([*starts, len(upper)])]
        writes = [write for part in parts for write in _writes(tokens[part], upper[part])]
        fills_a_table = verb == "CREATE" and "TABLE" in upper[:5] and "SELECT" in upper
        if fills_a_table or any(write.operation in ROW_WRITES for write in writes):
            writes += _calls_of_a_write(tokens, upper, system)
        return writes + _of_a_new_column(tokens, upper, system) + _reads_of_a_write(tokens, upper)
    if UNCLOSED in tokens or (verb == "WITH" and "SELECT" not in upper):
        return [Statement(Access.WRITE, verb)]
    if verb == "COPY" and copied_to(upper) != "STDOUT":
        return _writes(tokens, upper) + _reads_of_a_write(tokens, upper)
    if verb in _CONTROL:
        return [Statement(Access.NONE if _is_control(upper) else Access.WRITE, verb), *_of_a_value(tokens, system)]
    operation = "SELECT" if verb == "WITH" else verb
    targets = [] if only_plans else [*filled_tables(tokens, upper), *routines_called(tokens, upper, system)]
    if targets:
        return [Statement(Access.WRITE, operation, target) for target in targets] + _reads_of_a_write(tokens, upper)
    reads = [Statement(Access.READ, operation, table) for table in tables_read(tokens, upper, is_query=True)]
    return reads or [Statement(Access.READ, operation)]


def _of_a_value(tokens: list[str], system: str) -> list[Statement]:
    """What SET reads and writes to work out its value."""
    if tokens[0].upper() != "SET" or "=" not in tokens:
        return []
    return [found for found in read_statement(["SELECT", *tokens[tokens.index("=") + 1 :]], system) if found.target]


def _of_a_new_column(tokens: list[str], upper: list[str], system: str) -> list[Statement]:
    """PostgreSQL works out a new column's DEFAULT, and a new type's USING, for each row."""
    word = "USING" if "TYPE" in upper else "DEFAULT"
    if (
        system != "postgresql"
        or upper[:2] != ["ALTER", "TABLE"]
        or word not in upper
        or ("SET", word) in pairwise(upper)
    ):
        return []
    start = upper.index(word) + 1
    return _calls_of_a_write(["SELECT", *tokens[start:]], ["SELECT", *upper[start:]], system)


def _calls_of_a_write(tokens: list[str], upper: list[str], system: str) -> list[Statement]:
    """Taking a number from a sequence is part of the write itself."""
    routines = routines_called(tokens, upper, system)
    return [Statement(Access.WRITE, "SELECT", name) for name in routines if name != "nextval"]


def _reads_of_a_write(tokens: list[str], upper: list[str]) -> list[Statement]:
    tables = [] if upper[0] == "REVOKE" else tables_read(tokens, upper, is_query=bool(copied_to(upper)))
    return [Statement(Access.READ, "SELECT", table) for table in tables]


def _starts_of_writes(upper: list[str]) -> list[int]:
    verb = upper[0]
    if verb in _OTHER_READS:
        return []
    if verb == "COPY" or (verb in VERBS and verb not in WRITE_VERBS):
        return list(_writes_within(upper))
    if verb == "CREATE" and not {"TABLE", "SCHEMA"}.isdisjoint(upper[:4]):  # What fills it may write, but not a key.
        return [0, *(start for start in _writes_within(upper) if upper[start - 1] not in ("ON", "COMMIT"))]
    if verb in ("CREATE", "ALTER", "GRANT", "REVOKE"):  # which speak of writes, and make no others
        return [0]
    return [0, *_writes_within(upper)]


def _writes_within(upper: list[str]) -> Iterator[int]:
    """Where a write begins: in a WITH, under EXPLAIN ANALYZE, in a block, or in a batch with no semicolons."""
    is_in_merge = upper[0] == "MERGE"
    for position in range(1, len(upper) - 1):
        before, word, after = upper[position - 1 : position + 2]
        is_verb = word in _RESERVED_WRITES or (word in ROW_WRITES and after == "INTO")
        is_name = before in (".", "AS")
        is_function = after == "(" and word in ("INSERT", "TRUNCATE")
        is_clause = before in ("FOR", "KEY", "DO", "OR") or (before == "THEN" and is_in_merge)
        if is_verb and not (is_name or is_function or is_clause) and after not in ",)=":
            is_in_merge = word == "MERGE"
            yield position


def _writes(tokens: list[str], upper: list[str]) -> list[Statement]:
    """The write that the tokens begin with, for each of its tables, and what its clauses may do in its place."""
    verb = upper[0]
    if verb not in WRITE_VERBS:
        return [Statement(Access.WRITE, verb if verb.isalpha() else None)]
    targets = targets_of(tokens, upper)
    verbs = [verb]
    if verb in ROW_WRITES:
        verbs += [word for before, word in pairwise(upper) if before in ("DO", "KEY", "THEN") and word in ROW_WRITES]
    if verb == "REPLACE" or upper[:3] == ["INSERT", "OR", "REPLACE"]:
        verbs += ["INSERT", "UPDATE", "DELETE"]
    if upper[:4] == ["CREATE", "OR", "REPLACE", "TABLE"]:
        verbs.append("DROP")
    if upper[:3] == ["UPDATE", "OR", "REPLACE"]:
        verbs.append("DELETE")
    writes = [Statement(Access.WRITE, its_verb, target) for its_verb in dict.fromkeys(verbs) for target in targets]
    only_read = [table for table in joined_to(tokens, upper) if table and table not in targets]
    return writes + [Statement(Access.READ, "SELECT", table) for table in only_read]


def _is_control(upper: list[str]) -> bool:
    """BEGIN also opens a block of code, and SET also changes the whole server, or a key of a cache."""
    if upper[0] in ("BEGIN", "START"):
        return len(upper) == 1 or upper[1] in _OF_A_TRANSACTION
    if upper[0] == "SET" and (_OF_A_SETTING.isdisjoint(upper) or not _OF_AN_OUTPUT_FILE.isdisjoint(upper)):
        return False
    if upper[0] == "SAVE":
        return not _OF_A_TRANSACTION.isdisjoint(upper[1:2])
    return upper[0] not in ("SET", "RESET") or _OF_THE_SERVER.isdisjoint(upper[1:2])


def _pragma(tokens: list[str]) -> Access:
    name = (name_at(tokens, 1) or "").upper()
    has_value = "=" in tokens or "(" in tokens
    if name in _SESSION_PRAGMAS:
        return Access.NONE
    if name in _DESCRIBING_PRAGMAS or (name in _STORED_PRAGMAS and not has_value):
        return Access.READ
    return Access.WRITE
