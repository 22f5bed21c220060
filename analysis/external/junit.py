"""Reads verdicts from a JUnit XML file."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from msgspec import Struct

from collector.errors import UsageError

_OUTCOMES = {"failure": "failed", "error": "failed", "skipped": "skipped"}
_STATUSES = dict.fromkeys(["fail", "failed", "failure", "error"], "failed") | dict.fromkeys(
    ["notrun", "disabled", "skip", "skipped", "ignored", "pending"], "skipped"
)
"""What some writers put in a case's `status`, with no element to match."""


class Case(Struct, frozen=True):
    name: str
    group: str
    """Its class, package or suite."""
    outcome: str
    message: str | None = None
    location: str = ""

    @property
    def spellings(self) -> set[str]:
        """What a span's `test.case.name` may be."""
        return {self.name, *(f"{self.group}{joint}{self.name}" for joint in (".", "::", "/", "#", " ", " > "))}


def read_junit(path: Path, since_ns: int) -> list[Case]:
    """`since_ns` is when the tests began. A runner that crashes leaves the file of the time before."""
    if path.stat().st_mtime_ns < since_ns:
        raise UsageError(f"{path} is older than the run, so its verdicts are another run's; run the tests again")
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UsageError(f"{path} is not JUnit XML: {error}") from None
    if not (cases := [_case(element) for element in root.iterfind(".//{*}testcase")]):
        raise UsageError(f"{path} has no testcase, so it gives no verdict")
    return [*cases, *_failed_suites(root, path.name)]


def _failed_suites(root: ElementTree.Element, file: str) -> Iterator[Case]:
    """A suite that does not load, or whose hook fails, can count a failure that none of its cases shows."""
    unexplained: list[ElementTree.Element] = []
    for suite in [*reversed(root.findall(".//{*}testsuite")), root]:  # each before those that hold it
        counts = any(suite.get(count, "0").strip() not in ("", "0") for count in ("failures", "errors"))
        if not counts and _case(suite).outcome != "failed":
            continue
        cases = map(_case, suite.iterfind(".//{*}testcase"))
        if not any(case.outcome == "failed" for case in cases) and not {*unexplained} & {*suite.iter()}:
            unexplained.append(suite)
            message = _case(suite).message or "the suite counts a failure that none of its cases shows"
            yield Case(f"the suite {suite.get('name') or file}", "", "failed", message)


def _case(element: ElementTree.Element) -> Case:
    name, group = element.get("name", ""), element.get("classname", "")
    location = ":".join(filter(None, [element.get("file"), element.get("line")]))
    for tag, outcome in _OUTCOMES.items():
        if (child := element.find(f"{{*}}{tag}")) is not None:
            return Case(name, group, outcome, child.get("message") or (child.text or "").strip() or None, location)
    return Case(name, group, _STATUSES.get(element.get("status", "").lower(), "passed"), None, location)
