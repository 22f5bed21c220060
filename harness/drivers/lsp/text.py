"""Positions and edits in a document, counted as LSP counts them: in lines and UTF-16 code units."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

_LINE_END = re.compile(r"\r\n|\r|\n")


class Position(Struct, frozen=True):
    line: int
    character: int


class Range(Struct, frozen=True):
    start: Position
    end: Position


class Edit(Struct, frozen=True):
    range: Range
    new_text: str = field(name="newText")


def position(text: str, offset: int) -> dict[str, Any]:
    """None lies inside \\r\\n, so that offset is the end of its line."""
    *before, line = _LINE_END.split(text[: offset - (text[offset - 1 : offset + 1] == "\r\n")])
    return {"line": len(before), "character": len(line.encode("utf-16-le")) // 2}


def span(text: str, start: int, end: int) -> dict[str, Any]:
    return {"start": position(text, start), "end": position(text, end)}


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Every range is of the text as it was. Raises ValueError if two overlap."""
    ends = list(_LINE_END.finditer(text))
    lines = list(zip([0, *(end.end() for end in ends)], [*(end.start() for end in ends), len(text)], strict=True))

    def offset(at: Position) -> int:
        """What is past the end of a line, or of the text, is at that end."""
        if at.line < 0 or at.character < 0:
            raise ValueError("a position is negative")
        if at.line >= len(lines):
            return len(text)
        start, end = lines[at.line]
        return start + len(text[start:end].encode("utf-16-le")[: 2 * at.character].decode("utf-16-le", "ignore"))

    parts, done = [], 0
    for start, end, new in sorted(
        ((offset(edit.range.start), offset(edit.range.end), edit.new_text) for edit in edits), key=lambda e: e[:2]
    ):
        if start < done or end < start:
            raise ValueError("its ranges overlap or run backwards")
        parts += [text[done:start], new]
        done = end
    return "".join(parts) + text[done:]
