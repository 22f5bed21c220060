"""The keys that MCP adds to a server and to a call."""

from typing import Any, Literal

from msgspec import UNSET, Struct

from harness.transports.listening_settings import ListeningServer


class Policy(Struct, frozen=True):
    """How the server's questions are answered. The client declares only the capabilities that are named here."""

    elicitation: Literal["accept", "decline", "cancel"] | dict[str, Any] | None = None
    sampling: str | dict[str, Any] | None = None
    roots: list[str] | None = None


class McpServer(ListeningServer, frozen=True, kw_only=True):
    """With a `url`, the transport is Streamable HTTP."""

    era: Literal["auto", "stateless", "handshake", "none"] = "auto"
    answers: Policy = Policy()
    log_level: Literal["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"] | None = None
    methods: list[str] = []
    """Methods of the protocol that count as actions, beside the tools, resources and prompts."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.url and (self.ready or self.tls or self.headers):
            raise ValueError("ready, tls and headers are for Streamable HTTP, which needs a url such as /mcp")

    def takes_headers(self) -> bool:
        return bool(self.url)


class McpOptions(Struct, frozen=True):
    kind: Literal["tool", "resource", "prompt", "method"] | None = None
    meta: dict[str, Any] = {}
    headers: dict[str, str] = {}
    progress: bool = False
    cancel_after: str | float | None = None
    """`progress`, or a duration."""
    answers: list[dict[str, Any]] = []
    raw: Any = UNSET
    notify: bool = False
