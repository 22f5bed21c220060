"""The product as it is installed: what the wheel holds, what it imports, and what it leaves alone."""

import ast
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

import analysis.cli
from tests.project import ROOT, case

PACKAGES = ("harness", "analysis", "collector")


def sources():
    """A hidden file is some tool's cache."""
    paths = (path.relative_to(ROOT) for package in PACKAGES for path in (ROOT / package).rglob("*") if path.is_file())
    return [path for path in paths if not any(part.startswith((".", "__pycache__")) for part in path.parts)]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(unpacked):
    held = {path.relative_to(unpacked) for path in unpacked.glob("*/**/*") if path.is_file()}
    assert {path for path in held if not path.parts[0].endswith(".dist-info")} == set(sources())
    assert {path.suffix for path in held} >= {".sql", ".js", ".cjs", ".css", ".html"}


def test_the_wheel_does_the_main_job_with_no_checkout(unpacked, project):
    # With -S no .pth file is read, so the editable install, which is one, is out of reach.
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    environ = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "PYTHON"))}
    environ |= {"PYTHONPATH": os.pathsep.join([str(unpacked), *libraries]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def run(program, *arguments):
        script = f"import {program}.cli as cli; assert cli.__file__.startswith({str(unpacked)!r}); cli.main()"
        command = [sys.executable, "-S", "-c", script, *arguments]
        ran = subprocess.run(command, cwd=project.folder, env=environ, capture_output=True, text=True, timeout=300)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    # It has no telemetry, so its spans are the wheel's agent's.
    tool = "import argparse; p = argparse.ArgumentParser(); p.add_subparsers().add_parser('brew'); p.parse_args()"
    server = {"protocol": "cli", "command": [sys.executable, "-c", tool], "catalog": ["brew", "pour"]}
    project.write("harness.yaml", {"servers": {"tea": server}})
    project.write("tea.yaml", {"cases": [case("brews", {"call": "brew", "spans": [{"one": {"cli.command": "brew"}}]})]})
    run("harness", "run")
    assert "tea: 1 of 2 asserted" in run("analysis", "coverage")
    run("analysis", "report", "-o", "report.html")
    assert "<style" in (project.folder / "report.html").read_text()


def test_the_wheel_gives_pytest_nothing_to_load(unpacked):
    (entry_points,) = unpacked.glob("*.dist-info/entry_points.txt")
    assert re.findall(r"^\[(.*)\]", entry_points.read_text(), re.MULTILINE) == ["console_scripts"]
    assert {path.name for path in unpacked.iterdir()} == {*PACKAGES, entry_points.parent.name}


def test_plain_pytest_beside_a_suite_knows_nothing_of_it(project):
    shutil.copy(ROOT / "cases/harness.yaml", project.folder)
    shutil.copy(ROOT / "cases/notes.yaml", project.folder)
    project.write(
        "test_own.py",
        f"""
        import sys

        def test_own():
            assert not set(sys.modules) & {set(PACKAGES)}
        """,
    )
    assert "1 passed" in project.run("pytest", "-q", status=0).stdout
    assert not (project.folder / ".harness").exists()


def imported_by(path):
    """The dotted names that a module imports absolutely, anywhere in its text."""
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


@pytest.mark.quick
def test_whatever_the_packages_import_is_a_dependency():
    """The tests' environment holds more than a user's, so no other test would miss one."""
    provided = set()
    for requirement in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        for file in importlib.metadata.files(Requirement(requirement).name):
            provided |= {".".join(file.parent.parts), ".".join(file.with_suffix("").parts)}
    # An agent runs in the program under test, and imports what that program has.
    modules = [path for path in sources() if path.match("*.py") and "span_harness_agent" not in path.parts]
    imported = {name for path in modules if path.name != "sitecustomize.py" for name in imported_by(path)}
    outside = {name for name in imported if name.partition(".")[0] not in {*PACKAGES, *sys.stdlib_module_names}}
    assert "duckdb" in outside
    assert outside - provided == set()


def python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)


def test_no_module_of_analysis_imports_grpc_pytest_or_docker():
    modules = [".".join(path.with_suffix("").parts) for path in sources() if path.match("*.py")]
    own = [name.removesuffix(".__init__") for name in modules if name.startswith("analysis.")]
    assert analysis.cli.__name__ in own
    ran = python(f"import sys, {', '.join(own)}; print(*{{'grpc', 'pytest', 'docker', 'harness'}} & set(sys.modules))")
    assert (ran.returncode, ran.stdout.split()) == (0, []), ran.stderr


@pytest.mark.parametrize("module", ["harness.cli", "analysis.cli", "collector.cli", "harness.plugin"])
def test_native_windows_is_refused_in_one_line(module):
    # pytest goes first, since on this machine the standard library cannot be imported as if on Windows.
    preload = "pytest, click" if module == "harness.plugin" else "click"
    ran = python(f"import sys, {preload}; sys.platform = 'win32'; sys.modules['fcntl'] = None; import {module}")
    assert ran.returncode == 3
    (line,) = ran.stderr.splitlines()
    assert "WSL" in line


def test_only_what_can_do_without_it_reads_proc():
    """macOS has none. strace and the look behind a shell are for Linux alone, and the agents have another way there."""
    portable = [path for path in sources() if not {"agents", "syscalls", "shells.py"} & set(path.parts)]
    assert [path for path in portable if re.search(r"""["'`]/proc\b""", (ROOT / path).read_text())] == []
