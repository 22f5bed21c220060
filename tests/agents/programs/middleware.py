"""Applications whose middleware answers with the status in `X-Answer`, or calls the view itself.

Usage: middleware.py FRAMEWORK VARIANT PORT. The variant `bare` has no routes.
"""

import sys

FRAMEWORK, VARIANT, PORT = sys.argv[1:]
PATHS = (
    []
    if VARIANT == "bare"
    else ["/", "/cached", "/plain", "/locked", "/broken", "/wrapped", "/raised", "/missing", "/moved"]
)


class MovedError(Exception):
    """An application's way to redirect."""


def handle(path, not_found):
    """The application turns each of these errors into an answer."""
    errors = {"/raised": KeyError(), "/missing": not_found, "/moved": MovedError()}
    if path in errors:
        raise errors[path]
    return "handler"


def status_for(error):
    return 302 if isinstance(error, MovedError) else 200


def serve(app, **options):
    import uvicorn

    uvicorn.run(app, host="127.0.0.1", port=int(PORT), **options)


def flask():
    from flask import Flask, request
    from werkzeug.exceptions import NotFound

    app = Flask(__name__)
    for path in PATHS:
        app.add_url_rule(path, path, lambda: handle(request.path, NotFound()))
    app.register_error_handler(Exception, lambda error: ("mended", status_for(error)))

    @app.before_request
    def answer():
        if "x-answer" in request.headers:
            return "middleware", int(request.headers["x-answer"])
        return None

    if VARIANT == "wrapping":
        app.before_request(lambda: app.view_functions[request.endpoint](**request.view_args))
    app.run("127.0.0.1", int(PORT))


class DjangoMiddleware:
    """It answers for the root before any route is chosen, and for the others afterwards."""

    def __init__(self, get_response):
        self.get_response = get_response

    def __call__(self, request):
        return (request.path == "/" and self.answer(request)) or self.get_response(request)

    def process_view(self, request, view, args, kwargs):
        return view(request, *args, **kwargs) if "x-wrap" in request.headers else self.answer(request)

    def process_exception(self, request, error):
        from django.http import HttpResponse

        return HttpResponse(status=status_for(error))

    def answer(self, request):
        from django.http import HttpResponse

        return HttpResponse(status=int(request.headers["x-answer"])) if "x-answer" in request.headers else None


def django():
    from wsgiref.simple_server import make_server

    from django.conf import settings
    from django.core.asgi import get_asgi_application
    from django.core.wsgi import get_wsgi_application
    from django.http import Http404, HttpResponse
    from django.urls import path

    global urlpatterns
    urlpatterns = [path(each[1:], lambda request: HttpResponse(handle(request.path, Http404()))) for each in PATHS]
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], MIDDLEWARE=[f"{__name__}.DjangoMiddleware"])
    if VARIANT == "asgi":
        serve(get_asgi_application(), lifespan="off")
    else:
        make_server("127.0.0.1", int(PORT), get_wsgi_application()).serve_forever()


def serve_with_middleware(app):
    from starlette.exceptions import HTTPException
    from starlette.middleware.base import BaseHTTPMiddleware
    from starlette.responses import Response

    async def answer(request, call_next):
        if "x-answer" in request.headers:
            return Response(status_code=int(request.headers["x-answer"]))
        return await call_next(request)

    for kind in (KeyError, MovedError, HTTPException):
        app.add_exception_handler(kind, lambda request, error: Response(status_code=status_for(error)))
    app.add_middleware(BaseHTTPMiddleware, dispatch=answer)
    serve(app)


def starlette():
    from starlette.applications import Starlette
    from starlette.exceptions import HTTPException
    from starlette.responses import Response
    from starlette.routing import Route

    def view(request):
        return Response(handle(request.url.path, HTTPException(404)))

    serve_with_middleware(Starlette(routes=[Route(path, view) for path in PATHS]))


def fastapi():
    from fastapi import APIRouter, FastAPI, HTTPException, Request

    def view(request: Request):
        return handle(request.url.path, HTTPException(404))

    app, router = FastAPI(), APIRouter()
    for path in PATHS:
        router.get(path)(view)
    app.include_router(router)
    serve_with_middleware(app)


globals()[FRAMEWORK]()
