"""The heap, the resident memory and the throttling, each second."""

import contextlib
import os
import time
from pathlib import Path

import pytest

from harness import counted_by_mission_control, java, jplumb, jplumb_json, running, wait_until
from services import routes_in, serving

EVENTS = ["jdk.GCHeapMemoryUsage", "jdk.ResidentSetSize"]


@pytest.mark.long
def test_memory_is_recorded_each_second(jdk):
    with running(java(jdk, "-Xmx128m", "Pauses")) as jvm:
        jplumb("start", "-f", "a.jfr", jvm.pid)
        wait_until(lambda: jplumb_json("info", "a.jfr")["events"].get(EVENTS[0], 0) >= 2, "two readings")
        resident = jvm.resident_megabytes() * 2**20
        jplumb("stop", jvm.pid)
    info = jplumb_json("info", "a.jfr")
    assert info["most_resident_bytes"] == pytest.approx(resident, rel=0.15)
    assert 300_000 * 16 < info["most_heap_bytes"] < 128 * 2**20
    counts = counted_by_mission_control("a.jfr", *EVENTS)
    assert all(2 <= count <= 2 * info["duration_ns"] / 1e9 + 2 for count in counts)


@contextlib.contextmanager
def quota_for(pid, microseconds):
    """Puts a process into a control group of its own, with so much CPU time in each 100 ms."""
    is_unified = Path("/sys/fs/cgroup/cgroup.controllers").exists()
    parent = Path("/sys/fs/cgroup" if is_unified else "/sys/fs/cgroup/cpu")
    group = parent / f"jplumb-test-{pid}"
    try:
        group.mkdir()
    except OSError:
        pytest.skip("control groups can't be made")
    try:
        (group / ("cpu.max" if is_unified else "cpu.cfs_quota_us")).write_text(str(microseconds))
        (group / "cgroup.procs").write_text(str(pid))
        yield group
    finally:
        os.kill(pid, 9)
        wait_until(lambda: not (group / "cgroup.procs").read_text(), "the group to empty")
        group.rmdir()


@pytest.mark.longest
def test_a_throttled_request_waits_for_a_core(jdk):
    with serving(java(jdk, "-XX:TieredStopAtLevel=1", "PlainServer")) as client:
        client.ask("/busy/{id}", range(100))
        with quota_for(client.jvm.pid, 20_000) as group:
            jplumb("start", "--requests", "-f", "a.jfr", client.jvm.pid)
            client.ask("/warm/{id}", range(200))
            client.ask("/busy/{id}", range(500))
            time.sleep(0.3)
            jplumb("stop", client.jvm.pid)
            theirs = dict(line.split() for line in (group / "cpu.stat").read_text().splitlines())
    throttling = jplumb_json("info", "a.jfr")["throttling"]
    assert 0.6 * int(theirs["nr_throttled"]) < throttling["throttled_periods"] <= int(theirs["nr_throttled"])
    first = routes_in("a.jfr")["GET /busy/{id}"]["causes"][0]
    assert (first["activity"], first["reason"]) == ("waiting for a core", "throttled by the CPU quota")
