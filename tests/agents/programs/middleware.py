"""Applications whose middleware answers with the status in `X-Answer`, or calls the view itself.

Usage: middleware.py FRAMEWORK VARIANT PORT. The variant `bare` has no routes.
"""

import sys

FRAMEWORK, VARIANT, PORT = sys.argv[1:]
PATHS = [] if VARIANT == "bare" else ["/", "/cached", "/plain", "/locked", "/broken", "/wrapped"]


def serve(app, **options):
    import uvicorn

    uvicorn.run(app, host="127.0.0.1", port=int(PORT), **options)


def flask():
    from flask import Flask, request

    app = Flask(__name__)
    for path in PATHS:
        app.add_url_rule(path, path, lambda: "handler")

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

    def answer(self, request):
        from django.http import HttpResponse

        return HttpResponse(status=int(request.headers["x-answer"])) if "x-answer" in request.headers else None


def django():
    from wsgiref.simple_server import make_server

    from django.conf import settings
    from django.core.asgi import get_asgi_application
    from django.core.wsgi import get_wsgi_application
    from django.http import HttpResponse
    from django.urls import path

    global urlpatterns
    urlpatterns = [path(each[1:], lambda request: HttpResponse("handler")) for each in PATHS]
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], MIDDLEWARE=[f"{__name__}.DjangoMiddleware"])
    if VARIANT == "asgi":
        serve(get_asgi_application(), lifespan="off")
    else:
        make_server("127.0.0.1", int(PORT), get_wsgi_application()).serve_forever()


def serve_with_middleware(app):
    from starlette.middleware.base import BaseHTTPMiddleware
    from starlette.responses import Response

    async def answer(request, call_next):
        if "x-answer" in request.headers:
            return Response(status_code=int(request.headers["x-answer"]))
        return await call_next(request)

    app.add_middleware(BaseHTTPMiddleware, dispatch=answer)
    serve(app)


def starlette():
    from starlette.applications import Starlette
    from starlette.responses import Response
    from starlette.routing import Route

    serve_with_middleware(Starlette(routes=[Route(path, lambda request: Response("handler")) for path in PATHS]))


def fastapi():
    from fastapi import APIRouter, FastAPI

    app, router = FastAPI(), APIRouter()
    for path in PATHS:
        router.get(path)(lambda: "handler")
    app.include_router(router)
    serve_with_middleware(app)


globals()[FRAMEWORK]()
