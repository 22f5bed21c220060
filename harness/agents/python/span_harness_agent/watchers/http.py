"""Sees the requests of http.client, and so of urllib3 and requests, of httpcore, and so of httpx, and of aiohttp.

A span ends when the head of the answer has come. The URL has no user and no query.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar

from .. import effects, work
from ..effects import Call, Effect
from ..hooks import wraps
from ..spans import Span
from .attempts import reports_failure, to_reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from ..agent import Agent


_STATE = "_span_harness_request"
_PORTS = {"http": 80, "https": 443}


def request_to(method: str, scheme: str, host: str, port: int | None, target: str) -> Effect | None:
    port = port or _PORTS.get(scheme)
    if effects.is_receiver(host, port):
        return None
    authority = f"[{host}]" if ":" in host else host
    if port != _PORTS.get(scheme):
        authority += f":{port}"
    path = target.partition("?")[0].partition("#")[0]
    if "://" in path and not path.startswith("/"):  # It goes to a proxy.
        scheme, _, rest = path.partition("://")
        authority, slash, path = rest.partition("/")
        authority, path = authority.rpartition("@")[2], slash + path
    attributes = {"http.request.method": method.upper(), "url.full": f"{scheme}://{authority}{path}"}
    return Effect("http", method.upper(), {**attributes, **effects.peer(host, port)}, "http")


def _answered(effect: Effect, status: int) -> None:
    if effect.span is not None:
        if isinstance(effect.span.local_parent, work.Work):
            effect.span.local_parent.pending.pop(effect, None)
        effect.span.set_attribute("http.response.status_code", status)
        if status >= 400:
            effect.span.set_attribute("error.type", str(status))
            effect.span.fail()
    effect.end()


def _end_with_the_work(effect: Effect) -> None:
    """The program may never ask for the answer."""
    its_work = effect.span and effect.span.local_parent
    if isinstance(its_work, work.Work):
        its_work.pending[effect] = effect.end
    else:
        effect.end()


def http_client(agent: Agent, module: ModuleType) -> None:
    def describe(connection: Any, *args: Any, **kwargs: Any) -> Effect | None:
        if not connection._buffer:
            return None
        method, target, _ = connection._buffer[0].decode("latin-1").split(" ", 2)
        scheme = "https" if connection.default_port == 443 else "http"
        if connection._tunnel_host:
            return request_to(method, scheme, connection._tunnel_host, connection._tunnel_port, target)
        return request_to(method, scheme, connection.host, connection.port, target)

    def carry(call: Call, span: Span) -> None:
        lines = call.args[0]._buffer
        if not any(line.lower().startswith(b"traceparent:") for line in lines):
            lines.append(f"traceparent: {span.traceparent()}".encode())

    def sent(call: Call, effect: Effect, result: None) -> None:
        if effect.span is not None:
            setattr(call.args[0], _STATE, effect)
            _end_with_the_work(effect)

    effects.reports(module.HTTPConnection, "endheaders", "http", describe, carry, sent)
    for owner in (module.HTTPConnection, getattr(module, "HTTPSConnection", None)):
        if owner is not None:
            reports_failure(owner, "connect", "http", lambda self: to_reach(self.host, self.port))

    @wraps(module.HTTPConnection, "getresponse")
    def answer(original: Callable[..., Any], connection: Any, *args: Any, **kwargs: Any) -> Any:
        effect = vars(connection).pop(_STATE, None)
        if effect is None:
            return original(connection, *args, **kwargs)
        try:
            response = original(connection, *args, **kwargs)
        except BaseException as error:
            effect.end(error)
            raise
        _answered(effect, response.status)
        return response


def urllib3(agent: Agent, module: ModuleType) -> None:
    """For TLS it connects before it hands a request to http.client."""
    requested: ContextVar[tuple[str, str]] = ContextVar("span_harness_requested", default=("GET", "/"))

    def describe(pool: Any, *args: Any, **kwargs: Any) -> Effect | None:
        method, target = requested.get()
        return request_to(method, pool.scheme, pool.host, pool.port, target)

    effects.notices(
        module.HTTPConnectionPool, "urlopen", "http", lambda _, method, url, *__, **___: requested.set((method, url))
    )
    for name in ("_validate_conn", "_prepare_proxy"):
        reports_failure(module.HTTPSConnectionPool, name, "http", describe)


def httpcore(agent: Agent, module: ModuleType) -> None:
    def describe(pool: Any, request: Any) -> Effect | None:
        url = request.url
        parts = [part.decode("latin-1") for part in (request.method, url.scheme, url.host, url.target)]
        return request_to(parts[0], parts[1], parts[2], url.port, parts[3])

    def carry(call: Call, span: Span) -> None:
        request = call.argument(1, "request")
        if not any(name.lower() == b"traceparent" for name, _ in request.headers):
            request.headers = [*request.headers, (b"traceparent", span.traceparent().encode())]

    def finish(call: Call, effect: Effect, response: Any) -> None:
        _answered(effect, response.status)

    for owner in (module.ConnectionPool, module.HTTPConnection):
        effects.reports(owner, "handle_request", "http", describe, carry, finish)
    for owner in (module.AsyncConnectionPool, module.AsyncHTTPConnection):
        effects.reports(owner, "handle_async_request", "http", describe, carry, finish)


def aiohttp(agent: Agent, module: ModuleType) -> None:
    def describe(request: Any, *args: Any, **kwargs: Any) -> Effect | None:
        url = request.url
        scheme = url.scheme.replace("ws", "http")
        return request_to(request.method, scheme, url.raw_host, url.port, url.raw_path)

    def carry(call: Call, span: Span) -> None:
        call.args[0].headers.setdefault("traceparent", span.traceparent())

    def sent(call: Call, effect: Effect, response: Any) -> None:
        if effect.span is not None:
            setattr(response, _STATE, effect)

    effects.reports(module.ClientRequest, "send", "http", describe, carry, sent)
    reports_failure(module.BaseConnector, "connect", "http", lambda _, req, *__, **___: describe(req))

    @wraps(module.ClientResponse, "start")
    async def answer(original: Callable[..., Any], response: Any, *args: Any, **kwargs: Any) -> Any:
        effect = vars(response).pop(_STATE, None)
        if effect is None:
            return await original(response, *args, **kwargs)
        try:
            result = await original(response, *args, **kwargs)
        except BaseException as error:
            effect.end(error)
            raise
        _answered(effect, response.status)
        return result

    def of_a_frame(socket: Any, *args: Any, **kwargs: Any) -> Effect:
        url = socket._response.url
        return Effect("connect", "send", effects.peer(url.raw_host, url.port))

    for name in ("send_str", "send_bytes", "send_frame"):
        if hasattr(module.ClientWebSocketResponse, name):
            effects.reports(module.ClientWebSocketResponse, name, "connect", of_a_frame)
