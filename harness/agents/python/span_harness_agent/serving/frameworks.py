"""Gives a request's span its route, and gives a request a span under a server that the agent does not know."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

from .. import current, work
from ..hooks import replace, wraps
from . import middleware
from .requests import in_hand, noting_status, of_wsgi, serve_asgi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from ..agent import Agent

    Original = Callable[..., Any]


def _has_a_span() -> bool:
    """Whether a server has made the request's span, or the program is calling its own application during a call."""
    span = current.get()
    if in_hand() is not None or (span is not None and span.is_recording()):
        return True
    ids = current.ids_of(span)
    if ids is None or (current.root is not None and ids.trace_id == current.root.trace_id):
        return False  # The call that started this process is under way for all of its life.
    return ids.trace_id in work.under_way


def _hook_wsgi(agent: Agent, owner: type) -> None:
    @wraps(owner, "__call__")
    def call(original: Original, app: Any, environ: Any, start_response: Original) -> Any:
        if _has_a_span():
            return original(app, environ, start_response)
        request = of_wsgi(agent, environ)
        try:
            with request:
                return original(app, environ, noting_status(request, start_response))
        finally:
            request.end()


def _hook_asgi(agent: Agent, owner: Any) -> None:
    """The signature is exact, since uvicorn calls an application with no arguments to learn whether it is a factory."""
    original = owner.__call__

    async def call(app: Any, scope: Any, receive: Any, send: Any) -> Any:
        if _has_a_span():
            return await original(app, scope, receive, send)
        return await serve_asgi(agent, partial(original, app), scope, receive, send)

    replace(owner, "__call__", call)


def flask(agent: Agent, module: ModuleType) -> None:
    _hook_wsgi(agent, module.Flask)
    middleware.flask(module)

    @wraps(module.Flask, "preprocess_request")
    def routed(original: Original, /, *args: Any, **kwargs: Any) -> Any:
        request = in_hand()
        if request is not None and module.has_request_context() and module.request.url_rule is not None:
            request.routed(module.request.url_rule.rule)
        return original(*args, **kwargs)


def django_routes(agent: Agent, module: ModuleType) -> None:
    middleware.django(module)

    @wraps(module.BaseHandler, "resolve_request")
    def resolve(original: Original, /, *args: Any, **kwargs: Any) -> Any:
        match, request = original(*args, **kwargs), in_hand()
        if request is not None:
            request.routed(match.route or "/")
        return match


def django_wsgi(agent: Agent, module: ModuleType) -> None:
    _hook_wsgi(agent, module.WSGIHandler)


def django_asgi(agent: Agent, module: ModuleType) -> None:
    _hook_asgi(agent, module.ASGIHandler)


def starlette(agent: Agent, module: ModuleType) -> None:
    """FastAPI's routes are Starlette's."""
    middleware.starlette(module)
    _hook_asgi(agent, module.Starlette)
    routing = sys.modules["starlette.routing"]

    async def handle(original: Original, route: Any, *args: Any, **kwargs: Any) -> Any:
        request = in_hand()
        if request is not None:
            request.routed(request.mounted_at + route.path_format)
            if isinstance(route, routing.Mount):
                request.mounted_at += route.path_format.removesuffix("/{path}")
        return await original(route, *args, **kwargs)

    for kind in (routing.Route, routing.WebSocketRoute, routing.Mount):
        wraps(kind, "handle")(handle)
