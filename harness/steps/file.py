"""`file`: check a file in the server's sandbox."""

from typing import Any

from msgspec import UNSET

from collector.errors import UsageError
from harness.api import Server
from harness.reading.placeholders import fill_struct
from harness.reading.settings import Seconds
from harness.step import Scene, Step


class FileStep(Step, frozen=True, kw_only=True):
    file: str
    exists: bool = True
    text: str | None = None
    contains: str | list[str] = []
    lacks: str | list[str] = []
    json: Any = UNSET
    within: Seconds = Seconds(0)

    def run(self, scene: Scene) -> None:
        server = scene.server(self.server)
        step = fill_struct(self, scene.values(server))
        if step.lacks or not step.exists:
            _refuse_other_sandbox(server)
        server.files.check(
            step.file,
            exists=step.exists,
            text=step.text,
            contains=step.contains,
            lacks=step.lacks,
            json=step.json,
            within=step.within,
        )


def _refuse_other_sandbox(server: Server) -> None:
    """Each session has a sandbox of its own, so what a call in another mode wrote would be absent here."""
    own = server.session.configuration
    called = (call.session.configuration for call in reversed(server.test.calls))
    if (last := next((it for it in called if it.server == own.server), own)) != own:
        raise UsageError(
            f"this looks in the sandbox of {own}, but the last call went to {last}, which has its own;"
            " give `mode` and `identity` to the case, not to the call"
        )


STEP = FileStep
