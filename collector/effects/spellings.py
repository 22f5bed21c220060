"""Whether a target as a check spells it, with real ids, a port, a schema or a link, is the target that a span had."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from collector.effects.of_a_span import Attributes, has_tables, peers_of, sql_of
from collector.effects.targets import folded, folded_host, folded_path, folded_table

_FOLD = re.compile(r"\{(id|tmp|unique|sandbox)\}")
_ADDRESS = re.compile(
    r"(?:[A-Za-z][\w+.-]*://(?:[^/@]*@)?)?(?P<host>\[[^\]]*\]|[^/:]*)(?::(?P<port>\d+))?(?P<path>[^?#]*)"
)
_SEQUENCE = re.compile(r"""(?:(?:nextval|setval)\s*\(\s*'?|next\s+value\s+for\s+)([\w."`]+)""", re.IGNORECASE)
_DEFAULT_SCHEMAS = ("public", "main", "dbo")
_QUOTES = re.compile(r"[\"`\[\]]")


class Target(NamedTuple):
    """What one effect of a span was done to."""

    effect: str
    folded: str
    sent: str
    attributes: Attributes

    def as_spelt(self, texts: Sequence[str], patterns: Sequence[str]) -> str:
        """The target in the spelling of whichever text or LIKE pattern means it, so that SQL finds them alike."""
        for text in texts:
            if text != self.folded and any(ours == its for ours, its in self._comparisons(text)):
                return text
        for pattern in sorted(patterns, key=len, reverse=True):
            if _wildcards(pattern, self.folded) is not None:
                continue
            fixed = pattern.split("%")
            for ours, its in self._comparisons(pattern):
                wild = _wildcards(ours, its)
                if wild is not None and len(wild) == len(fixed) - 1:
                    return "".join(part + filling for part, filling in zip(fixed, [*wild, ""], strict=True))
        return self.folded

    def as_linked(self, texts: Sequence[str], patterns: Sequence[str]) -> str | None:
        """The path by which a link led to the file, as spelt, if a text or pattern means that and not the real path."""
        path = self.attributes.get("span_harness.file.named")
        if not isinstance(path, str):
            return None
        linked = Target(self.effect, folded_path(path), path, {}).as_spelt(texts, patterns)
        real = self.as_spelt(texts, patterns)
        return linked if _met_by(linked, texts, patterns) - _met_by(real, texts, patterns) else None

    def _comparisons(self, text: str) -> list[tuple[str, str]]:
        """Forms of the text, each with the form of the target to hold it against. A real id means that id alone."""
        plain = self._plain(text)
        pairs = [(text, self.sent), (plain, self.sent)]
        if self.effect.startswith("http.") and "%" in self.sent:
            pairs.append((plain, unquote(self.sent)))
        if self.sent in ("nextval", "setval"):
            pairs += [(bare_name(text), bare_name(name)) for name in _SEQUENCE.findall(sql_of(self.attributes)[0])]
        if _FOLD.search(plain + self.sent):
            host, slash, path = plain.partition("/")
            folds = (folded(plain), folded_table(plain), folded_path(plain), folded_host(host) + slash + folded(path))
            pairs += [(fold, self.folded) for fold in folds]
        return pairs

    def _plain(self, text: str) -> str:
        """The text without what a target never has. A port is dropped only if it may be the span's."""
        if self.effect.startswith("db.") and has_tables(self.attributes):
            return self._without_schema(text)
        address = _ADDRESS.match(text)
        if not address or not self.effect.startswith(("http.", "connect")):
            return text
        ports = {port for _, port in peers_of(self.attributes) if port}
        if address["port"] and ports and address["port"] not in ports:
            return text
        return address["host"].strip("[]").lower() + address["path"]

    def _without_schema(self, text: str) -> str:
        """A schema is dropped if the statement gives the table that one.

        If it gives none, MySQL's is the span's database. Elsewhere any is dropped from a whole name, and the default
        one from a pattern.
        """
        schema, _, table = _QUOTES.sub("", text).rpartition(".")
        if not schema:
            return table
        said = _QUOTES.sub("", " ".join(map(str, self.attributes.values()))).lower()
        schemas = re.findall(rf"\b(\w+)\.{re.escape(self.sent.lower())}\b", said)
        if not schemas and sql_of(self.attributes)[1] in ("mysql", "mariadb") and "db.namespace" in self.attributes:
            schemas = [str(self.attributes["db.namespace"]).lower()]
        is_whole_name = "%" not in text
        if schema.lower().rpartition(".")[2] in (schemas or _DEFAULT_SCHEMAS) or (is_whole_name and not schemas):
            return self.sent if table.lower() == self.sent.lower() else table
        return text


def bare_name(name: str) -> str:
    """A table's or a sequence's, without its schema and quotes."""
    return _QUOTES.sub("", name).rpartition(".")[2].lower()


def _met_by(target: str, texts: Sequence[str], patterns: Sequence[str]) -> set[str]:
    return {target}.intersection(texts) | {pattern for pattern in patterns if _wildcards(pattern, target) is not None}


def _wildcards(pattern: str, text: str) -> Sequence[str] | None:
    """What each `%` of a LIKE pattern stands for in the text, or None if it does not match."""
    first, *parts = [re.escape(part).replace("_", ".") for part in pattern.split("%")]
    middle = "".join(f"(?>(.*?){part})" for part in parts[:-1])
    last = f"(.*){parts[-1]}" if parts else ""
    found = re.fullmatch(first + middle + last, text, re.DOTALL)
    return found.groups() if found else None
