"""What an editor with nobody at it answers to a language server's own requests."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from harness.transports.answers import Script
from harness.transports.jsonrpc import METHOD_NOT_FOUND, Message, error

if TYPE_CHECKING:
    from harness.drivers.lsp import LspDriver

_ANSWERED_BY_NULL = (
    *("client/registerCapability", "client/unregisterCapability"),
    *("window/workDoneProgress/create", "window/showMessageRequest"),
)


class Questions:
    def __init__(self, driver: LspDriver) -> None:
        self._driver, self.script = driver, Script()

    def answer(self, method: str, params: Any) -> Message:
        launch, uris = self._driver.launch, self._driver.uris
        policy = launch.fill(launch.settings.answers.get(method, UNSET))
        response: Message = self.script.answer(
            method,
            uris.shortened(params),
            policy,
            lambda given: self._by_default(method, params) if given is UNSET else {"result": uris.lengthened(given)},
        )
        return response

    def _by_default(self, method: str, params: Any) -> Message:
        if method in _ANSWERED_BY_NULL or (method.startswith("workspace/") and method.endswith("/refresh")):
            return {"result": None}
        match method, params:
            case "workspace/configuration", {"items": list(items)} if all(isinstance(item, dict) for item in items):
                return {"result": [self._section(str(item.get("section") or "")) for item in items]}
            case "workspace/applyEdit", {"edit": dict(edit)}:
                return {"result": self._apply(edit)}
            case "workspace/workspaceFolders", _:
                return {"result": self._driver.folders()}
            case "window/showDocument", _:
                return {"result": {"success": False}}
            case "workspace/configuration" | "workspace/applyEdit", _:
                return error(-32602, "Invalid params")
        return error(METHOD_NOT_FOUND, "Method not found")

    def _section(self, name: str) -> Any:
        value = self._driver.settings
        if name in value:
            return value[name]
        for key in filter(None, name.split(".")):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _apply(self, edit: Message) -> Message:
        if (test := self._driver.calling_test()) is None:
            return {"applied": False, "failureReason": "no test is running"}
        try:
            self._driver.documents.apply(edit, None, test)
        except ValueError as problem:
            return {"applied": False, "failureReason": str(problem)}
        return {"applied": True}
