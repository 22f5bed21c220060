"""The effect that one span reports, by the keys of the semantic conventions, old and new."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from collector.effects import named_operations, redis_commands, sql_text
from collector.effects.databases import folded_target, read_database
from collector.effects.http_methods import SAFE_METHODS
from collector.effects.sql_routines import EMBEDDED_SYSTEMS, FILE_WRITING_FUNCTIONS
from collector.effects.statement import Access, Statement, words
from collector.effects.targets import folded, folded_host, folded_path, host_and_path, host_and_port, subcommand

Attributes = Mapping[str, Any]

_OTHER_METHODS = words("POST PUT PATCH DELETE CONNECT")
KNOWN_OPERATIONS = sql_text.VERBS | redis_commands.COMMANDS | named_operations.OPERATIONS
KNOWN_OPERATIONS |= SAFE_METHODS | _OTHER_METHODS
"""Real operations and methods, so that one is not taken for a misspelling of another."""

_DB_SYSTEM = ("db.system.name", "db.system")
_DB_TEXT = ("db.query.text", "db.statement")
_DB_OPERATION = ("db.operation.name", "db.operation")
_DB_COLLECTION = ("db.collection.name", "db.sql.table", "db.mongodb.collection", "db.cassandra.table")
_METHOD = ("http.request.method_original", "http.request.method", "http.method")
_URL = ("url.full", "http.url")
_PATH = ("url.path", "http.target", "url.template")
_PEER = ("network.peer.address", "net.sock.peer.addr", "net.peer.ip")
_HOST = ("server.address", "net.peer.name")
_PORT = ("server.port", "net.peer.port", "network.peer.port", "net.sock.peer.port")
_DESTINATION = ("messaging.destination.template", "messaging.destination.name", "messaging.destination")
_MESSAGING_OPERATION = ("messaging.operation.type", "messaging.operation", "messaging.operation.name")
_RPC = ("rpc.system.name", "rpc.system", "rpc.method")
_FILE = ("file.path", "file.name")
_PROGRAM = ("process.executable.name", "process.executable.path", "process.command")
_COMMAND = ("process.command_args", "process.command_line")
_OF_A_SOCKET = (*_PEER, "network.peer.port", "network.transport", "net.transport")

_DATABASE = frozenset((*_DB_SYSTEM, *_DB_TEXT, *_DB_OPERATION))
_HTTP = frozenset((*_METHOD, *_URL))
_PROCESS = frozenset((*_PROGRAM, *_COMMAND))
_TELLING = _DATABASE | _PROCESS | {*_MESSAGING_OPERATION, *_FILE, *_OF_A_SOCKET}
"""A span that is no client or producer has an effect only with one of these."""
_DB_EFFECTS = {Access.NONE: None, Access.READ: "db.read", Access.WRITE: "db.write"}
_WITH_OTHER_FILES = words("COPY EXPORT ATTACH VACUUM BACKUP INSTALL CALL SET")
_ANSWERING = ("server", "consumer")


class Effect(NamedTuple):
    """The fields of `Span` with these names."""

    effect: str | None = None
    effect_target: str | None = None
    writes: bool | None = False
    db_operation: str | None = None
    db_collection: str | None = None
    server_address: str | None = None


NO_EFFECT = Effect()
_REMEMBERED: dict[tuple[str, str, str], Effect] = {}
"""By name, kind and attributes, which are the same each time that a program sends one statement."""
_REMEMBERED_SIZE = 2048


def effect_columns(
    names: Sequence[str],
    kinds: Sequence[str],
    attributes: Sequence[Attributes],
    texts: Sequence[str],
    keys: Iterable[str],
) -> dict[str, Sequence[Any]]:
    """The fields of `Effect` for several spans, which have `keys` among them. `texts` are the attributes as JSON."""
    present = set(kinds).difference(_ANSWERING)
    if not present or (present.isdisjoint(("client", "producer")) and _TELLING.isdisjoint(keys)):
        return {field: [value] * len(kinds) for field, value in zip(Effect._fields, NO_EFFECT, strict=True)}
    spans = zip(names, kinds, texts, strict=True)
    effects = [_REMEMBERED.get(span) or _remember(span, its) for span, its in zip(spans, attributes, strict=True)]
    return dict(zip(Effect._fields, zip(*effects, strict=True), strict=True))


def _remember(span: tuple[str, str, str], attributes: Attributes) -> Effect:
    name, kind, text = span
    effect = effect_of(name, kind, attributes)
    if effect.db_operation and len(name) + len(text) < _REMEMBERED_SIZE:
        if len(_REMEMBERED) >= _REMEMBERED_SIZE:
            _REMEMBERED.clear()
        _REMEMBERED[span] = effect
    return effect


def effect_of(name: str, kind: str, attributes: Attributes) -> Effect:
    if kind in _ANSWERING:
        return NO_EFFECT
    keys = attributes.keys()
    if kind == "producer":
        return _message(name, attributes)
    if kind != "client" and _TELLING.isdisjoint(keys):
        return NO_EFFECT
    if not _DATABASE.isdisjoint(keys):
        return NO_EFFECT if attributes.get("span_harness.temporary") else _database(name, attributes)
    if _text(attributes, _MESSAGING_OPERATION) in ("send", "publish", "create"):
        return _message(name, attributes)
    if kind == "client" and _text(attributes, _RPC) and not _text(attributes, _METHOD):
        method = "/".join(filter(None, [_text(attributes, ["rpc.service"]), _text(attributes, ["rpc.method"])]))
        return Effect("rpc", method or folded(name), None, server_address=_host(attributes))
    if kind == "client" and attributes.get("mcp.method.name") == "tools/call":
        return Effect("rpc", f"tools/call {_text(attributes, ['gen_ai.tool.name'])}".strip(), None)
    if not _HTTP.isdisjoint(keys):
        return _request(attributes) if kind == "client" else NO_EFFECT
    if not _PROCESS.isdisjoint(keys):
        return Effect("process", _program(attributes), None)
    if _text(attributes, _FILE):
        random_parts = _text(attributes, ["span_harness.file.random"]).split()
        return Effect("file.write", folded_path(_text(attributes, _FILE), random_parts), True)
    return _connection(kind, attributes)


def every_effect(name: str, kind: str, attributes: Attributes) -> list[tuple[Effect, str | None]]:
    """The span's own effect, then the other writes and reads of its statement. Each has its target as sent."""
    own = effect_of(name, kind, attributes)
    if own.effect in ("db.read", "db.write"):
        found = _statement(name, attributes)
        parts = (found, *found.writes, *found.reads)
        return list(dict.fromkeys((_of_statement(part, attributes), part.target) for part in parts))
    if own.effect in ("http.read", "http.write"):
        host, path = _requested(attributes)
        return [(own, (host or "").lower() + path)]
    sent = {
        "file.write": _text(attributes, _FILE),
        "message": _text(attributes, _DESTINATION[1:]) or name,
        "connect": _text(attributes, (*_HOST, *_PEER)),
    }
    return [(own, sent.get(own.effect or "", own.effect_target))]


def may_write_other_files(name: str, kind: str, attributes: Attributes) -> bool:
    """Whether a database that runs in the program was sent a statement that can write a file other than its own."""
    system = _text(attributes, _DB_SYSTEM)
    if system not in EMBEDDED_SYSTEMS:
        return False
    effects = [effect for effect, _ in every_effect(name, kind, attributes)]
    operations = {effect.db_operation for effect in effects}
    if not operations.isdisjoint(("CREATE", "DROP")) and sql_text.changes_a_secret(_text(attributes, _DB_TEXT), system):
        return True
    targets = {effect.effect_target.upper() for effect in effects if effect.effect_target}
    return bool(operations & _WITH_OTHER_FILES or targets & FILE_WRITING_FUNCTIONS)


def sql_of(attributes: Attributes) -> tuple[str, str]:
    """The text of a span's statement, and the system that it was sent to."""
    return _text(attributes, _DB_TEXT), _text(attributes, _DB_SYSTEM).lower()


def has_tables(attributes: Attributes) -> bool:
    """Whether a database's targets are tables or collections, and not keys."""
    return _text(attributes, _DB_SYSTEM) not in redis_commands.SYSTEMS


def can_do(operation: str, attributes: Attributes) -> bool:
    """False for a verb of SQL in Redis, and for a command of Redis in any other database."""
    is_sql, is_redis = operation in sql_text.VERBS, operation in redis_commands.COMMANDS
    return is_sql == is_redis or is_sql == has_tables(attributes)


def has_a_server(effect: str | None, attributes: Attributes) -> bool:
    """Whether an effect went to another machine, or could have. A tool of MCP may be at the end of a pipe."""
    if effect in (None, "file.write", "process") or "mcp.method.name" in attributes:
        return False
    return _text(attributes, _DB_SYSTEM) not in EMBEDDED_SYSTEMS


def peers_of(attributes: Attributes) -> set[tuple[str, str]]:
    """The host that a span talked to, by each of its names, with the port."""
    peers = {(_text(attributes, keys).lower(), _text(attributes, _PORT)) for keys in (_HOST, _PEER)}
    peers.add(host_and_port(_text(attributes, _URL)))
    return {(host, port) for host, port in peers if host}


def _text(attributes: Attributes, keys: Sequence[str]) -> str:
    """The first of the keys that has a value."""
    for key in keys:
        value = attributes.get(key)
        if value:
            return str(value)
    return ""


def _host(attributes: Attributes) -> str | None:
    return _text(attributes, _HOST) or None


def _database(name: str, attributes: Attributes) -> Effect:
    return _of_statement(_statement(name, attributes), attributes)


def _statement(name: str, attributes: Attributes) -> Statement:
    system, collection = _text(attributes, _DB_SYSTEM), _text(attributes, _DB_COLLECTION)
    return read_database(system, _text(attributes, _DB_TEXT), _text(attributes, _DB_OPERATION), collection, name)


def _of_statement(found: Statement, attributes: Attributes) -> Effect:
    system, collection = _text(attributes, _DB_SYSTEM), _text(attributes, _DB_COLLECTION)
    effect = _DB_EFFECTS[found.access]
    target = _folded_target(system, found.target) if effect and found.target else None
    is_key = system in redis_commands.SYSTEMS and not collection
    table = None if is_key else found.target
    return Effect(effect, target, found.access == Access.WRITE, found.operation, table, _host(attributes))


_folded_target = lru_cache(maxsize=1024)(folded_target)


def _requested(attributes: Attributes) -> tuple[str | None, str]:
    """The host and the path."""
    url_host, path = host_and_path(_text(attributes, _URL) or _text(attributes, _PATH))
    host = url_host or _host(attributes) or host_and_path(f"//{_text(attributes, ['http.host'])}")[0]
    return host, path


def _request(attributes: Attributes) -> Effect:
    host, path = _requested(attributes)
    target = folded_host(host or "") + folded(path)
    method, address = _text(attributes, _METHOD).upper(), _host(attributes) or host
    if method in SAFE_METHODS:
        return Effect("http.read", target or None, False, server_address=address)
    # GraphQL sends a query by POST, as it does a mutation.
    may_be_a_query = method == "POST" and path.rstrip("/").endswith("/graphql")
    return Effect("http.write", target or None, None if may_be_a_query else True, server_address=address)


def _message(name: str, attributes: Attributes) -> Effect:
    return Effect("message", folded(_text(attributes, _DESTINATION) or name), True, server_address=_host(attributes))


def _program(attributes: Attributes) -> str | None:
    """A started program's name and subcommand."""
    arguments = attributes.get("process.command_args")
    if not isinstance(arguments, list):
        arguments = _text(attributes, _COMMAND).split(maxsplit=2)
    program, *rest = map(str, arguments or [""])
    name = folded_path((_text(attributes, _PROGRAM) or program).rpartition("/")[2])
    word = subcommand(name, rest)
    return f"{name} {word}" if word else name or None


def _connection(kind: str, attributes: Attributes) -> Effect:
    """A client span that says only whom it talked to, or any span of a socket."""
    address = _text(attributes, (*_HOST, *_PEER))
    is_explained = any(key.startswith(("messaging.", "rpc.", "mcp.", "http.")) for key in attributes)
    if is_explained and kind != "client":
        return NO_EFFECT
    if not address or "messaging.system" in attributes:  # such a client receives or settles
        return NO_EFFECT
    return Effect("connect", folded_host(address), None, server_address=_host(attributes))
