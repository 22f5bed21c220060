"""Sees mail, the messages of kombu, and so the tasks of Celery, and gRPC calls."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from .. import effects
from ..effects import Call, Effect
from ..spans import Span
from .attempts import reports_failure, to_reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from ..agent import Agent


def sending(system: str, destination: str, attributes: dict[str, Any] | None = None) -> Effect:
    described = {
        "messaging.system": system,
        "messaging.operation.type": "send",
        "messaging.destination.name": destination,
        **(attributes or {}),
    }
    return Effect("message", f"send {destination}", described, system)


def smtplib(agent: Agent, module: ModuleType) -> None:
    """The destination is `mail`: the recipients are among the message's own values."""

    def server_of(client: Any) -> tuple[str | None, int | None]:
        try:
            host, port = client.sock.getpeername()[:2]
        except (AttributeError, OSError, ValueError):  # It is not connected, or not by TCP.
            host = port = None
        return client._host.partition(":")[0] or host, port

    def describe(client: Any, *args: Any, **kwargs: Any) -> Effect:
        return sending("smtp", "mail", effects.peer(*server_of(client)))

    def of_connecting(client: Any, host: str = "localhost", port: int = 0, *args: Any, **kwargs: Any) -> Effect | None:
        return to_reach(host.partition(":")[0], port or host.partition(":")[2] or client.default_port)

    for name in ("sendmail", "data"):
        effects.reports(module.SMTP, name, "message", describe)
    reports_failure(module.SMTP, "connect", "message", of_connecting)
    for name in ("starttls", "login"):
        reports_failure(module.SMTP, name, "message", lambda client, *_, **__: to_reach(*server_of(client)))


def kombu(agent: Agent, module: ModuleType) -> None:
    def describe(producer: Any, body: object, routing_key: str | None = None, *args: Any, **kwargs: Any) -> Effect:
        exchange = kwargs.get("exchange") or producer.exchange
        destination = routing_key or producer.routing_key or str(getattr(exchange, "name", exchange))
        task = (kwargs.get("headers") or {}).get("task")
        broker = producer.connection.info() if producer.connection else {}
        peer = effects.peer(broker.get("hostname"), broker.get("port"))
        if task is not None:
            return sending("celery", destination, {"celery.task_name": task, **peer})
        effect = sending("kombu", destination, peer)
        effect.is_chore = True  # A worker's heartbeats, events and answers.
        return effect

    def carry(call: Call, span: Span) -> None:
        call.set_argument(10, "headers", {"traceparent": span.traceparent(), **(call.argument(10, "headers") or {})})

    effects.reports(module.Producer, "publish", "message", describe, carry)


def grpc(agent: Agent, module: ModuleType) -> None:
    """The span of a call that streams its answers, or is awaited later, ends when the call has been started."""

    def describe(stub: Any, *args: Any, **kwargs: Any) -> Effect:
        method = stub._method.decode().lstrip("/")
        target = targets.get(stub._references[0]) if is_aio else getattr(stub, "_target", b"").decode()
        return Effect("rpc", method, {"rpc.system.name": "grpc", "rpc.method": method, **_peer(target or "")}, "grpc")

    def carry(call: Call, span: Span) -> None:
        metadata = tuple(call.argument(3, "metadata") or ())
        if not any(pair[0] == "traceparent" for pair in metadata):
            call.set_argument(3, "metadata", (*metadata, ("traceparent", span.traceparent())))

    is_aio = ".aio." in module.__name__
    targets: WeakKeyDictionary[Any, str] = WeakKeyDictionary()  # A channel of asyncio does not keep its own.
    if is_aio:
        effects.notices(module.Channel, "__init__", "rpc", lambda it, target, *_, **__: targets.update({it: target}))
    prefix = "" if is_aio else "_"
    for shape in ("UnaryUnary", "UnaryStream", "StreamUnary", "StreamStream", "SingleThreadedUnaryStream"):
        if shape.startswith("Single") and not prefix:
            continue
        stub = getattr(module, f"{prefix}{shape}MultiCallable")
        for name in ("__call__", "with_call", "future"):
            if name in vars(stub):
                effects.reports(stub, name, "rpc", describe, carry)


def _peer(target: str) -> dict[str, Any]:
    """gRPC's targets are `host:port`, `dns:///host:port`, `unix:path` and the like."""
    if target.startswith("unix:"):
        return effects.peer(target.removeprefix("unix:").removeprefix("//"), None)
    address = target.rpartition("/")[2].removeprefix("dns:").removeprefix("ipv4:").removeprefix("ipv6:")
    host, _, port = address.rpartition(":")
    if "," in address:  # Any one of several may answer.
        return {}
    return effects.peer(host.strip("[]"), port) if port.isdigit() else effects.peer(address.strip("[]"), 443)
