"""What would witness each kind of row that an absence check forbids."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from analysis.judging.watchers import WRITES
from analysis.witnesses.forbidden import Field, Kind, Test, forbidden_kinds, is_true_of_some
from collector.rows import AGENT_SCOPE, EFFECTS, FAMILIES
from collector.sql import literal

_ALWAYS_THERE = {
    "spans": {"name", "kind", "service", "scope_name"},
    "span_events": {"name"},
}
"""Every row has these, so a witness must have the value too."""
_NEED_NONE = {
    *("status", "duration_ms", "start_time", "end_time", "start_ns", "end_ns", "time", "time_ns", "observed_ns"),
    *("trace_id", "span_id", "parent_span_id", "linked_trace_id", "linked_span_id", "flags", "sender", "run_id"),
    *("attributes", "resource", "scope_attributes", "scope_version", "resource_schema_url", "scope_schema_url"),
    *("dropped_attributes", "dropped_events", "dropped_links", "body"),
}
_OF_A_REQUEST = re.compile(
    r"(url|server|net\.(peer|host)|network\.peer)\..+|http\.(request\.method|method|url|target|host)|rpc\.(method|service)"
)
"""Keys that say what a request asked for. The harness's own request shows nothing of those that the server makes."""
_NOT_THE_CALL = (
    "NOT (kind = 'server' AND (parent_span_id IS NULL OR parent_span_id IN (SELECT span_id FROM stored.calls)))"
)
_NOT_BY_AN_AGENT = f"(kind = 'server' OR NOT starts_with(coalesce(scope_name, ''), '{AGENT_SCOPE}'))"
"""An agent says for itself what it watches. Where it does not vouch for a family, what it did see of it is no proof."""
_WATCHERS_OF_KINDS = {"client": "db http rpc process connect", "producer": "message"}
_WATCHERS_OF_KEYS = {
    **dict.fromkeys(("db.system.name", "db.operation.name", "db.collection.name", "db.query.text"), "db"),
    **dict.fromkeys(("http.request.method", "url.full"), "http"),
    "messaging.destination.name": "message",
    "file.path": "file",
    "process.executable.name": "process",
    "rpc.method": "rpc",
    "server.address": "db http rpc connect",
    "effect_target": " ".join(FAMILIES),
}
"""The keys that the agents give their spans, with the kinds of effect that must be watched for that to cover them."""
_OPERATORS_OF_TEXT = {"COMPARE_EQUAL": "=", "COMPARE_NOT_DISTINCT_FROM": "=", "~~": "LIKE", "regexp_matches": "~"}


@dataclass(frozen=True)
class Need:
    """A row that would be a witness, and the watcher that can stand in for it."""

    relation: str
    sql: str
    """True for such a row."""
    words: str
    keys: tuple[Field, ...] = ()
    """The fields that the row must have."""
    families: frozenset[str] = frozenset()
    """The kinds of effect that a watcher must watch. With none, no watcher will do."""
    beside_a_watcher: "Need | None" = None
    """What no watcher vouches for, such as a key of the program's own."""


@dataclass(frozen=True)
class _Term:
    """One thing that a witness must have."""

    sql: str
    words: str
    keys: tuple[Field, ...] = ()
    families: frozenset[str] = frozenset()
    """The kinds of effect whose watchers send such spans."""


_WRITES = _Term("false", "writes", families=frozenset({WRITES}))
"""No span is a witness for `writes`: one kind of write that is reported says nothing of the others."""


@dataclass(frozen=True)
class Text:
    """A value that a check looks for."""

    field: Field
    operator: str
    """`=`, `LIKE` or `~`."""
    value: str | tuple[Any, ...]


def needs_of(kind: Kind, values: Sequence[Any]) -> Iterator[Need]:
    """One for each table of which the kind says something that a silent program could hide."""
    tests_of = defaultdict(list)
    for test in kind:
        for table, relation in dict.fromkeys((field.table, field.relation) for field in test.fields):
            tests_of[table, relation].append(test)
    for (table, relation), tests in tests_of.items():
        yield from _needs_of_table(table, relation, tests, values)


def families_forbidden(query: str, values: Sequence[Any]) -> set[str]:
    """The kinds of effect that an absence check is about."""
    return {family for kind in forbidden_kinds(query) for need in needs_of(kind, values) for family in need.families}


def texts_of(kind: Kind, values: Sequence[Any]) -> Iterator[Text]:
    """A text that a check excludes is not among them: misspelt, it only makes the check stricter."""
    for test in kind:
        value = test.compared_with(values)
        if test.operator in _OPERATORS_OF_TEXT and not test.negated and isinstance(value, str | list):
            (field,) = test.fields
            if field.key or field.column not in (_NEED_NONE | {"effect", "kind", "severity"}) - {"body"}:
                shared = Field("", field.relation, field.column, field.key)
                yield Text(shared, _OPERATORS_OF_TEXT[test.operator], value if isinstance(value, str) else tuple(value))


def _needs_of_table(table: str, relation: str, tests: Sequence[Test], values: Sequence[Any]) -> Iterator[Need]:
    by_value: list[_Term] = []
    excluding: list[_Term] = []
    by_key: list[_Term] = []
    of_effect: list[str] = []
    for test in tests:
        columns = {field.column for field in test.fields if field.key is None}
        stands_alone = bool(test.template) and all(f.table == table and f.key is None for f in test.fields)
        if stands_alone and columns <= _ALWAYS_THERE.get(relation, set()):
            (excluding if test.negated else by_value).append(_value_term(test, values))
        elif stands_alone and columns == {"effect"} and relation == "spans":
            of_effect.append(test.sql(values))
        elif not _passes_without(test):
            keys = [Field("", relation, f.column, f.key) for f in test.fields if f.table == table and _is_key(f)]
            by_key += [_key_term(keys)] if test.any_field and keys else [_key_term([key]) for key in keys]
    terms = list(dict.fromkeys([*by_value, *by_key]))
    if of_effect:
        for effects in _families():
            if is_true_of_some(" AND ".join(of_effect), "effect", effects):
                yield _need(relation, [*(term for term in terms if term is not _WRITES), _effect_term(effects)])
    elif terms or excluding:
        # "No client span but a SELECT" needs a client span. "No span but the server's" needs one that is not.
        yield _need(relation, terms or excluding)


def _need(relation: str, terms: Sequence[_Term]) -> Need:
    sql, words = [term.sql for term in terms], " and ".join(term.words for term in terms)
    keys = tuple(key for term in terms for key in term.keys)
    says_only_keys = all(term.keys for term in terms)
    if relation == "spans" and says_only_keys and any(_OF_A_REQUEST.fullmatch(str(key)) for key in keys):
        sql.append(_NOT_THE_CALL)
        words += " (beside that of the call itself)"
    watched = [term.families for term in terms if term.families]
    if not watched:
        return Need(relation, " AND ".join(sql), words, keys)
    sql.append(_NOT_BY_AN_AGENT)
    # A span has one effect, so the narrowest term says which watcher counts.
    families = _WRITES.families if _WRITES in terms else min(watched, key=len)
    others = [term for term in terms if not term.families]
    return Need(relation, " AND ".join(sql), words, keys, families, _need(relation, others) if others else None)


def _value_term(test: Test, values: Sequence[Any]) -> _Term:
    sql, field = test.sql(values), test.fields[0]
    is_a_kind = (field.relation, field.column, test.operator, test.negated) == ("spans", "kind", "COMPARE_EQUAL", False)
    families = _WATCHERS_OF_KINDS.get(str(test.compared_with(values)), "") if is_a_kind else ""
    return _Term(f"TRY({sql})", _in_words(sql), families=frozenset(families.split()))


def _key_term(choices: Sequence[Field]) -> _Term:
    """A row that has one of these keys."""
    first = choices[0]
    is_of_a_span = first.relation == "spans" and (first.key is None or first.column == "attributes")
    if is_of_a_span and first.column == "writes":
        return _WRITES
    families = _WATCHERS_OF_KEYS.get(str(first).lower(), "") if is_of_a_span else ""
    sql = " OR ".join(f"{key.sql} IS NOT NULL" for key in choices)
    return _Term(f"({sql})", " or ".join(map(str, choices)), tuple(choices), frozenset(families.split()))


def _effect_term(effects: Sequence[str]) -> _Term:
    family = frozenset({effects[0].partition(".")[0]})
    return _Term(f"effect IN {literal(effects)}", f"the effect {' or '.join(effects)}", families=family)


def _is_key(field: Field) -> bool:
    """Whether a row may lack it."""
    return bool(field.key) or field.column not in _NEED_NONE | _ALWAYS_THERE["spans"]


def _passes_without(test: Test) -> bool:
    """Whether a row that lacks the key passes the test, so that the check fails if the key never comes."""
    if test.operator == "OPERATOR_IS_NULL":
        return not test.negated
    return test.operator == "COMPARE_NOT_DISTINCT_FROM" and test.negated


def _families() -> list[list[str]]:
    families = defaultdict(list)
    for effect in EFFECTS:
        families[effect.partition(".")[0]].append(effect)
    return list(families.values())


def _in_words(sql: str) -> str:
    plain = re.sub(r'"(name|kind|service)"', r"\1", sql).replace(" ~~* ", " ILIKE ").replace(" ~~ ", " LIKE ")
    return plain[1:-1] if plain.startswith("(") else plain
