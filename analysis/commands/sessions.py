"""`analysis sessions`: which sessions were observed, and where their time went."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analysis.gating.gate_options import runtime_option
from analysis.options import db_option, format_option
from analysis.text.formats import render
from analysis.text.table import Table
from analysis.triage.printing import print_whole

if TYPE_CHECKING:
    from analysis.run_file import RunFile

_VIEWS = {"session": "sessions", "surface": "session_totals"}
_TOTALS = ("server", "surface", "mode", "state", "sessions", "idle_sessions", "calls", "observed_calls")
_CALLED = ("configuration", "state", "calls", "observed_calls", "startup_ms", "busy_ms", "idle_ms", "stray_spans")
_IDLE = ("configuration", "startup_ms", "idle_ms", "stray_spans")
_SHORT = {"idle_sessions": "idle", "observed_calls": "observed", "stray_spans": "strays"}
"""Headings with which the overview fits in 100 columns."""
_LISTED = 30


@click.command("sessions")
@click.option("--by", type=click.Choice(list(_VIEWS)), help="A row for each. As JSON, CSV or Markdown: session.")
@runtime_option
@db_option
@format_option
def command(by: str | None, runtime: str | None, db: Path | None, form: str) -> None:
    """Account for the run's sessions: by server, surface and mode, and one by one."""
    from analysis.gating.judged_runs import newest_run
    from analysis.run_file import RunFile

    with RunFile(db) as file:
        run = newest_run(file, runtime)
        if form == "table" and not by:
            click.echo("\n\n".join(_overview(run)))
        else:
            print_whole(run.view(_VIEWS[by or "session"]), form)


def _overview(run: "RunFile") -> Iterator[str]:
    from analysis.gating.gates import finding_lines, findings_of

    yield _table(run.view("session_totals").records(), _TOTALS)
    # Where there are too many to list, those that lost spans are the ones to see.
    sessions = sorted(
        run.view("sessions").records(), key=lambda s: (s["state"] == "observed", s["configuration"], s["start_time"])
    )
    for title, columns, is_idle in (("Called sessions", _CALLED, False), ("Idle sessions", _IDLE, True)):
        if chosen := [session for session in sessions if (session["state"] == "idle") == is_idle]:
            more = f"\nand {len(chosen) - _LISTED} more; --by session lists them" * (len(chosen) > _LISTED)
            yield f"{click.style(title, bold=True)}\n{_table(chosen[:_LISTED], columns)}{more}"
    if findings := findings_of(run, ["sessions"]):
        yield "\n".join(finding_lines(findings))


def _table(records: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> str:
    rows = [[round(row[key]) if isinstance(row[key], float) else row[key] for key in columns] for row in records]
    return render(Table([_SHORT.get(key, key) for key in columns], rows), "table")
