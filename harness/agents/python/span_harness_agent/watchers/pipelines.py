"""Follows psycopg's pipelines, where what is sent up to a sync is a transaction unless one is open beyond it."""

from __future__ import annotations

from collections.abc import Callable, Generator
from weakref import WeakKeyDictionary

from .. import effects
from ..hooks import wraps
from . import transactions
from .drivers import Libpq

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

_PIPELINE_ABORTED = 2
# By pipeline, the transaction that outlasted a sync. Only its COMMIT commits that one.
_explicit: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def watch(module: ModuleType) -> None:
    for owner in (module.Pipeline, module.AsyncPipeline):
        for name in ("_sync_gen", "_exit_gen"):  # Every sync is one of these, also those of `commit` and `rollback`.
            wraps(owner, name)(_sync)


def _sync(original: Callable[..., Any], pipeline: Any, /, *args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
    was_aborted = pipeline.pgconn.pipeline_status == _PIPELINE_ABORTED  # The program has had that error already.
    has_failed = True
    try:
        result = yield from original(pipeline, *args, **kwargs)
        has_failed = was_aborted
        return result
    finally:
        try:
            _synced(pipeline, has_failed)
        except Exception as error:
            effects.failed("db", "Pipeline.sync", error)


def _synced(pipeline: Any, has_failed: bool) -> None:
    pgconn = pipeline.pgconn
    name = transactions.name_of(pgconn)
    if not name:
        return
    if Libpq().status(pgconn) in (transactions.OPEN, transactions.ABORTED):
        _explicit[pipeline] = name
    elif has_failed:
        transactions.forget(pgconn)
    elif _explicit.get(pipeline) != name:
        transactions.forget(pgconn)
        transactions.report_commit(name)
