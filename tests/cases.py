"""Cases for one run of the harness, each stated beside the verdict that it must get."""

import pytest

from tests.project import case


def call(name, **keys):
    return {"call": name, **keys}


def assert_verdict(verdict, fails):
    """It must have failed with a message that has each text of `fails`. With none, it must have passed."""
    outcome, message = verdict
    assert outcome == ("failed" if fails else "passed"), message
    assert "Traceback" not in (message or ""), message
    for text in [fails] if isinstance(fails, str) else fails:
        assert text in message, f"{text!r} is not in:\n{message}"


class Cases(dict):
    def add(self, name, *steps, fails=(), **settings):
        self[name] = case(name, *steps, **settings), fails

    def file(self, server):
        return {"server": server, "cases": [written for written, _ in self.values()]}

    def as_test(self):
        """A test of each case. The module's fixture `ran` is the project, with its verdicts as `final`."""

        @pytest.mark.parametrize("name", self)
        def test_verdict(ran, name):
            assert_verdict(ran.final[name], self[name][1])

        return test_verdict
