"""The span of an HTTP request that the program answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from .. import current, entries, spans
from ..entries import Entry
from ..hooks import hide_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..agent import Agent


class Request(Entry):
    def __init__(self, agent: Agent, method: str, target: str, scheme: str, traceparent: object) -> None:
        attributes = {"http.request.method": method, "url.path": target.partition("?")[0], "url.scheme": scheme}
        super().__init__(agent, method, spans.SERVER, traceparent, attributes)
        self.mounted_at = ""  # The routes of the applications that hold the one which is answering.
        self.has_reached_router = False
        self.has_handler_raised = False

    def routed(self, route: str) -> None:
        self.set_attribute("http.route", route)
        self.update_name(f"{self.attributes['http.request.method']} {route}")

    def bypassed(self) -> None:
        """Say that middleware answered in place of the route's handler, which never ran or raised."""
        span = self.successor or self
        if span.is_recording():
            span.set_attribute("span_harness.bypassed", True)

    def note_if_masked(self, status: int) -> None:
        """A success after the handler has raised is not the handler's. A redirect may be, as some are raised."""
        if self.has_handler_raised and 200 <= status < 300:
            self.bypassed()

    def answered(self, status: object) -> None:
        """`status` is a number, or a line such as `200 OK`."""
        code = str(getattr(status, "value", status))[:3]
        if not code.isdigit():
            return
        self.set_attribute("http.response.status_code", int(code))
        self.note_if_masked(int(code))
        if int(code) >= 500 and "error.type" not in self.attributes:
            self.set_attribute("error.type", code)
            self.fail()


def in_hand() -> Request | None:
    """The request that is being answered, even if the program's own span has taken the place of the agent's."""
    entry = entries.innermost() or getattr(current.get(), "source", None)  # A pool's thread has adopted it.
    return entry if isinstance(entry, Request) else None


def of_wsgi(agent: Agent, environ: Mapping[str, Any]) -> Request:
    path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
    path = path.encode("latin-1", "replace").decode(errors="replace")
    method, scheme = environ.get("REQUEST_METHOD", "GET"), environ.get("wsgi.url_scheme", "http")
    return Request(agent, method, path, scheme, environ.get("HTTP_TRACEPARENT"))


def noting_status(request: Request, start_response: Callable[..., Any]) -> Callable[..., Any]:
    def start(status: str, *args: Any, **kwargs: Any) -> Any:
        request.answered(status)
        return start_response(status, *args, **kwargs)

    return start


async def serve_asgi(agent: Agent, app: Callable[..., Any], scope: Any, receive: Any, send: Any, *args: Any) -> Any:
    """The span ends with the answer. What the application does after that is still beneath it."""
    if scope.get("type") not in ("http", "websocket"):
        return await app(scope, receive, send, *args)
    traceparent = next((value for name, value in scope.get("headers", ()) if name == b"traceparent"), b"")
    method, scheme = scope.get("method", "GET"), scope.get("scheme", "http")
    request = Request(agent, method, scope.get("path", ""), scheme, traceparent.decode("latin-1"))

    async def sending(message: Any) -> None:
        kind = message and message.get("type")
        if kind == "http.response.start":
            request.answered(message.get("status"))
        await send(message)
        # After an error's answer the application raises it, and the span should have it.
        if kind == "http.response.body" and not message.get("more_body") and "error.type" not in request.attributes:
            request.end()

    try:
        with request:
            return await app(scope, receive, sending, *args)
    except BaseException as error:
        hide_frame(error)
        raise
    finally:
        request.end()
