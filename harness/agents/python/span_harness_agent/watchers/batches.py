"""A statement that is run once for each of some rows. With no rows it is never sent, and so has no span."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import compress, count

from .. import effects
from ..effects import Call, Effect
from ..spans import Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# To ask any other collection for its length might run the program's code, or a query.
_PLAIN: tuple[type, ...] = (
    list,
    tuple,
    set,
    frozenset,
    dict,
    range,
    type({}.keys()),
    type({}.values()),
    type({}.items()),
)


def reports(
    owner: Any,
    name: str,
    describe: Callable[..., Effect | None],
    keyword: str,
    finish: Callable[[Call, Effect, Any], None] | None = None,
) -> None:
    """Hook `owner.name` as `effects.reports` does. The rows are its third argument, whose name is `keyword`."""

    def watch_rows(call: Call, span: Span) -> None:
        rows = call.argument(2, keyword)
        if type(rows) in _PLAIN and not rows:
            call.did_nothing = lambda: not rows
        elif isinstance(rows, Iterator):
            numbers = count(1)  # `compress` takes a number after each row that the driver takes, and adds no frame.
            call.set_argument(2, keyword, compress(rows, numbers))
            call.did_nothing = lambda: next(numbers) == 1

    effects.reports(owner, name, "db", describe, watch_rows, finish)
