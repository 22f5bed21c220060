"""Replaces a finished file in one step, so that a reader sees the old one or the new."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from analysis.run_file import unwritable
from collector.errors import UsageError
from collector.run_files import LiveFolder, recover, writing


@contextmanager
def rewriting(target: Path) -> Iterator[Path]:
    """Gives the path at which to build the new file. No other command can write `target` meanwhile."""
    if not target.absolute().parent.is_dir():
        raise UsageError(f"cannot write {target}: there is no folder {target.parent}")
    recover(target)
    folder = LiveFolder(target)
    folder.create()
    try:
        with writing(target):
            yield folder.store
            folder.publish()
    except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        raise unwritable(target, error) from None
    finally:
        folder.remove()
