"""A to-do list in the file todo.json. The agent traces its subcommands, and it adds a span for each read and write."""

import argparse
import json
import sys
from pathlib import Path

from opentelemetry import trace

tracer = trace.get_tracer("todo")
FILE = Path("todo.json")


@tracer.start_as_current_span("load")
def load():
    return json.loads(FILE.read_text()) if FILE.exists() else {}


@tracer.start_as_current_span("save")
def save(tasks):
    draft = FILE.with_suffix(".new")
    draft.write_text(json.dumps(tasks))
    draft.replace(FILE)


def add(arguments):
    tasks = load()
    if new := [title for title in arguments.titles if title not in tasks]:
        save(tasks | dict.fromkeys(new, "open"))


def done(arguments):
    tasks = load()
    if arguments.title not in tasks:
        sys.exit(f"there is no task {arguments.title}")
    save(tasks | {arguments.title: "done"})


def show(arguments):
    print(json.dumps([{"title": title, "state": state} for title, state in load().items()]))


def prune(arguments):
    tasks = load()
    kept = {title: state for title, state in tasks.items() if state != "done"}
    print(f"{len(tasks) - len(kept)} to remove")
    if not arguments.dry_run:
        save(kept)


parser = argparse.ArgumentParser(prog="todo")
commands = parser.add_subparsers(required=True)


def command(name, function, *aliases):
    subparser = commands.add_parser(name, aliases=aliases)
    subparser.set_defaults(run=function)
    return subparser


command("add", add).add_argument("titles", nargs="+")
command("done", done).add_argument("title")
command("list", show, "ls")
command("prune", prune).add_argument("--dry-run", action="store_true")

if __name__ == "__main__":
    arguments = parser.parse_args()
    arguments.run(arguments)
