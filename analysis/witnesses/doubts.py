"""Why the spans of a run do not show that an absence check could have failed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from analysis.judging.watchers import WRITES
from analysis.text.plain_text import printable
from analysis.witnesses.forbidden import Field, forbidden_kinds
from analysis.witnesses.near_misses import Values
from analysis.witnesses.needs import Need, Text, needs_of, texts_of
from analysis.witnesses.sightings import Sightings
from collector.sql import literal

_NOUNS = {"spans": "span", "logs": "log", "span_events": "event", "span_links": "link"}
_NAMES_SHOWN = 6


class Absence(NamedTuple):
    """An absence check that held on one call or, with no `call_id`, a condition under a server's `dispatch`."""

    server: str
    sql: str
    parameters: str
    expected: str
    location: str
    accepted: str | None
    """The reason that the suite gives under `unproven`, or under its rule's `except`."""
    call_id: str | None
    position: int
    test_id: int | None
    watched: str
    """The kinds of effect that were watched in every process that worked for the call."""
    unwatched: str
    hidden: str
    rule: str | None = None
    """The suite's rule of which it is a part."""
    action: str | None = None


class Doubt(NamedTuple):
    reason: str
    """The end of the sentence "expected …, but "."""
    is_slip: bool
    """Whether the run has what the check seems to mean, so that no wider run would excuse it."""


class Doubts:
    """Judges the absences of the first of `runs`. The others lend their witnesses."""

    def __init__(self, runs: Sequence[Sightings], absences: Sequence[Absence]) -> None:
        self._runs = runs
        self._needs: dict[tuple[str, str], list[Need]] = {}
        self._texts: dict[tuple[str, str], list[Text]] = {}
        for sql, parameters in {(absence.sql, absence.parameters) for absence in absences}:
            try:
                kinds, values = forbidden_kinds(sql), json.loads(parameters)
            except ValueError:  # the file has it with a secret masked
                continue
            self._needs[sql, parameters] = [need for kind in kinds for need in needs_of(kind, values)]
            self._texts[sql, parameters] = [text for kind in kinds for text in texts_of(kind, values)]
        every_need = {need for needs in self._needs.values() for need in needs}
        every_need |= {need.beside_a_watcher for need in every_need if need.beside_a_watcher}
        self._witnessed = {pair for run in runs for pair in run.witnessed(every_need)}
        self._values = cache(self._read_values)
        self._near_miss = cache(self._find_near_miss)
        self._calls_with_another_case = cache(self._find_other_cases)
        self._unwitnessed = cache(self._describe)

    def about(self, absence: Absence) -> Doubt | None:
        return next(self._each(absence), None)

    def _each(self, absence: Absence) -> Iterator[Doubt]:
        server, query = absence.server, (absence.sql, absence.parameters)
        if query not in self._needs:
            yield Doubt("it spells out a secret that is a number, so it cannot be read again\nQuote it as text.", True)
            return
        for text in self._texts[query]:
            if near_miss := self._near_miss(server, text):
                yield near_miss
            if value := self._calls_with_another_case(server, text).get(absence.call_id or ""):
                yield Doubt(
                    f"this call has {text.field} = {_shown(value)}, in another case\nMatch both, with ILIKE.", True
                )
        for need in self._needs[query]:
            is_watched = need.families and need.families <= set(absence.watched.split())
            lacking = need.beside_a_watcher if is_watched else need
            if lacking and (server, lacking) not in self._witnessed:
                yield self._unwitnessed(server, lacking, absence.unwatched if lacking.families else "")
            elif not need.families.isdisjoint(absence.hidden.split()):
                yield Doubt(
                    f"{printable(absence.unwatched)}\nWhat that did has no span, whatever else {server} reports.\n"
                    "Name it in `harmless`, give the server `syscalls: true`, or ask the backend with a probe.",
                    False,
                )

    def _read_values(self, server: str, field: Field) -> Values:
        return Values(
            [value for value, sql_type in self._typed_values(server, field) if sql_type == "VARCHAR"], str(field)
        )

    def _typed_values(self, server: str, field: Field) -> list[tuple[str, str]]:
        return [typed for run in self._runs for typed in run.values(field).get(server, ())]

    def _find_near_miss(self, server: str, text: Text) -> Doubt | None:
        if not isinstance(text.value, str):
            if any(not kind.endswith("[]") and kind != "JSON" for _, kind in self._typed_values(server, text.field)):
                choices = ", ".join(map(literal, text.value))
                advice = f"For any of several values, write SQL: {text.field.sql} IN ({choices})"
                return Doubt(f"{text.field} holds one value, which never equals a list\n{advice}", True)
            return None
        nearest = self._values(server, text.field).near_miss(text.operator, text.value)
        if nearest is None:
            return None
        return Doubt(
            f"nothing in the run has {text.field} {text.operator} {_shown(text.value)}, and the nearest value is"
            f" {_shown(nearest)}\nCorrect it. `=` compares the whole text and its case; for a pattern, write SQL with"
            " LIKE or ILIKE and %, and for several values, with IN.",
            True,
        )

    def _find_other_cases(self, server: str, text: Text) -> dict[str, str]:
        """Some instrumentations name a statement as it was typed, so a run can have `INSERT` and `insert`."""
        if text.operator != "=" or not isinstance(text.value, str):
            return {}
        others = self._values(server, text.field).other_cases(text.value)
        return self._runs[0].calls_with(text.field, others) if others else {}

    def _describe(self, server: str, need: Need, unwatched: str) -> Doubt:
        sent = [span for run in self._runs for span in run.sent().get(server, ())]
        seen = _summary(sent)
        if WRITES in need.families:
            seen += f"\nAs for watchers, {printable(unwatched)}." if unwatched else ""
            return Doubt(
                f"nothing watches {server} for every kind of write, and its own spans may leave some out\n{seen}\n"
                "Give it `syscalls: true`, forbid an effect that it reports, as in `never: {effect: db.write}`, or ask"
                " the backend with a probe.",
                False,
            )
        keys = {key for _, _, its_keys in sent for key in its_keys}
        unsent = [str(key) for key in need.keys if str(key) not in keys]
        meant = [close for key in unsent for close in get_close_matches(key, keys, n=1, cutoff=0.9)]
        none_sent = f"{server} sent no {_NOUNS[need.relation]}"
        if unwatched:
            none_sent = (
                f"{printable(unwatched)}\nA watcher's spans are then no witness, and {server} sent no span of its own"
            )
        return Doubt(
            f"{none_sent} with {printable(need.words)} in the whole run, so none may have"
            f" been due{f'; did you mean {meant[0]}?' if meant else ''}\n{seen}\n"
            "Add a test in which it sends one, instrument the code that would, or ask the backend with a probe.",
            bool(meant),
        )


def _summary(sent: Sequence[tuple[str, str, list[str]]]) -> str:
    names_of: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for kind, name, _ in sent:
        names_of[kind][printable(name)[:60]] = None
    parts = []
    for kind, names in sorted(names_of.items()):
        shown = sorted(list(names)[:_NAMES_SHOWN])
        more = f" and {len(names) - len(shown)} more" if len(names) > len(shown) else ""
        parts.append(f"{kind} spans named {', '.join(shown)}{more}")
    return f"It was seen to send {'; '.join(parts) or 'no span'}."


def _shown(text: str) -> str:
    return printable(literal(text[:200]))
