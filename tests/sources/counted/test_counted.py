"""Counted native functions and perf events. Counted methods share their probes, and tests, with traced ones."""

import re
from collections import Counter

import pytest

from conditions import deny_perf, on_jdks
from harness import (
    java,
    jplumb,
    judge_all,
    running,
)

ROUNDS = 100


@on_jdks(17)
def test_functions_and_perf_events(jdk):
    with running(java(jdk, "Calls")) as jvm:
        listing = jplumb("list", jvm.pid).stdout.partition("Not here:")[0]
        if "FUNCTION" not in listing or "context-switches" not in listing:
            pytest.skip("perf is denied")
        assert "did you mean 'JVM_Sleep'" in jplumb("start", "-e", "JVM_Slep", jvm.pid).stderr
        jplumb("stop", jvm.pid)
        for event in [
            "JavaThread::sleep",
            "page-faults",
            "context-switches",
            "malloc",
            "clock_gettime",
            "memcpy",
        ]:
            jplumb("start", "-e", event, "-f", f"{event}.jfr", jvm.pid)
            jvm.tell(ROUNDS), jvm.tell("natives")
            jplumb("stop", jvm.pid)
    sleeps, faults, switches = judge_all(["JavaThread::sleep.jfr", "page-faults.jfr", "context-switches.jfr"])
    assert Counter(sample.frames[0].method for sample in sleeps.samples) == {"JavaThread::sleep": ROUNDS}
    assert faults.samples and len(switches.of("main")) >= ROUNDS // 10
    assert "Calls.callNatives" in jplumb("top", "-n0", "malloc.jfr").stdout


def test_a_denied_breakpoint_names_the_setting(jdk):
    with running(java(jdk, "Calls"), preexec_fn=deny_perf) as jvm:
        assert "seccomp" in jplumb("start", "-e", "malloc", jvm.pid, status=1).stderr
        assert re.search(
            r"Not here:.*page-faults +perf_event_open is denied", jplumb("list", jvm.pid).stdout, re.S
        )
