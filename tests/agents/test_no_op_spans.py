"""A tracer that does nothing neither takes a Python call's effects from it, nor changes its span."""

import pytest

from tests.agents.rig import PROGRAMS, installed, traceparent
from tests.agents.roads import effects

TRACE = "cd" * 16


@pytest.mark.parametrize(
    "way",
    [
        "by_its_own_application",
        "by_its_own_application_in_a_thread",
        "under_a_span_with_no_ids",
        "after_a_caught_error",
    ],
)
def test_an_effect_stays_in_its_call(rig, way):
    done = rig.run(installed("web"), PROGRAMS / "no_op_spans.py", way, traceparent(TRACE))

    assert (done.returncode, done.stderr) == (0, "")
    assert effects(rig, TRACE) == ["file.write saved"]
    assert [span.status for span in rig.spans if span.kind == "server"] == ["unset"]
