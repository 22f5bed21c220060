"""cases/forge, against a real Gitea."""

import subprocess
import sys
import uuid
from pathlib import Path

import pytest
import urllib3

from tests.project import ROOT, need
from tests.safety.shops import everything_stored

SUITE, SCRIPT = ROOT / "cases/forge", [sys.executable, ROOT / "playgrounds/forge/gitea.py"]


@pytest.fixture
def gitea():
    need("conda/bin/gitea")
    folder = Path("/tmp") / f"gitea-{uuid.uuid4().hex}"  # under root it runs as nobody, who cannot enter tmp_path
    made = subprocess.check_output([*SCRIPT, "up", folder], text=True)
    yield dict(line.split("=", 1) for line in made.split())
    subprocess.check_call([*SCRIPT, "down", folder])


def test_an_existing_gitea_is_left_as_it_was_and_its_token_is_found_nowhere(project, gitea):
    def ask(method, path, json=None):
        headers = {"Authorization": f"token {gitea['GITEA_TOKEN']}"}
        return urllib3.request(method, f"{gitea['GITEA_URL']}/api/v1{path}", json=json, headers=headers).json()

    ask("POST", "/user/repos", {"name": "theirs"})
    before = ask("GET", "/user/repos")
    ran = project.run("harness", "run", SUITE, "--runtime", "existing", "--junit", "junit.xml", env=gitea, status=0)

    assert [repo["name"] for repo in before] == ["theirs"]
    assert ask("GET", "/user/repos") == before
    assert project.sql("SELECT state, count(*) FROM coverage GROUP BY 1") == [("asserted", 9)]
    assert project.sql("SELECT state, count(*) FROM undos GROUP BY 1") == [("done", 6)]
    files = [path.read_bytes().decode(errors="replace") for path in project.folder.rglob("*") if path.is_file()]
    assert not [text for text in (ran.output, everything_stored(project), *files) if gitea["GITEA_TOKEN"] in text]


def test_its_own_gitea_comes_and_goes(project):
    need("conda/bin/gitea")
    project.run("harness", "run", SUITE, "-k", "created", status=0)
    ((url,),) = project.sql("""SELECT "url.full" FROM spans WHERE "http.request.method" = 'POST'""")
    with pytest.raises(urllib3.exceptions.NewConnectionError):
        urllib3.request("GET", url, retries=False)
