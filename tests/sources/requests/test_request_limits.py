"""Where memory or the writer's time runs out, each request is recorded or counted as lost."""

import json
import re
import socket
from collections import Counter

import pytest

from conditions import on_jdks
from harness import LIBRARY, java, jplumb, jplumb_json, run, running
from services import compiled, counts_of, routes_in


def mock_server(jdk, scene, *flags):
    main = "org.apache.catalina.core.StandardEngineValve"
    return running([jdk / "bin/java", *flags, "-cp", compiled("mock", ".", 8), main, scene])


def record(jdk, scene, *flags, options="start,requests"):
    """The number that the workload prints, and those of the spans that were recorded and lost."""
    with mock_server(jdk, scene, *flags, f"-agentpath:{LIBRARY}={options},file=a.jfr") as jvm:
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


@pytest.mark.long
def test_tasks_that_outlast_their_recordings_do_not_pile_up_in_the_heap(jdk):
    with mock_server(jdk, "straddle") as jvm:
        for _ in range(4):
            jplumb("start", "--requests", jvm.pid)
            jvm.tell("")
            jplumb("stop", jvm.pid)
            jvm.tell("")
        histogram = run(jdk / "bin/jcmd", jvm.pid, "GC.class_histogram").stdout
    assert re.findall(r"(\d+) +\d+ +java\.lang\.JplumbRun\b", histogram) in ([], ["1"])


def spans_by_label(path):
    spans = map(json.loads, jplumb("events", "--json", path, "jplumb.Span").stdout.splitlines())
    return Counter((span["name"], span["labels"]) for span in spans)


@pytest.mark.long
def test_servlet_requests_that_hang_are_recorded_up_to_the_stop(jdk):
    assert record(jdk, "hang") == (20, 40, 0)
    assert spans_by_label("a.jfr") == {("GET /quick", ""): 20, ("GET /hang", "unfinished=true"): 20}


@pytest.mark.long
def test_another_servers_request_that_hangs_is_recorded_once_and_at_the_exit(jdk):
    with running(java(jdk, "PlainServer", agent="start,requests,file=a.jfr")) as jvm:
        with socket.create_connection(("127.0.0.1", int(jvm.process.stdout.readline()))) as client:
            client.sendall(b"GET /hang HTTP/1.1\r\n\r\n")
            assert jvm.process.stdout.readline() == "hanging\n"
            jplumb("dump", "-f", "dump.jfr", jvm.pid)
            jvm.finish()
    assert spans_by_label("a.jfr") == {("GET /hang", "unfinished=true"): 1}


@on_jdks(17, long=(17,))
def test_a_security_manager_is_named_as_the_obstacle(jdk):
    agent = f"-agentpath:{LIBRARY}=start,requests,file=a.jfr"
    with mock_server(jdk, "linger", "-Djava.security.manager", agent) as jvm:
        jvm.tell("")
        assert "skips Tomcat, as a security manager" in jplumb("stop", jvm.pid).stderr + jvm.finish()[1]
