"""The secrets of a run, and how they are found and masked in text.

Whatever is written outside the store and pytest's reports, such as an artifact, goes through `run.redactor.text`.
"""

import re
import threading
from collections import UserDict, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from collector.errors import UsageError
from harness.secrecy.credentials import base64_forms, credentials_in, escaped_forms

SHORTEST_DECLARED = 4
PIECE = 8
"""So many characters of a secret are masked wherever they stand. A shorter secret is found only as a whole word."""

# Text is sampled at every `_STRIDE`th character, so that each piece covers one whole sample of `_SAMPLE` characters.
_STRIDE, _SAMPLE = 4, 5
_ELLIPSIS = re.compile(r"…|\.\.\.")
_PLAIN_WORDS = re.compile(r"[A-Z]?[a-z_./ -]{,15}")


class Redactor:
    """Safe to use from many threads. It is false, and does no work, until it has learned a secret."""

    def __init__(self, declared: Iterable[str] = ()) -> None:
        self.declared = frozenset(declared)
        self.found: set[str] = set()
        """The names that have been given a value."""
        self._lock = threading.Lock()
        self._values: set[tuple[str, str]] = set()
        self._index = _Index(())

    def __bool__(self) -> bool:
        return bool(self._values)

    def learn(self, variables: Mapping[str, Any]) -> None:
        """Take as secrets those of the variables that are declared, or plainly credentials."""
        values = set()
        for name, given in variables.items():
            value = str(given).strip() if isinstance(given, str | int) else ""
            if name in self.declared and value:
                if len(value) < SHORTEST_DECLARED:
                    raise UsageError(
                        f"the secret {name} is too short to be told from other text;"
                        f" give it at least {SHORTEST_DECLARED} characters"
                    )
                values.add((name, value))
            values.update((name, credential) for credential in credentials_in(name, value))
        with self._lock:
            if not values <= self._values:
                self._index = _Index(self._values | values)
                self._values |= values
                self.found.update(name for name, _ in values)

    def text(self, text: str, *, words: bool = True) -> str:
        """With a `*` for each character of a secret. Without `words`, short secrets are left, as in a key."""
        if not self._values or not (ranges := sorted(self._index.ranges(text, words))):
            return text
        parts, done = [], 0
        for start, end in ranges:
            if end > done:
                parts += [text[done:start], "*" * (end - max(start, done))]
                done = end
        return "".join([*parts, text[done:]])

    def data(self, data: bytes) -> bytes:
        return self.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def may_be_in(self, data: bytes) -> bool:
        """A quick look for either end of any secret, for bulk data that is seldom worth a closer one."""
        return any(end in data for end in self._index.ends)

    def leaked(self, text: str) -> list[str]:
        """The declared secrets that are in the text, whole."""
        index = self._index
        return [name for name in sorted(self.declared) if any(index.whole(text, name))]

    @property
    def longest(self) -> int:
        """In bytes, of any form of any secret."""
        return self._index.longest


class Learning(UserDict[str, Any]):
    """Variables, each of which the redactor sees as it is set."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        super().__init__()

    def __setitem__(self, name: str, value: Any) -> None:
        self._redactor.learn({name: value})
        super().__setitem__(name, value)


class _Index:
    """Every form of every secret. It never changes, so that threads can share it."""

    def __init__(self, values: Iterable[tuple[str, str]]) -> None:
        self._forms: defaultdict[str, dict[str, re.Pattern[str] | None]] = defaultdict(dict)
        for name, value in values:
            self._forms[name] |= dict.fromkeys(base64_forms(value))
            for form in escaped_forms(value):
                word = rf"(?:(?<!\w)|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}})){re.escape(form)}(?!\w)"
                self._forms[name][form] = re.compile(word) if len(form) < PIECE else None
        forms = {form: word for its_forms in self._forms.values() for form, word in its_forms.items()}
        self._short = {form: word for form, word in forms.items() if len(form) < PIECE}
        self._samples = defaultdict(list)
        for form in forms.keys() - self._short.keys():
            for offset in range(len(form) - _SAMPLE + 1):
                self._samples[form[offset : offset + _SAMPLE]].append((form, offset))
        self._heads = {form[:size] for form in forms for size in range(SHORTEST_DECLARED, PIECE)}
        self._tails = {form[-size:] for form in forms for size in range(SHORTEST_DECLARED, PIECE)}
        self.ends = {end.encode(errors="replace") for form in forms for end in (form[:PIECE], form[-PIECE:])}
        self.longest = max((len(form.encode(errors="replace")) for form in forms), default=0)

    def whole(self, text: str, name: str) -> Iterator[bool]:
        for form, word in self._forms.get(name, {}).items():
            yield form in text and (word is None or bool(word.search(text)))

    def ranges(self, text: str, words: bool) -> Iterator[tuple[int, int]]:
        yield from self._pieces(text)
        for form, word in self._short.items() if words else ():
            if form in text:
                yield from (found.span() for found in (word or re.compile(re.escape(form))).finditer(text))
        for cut in _ELLIPSIS.finditer(text):
            start, end = cut.span()
            for size in range(SHORTEST_DECLARED, PIECE):
                if start >= size and text[start - size : start] in self._heads:
                    yield start - size, start
                if len(tail := text[end : end + size]) == size and tail in self._tails:
                    yield end, end + size

    def _pieces(self, text: str) -> Iterator[tuple[int, int]]:
        """Messages get cut anywhere, by the harness, by pytest and by the server, so any long piece counts."""
        samples = self._samples
        reached: dict[tuple[str, int], int] = {}
        for at in [at for at in range(0, len(text), _STRIDE) if text[at : at + _SAMPLE] in samples]:
            for form, offset in samples[text[at : at + _SAMPLE]]:
                origin = at - offset
                if reached.get((form, origin), 0) > at:
                    continue
                start, end, last = at, at + _SAMPLE, min(len(text), origin + len(form))
                while start > max(0, origin) and text[start - 1] == form[start - 1 - origin]:
                    start -= 1
                while end < last and text[end] == form[end - origin]:
                    end += 1
                reached[form, origin] = end
                if end - start == len(form) or (end - start >= PIECE and _is_telling(text, start, end)):
                    yield start, end


def _is_telling(text: str, start: int, end: int) -> bool:
    """`stand-in` is a piece of `stand-in-token`, but it says nothing of the token unless the text was cut there."""
    if not _PLAIN_WORDS.fullmatch(text, start, end):
        return True
    return bool(_ELLIPSIS.match(text, end)) or text.endswith(("…", "..."), 0, start)
