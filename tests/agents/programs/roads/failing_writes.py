"""Writes that raise, to a file that is open since start-up."""

import os
from contextlib import suppress
from pathlib import Path

file = Path("notes.txt").open("w", encoding="ascii")  # noqa: SIM115
read_only = os.open("notes.txt", os.O_RDONLY)


def by_a_method():
    for _ in range(2):
        with suppress(UnicodeEncodeError):
            file.write("thé")


def by_descriptor():
    with suppress(OSError):
        os.write(read_only, b"tea")


def after_one_that_succeeds():
    file.write("tea")
    by_a_method()


def before_one_that_succeeds():
    by_a_method()
    file.write("tea")
