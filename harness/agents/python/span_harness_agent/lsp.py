"""Traces language servers that are built on pygls or python-lsp-jsonrpc."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar, copy_context
from functools import update_wrapper
from types import ModuleType
from typing import Any

from .agent import Agent
from .hooks import wraps
from .jsonrpc import METHOD_NOT_FOUND, OpenRequests, Served, Serving

Original = Callable[..., Any]

_notification: ContextVar[Served | None] = ContextVar("span_harness_notification", default=None)


def adapt(agent: Agent, module: ModuleType) -> None:
    if hasattr(module, "Endpoint"):
        _adapt_endpoint(Serving(agent, "pylsp_jsonrpc"), module.Endpoint)
    else:
        _adapt_pygls(Serving(agent, "pygls"), module)


def _start(serving: Serving, message: Any) -> Served | None:
    method = message.get("method") if isinstance(message, dict) and "jsonrpc" in message else None
    if not isinstance(method, str):
        return None
    attributes = {"rpc.system.name": "jsonrpc", "rpc.method": method}
    return serving.start(method, message.get("params"), message.get("id"), attributes)


def _open_requests(connection: object) -> OpenRequests:
    requests: OpenRequests = vars(connection).setdefault("_span_harness_requests", OpenRequests())
    return requests


def _dispatch(connection: object, message: dict[str, Any], served: Served, dispatch: Callable[[], Any]) -> Any:
    """Run the library's handling of a message. A request's span ends with its answer, whenever that is sent."""
    is_request = "id" in message
    if is_request:
        _open_requests(connection).add(message["id"], served)
    token = _notification.set(None if is_request else served)
    try:
        with served.current(), served.handling(ends=False):
            result = dispatch()
    finally:
        _notification.reset(token)
    if not is_request and not served.deferred:
        served.end()
    return result


def _answer(connection: object, request_id: object, error: Any) -> None:
    served = _open_requests(connection).answer(request_id)
    if served is None:
        return
    if error is None:
        served.end()
    elif isinstance(error, dict):
        served.refuse(error.get("code"), error.get("message"))
    else:
        served.refuse(getattr(error, "code", None), getattr(error, "message", ""))


def _ignored() -> None:
    """A notification has no answer to say that the server lacks its method, so its span says it."""
    served = _notification.get()
    if served is not None:
        served.fail(str(METHOD_NOT_FOUND), "Method not found")


def _in_this_context(function: Original) -> Original:
    """For a function that another thread will call."""
    context = copy_context()
    return update_wrapper(lambda *args, **kwargs: context.copy().run(function, *args, **kwargs), function)


def _handling(later: bool) -> AbstractContextManager[None]:
    """Watches a notification's handler. One that runs `later` than its dispatch keeps the span open until then."""
    served = _notification.get()
    if served is None:
        return nullcontext()
    served.deferred |= later
    return served.handling(ends=later)


def _watched(handler: Original, later: bool = False) -> Original:
    handling = _handling(later)

    def run(*args: Any) -> Any:
        with handling:
            return handler(*args)

    return update_wrapper(run, handler)


def _in_thread(handler: Original) -> Original:
    return _in_this_context(_watched(handler, later=True))


def _adapt_pygls(serving: Serving, module: ModuleType) -> None:
    protocol = module.JsonRPCProtocol
    is_version_2 = hasattr(protocol, "structure_message")

    # The typed message has no `_meta`, so the span starts as the JSON is read. Its handling follows at once.
    @wraps(protocol, "structure_message" if is_version_2 else "_deserialize_message")
    def read(original: Original, self: Any, data: dict[str, Any]) -> Any:
        served = _start(serving, data)
        if served is None:
            return original(self, data)
        with served.handling(ends=False):
            message = original(self, data)
        self._span_harness_arrival = (data, served)
        return message

    @wraps(protocol, "handle_message" if is_version_2 else "_procedure_handler")
    def handle(original: Original, self: Any, message: Any) -> Any:
        arrival = vars(self).pop("_span_harness_arrival", None)
        if arrival is None:
            return original(self, message)
        data, served = arrival
        if self._shutdown and data["method"] != "exit":
            served.fail("shut_down", "Ignored after shutdown")
        return _dispatch(self, data, served, lambda: original(self, message))

    @wraps(protocol, "_send_response")
    def respond(original: Original, self: Any, msg_id: object, result: Any = None, error: Any = None) -> Any:
        _answer(self, msg_id, error)
        return original(self, msg_id, result, error)

    @wraps(protocol, "_get_handler")
    def find(original: Original, self: Any, method: str) -> Any:
        try:
            return original(self, method)
        except Exception:
            _ignored()
            raise

    (_follow_pygls_2 if is_version_2 else _follow_pygls_1)(module)


def _follow_pygls_1(module: ModuleType) -> None:
    def follow(handler: Original) -> Original:
        if not module.asyncio.iscoroutinefunction(handler):
            return _in_thread(handler) if module.is_thread_function(handler) else _watched(handler)
        handling = _handling(later=True)

        async def run(*args: Any) -> Any:
            with handling:
                return await handler(*args)

        return run

    @wraps(module.JsonRPCProtocol, "_execute_request")
    def request(original: Original, self: Any, msg_id: object, handler: Original, params: Any) -> Any:
        return original(self, msg_id, follow(handler), params)

    @wraps(module.JsonRPCProtocol, "_execute_notification")
    def notification(original: Original, self: Any, handler: Original, *params: Any) -> Any:
        return original(self, follow(handler), *params)


def _follow_pygls_2(module: ModuleType) -> None:
    @wraps(module.JsonRPCProtocol, "_execute_handler")
    def execute(
        original: Original, self: Any, msg_id: object, handler: Original, callback: Original, *args: Any, **kwargs: Any
    ) -> Any:
        served = _notification.get()
        # One handler may yield to others. The notification is over when the outermost is.
        outermost = served if served and not served.deferred else None
        if outermost:
            outermost.deferred = True

        def done(future: Any) -> None:
            if outermost:
                outermost.finish(None if future.cancelled() else future.exception())
            callback(future)

        if module.is_thread_function(handler):
            handler = _in_this_context(handler)
        return original(self, msg_id, handler, _in_this_context(done), *args, **kwargs)


def _adapt_endpoint(serving: Serving, endpoint: type) -> None:
    @wraps(endpoint, "__init__")
    def connect(original: Original, self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        write = self._consumer

        def respond(message: dict[str, Any]) -> Any:
            if "method" not in message:
                _answer(self, message.get("id"), message.get("error"))
            return write(message)

        self._consumer = respond
        self._dispatcher = _Dispatcher(self._dispatcher)

    @wraps(endpoint, "consume")
    def consume(original: Original, self: Any, message: Any) -> Any:
        served = _start(serving, message)
        if served is None:
            return original(self, message)
        if isinstance(message.get("params"), dict):
            message["params"].pop("_meta", None)  # Each param becomes a keyword, and some handlers take no others.
        return _dispatch(self, message, served, lambda: original(self, message))


class _Dispatcher:
    """Hands out an Endpoint's handlers, watched, since the Endpoint only logs what becomes of a notification."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dispatcher, name)

    def __getitem__(self, method: str) -> Original:
        try:
            handler = self._dispatcher[method]
        except KeyError:
            _ignored()
            raise

        def handle(params: Any) -> Any:
            result = _watched(handler)(params)
            return _in_thread(result) if callable(result) else result  # The Endpoint gives a function to its pool.

        return handle
