"""What would keep a container from the run: a variable that diverts its spans, or an address on loopback."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from collector.errors import UsageError

if TYPE_CHECKING:
    from harness.run import Run
    from harness.servers.session import Session

DIVERTING = (
    *("OTEL_SDK_DISABLED", "OTEL_CONFIG_FILE", "OTEL_EXPERIMENTAL_CONFIG_FILE"),
    *(f"OTEL_EXPORTER_OTLP_{of}_{key}" for of in ("TRACES", "LOGS", "METRICS") for key in ("ENDPOINT", "HEADERS")),
)
"""An image or a Compose file may set these, and each wins over the run's own variables."""

_LOOPBACK = re.compile(r"127\.0\.0\.1:\d+")


def on_loopback(run: Run, peers: Iterable[Session] = ()) -> dict[str, str]:
    """What listens at each `127.0.0.1:PORT` that the run has given out."""
    said = {f"the stand-in {name}": upstream.url for name, upstream in run.stand_ins.items()}
    said |= {f"{name}, of the runtime": str(run.exports.get(name)) for name in run.units}
    said |= {f"the server {peer.configuration}": str(getattr(peer.driver, "address", "")) for peer in peers}
    return {address: what for what, text in said.items() for address in _LOOPBACK.findall(text)}


def refuse_unreachable(who: str, settings: str, listeners: Mapping[str, str]) -> None:
    """A test that expects no request there would pass, since none could come."""
    for address in listeners.keys() & _LOOPBACK.findall(settings):
        raise UsageError(
            f"{who} is in a container, so it cannot reach {listeners[address]} at {address}, on this machine's"
            " loopback; make both of them services of one Compose stack, or run both on this machine"
        )
