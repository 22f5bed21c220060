"""Writes of which the server refuses some, in a reply that is no error."""

import os
from contextlib import contextmanager, suppress

import pymongo


class Tracing(pymongo.monitoring.CommandListener):
    """Reports each command as opentelemetry-instrumentation-pymongo does."""

    def started(self, event):
        from opentelemetry import trace

        name = event.command_name
        attributes = {"db.system": "mongodb", "db.statement": name, "db.mongodb.collection": str(event.command[name])}
        self.span = trace.get_tracer("stock").start_span(name, kind=trace.SpanKind.CLIENT, attributes=attributes)

    def succeeded(self, event):
        self.span.end()

    failed = succeeded


if "INSTRUMENTED" in os.environ:
    pymongo.monitoring.register(Tracing())


@contextmanager
def a_cup():
    with pymongo.MongoClient("127.0.0.1", int(os.environ["MONGODB"])) as client, suppress(pymongo.errors.PyMongoError):
        yield client.shop.cups, {"_id": client.shop.cups.insert_one({}).inserted_id}


def duplicate():
    with a_cup() as (cups, cup):
        cups.insert_one(cup)


def update():
    with a_cup() as (cups, cup):
        cups.update_one(cup, {"$set": {"_id": 1}})


def partly():
    with a_cup() as (cups, cup):
        cups.insert_many([{}, cup])


def aborted():
    with a_cup() as (cups, _), cups.database.client.start_session() as session:
        for end in (session.abort_transaction, session.commit_transaction):
            session.start_transaction()
            cups.insert_one({}, session=session)
            end()


def a_pipeline():
    import redis

    client = redis.Redis("127.0.0.1", int(os.environ["REDIS"]))
    client.set("word", "a")
    return client.pipeline().incr("word")


def all_of_a_pipeline():
    a_pipeline().execute(raise_on_error=False)


def part_of_a_pipeline():
    a_pipeline().set("tea", 1).execute(raise_on_error=False)
