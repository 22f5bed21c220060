"""Sees the commands of Redis and MongoDB, with their keys and collections and without their values."""

from __future__ import annotations

import sys
from collections.abc import Mapping

from .. import current, effects, spans, work
from ..effects import Effect
from .transactions import COMMITTED, TRANSACTION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from ..agent import Agent


_SECRET_FIRST = ("AUTH", "HELLO", "ECHO", "PING", "EVAL", "EVAL_RO", "MIGRATE")  # Their first argument is no key.
_OF_KEYS_ALONE = ("DEL", "UNLINK", "MGET", "EXISTS", "RENAME", "RENAMENX")
_MONGO_COUNTS = ("n", "nInserted", "nUpserted", "nMatched", "nDeleted")
_REFUSED = "write_error"


def _word(value: Any) -> str:
    text = bytes(value).decode(errors="replace") if isinstance(value, (bytes, memoryview)) else str(value)
    return "_".join(text.replace(";", " ").split())


def _line(arguments: Any) -> str:
    command = arguments[0].decode() if isinstance(arguments[0], bytes) else str(arguments[0])
    if command.upper() in _OF_KEYS_ALONE:
        return " ".join([command.upper(), *map(_word, arguments[1:])])
    shown = [command.upper(), *["?"] * min(len(arguments) - 1, 3)]  # The third is a key if any later one is.
    if len(arguments) > 1 and " " not in command and shown[0] not in _SECRET_FIRST:
        shown[1] = _word(arguments[1])
    return " ".join(shown)


def redis_server(settings: Mapping[str, Any]) -> dict[str, Any]:
    host = settings.get("host")
    return effects.peer(settings.get("path") or host, host and settings.get("port", 6379))


def redis_settings(client: Any) -> Any:
    return getattr(getattr(client, "connection_pool", None), "connection_kwargs", {})


def _commands(settings: Mapping[str, Any], commands: Any) -> Effect | None:
    if not commands:
        return None
    lines = [_line(arguments) for arguments in commands]
    attributes = {"db.system.name": "redis", "db.query.text": "\n".join(lines), **redis_server(settings)}
    effect = Effect("db", lines[0].partition(" ")[0] if len(lines) == 1 else "PIPELINE", attributes, "redis")
    effect.is_chore = True
    return effect


def redis(agent: Agent, module: ModuleType) -> None:
    """A cluster's client and a subscriber are seen on the connection, where the answer is not awaited."""

    def of_a_command(client: Any, *args: Any, **options: Any) -> Effect | None:
        return _commands(redis_settings(client), [args])

    def of_a_pipeline(pipeline: Any, *args: Any, **kwargs: Any) -> Effect | None:
        commands = [arguments for arguments, _ in pipeline.command_stack]
        effect = _commands(redis_settings(pipeline), commands)
        if effect is not None:
            effect.on_outcome = lambda results, _: _set_failures_apart(effect, commands, results)
        return effect

    effects.reports(module.Redis, "execute_command", "db", of_a_command)
    effects.reports(module.Pipeline, "immediate_execute_command", "db", of_a_command)
    effects.reports(module.Pipeline, "execute", "db", of_a_pipeline)
    connections = sys.modules[module.__name__.replace(".client", ".connection")]
    connection = getattr(connections, "AbstractConnection", connections.Connection)
    effects.reports(connection, "send_command", "db", lambda self, *args, **_: _commands(_settings_of(self), [args]))
    effects.reports(connection, "pack_commands", "db", lambda self, commands: _packed(_settings_of(self), commands))


def _set_failures_apart(effect: Effect, commands: list[Any], results: object) -> None:
    """With `raise_on_error=False`, errors come back as results. The commands that failed get a span of their own."""
    if effect.span is None or not isinstance(results, list):
        return
    errors = {index: result for index, result in enumerate(results) if isinstance(result, Exception)}
    if not errors:
        return
    span = effect.span
    succeeded = [_line(arguments) for index, arguments in enumerate(commands) if index not in errors]
    if succeeded:
        span.set_attribute("db.query.text", "\n".join(succeeded))
        failed = "\n".join(_line(commands[index]) for index in errors)
        span = effects.Place().start(effect.name, spans.CLIENT, {**effect.attributes, "db.query.text": failed})
    span.set_attribute("error.type", type(errors[min(errors)]).__qualname__)
    span.fail()
    if succeeded:
        span.end()


def _settings_of(connection: Any) -> dict[str, Any]:
    return {name: getattr(connection, name, None) for name in ("path", "host", "port")}


def _packed(settings: Mapping[str, Any], commands: Any) -> Effect | None:
    """Looking into an iterator would use it up, so its commands are not known."""
    return _commands(settings, commands if isinstance(commands, (list, tuple)) else [["PIPELINE"]])


def pymongo(agent: Agent, module: ModuleType) -> None:
    running: dict[object, Effect] = {}

    def end(event: Any, error_type: str | None) -> None:
        effect = running.pop((event.connection_id, event.request_id), None)
        if effect is None:
            return
        stock = current.latest_client.get()
        if effect.span is not None and effect.is_reported_by(stock):  # Its listener starts and ends after this one.
            effect.span.discard()
            effect.span, effect.reporter = None, stock
            if error_type == _REFUSED:
                stock.set_attribute("error.type", error_type)
                stock.set_status(current.api.trace.Status(current.api.trace.StatusCode.ERROR))
        if effect.span is not None and error_type is not None:
            effect.span.set_attribute("error.type", error_type)
            effect.span.fail()
        if effect.reporter is not None and TRANSACTION in effect.attributes:
            effect.reporter.set_attribute(TRANSACTION, effect.attributes[TRANSACTION])
        if error_type is None:
            effect.tell_outcome(None, None)
        effect.end()

    class Listener(module.monitoring.CommandListener):  # type: ignore[misc,name-defined]
        def started(self, event: Any) -> None:
            try:
                if work.has_begun:
                    effect = running[event.connection_id, event.request_id] = _of_a_mongo_command(event)
                    effect.begin()
            except Exception as error:
                effects.failed("db", "pymongo", error)

        def succeeded(self, event: Any) -> None:
            end(event, _REFUSED if _is_a_refusal(event.reply) else None)

        def failed(self, event: Any) -> None:
            end(event, str(event.failure.get("codeName") or event.failure.get("errtype") or "error"))

    module.monitoring.register(Listener())
    pool = sys.modules.get("pymongo.pool_shared")
    if hasattr(pool, "_async_create_connection"):  # It connects in a task whose frames are all asyncio's.
        effects.unreported(pool, "_async_create_connection", "db", "pymongo")


def _is_a_refusal(reply: Mapping[str, Any]) -> bool:
    """The server refuses a write in a reply that is `ok`."""
    return bool(reply.get("writeErrors") or reply.get("nErrors")) and not any(map(reply.get, _MONGO_COUNTS))


def _of_a_mongo_command(event: Any) -> Effect:
    name, command = event.command_name, event.command
    attributes = {"db.system.name": "mongodb", "db.operation.name": name, "db.namespace": event.database_name}
    attributes["db.query.text"] = name
    collection = command.get("collection" if name == "getMore" else name)
    if isinstance(collection, str):
        attributes["db.collection.name"] = collection
    if name == "aggregate":  # The names of the stages say whether it writes.
        stages = [f'{{"{key}": "?"}}' for stage in command.get("pipeline") or [{"$match": 0}] for key in stage]
        attributes["db.query.text"] = f"aggregate [{', '.join(stages)}]"
        attributes["db.namespace"] = _database_of_the_output(command) or event.database_name
    if name in ("update", "findAndModify"):
        removes = str(bool(command.get("remove"))).lower()
        upserts = str(any(update.get("upsert") for update in command.get("updates", [command]))).lower()
        attributes["db.query.text"] = f'{name} {{"remove": {removes}, "upsert": {upserts}}}'
    effect = Effect("db", name, {**attributes, **effects.peer(*event.connection_id)})
    if command.get("autocommit") is False:  # A `txnNumber` alone is that of a write which may be retried.
        _note_transaction(effect, f"{bytes(command['lsid']['id']).hex()}-{int(command['txnNumber'])}")
    return effect


def _note_transaction(effect: Effect, transaction: str) -> None:
    def succeeded(result: object, error: BaseException | None) -> None:
        span = effect.span or effect.reporter
        if span is not None:
            span.set_attribute(COMMITTED, transaction)

    if effect.name == "commitTransaction":
        effect.on_outcome = succeeded
    elif effect.name != "abortTransaction":
        effect.attributes[TRANSACTION] = transaction


def _database_of_the_output(command: Mapping[str, Any]) -> str | None:
    """The last stage of a pipeline may write to another database."""
    last = (command.get("pipeline") or [{}])[-1]
    output = last.get("$out") or last.get("$merge")
    if isinstance(output, Mapping):
        output = output.get("into", output)
    return output.get("db") if isinstance(output, Mapping) else None
