"""What a query names, read from DuckDB's own parse of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from collector.errors import UsageError, nearest
from collector.rows import KINDS, STATUSES

_POSSIBLE = {"kind": KINDS, "status": STATUSES, "severity": ("trace", "debug", "info", "warn", "error", "fatal")}
_EQUALITIES = tuple(
    f"COMPARE_{name}" for name in ("EQUAL", "NOTEQUAL", "DISTINCT_FROM", "NOT_DISTINCT_FROM", "IN", "NOT_IN")
)
_EXCLUSIONS = ("COMPARE_NOTEQUAL", "COMPARE_DISTINCT_FROM")
_TESTS = re.compile(
    r"COMPARE_.*|OPERATOR_IS_.*|!?~~.*|.*like.*|regexp_(matches|full_match)|contains|(starts|ends)_with|prefix|suffix"
)
"""The operators and functions that say something of a value."""
_LIKE = {"~~", "!~~", "~~*", "!~~*"}
_STAR_OF_SQL = re.compile(r"\(\*\)|\* FROM ", re.IGNORECASE)
"""A pattern for a query's text may have one."""
_TOO_DEEP = "the SQL is nested too deeply"
_LOOKUPS = {"->>", "json_extract", "json_extract_string", "json_value", "json_exists"}
_OBJECTS = {"attributes", "resource", "scope_attributes"}
_FIRST_KEY = re.compile(r"""\$\."([^"]+)"|\$\.([^."\[*]+)|/([^/]+)|([^$/].*)""")
"""That of a JSONPath, of a JSON pointer, or a plain key."""
_FRACTION = re.compile(r"\s*[-+]?[\d_]*(\.\d+(e[-+]?\d+)?|\.?e-\d+)\s*", re.IGNORECASE)
_SESSION_WORDS = {"user", "current_user", "session_user", "current_role"}
"""Where there is no such column, SQL reads these as the name of the database's user."""


class QueryError(UsageError):
    """A query that cannot be run as written."""


@dataclass(frozen=True)
class Shape:
    references: tuple[tuple[str, ...], ...]
    """Each column reference, as its dotted parts."""
    names: dict[str, str]
    """The last part of each, by its lower-case form. Aliases are among them."""
    tables: frozenset[str]
    star: bool
    ordered: bool
    parameters: int
    equated: tuple[tuple[str, str | int], ...]
    """Each column, with the text or the index of the parameter that it must equal or differ from."""
    measured: tuple[tuple[str, str | int], ...]
    """The same, for every comparison."""
    excluded: tuple[tuple[str, str | int], ...]
    """Those of `equated` whose rows its WHERE leaves out."""
    compared: tuple[int, ...]
    """The index of each parameter that, if it were NULL, would leave its comparison true for no row."""
    lookups: frozenset[tuple[str, str]]
    """Each JSON column with a key that is looked up in it, which SQL would not refuse if it were misspelt."""
    session_words: frozenset[str]
    """The columns that SQL would not miss if no span had them."""
    defined: frozenset[str]
    """The tables of its WITH clauses."""

    def refuse_impossible(self, values: Sequence[Any]) -> None:
        if len(values) != self.parameters:
            raise QueryError(f"the SQL has {self.parameters} parameters, and {len(values)} values were given")
        for column, possible in _POSSIBLE.items():
            for value in self.compared_to(column, values):
                if value not in possible:
                    raise QueryError(f"{column} is never {value!r}{nearest(str(value).lower(), possible)}")

    def refuse_null(self, values: Sequence[Any]) -> None:
        if any(values[index] is None for index in self.compared):
            raise QueryError("a value is null, and no comparison with NULL is true; if it may be, use IS DISTINCT FROM")

    def compared_to(self, column: str, values: Sequence[Any]) -> list[Any]:
        """What a column must equal or differ from, once the parameters have these values."""
        return _filled(self.equated, column, values)

    def left_out(self, column: str, values: Sequence[Any]) -> list[Any]:
        """Those of `compared_to` that it names only to pass over their rows."""
        compared, excluded = self.compared_to(column, values), _filled(self.excluded, column, values)
        return [value for value in excluded if excluded.count(value) == compared.count(value)]

    def beside_fractions(self, values: Sequence[Any]) -> set[str]:
        """The columns that are compared to text such as '3.4', which SQL would round to suit a column of integers."""
        found = ((name, values[it] if isinstance(it, int) else it) for name, it in self.measured)
        return {name for name, value in found if isinstance(value, str) and _FRACTION.fullmatch(value)}


def shape_of(serialized: str) -> Shape:
    """`serialized` is what `json_serialize_sql` gives."""
    try:
        parse = msgspec.json.decode(serialized)
    except RecursionError:
        raise QueryError(_TOO_DEEP) from None
    if parse["error"]:
        if "max_expression_depth" in parse["error_message"]:  # which DuckDB advises setting, and a check cannot
            raise QueryError(_TOO_DEEP)
        reason = parse["error_message"] if parse["error_type"] == "parser" else "only a SELECT is allowed"
        raise QueryError(f"not valid SQL: {reason}")
    if len(parse["statements"]) != 1:
        raise QueryError(f"expected one SQL statement, found {len(parse['statements'])}")
    statement = parse["statements"][0]
    nodes = list(_nodes(statement))
    for node in nodes:
        _refuse_constant(node)
    references = tuple(tuple(node["column_names"]) for node in nodes if node.get("class") == "COLUMN_REF")
    joined_on = [name for node in nodes for name in node.get("using_columns", ())]
    words = {parts[0] for parts in references if parts[0].lower() in _SESSION_WORDS}
    words -= {node.get("alias") for node in nodes}
    return Shape(
        references,
        {name.lower(): name for name in (*(parts[-1] for parts in references), *joined_on)},
        frozenset(node["table_name"].lower() for node in nodes if node.get("type") == "BASE_TABLE"),
        any(node.get("class") == "STAR" or node.get("ref_type") == "NATURAL" for node in nodes),
        any(modifier["type"] == "ORDER_MODIFIER" for modifier in statement["node"]["modifiers"]),
        len(statement["named_param_map"]),
        tuple(pair for node in nodes if node.get("type") in _EQUALITIES for pair in _operands(node)),
        tuple(pair for node in nodes for pair in _operands(node)),
        tuple(_excluded(statement["node"].get("where_clause") or {})),
        tuple(index for node in nodes for it in _compared(node) if (index := _index(it)) is not None),
        frozenset(filter(None, map(_looked_up, nodes))),
        frozenset(words),
        frozenset(table["key"].lower() for node in nodes if "cte_map" in node for table in node["cte_map"]["map"]),
    )


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    stack = [tree]
    while stack:
        if isinstance(node := stack.pop(), dict):
            yield node
            stack.extend(node.values())
        elif isinstance(node, list):
            stack.extend(node)


def _refuse_constant(node: dict[str, Any]) -> None:
    """A test that is the same for every span would make `never` hold whatever happened."""
    operator = node.get("function_name") or node.get("type")
    literals = [operand.get("literal", {}) for operand in _compared(node)]
    if any(literal.get("kind") == "NULL_LITERAL" for literal in literals):
        raise QueryError("nothing equals NULL, or differs from it; write IS NULL or IS NOT NULL")
    pattern = literals[-1].get("text", "") if operator in _LIKE else ""
    if "*" in _STAR_OF_SQL.sub("", pattern) and "%" not in pattern:
        raise QueryError(f"LIKE takes % for any text, and not the * of '{pattern}'; for a real *, use =")
    if not isinstance(operator, str) or not _TESTS.fullmatch(operator):
        return
    operands = []
    for part in _nodes(node):
        if part.get("class") in ("COLUMN_REF", "STAR", "SUBQUERY"):
            return
        if part.get("class") in ("CONSTANT", "PARAMETER"):
            operands.append(part)
    match min(operands, key=lambda operand: operand["query_location"], default=None):
        case {"literal": {"kind": "STRING", "text": text}}:
            raise QueryError(f"'{text}' is text, and is compared with no column; a key takes double quotes: \"{text}\"")


def _compared(node: dict[str, Any]) -> list[dict[str, Any]]:
    """The operands of a comparison that is NULL if they are."""
    if node.get("function_name") in _LIKE:
        return [argument["expression"] for argument in node["arguments"]]
    return [] if "DISTINCT" in str(node.get("type")) else _sides(node)


def _sides(node: dict[str, Any]) -> list[dict[str, Any]]:
    if isinstance(kind := node.get("type"), str) and kind.startswith("COMPARE_"):
        return node.get("children") or [node[side] for side in ("left", "right", "lower", "upper") if side in node]
    return []


def _index(operand: dict[str, Any]) -> int | None:
    """Its place among the values, if it is a parameter."""
    is_parameter = operand["class"] == "PARAMETER" and operand["identifier"].isdigit()
    return int(operand["identifier"]) - 1 if is_parameter else None


def _looked_up(node: dict[str, Any]) -> tuple[str, str] | None:
    """The column and the key of `attributes ->> 'key'` and its like."""
    if node.get("class") == "LAMBDA":  # as `->` is parsed
        operands = [node["lhs"], node["expr"]]
    elif node.get("type") == "ARRAY_EXTRACT":
        operands = node["children"]
    else:
        operands = [it["expression"] for it in node["arguments"]] if node.get("function_name") in _LOOKUPS else []
    match operands:
        case [{"column_names": [*_, column]}, {"literal": {"kind": "STRING", "text": path}}]:
            if column.lower() in _OBJECTS and (first := _FIRST_KEY.match(path)):
                key = first[first.lastindex or 0]
                return column.lower(), key.replace("~1", "/").replace("~0", "~") if first[3] else key
    return None


def _filled(pairs: Sequence[tuple[str, str | int]], column: str, values: Sequence[Any]) -> list[Any]:
    found = [values[it] if isinstance(it, int) else it for name, it in pairs if name == column]
    return [value for value in found if value is not None]


def _excluded(condition: dict[str, Any]) -> Iterator[tuple[str, str | int]]:
    """It looks only through AND and OR, since what else stands around it may turn an exclusion round."""
    if condition.get("class") == "CONJUNCTION":
        for part in condition["children"]:
            yield from _excluded(part)
    elif condition.get("type") in _EXCLUSIONS:
        yield from _operands(condition)
    elif condition.get("type") == "OPERATOR_NOT" and condition["children"][0]["type"] == "COMPARE_IN":
        yield from _operands(condition["children"][0])  # as NOT IN is parsed


def _operands(node: dict[str, Any]) -> Iterator[tuple[str, str | int]]:
    """Each column of a comparison, with each text and the index of each parameter in it."""
    sides = _sides(node)
    for column in {side["column_names"][-1].lower() for side in sides if "column_names" in side}:
        for side in sides:
            if (index := _index(side)) is not None:
                yield column, index
            elif side["class"] == "CONSTANT" and side["literal"]["kind"] == "STRING":
                yield column, side["literal"]["text"]
