"""A Python call's writes to an open file are one span, which is an error only if none of them succeeded."""

import sys

from tests.agents.rig import attributes
from tests.agents.roads import taking_roads

ERRORS = {
    "by_a_method": "UnicodeEncodeError",
    "by_descriptor": "OSError",
    "after_one_that_succeeds": None,
    "before_one_that_succeeds": None,
}


def test_a_write_is_an_error_only_if_none_succeeded(rig):
    with taking_roads(rig, [sys.executable], "failing_writes") as take:
        for road, error in ERRORS.items():
            (write,) = [span for span in rig.trace(take(road)) if span.effect == "file.write"]
            assert (write.status == "error", attributes(write).get("error.type")) == (error is not None, error), road
