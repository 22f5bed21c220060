"""An MCP server that keeps notes in SQLite.

NOTES_DB         the database file
NOTES_SURFACE    `individual`, a tool for each action, or `meta`, one tool for them all
NOTES_READ_ONLY  if set, an action that writes is refused
NOTES_SAFE       if set, an action that writes only says what it would do
"""

import functools
import json
import os
import sqlite3
import threading
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ToolError
from mcp.types import ToolAnnotations
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

# The standard OTEL_* variables say where spans go. The MCP SDK makes a span for each request.
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
tracer = trace.get_tracer("notes")

server = MCPServer("notes", version="1.0")
database = sqlite3.connect(os.environ.get("NOTES_DB", "notes.db"), isolation_level=None, check_same_thread=False)
database.row_factory = sqlite3.Row
database_lock = threading.Lock()

Result = dict[str, Any]
actions: dict[str, Callable[..., Result]] = {}
writers: set[str] = set()


def query(sql: str, *values: object) -> list[Result]:
    """Run a statement inside a span of its own."""
    operation = sql.split()[0]
    attributes = {
        "db.system.name": "sqlite",
        "db.collection.name": "notes",
        "db.operation.name": operation,
        "db.query.text": sql,
    }
    span = tracer.start_as_current_span(f"{operation} notes", kind=trace.SpanKind.CLIENT, attributes=attributes)
    with span, database_lock:
        return [dict(row) for row in database.execute(sql, values)]


def action(name: str, writes: bool = False) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Register an action. It names itself in the request's span only once it is really running."""

    def register(function: Callable[..., Result]) -> Callable[..., Result]:
        @functools.wraps(function)
        def dispatch(**arguments: Any) -> Result:
            span = trace.get_current_span()
            span.set_attribute("notes.action", name)
            if writes and os.environ.get("NOTES_READ_ONLY"):
                span.set_attribute("notes.refusal", "read_only")
                raise ToolError(f"{name} is not allowed: the server is read-only")
            if writes and os.environ.get("NOTES_SAFE"):
                span.set_attribute("notes.refusal", "safe_mode")
                return {"would_run": name, "with": arguments}
            return function(**arguments)

        actions[name] = dispatch
        writers.update([name] if writes else [])
        return function

    return register


@action("note.create", writes=True)
def create(title: str, body: str = "") -> Result:
    """Write a note, unless one has this title already."""
    existing = query("SELECT * FROM notes WHERE title = ?", title)
    return (existing or query("INSERT INTO notes (title, body) VALUES (?, ?) RETURNING *", title, body))[0]


@action("note.get")
def get(id: int) -> Result:
    """Read a note."""
    return found(query("SELECT * FROM notes WHERE id = ?", id), id)


@action("note.list")
def list_notes(containing: str = "") -> Result:
    """List the notes, or those whose titles contain some text."""
    return {"notes": query("SELECT * FROM notes WHERE instr(title, ?) ORDER BY id", containing)}


@action("note.delete", writes=True)
def delete(id: int) -> Result:
    """Delete a note."""
    return found(query("DELETE FROM notes WHERE id = ? RETURNING *", id), id)


@action("note.reindex", writes=True)
def reindex() -> Result:
    """Rebuild the index of titles."""
    query("REINDEX notes")
    return {"reindexed": True}


def found(rows: list[Result], id: int) -> Result:
    if not rows:
        raise ToolError(f"there is no note {id}")
    return rows[0]


def meta_tool(action: str, params: Result | None = None) -> Result:
    """Run one of the actions that notes://actions lists."""
    if f"note.{action}" not in actions:
        raise ToolError(f"there is no action {action}")
    return actions[f"note.{action}"](**params or {})


@server.resource("notes://actions", mime_type="application/json")
def list_actions() -> str:
    """The actions, whichever surface offers them."""
    return json.dumps([{"id": name, "read_only": name not in writers} for name in actions])


@server.resource("notes://note/{id}")
def read_note(id: int) -> str:
    """The body of a note."""
    if not (rows := query("SELECT body FROM notes WHERE id = ?", id)):
        raise ResourceError(f"there is no note {id}")
    return str(rows[0]["body"])


@server.prompt()
def summarize() -> str:
    """Ask for a summary of all the notes."""
    return "Summarize these notes: " + ", ".join(row["title"] for row in query("SELECT title FROM notes"))


if __name__ == "__main__":
    query("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT UNIQUE, body TEXT)")
    if os.environ.get("NOTES_SURFACE") == "meta":
        server.add_tool(meta_tool, name="note")
    else:
        for name, function in actions.items():
            server.add_tool(function, name=name, annotations=ToolAnnotations(read_only_hint=name not in writers))
    server.run()
