"""An unchanged Python command yields a span for the subcommand that it dispatched."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.agents.rig import CALLER, PROGRAMS, attributes, installed, traceparent
from tests.agents.roads import ALL_FAMILIES, effects

TRACE = "ef" * 16
ONE_SHOT = {"SPAN_HARNESS_ONE_SHOT": "1", "TRACEPARENT": traceparent(TRACE)}


def run(rig, library, arguments, launcher=(), **extra):
    """argparse runs on the bare interpreter, which has no opentelemetry-api."""
    python = sys._base_executable if library == "argparse" and not launcher else installed("web")
    rig.spans.clear()
    command = (*launcher, python, PROGRAMS / "command.py", *arguments.split())
    return rig.run(*command, LIBRARY=library, **ONE_SHOT, **extra).returncode


def commands(rig):
    return [attributes(span).get("cli.command") for span in rig.spans]


ENDINGS = {"return": 0, "raise": 3, "caught": 0, "message": 1, "crash": 1, "_exit": 5, "nested": 0}


@pytest.mark.parametrize(
    ("library", "endings"), [("argparse", ENDINGS), ("click", ["raise", "nested"]), ("typer", ["return", "crash"])]
)
def test_the_span_has_the_subcommand_and_the_true_exit_status(rig, library, endings):
    for how, code in ((how, ENDINGS[how]) for how in endings):
        assert run(rig, library, f"remote add {how}") == code
        (span,) = [span for span in rig.spans if "cli.command" in attributes(span)]
        assert len(rig.spans) == (3 if how == "nested" else 1)  # The start of a child, and its life.
        assert attributes(span).items() >= {"cli.command": "remote add", "process.exit.code": code}.items()
        assert (span.trace_id, span.parent_span_id, span.status) == (TRACE, CALLER, "error" if code else "unset")


@pytest.mark.parametrize(
    ("library", "statuses"),
    [
        ("argparse", {"remote add --help": 0, "remote add": 2, "status extra": 2, "stash": 2}),
        ("click", {"remote add --help": 0, "status extra": 2}),
        ("typer", {"remote add": 2}),
    ],
)
def test_help_and_usage_errors_dispatch_nothing(rig, library, statuses):
    for arguments, code in statuses.items():
        assert run(rig, library, arguments) == code
        assert commands(rig) == ([None] if code else [])
        assert [attributes(span)["process.exit.code"] for span in rig.spans] == ([code] if code else [])


def test_a_usage_error_after_parsing_names_no_subcommand(rig):
    assert run(rig, "argparse", "remote add invalid") == 2
    assert commands(rig) == [None]


@pytest.mark.parametrize("library", ["argparse", "click"])
def test_an_alias_is_reported_by_its_real_name(rig, library):
    run(rig, library, "st")
    assert commands(rig) == ["status"]


def test_each_chained_subcommand_has_a_span(rig):
    run(rig, "click", "status log", chained="yes")
    assert commands(rig) == ["status", "log"]


def test_a_terminated_command_is_an_error(rig):
    assert run(rig, "argparse", "remote add sigterm") == -15
    expected = {"cli.command": "remote add", "error.type": "SIGTERM", "span_harness.watched": ALL_FAMILIES}
    assert [attributes(span) for span in rig.spans] == [expected]


@pytest.mark.parametrize("instrumented", [False, True])
def test_the_programs_spans_nest_once(rig, instrumented):
    launcher = [installed("web", "bin/opentelemetry-instrument")] if instrumented else []
    run(rig, "click", "remote add span", launcher, OTEL_METRICS_EXPORTER="none", OTEL_LOGS_EXPORTER="none")

    work, command = rig.spans
    assert (work.name, work.parent_span_id, command.name) == ("work", command.span_id, "remote add")


def test_a_server_has_no_command_span(rig):
    assert rig.run(sys.executable, PROGRAMS / "command.py", "status", LIBRARY="argparse").returncode == 0
    assert rig.spans == []


@pytest.mark.parametrize(
    ("ending", "is_written"),
    [("os._exit(0)", False), ("os.execlp('true', 'true')", False), ("file.flush(); os._exit(0)", True), ("", True)],
)
def test_a_write_that_is_lost_in_its_buffer_is_no_effect(rig, ending, is_written):
    Path(rig.cwd, "old.txt").touch()
    script = "import argparse, os; argparse.ArgumentParser().parse_args(); file = open('old.txt', 'a'); file.write('x')"
    rig.run(sys._base_executable, "-c", f"{script}; {ending}", **ONE_SHOT)

    assert bool(Path(rig.cwd, "old.txt").read_text()) == is_written
    assert ("file.write old.txt" in effects(rig, TRACE)) == is_written


@pytest.mark.parametrize("how", ["return", "exit"])
def test_what_a_finalizer_writes_as_python_ends_is_written_and_seen(rig, how):
    Path(rig.cwd, "old.json").touch()
    shutil.copy(PROGRAMS / "finalizer.py", rig.cwd)
    script = "import finalizer; store = finalizer.Store(); finalizer.main(store)"
    ended = rig.run(sys._base_executable, "-c", script, how, **ONE_SHOT)

    assert (ended.returncode, ended.stderr) == (0, "")
    assert [Path(rig.cwd, name).read_text() for name in ("log.txt", "saved.json")] == ["buffered", '["tea"]']
    assert effects(rig, TRACE) == [
        "file.write log.txt",
        "file.write saved.json",
        "file.write old.json",
        "db.write teas",
    ]
    assert [span.name for span in rig.spans if span.effect == "file.write"][1:] == ["create file", "delete file"]
