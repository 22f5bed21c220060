"""Holds reports back from pytest's JUnit writer until the verdicts are final."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from harness.runner.conclusion import SUMMARY, THE_RUN


def pytest_sessionstart(session: pytest.Session) -> None:
    manager = session.config.pluginmanager
    for writer in [plugin for plugin in manager.get_plugins() if type(plugin).__name__ == "LogXML"]:
        if (earlier := Path(writer.logfile)).is_file():
            earlier.write_bytes(b"")  # or a run that is killed would leave the verdicts of the one before
        writer.pytest_sessionstart()
        manager.unregister(writer)
        manager.register(_Delay(writer))


class _Delay:
    def __init__(self, writer: Any) -> None:
        self._writer = writer
        # An overturned test's report is the same object, reported again, so it is written once and as it ended.
        self._reports: dict[int, pytest.TestReport] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._writer.pytest_collectreport(report)

    def pytest_internalerror(self, excrepr: object) -> None:
        self._writer.pytest_internalerror(excrepr)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports[id(report)] = report

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        try:
            yield
            for report in self._reports.values():
                self._writer.pytest_runtest_logreport(report)
            if (summary := session.config.stash.get(SUMMARY, None)) and summary.interrupted:
                self._writer.pytest_runtest_logreport(_interruption())
            self._writer.pytest_sessionfinish()
        finally:
            session.config.pluginmanager.register(self._writer)  # pytest expects to find it when it ends


def _interruption() -> pytest.TestReport:
    """Tests that never ran have no report, so the file would otherwise show passes alone."""
    message = "the run was interrupted, or stopped before its last test"
    return pytest.TestReport(f"harness.yaml{THE_RUN}", ("harness.yaml", 0, ""), {}, "failed", message, "call")
