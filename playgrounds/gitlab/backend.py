"""A stateful stand-in for a small part of GitLab's REST API. Whatever it does not model is a 404."""

import hashlib
import json
import threading
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

Fields = dict[str, Any]

# A fixed clock keeps replies and digests the same from run to run.
NOW = "2026-01-01T00:00:00Z"
USER = {"id": 1, "username": "tester", "name": "Tester", "state": "active", "email": "tester@example.test"}
NAMESPACE = {"id": 1, "name": "tester", "path": "tester", "full_path": "tester", "kind": "user"}
FIXED: dict[str, Any] = {
    "version": {"version": "18.0.0", "revision": "stand-in", "enterprise": False},
    "metadata": {"version": "18.0.0", "revision": "stand-in", "enterprise": False, "kas": {"enabled": False}},
    "user": USER,
    "users": [USER],
    "users/1": USER,
    "namespaces": [NAMESPACE],
    "namespaces/1": NAMESPACE,
    "groups/1/issues": [],
    "personal_access_tokens/self": {"id": 1, "name": "stand-in", "user_id": 1, "active": True, "scopes": ["api"]},
}


@dataclass(frozen=True)
class Kind:
    """One sort of object, named in `KINDS` by the path segment of its collection."""

    keys: tuple[str, ...]  # the fields by which a path may name one
    required: tuple[str, ...]
    children: tuple[str, ...] = ()
    unique: str | None = None


KINDS = {
    "projects": Kind(
        ("id", "path_with_namespace"),
        (),
        ("issues", "merge_requests", "branches", "tags", "labels", "milestones"),
        unique="path",
    ),
    "issues": Kind(("iid",), ("title",), ("notes",)),
    "merge_requests": Kind(("iid",), ("title", "source_branch", "target_branch"), ("notes",)),
    "branches": Kind(("name",), ("branch", "ref"), unique="name"),
    "tags": Kind(("name",), ("tag_name", "ref"), unique="name"),
    "labels": Kind(("id", "name"), ("name", "color"), unique="name"),
    "milestones": Kind(("id",), ("title",), unique="title"),
    "notes": Kind(("id",), ("body",)),
}


class Refusal(Exception):
    def __init__(self, status: int, reason: str = "") -> None:
        self.status = status
        self.message = reason or f"{status} {HTTPStatus(status).phrase}"


class Node:
    """An object and the collections below it."""

    def __init__(self, fields: Fields, children: tuple[str, ...]) -> None:
        self.fields = fields
        self.children: dict[str, list[Node]] = {name: [] for name in children}
        self.last_iid = dict.fromkeys(children, 0)

    def find(self, kind: str, key: str) -> "Node":
        for node in self.children[kind]:
            if any(str(node.fields[name]) == key for name in KINDS[kind].keys):
                return node
        raise Refusal(404)

    def snapshot(self) -> list[Any]:
        return [self.fields, {kind: [node.snapshot() for node in nodes] for kind, nodes in self.children.items()}]


class Forge:
    """The state, and what each request does to it."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.root = Node({}, ("projects",))
        self.last_id = 0

    def answer(self, method: str, path: str, params: Fields) -> tuple[int, Any]:
        if method == "GET" and path in FIXED:
            return 200, FIXED[path]
        if method == "GET" and path in ("issues", "merge_requests"):
            projects = self.root.children["projects"]
            return 200, matching([node for project in projects for node in project.children[path]], params)
        parent = self.root
        segments = [unquote(part) for part in path.replace("/repository/", "/", 1).split("/")]
        while len(segments) > 2 and segments[0] in parent.children:
            node = parent.find(segments[0], segments[1])
            if segments[2] not in node.children:
                break
            parent, segments = node, segments[2:]
        if segments[0] not in parent.children:
            raise Refusal(404)
        match method, segments:
            case "GET", [kind]:
                return 200, matching(parent.children[kind], params)
            case "POST", [kind]:
                return 201, self.create(parent, kind, params)
            case "GET", [kind, key]:
                return 200, parent.find(kind, key).fields
            case "PUT", [kind, key] if kind not in ("branches", "tags"):
                return 200, update(parent.find(kind, key).fields, params, kind)
            case "DELETE", [kind, key]:
                parent.children[kind].remove(parent.find(kind, key))
                return (202, {"message": "202 Accepted"}) if kind == "projects" else (204, None)
            case "POST", ["projects", key, "archive" | "unarchive" as verb]:
                return 201, update(parent.find("projects", key).fields, {"archived": verb == "archive"}, "projects")
            case "PUT", ["merge_requests", key, "merge"]:
                request = parent.find("merge_requests", key).fields
                if request["state"] != "opened":
                    raise Refusal(405)
                request.update(state="merged", merged_at=NOW, merge_user=USER, detailed_merge_status="not_open")
                return 200, request
        raise Refusal(404)

    def create(self, parent: Node, kind: str, params: Fields) -> Fields:
        rules = KINDS[kind]
        for name in rules.required:
            if not params.get(name):
                raise Refusal(400, f"{name} is missing")
        fields = {"id": self.last_id + 1, "created_at": NOW, "updated_at": NOW, **self.initial(parent, kind, params)}
        if rules.unique and any(node.fields[rules.unique] == fields[rules.unique] for node in parent.children[kind]):
            raise Refusal(409 if kind == "labels" else 400, f"{rules.unique} has already been taken")
        self.last_id += 1
        parent.last_iid[kind] += 1
        node = Node(fields, rules.children)
        parent.children[kind].append(node)
        if kind == "projects" and params.get("initialize_with_readme"):
            sha = hashlib.sha1(fields["path"].encode()).hexdigest()
            commit = {"id": sha, "short_id": sha[:8], "title": "Initial commit"}
            branch = {"name": fields["default_branch"], "default": True, "commit": commit}
            node.children["branches"].append(Node(branch, ()))
        return fields

    def initial(self, parent: Node, kind: str, params: Fields) -> Fields:
        """The fields of a new object."""
        if kind == "projects":
            name = params.get("name") or params.get("path")
            if not name:
                raise Refusal(400, "name or path is missing")
            path = params.get("path") or name.lower().replace(" ", "-")
            defaults = {"visibility": "private", "default_branch": "main", "archived": False}
            place = {"path_with_namespace": f"tester/{path}", "web_url": f"{self.url}/tester/{path}"}
            return defaults | params | place | {"name": name, "path": path, "namespace": NAMESPACE}
        if kind in ("branches", "tags"):
            name = params["branch" if kind == "branches" else "tag_name"]
            return {"name": name, "commit": head(parent, params["ref"])}
        if kind == "notes":
            return {"body": params["body"], "author": USER, "noteable_iid": parent.fields["iid"], "system": False}
        if kind == "labels":
            return params | {"is_project_label": True}
        iid = parent.last_iid[kind] + 1
        fields = {"iid": iid, "project_id": parent.fields["id"], "author": USER, "labels": []}
        fields |= {"state": open_state(kind), "web_url": f"{parent.fields['web_url']}/-/{kind}/{iid}"}
        if kind == "merge_requests":
            head(parent, params["target_branch"])
            fields |= {"sha": head(parent, params["source_branch"])["id"], "detailed_merge_status": "mergeable"}
        return update(fields, params, kind)


def head(project: Node, branch: str) -> Any:
    try:
        return project.find("branches", branch).fields["commit"]
    except Refusal:
        raise Refusal(400, f"Invalid reference name: {branch}") from None


def open_state(kind: str) -> str:
    return "active" if kind == "milestones" else "opened"


def names(labels: str | list[str]) -> list[str]:
    return [name for name in (labels.split(",") if isinstance(labels, str) else labels) if name]


def update(fields: Fields, params: Fields, kind: str) -> Fields:
    for name, value in params.items():
        match name:
            case "state_event":
                fields["state"] = "closed" if value == "close" else open_state(kind)
            case "labels":
                fields["labels"] = names(value)
            case "add_labels":
                fields["labels"] = sorted({*fields["labels"], *names(value)})
            case "remove_labels":
                fields["labels"] = sorted({*fields["labels"]} - {*names(value)})
            case "new_name":
                fields["name"] = value
            case _ if name not in ("id", "iid"):
                fields[name] = value
    return fields


def matching(nodes: list[Node], params: Fields) -> list[Fields]:
    """Every object that passes a list request's filters. There is one page only."""
    state, search = params.get("state", "all"), params.get("search", "").lower()
    return [
        fields
        for fields in (node.fields for node in nodes)
        if state in ("all", fields.get("state"))
        and search in str(fields.get("title") or fields.get("name", "")).lower()
        and {*names(params.get("labels", ""))} <= {*fields.get("labels", ())}
    ]


class Backend(ThreadingHTTPServer):
    """The forge, served on loopback. As a context manager it serves from a thread."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._forge = Forge(self.url)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def digest(self) -> str:
        """A hash of every object that exists now."""
        with self._lock:
            return hashlib.sha256(json.dumps(self._forge.root.snapshot(), sort_keys=True).encode()).hexdigest()

    def answer(self, method: str, target: str, body: bytes) -> tuple[int, bytes]:
        url = urlsplit(target)
        params: Fields = dict(parse_qsl(url.query))
        with self._lock:
            try:
                params |= json.loads(body or "{}") or {}
                status, reply = self._forge.answer(method, url.path.removeprefix("/api/v4/"), params)
            except Refusal as refusal:
                status, reply = refusal.status, {"message": refusal.message}
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                status, reply = 400, {"message": f"the parameters do not fit: {error!r}"}
            return status, b"" if reply is None else json.dumps(reply).encode()


class Handler(BaseHTTPRequestHandler):
    server: Backend
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_json = self.headers.get_content_type() == "application/json"
        status, reply = self.server.answer(self.command, self.path, body if is_json else b"")
        headers = f"Content-Type: application/json\r\nContent-Length: {len(reply)}"
        start = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{headers}\r\n\r\n"
        self.wfile.write(start.encode() + (b"" if self.command == "HEAD" else reply))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond
