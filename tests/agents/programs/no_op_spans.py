"""A call that saves a file beneath the span of a tracer that does nothing, as logfire's does until it is configured."""

import sys
import threading
from contextlib import suppress
from pathlib import Path

from flask import Flask
from opentelemetry import propagate, trace

idle, app = trace.NoOpTracer(), Flask(__name__)


def save():
    Path("saved").write_text("tea")
    return ""


def by_its_own_application():
    with idle.start_as_current_span("idle"):
        app.test_client().get("/")


def by_its_own_application_in_a_thread():
    thread = threading.Thread(target=by_its_own_application)
    thread.start()
    thread.join()


def under_a_span_with_no_ids():
    with trace.use_span(trace.INVALID_SPAN):
        save()


@app.get("/caught")
def catch_an_error():
    assert trace.get_current_span().attributes["url.path"] == "/caught"
    with suppress(KeyError), idle.start_as_current_span("idle"):
        raise KeyError
    return save()


app.get("/")(save)
way, traceparent = sys.argv[1:]
if way == "after_a_caught_error":
    app.test_client().get("/caught", headers={"traceparent": traceparent})
else:
    caller = propagate.extract({"traceparent": traceparent})
    with trace.get_tracer("shop").start_as_current_span("call", caller, trace.SpanKind.SERVER):
        globals()[way]()
