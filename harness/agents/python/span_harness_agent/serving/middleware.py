"""Tells when middleware answered a request for which the application has a route, and its handler never ran or raised.

Middleware that answers before any route is chosen leaves the span with no route, and so with no credit. The root is
the exception, since an empty route is taken for it. Only there is the application asked whether it has a route.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator

from ..hooks import is_async, replace, wraps
from .requests import in_hand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    Original = Callable[..., Any]


def _note_bypass() -> None:
    request = in_hand()
    if request is not None:
        request.bypassed()


def _note_error(error: object, answers: type | tuple[type, ...]) -> None:
    """Note what a handler raised, unless that is one of the framework's ways to answer."""
    request = in_hand()
    if request is not None and not isinstance(error, answers):
        request.has_handler_raised = True


def _noting_if_masked(response: object) -> object:
    """Stock instrumentation's span may have ended by the time that the server has the status."""
    request, status = in_hand(), getattr(response, "status_code", None)
    if request is not None and isinstance(status, int):
        request.note_if_masked(status)
    return response


def _before_handling_an_error(owner: object, name: str, answers: type) -> None:
    @wraps(owner, name)
    def handle(original: Original, /, *args: Any, **kwargs: Any) -> Any:
        if args:
            _note_error(args[-1], answers)
        return original(*args, **kwargs)


def flask(module: ModuleType) -> None:
    _before_handling_an_error(module.Flask, "handle_user_exception", sys.modules["werkzeug.exceptions"].HTTPException)
    wraps(module.Flask, "process_response")(
        lambda original, *args, **kwargs: _noting_if_masked(original(*args, **kwargs))
    )

    @wraps(module.Flask, "preprocess_request")
    def preprocess(original: Original, app: Any, /, *args: Any, **kwargs: Any) -> Any:
        has_answered = True  # An error that a hook raises may become any answer.
        try:
            answer = original(app, *args, **kwargs)
            has_answered = answer is not None
            return answer
        finally:
            if has_answered and module.has_request_context() and _has_an_uncalled_view(app, module.request):
                _note_bypass()


def _has_an_uncalled_view(app: Any, request: Any) -> bool:
    """A hook may call the view itself. That cannot be seen, so a hook whose code looks views up is taken to."""
    rule = request.url_rule
    if rule is None or (request.method == "OPTIONS" and getattr(rule, "provide_automatic_options", False)):
        return False
    hooks = [hook for scope in (None, *request.blueprints) for hook in app.before_request_funcs.get(scope, ())]
    names = {name for hook in hooks for name in getattr(getattr(hook, "__code__", None), "co_names", ())}
    return names.isdisjoint(("view_functions", "dispatch_request"))


class _ViewArguments(tuple):  # type: ignore[type-arg]
    """Whoever calls a Django view unpacks these, be it Django or a middleware's `process_view`."""

    were_unpacked = False

    def __iter__(self) -> Iterator[Any]:
        self.were_unpacked = True
        return super().__iter__()


def django(module: ModuleType) -> None:
    @wraps(module.BaseHandler, "resolve_request")
    def resolve(original: Original, /, *args: Any, **kwargs: Any) -> Any:
        match = original(*args, **kwargs)
        match.args = _ViewArguments(match.args)
        return match

    @wraps(module.BaseHandler, "process_exception_by_middleware")
    def process(original: Original, handler: Any, exception: Exception, request: Any) -> Any:
        answers = (sys.modules["django.http"].Http404, sys.modules["django.core.exceptions"].PermissionDenied)
        _note_error(exception, answers)
        return _noting_if_masked(original(handler, exception, request))

    # The first two are inside all middleware, whose span may end as they return. The others are outside it.
    for name in ("_get_response", "_get_response_async"):
        _after_django(module.BaseHandler, name, _was_answered_for_its_view)
    for name in ("get_response", "get_response_async"):
        _after_django(module.BaseHandler, name, _was_answered_for_the_root)


def _after_django(owner: type, name: str, was_bypassed: Callable[[Any], bool]) -> None:
    def respond(original: Original, handler: Any, request: Any) -> Any:
        response = original(handler, request)
        if was_bypassed(request):
            _note_bypass()
        return response

    async def respond_async(original: Original, handler: Any, request: Any) -> Any:
        response = await original(handler, request)
        if was_bypassed(request):
            _note_bypass()
        return response

    wraps(owner, name)(respond_async if is_async(getattr(owner, name)) else respond)


def _was_answered_for_its_view(request: Any) -> bool:
    arguments = getattr(request.resolver_match, "args", None)
    return isinstance(arguments, _ViewArguments) and not arguments.were_unpacked


def _was_answered_for_the_root(request: Any) -> bool:
    if request.resolver_match is not None or request.path_info != "/":
        return False
    try:
        return bool(sys.modules["django.urls"].is_valid_path("/", getattr(request, "urlconf", None)))
    except Exception:  # The program's own URLs cannot be loaded, which this request would not have shown.
        return False


def starlette(module: ModuleType) -> None:
    routing, original = sys.modules["starlette.routing"], module.Starlette.__call__
    handling: Any = sys.modules.get("starlette._exception_handler")
    if hasattr(handling, "_lookup_exception_handler"):
        _before_handling_an_error(handling, "_lookup_exception_handler", handling.HTTPException)

    @wraps(routing.Router, "__call__")
    async def route(original: Original, /, *args: Any, **kwargs: Any) -> Any:
        request = in_hand()
        if request is not None:
            request.has_reached_router = True
        return await original(*args, **kwargs)

    def has_root_route(app: Any, scope: Any) -> bool:
        routes = [each for each in app.routes if not isinstance(each, (routing.Mount, routing.Host))]
        return any(each.matches(dict(scope))[0] == routing.Match.FULL for each in routes)

    async def call(app: Any, scope: Any, receive: Any, send: Any) -> Any:
        request = in_hand() if scope.get("type") == "http" and scope.get("path") == "/" else None
        if request is None:
            return await original(app, scope, receive, send)

        async def sending(message: Any) -> None:
            is_early = message.get("type") == "http.response.start" and not request.has_reached_router
            if is_early and has_root_route(app, scope):
                request.bypassed()
            await send(message)

        return await original(app, scope, receive, sending)

    replace(module.Starlette, "__call__", call)
