"""What a check may look for that the agents leave out of a span, so that not finding it shows nothing."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from analysis.judging.query_shape import Shape
from collector.rows import AGENT_SCOPE, Span


class LeftOut(NamedTuple):
    what: str
    columns: tuple[str, ...]
    sought_by: re.Pattern[str]
    """Found in a text or a pattern that looks for it."""
    sign: str
    """In the attributes of a span that lacks it."""


_LEFT_OUT = [
    LeftOut("the query of a URL", ("url.full", "effect_target"), re.compile(r"[?&=]"), '"url.full"'),
    LeftOut("the recipients of a mail", ("effect_target", "messaging.destination.name"), re.compile("@"), '"smtp"'),
]


def unrecorded(shape: Shape, values: Sequence[Any], spans: Sequence[Span]) -> tuple[str, list[Span]] | None:
    """What the query looks for in vain, with the spans that may have had it."""
    for left_out in _LEFT_OUT:
        columns = shape.names.keys() & left_out.columns
        sought = [text for it in columns for text in (*shape.texts_for(it, values), *shape.patterns_for(it, values))]
        if any(map(left_out.sought_by.search, sought)):
            of_agents = (span for span in spans if span.effect and span.origin.scope_name.startswith(AGENT_SCOPE))
            if lacking := [span for span in of_agents if left_out.sign in span.attributes]:
                return left_out.what, lacking
    return None
