"""Sees a known client fail to connect.

Its sockets have no span, since its requests and statements do. But where it connects first and that fails, none of
those follows. The program would then seem to leave a server alone only because that server is out of reach.
"""

from __future__ import annotations

from collections.abc import Callable

from .. import effects
from ..effects import Effect, Housekeeping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Attempt(Housekeeping):
    def __init__(self, describe: Callable[[], Effect | None]) -> None:
        super().__init__(None)
        self._describe = describe

    def tell_outcome(self, result: object, error: BaseException | None) -> None:
        effect = self._describe() if error is not None else None
        if effect is not None:
            effect.begin()
            effect.end(error)


def reports_failure(owner: Any, name: str, family: str, describe: Callable[..., Effect | None]) -> None:
    """Hook `owner.name`, which connects. If it raises, `describe` gets its arguments, and says what was tried."""
    effects.reports(owner, name, family, lambda *args, **kwargs: _Attempt(lambda: describe(*args, **kwargs)))


def to_reach(host: object, port: object) -> Effect | None:
    if effects.is_receiver(host, port):
        return None
    effect = Effect("connect", "connect", effects.peer(host or "localhost", port))
    effect.is_chore = True
    return effect
