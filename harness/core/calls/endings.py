"""How a call ended, as far as its reply tells: a redirect, or a success that says that it failed, is no success."""

import re
import signal
from typing import Any

from msgspec import Struct

from analysis.judging.dispatch import Outcome
from harness.base.comparing import texts_of
from harness.base.json_paths import parsed
from harness.core.calls.expectation import Expect
from harness.driver import Reply

_ERROR_TEXT = re.compile(
    r"""([❌⚠✗✘🚫]\S?\s*)?
    (
        ((?!no\b|and\b)[a-z]+[ ]){0,2}                        # Error: …, Database error: …
        (error | exception | (?-i:[\w.]+(Error|Exception)))   # KeyError: …
        ([ ]-?\d+)? :
        (?!\s* ([-+±]?\d*\.\d | 0\b | \d+% | (none|null)\s*$))  # but not Standard error: 0.3
      | error [ ] (?!handling|reporting|logging|tracking)
        (while|during|[a-z]+ing) \b [^\n]{0,200} :            # Error executing query: …
      | an [ ] ([a-z]+[ ])? error [ ] (has[ ])? occurred
      | failed [ ] to [ ]
      | traceback [ ] \(most
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_UNCAUGHT = re.compile(
    r"""^(
        [ +]* (Exception[ ]Group[ ])? Traceback[ ]\(most[ ]recent[ ]call[ ]last\):  # Python
      | Node\.js[ ]v\d+\.\d+\.\d+\r?$                                               # how Node signs one
      | goroutine[ ]\d+[ ].*\[running.*\]:                                          # Go
      | thread[ ]'.*[ ]panicked[ ]at[ ]                                             # Rust
      | Exception[ ]in[ ]thread[ ]"                                                 # Java
    )""",
    re.VERBOSE | re.MULTILINE,
)
_OPENING_CHARACTERS = 2000
_GRAPHQL_KEYS = {"data", "errors", "extensions"}
_GRAPHQL_ERROR_KEYS = {"message", "locations", "path", "extensions"}
_BARE_ERROR_KEYS = {"error", "message", "code", "details", "ok", "success", "status"}


class Ending(Struct, frozen=True):
    outcome: Outcome
    reason: str | None = None
    """Why the reply is no success, where it looks like one."""


def ending_of(reply: Reply, expect: Expect | None, error_text: str | bool) -> Ending:
    """`error_text` is as under `dispatch`."""
    if reply.redirect:
        return _after_redirect(reply, expect or Expect())
    if reply.outcome != "ok" or not error_text:
        return Ending(reply.outcome)
    sign = _sign_of_failure(reply, error_text)
    if not sign or (expect and _vouches_for(expect, reply.text)):
        return Ending("ok")
    return Ending(
        "error",
        f"the reply is marked as a success, but {sign}. If it is one, expect `outcome: ok` with its first words under"
        " `contains`, or change the server's `dispatch.error_text`",
    )


def crash_of(reply: Reply) -> str | None:
    """What a command died of, if it did not end of its own accord."""
    if not reply.exit:
        return None
    if reply.exit - 128 in signal.valid_signals():
        return "a signal"
    return "an uncaught exception" if _UNCAUGHT.search(reply.stderr or "") else None


def _vouches_for(expect: Expect, text: str) -> bool:
    """Whether the case says that this very text is a success, as when a tool reads a log of errors."""
    openings = tuple(part for part in texts_of(expect.contains, "contains") if part)
    return expect.outcome == "ok" and text.lstrip().startswith(openings)


def _after_redirect(reply: Reply, expect: Expect) -> Ending:
    location = reply.headers.get("location", "nowhere")
    is_expected = expect.status is not None or "location" in map(str.lower, expect.headers)
    if reply.redirect == "sign-in" and not (is_expected and expect.outcome == "ok"):
        return Ending(
            "refused",
            f"it redirects to {location} to sign in, so the action did not run. Send a credential or, if that redirect"
            f" is the action's own work, expect {{outcome: ok, status: {reply.status}}}",
        )
    if reply.redirect == "other" and not is_expected:
        return Ending(
            "error",
            f"it redirects to {location}, which does not show that the action ran. If that redirect is the action's"
            f" own work, expect {{status: {reply.status}}}",
        )
    return Ending("ok")


def _sign_of_failure(reply: Reply, error_text: str | bool) -> str | None:
    result = _unwrapped(reply.result)
    if _has_graphql_errors(result):
        return "it has GraphQL `errors`"
    if isinstance(error_text, str):
        return "its text matches `dispatch.error_text`" if re.search(error_text, reply.text) else None
    text = result if isinstance(result, str) else reply.text
    return "its text says that it failed" if _is_error_message(text) or _is_bare_error(result) else None


def _unwrapped(result: Any) -> Any:
    """FastMCP puts what a tool returns under `result`, unless the tool declares that it returns an object."""
    if not isinstance(result, dict) or result.keys() != {"result"}:
        return result
    inner = result["result"]
    return (parsed(inner) or inner) if isinstance(inner, str) else inner


def _is_error_message(text: str) -> bool:
    """A text with several such lines is a list of errors, as a linter or a log gives."""
    opening = text[:_OPENING_CHARACTERS].lstrip()
    if not _ERROR_TEXT.match(opening):
        return False
    label = opening.partition(":")[0]
    return label.startswith("Traceback") or f"\n{label}:" not in opening


def _is_bare_error(result: Any) -> bool:
    """An object that has more, such as a job with its `error`, is a record that was read."""
    if not isinstance(result, dict) or not result.keys() <= _BARE_ERROR_KEYS:
        return False
    if "status" in result and not isinstance(result["status"], int):
        return bool(result["status"] == "error")
    if result.get("success") is False or result.get("ok") is False:
        return bool(result.get("message") or result.get("error"))
    error = result.get("error")
    return bool(error) and isinstance(error, str | dict | bool)


def _has_graphql_errors(result: Any) -> bool:
    """A batch is answered with a list of responses."""
    if isinstance(result, list):
        is_a_batch = all(isinstance(each, dict) and each.keys() <= _GRAPHQL_KEYS for each in result)
        return is_a_batch and any(map(_has_graphql_errors, result))
    if not isinstance(result, dict) or not result.keys() <= _GRAPHQL_KEYS:
        return False
    errors = result.get("errors")
    if not isinstance(errors, list) or not errors:
        return False
    if not all(isinstance(error, dict) and "message" in error for error in errors):
        return False
    return "data" in result or all(error.keys() <= _GRAPHQL_ERROR_KEYS for error in errors)
