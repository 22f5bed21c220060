"""What a query names, read from DuckDB's own parse of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from collector.errors import UsageError, nearest
from collector.rows import KINDS, STATUSES

_POSSIBLE = {"kind": KINDS, "status": STATUSES, "severity": ("trace", "debug", "info", "warn", "error", "fatal")}
_EQUALITIES = {"COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_DISTINCT_FROM", "COMPARE_NOT_DISTINCT_FROM"}
_TESTS = re.compile(r"COMPARE_.*|OPERATOR_IS_.*|!?~~.*|.*like.*|regexp_.*|contains|(starts|ends)_with|prefix|suffix")
"""The operators and functions that say something of a value."""
_LIKE = {"~~", "!~~", "~~*", "!~~*"}
_TOO_DEEP = "the SQL is nested too deeply"
_LOOKUPS = {"->>", "json_extract", "json_extract_string", "json_value", "json_exists"}
_FIRST_KEY = re.compile(r"""\$\."([^"]+)"|\$\.([^."\[*]+)|/([^/]+)|([^$/].*)""")
"""That of a JSONPath, of a JSON pointer, or a plain key."""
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
    enumerated: tuple[tuple[str, str | int], ...]
    """Each column of few values, and `service`, with the text or the index of the parameter that it is compared to."""
    compared: tuple[int, ...]
    """The index of each parameter that, if it were NULL, would leave its comparison true for no row."""
    unchecked_keys: frozenset[str]
    """The keys that it names in a way which SQL would not refuse if they were misspelt."""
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
        """What a column of few values is compared to, once the parameters have these values."""
        found = [values[it] if isinstance(it, int) else it for name, it in self.enumerated if name == column]
        return [value for value in found if value is not None]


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
        tuple(pair for node in nodes for pair in _enumerated(node)),
        tuple(index for node in nodes for it in _compared(node) if (index := _index(it)) is not None),
        frozenset({*words, *filter(None, map(_looked_up, nodes))}),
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
    if operator in _LIKE and "*" in (pattern := literals[-1].get("text", "")) and "%" not in pattern:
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
    if isinstance(kind := node.get("type"), str) and kind.startswith("COMPARE_") and "DISTINCT" not in kind:
        return node.get("children") or [node[side] for side in ("left", "right", "lower", "upper") if side in node]
    return []


def _index(operand: dict[str, Any]) -> int | None:
    """Its place among the values, if it is a parameter."""
    is_parameter = operand["class"] == "PARAMETER" and operand["identifier"].isdigit()
    return int(operand["identifier"]) - 1 if is_parameter else None


def _looked_up(node: dict[str, Any]) -> str | None:
    """The key of `attributes ->> 'key'` and its like."""
    if node.get("class") == "LAMBDA":  # as `->` is parsed
        operands = [node["lhs"], node["expr"]]
    else:
        operands = [it["expression"] for it in node["arguments"]] if node.get("function_name") in _LOOKUPS else []
    match operands:
        case [{"column_names": [*_, "attributes"]}, {"literal": {"kind": "STRING", "text": path}}]:
            if first := _FIRST_KEY.match(path):
                key = first[first.lastindex or 0]
                return key.replace("~1", "/").replace("~0", "~") if first[3] else key
    return None


def _enumerated(node: dict[str, Any]) -> Iterator[tuple[str, str | int]]:
    if node.get("class") == "COMPARISON" and node["type"] in _EQUALITIES:
        sides = [node["left"], node["right"]]
    elif node.get("class") == "OPERATOR" and node["type"] in ("COMPARE_IN", "COMPARE_NOT_IN"):
        sides = node["children"]
    else:
        return
    columns = {side["column_names"][-1].lower() for side in sides if "column_names" in side}
    for column in columns & {*_POSSIBLE, "service"}:
        for side in sides:
            if (index := _index(side)) is not None:
                yield column, index
            elif side["class"] == "CONSTANT" and side["literal"]["kind"] == "STRING":
                yield column, side["literal"]["text"]
