"""An MCP server over Gitea's API, for one user's repositories and their issues.

It reads GITEA_URL, GITEA_USER and GITEA_TOKEN. The token goes into one request header and nowhere else.
"""

import os
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import urllib3
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from opentelemetry import trace
from pydantic import BaseModel, Field

# A name goes into a URL's path, so it may hold no slash and may not be "..".
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$")]

READS = ToolAnnotations(read_only_hint=True)
WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=False)
DESTROYS = ToolAnnotations(read_only_hint=False, destructive_hint=True)

REPO = "/repos/{owner}/{repo}"
ISSUES = REPO + "/issues"
ISSUE = ISSUES + "/{number}"

server = MCPServer("forge", log_level="WARNING")
tracer = trace.get_tracer("forge")


class Repo(BaseModel):
    name: str
    full_name: str
    description: str
    private: bool


class Issue(BaseModel):
    number: int
    title: str
    body: str
    state: str


def gitea(method: str, route: str, fields: dict[str, Any] | None = None, **parts: object) -> Any:
    """One request under a CLIENT span. `parts` fill in the route; `fields` are a GET's query, or else the body."""
    template = f"/api/v1{route}"
    url = os.environ["GITEA_URL"].rstrip("/") + template.format(owner=os.environ["GITEA_USER"], **parts)
    if method == "GET" and fields:
        url, fields = f"{url}?{urlencode(fields)}", None
    headers = {"Authorization": f"token {os.environ['GITEA_TOKEN'].strip()}"}
    attributes = {"http.request.method": method, "url.template": template, "url.full": url}
    with tracer.start_as_current_span(
        f"{method} {template}", kind=trace.SpanKind.CLIENT, attributes=attributes
    ) as span:
        try:
            response = urllib3.request(method, url, json=fields, headers=headers, retries=False, timeout=30)
        except urllib3.exceptions.HTTPError as error:
            span.set_attribute("error.type", type(error).__name__)
            raise ToolError(f"Gitea did not answer {method} {url}") from error
        span.set_attribute("http.response.status_code", response.status)
        if response.status >= 300:
            span.set_attribute("error.type", str(response.status))
            # Not Gitea's own message, which can quote the token that it was sent.
            raise ToolError(f"Gitea answered {response.status} {response.reason} to {method} {url}")
        return response.json() if response.data else None


def every(route: str, query: dict[str, Any], **parts: object) -> list[Any]:
    """All pages of a list."""
    found: list[Any] = []
    page, limit = 1, 50
    while True:
        items = gitea("GET", route, query | {"page": page, "limit": limit}, **parts)
        found += items
        if len(items) < limit:
            return found
        page += 1


@server.tool("repo.create", annotations=WRITES)
def create_repo(name: Name, description: str = "", private: bool = False) -> Repo:
    """Create an empty repository."""
    return Repo(**gitea("POST", "/user/repos", {"name": name, "description": description, "private": private}))


@server.tool("repo.get", annotations=READS)
def get_repo(repo: Name) -> Repo:
    """Read a repository."""
    return Repo(**gitea("GET", REPO, repo=repo))


@server.tool("repo.list", annotations=READS)
def list_repos() -> dict[str, list[Repo]]:
    """List the user's repositories."""
    return {"repos": [Repo(**repo) for repo in every("/user/repos", {})]}


@server.tool("repo.delete", annotations=DESTROYS)
def delete_repo(repo: Name) -> dict[str, str]:
    """Delete a repository with its issues."""
    gitea("DELETE", REPO, repo=repo)
    return {"deleted": repo}


@server.tool("issue.create", annotations=WRITES)
def create_issue(repo: Name, title: str, body: str = "") -> Issue:
    """Open an issue."""
    return Issue(**gitea("POST", ISSUES, {"title": title, "body": body}, repo=repo))


@server.tool("issue.get", annotations=READS)
def get_issue(repo: Name, number: int) -> Issue:
    """Read an issue."""
    return Issue(**gitea("GET", ISSUE, repo=repo, number=number))


@server.tool("issue.list", annotations=READS)
def list_issues(repo: Name, state: Literal["open", "closed", "all"] = "open") -> dict[str, list[Issue]]:
    """List a repository's issues."""
    return {"issues": [Issue(**issue) for issue in every(ISSUES, {"state": state, "type": "issues"}, repo=repo)]}


@server.tool("issue.close", annotations=WRITES)
def close_issue(repo: Name, number: int) -> Issue:
    """Close an issue."""
    return Issue(**gitea("PATCH", ISSUE, {"state": "closed"}, repo=repo, number=number))


@server.tool("issue.delete", annotations=DESTROYS)
def delete_issue(repo: Name, number: int) -> dict[str, int]:
    """Delete an issue."""
    gitea("DELETE", ISSUE, repo=repo, number=number)
    return {"deleted": number}


if __name__ == "__main__":
    if missing := [name for name in ("GITEA_URL", "GITEA_USER", "GITEA_TOKEN") if not os.environ.get(name)]:
        raise SystemExit(f"{', '.join(missing)} must be set; `gitea.py up` prints the values")
    server.run()
