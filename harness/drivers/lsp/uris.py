"""`workspace:PATH`, by which tests name a file wherever the sandbox happens to be."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from harness.transports.jsonrpc import encode

SCHEME = "workspace:"

_FILE_URI = re.compile(rb'(?<!\\)"file:/+([^"\\]*)"')
_SHORT_URI = re.compile(rb'(?<!\\)"workspace:((?!\s)[^"\\]*)"')


class Uris:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def shortened(self, value: Any) -> Any:
        """`value`, with each file URI under the root in the short form."""
        return _rewritten(value, _FILE_URI, self._short)

    def lengthened(self, value: Any) -> Any:
        return _rewritten(value, _SHORT_URI, lambda path: f"{self.root.as_uri()}/{quote(path)}".removesuffix("/"))

    def of_file(self, file: str) -> str:
        """The URI of a path that starts at the root, with or without the scheme."""
        return Path(os.path.normpath(self.root / file.removeprefix(SCHEME))).as_uri()

    def path(self, uri: str) -> Path | None:
        return Path("/", unquote(uri.removeprefix("file:").lstrip("/"))) if uri.startswith("file:") else None

    def canonical(self, uri: str) -> str:
        """Programs differ in which characters they escape."""
        return path.as_uri() if (path := self.path(uri)) else uri

    def _short(self, quoted_path: str) -> str | None:
        path, root = f"/{unquote(quoted_path)}", str(self.root)
        return SCHEME + path[len(root) + 1 :] if f"{path}/".startswith(f"{root}/") else None


def _rewritten(value: Any, pattern: re.Pattern[bytes], rewrite: Callable[[str], str | None]) -> Any:
    """In the JSON text, which is quicker than a walk over the value, and reaches its keys too."""
    text, count = pattern.subn(
        lambda found: encode(uri) if (uri := rewrite(found[1].decode())) else found[0], encode(value)
    )
    return msgspec.json.decode(text) if count else value
