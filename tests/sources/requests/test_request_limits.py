"""Where memory or the writer's time runs out, each request is recorded or counted as lost."""

import pytest

from conditions import on_jdks
from harness import LIBRARY, jplumb, jplumb_json, running
from services import compiled, counts_of, routes_in


def record(jdk, scene, *flags, options="start,requests"):
    """The number that the workload prints, and those of the spans that were recorded and lost."""
    words = [
        jdk / "bin/java",
        *flags,
        "-cp",
        compiled("mock", ".", 8),
        f"-agentpath:{LIBRARY}={options},file=a.jfr",
    ]
    with running([*words, "org.apache.catalina.core.StandardEngineValve", scene]) as jvm:
        printed = int(jvm.tell(""))
        jplumb("stop", jvm.pid)
    info = jplumb_json("info", "a.jfr")
    return printed, info["events"]["jplumb.Span"], info["span"]["lost_events"]


@pytest.mark.long
def test_a_flood_just_before_a_stop_is_accounted_for(jdk):
    made, recorded, lost = record(jdk, "flood", options="start,requests,memlimit=4m")
    assert recorded + lost == made


@on_jdks(long=(8, 25))
def test_a_full_heap_fails_no_request_and_hides_none(jdk):
    made, recorded, lost = record(jdk, "exhaust", "-Xmx32m", "-XX:+UseSerialGC", "-XX:-UseTLAB")
    assert recorded + lost == made and lost >= 2
    assert counts_of(routes_in("a.jfr"))["GET /after"] == 1


@pytest.mark.long
def test_a_request_that_has_ended_keeps_nothing_of_the_servers_alive(jdk):
    assert record(jdk, "linger") == (0, 1, 0)
