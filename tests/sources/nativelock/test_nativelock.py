"""Waits for native locks add up to what the threads measured, and the locks behave as before."""

import errno
from pathlib import Path

import pytest

from harness import IS_EMULATED, jplumb, jplumb_json, judge, summed_by_converter
from native_leaks import ask, leaking

LOCK = "profiler.NativeLock"


@pytest.mark.emulated
@pytest.mark.parametrize(
    "interval, rounds, form",
    [
        pytest.param("10us", 200, "", marks=pytest.mark.slice),
        pytest.param("10us", 200, "timed", marks=pytest.mark.long),
        pytest.param("3ms", 2000, "", marks=pytest.mark.long),
    ],
)
def test_waits_add_up(jdk, interval, rounds, form):
    with leaking(jdk) as jvm:
        jplumb("start", "--nativelock", interval, "-f", "a.jfr", jvm.pid)
        told = ask(jvm, "contend", rounds, 500, form)
        jplumb("stop", jvm.pid)
    assert (told["twice"], told["orphan"]) == (errno.EDEADLK, errno.ENOSYS if IS_EMULATED else errno.EOWNERDEAD)
    recording = judge(Path("a.jfr"))
    assert recording.weight(LOCK, "waitForMutex") == pytest.approx(told["mutex"], rel=0.2)
    assert recording.weight(LOCK, "waitForReadWriteLock") == pytest.approx(told["rwlock"], rel=0.2)
    top = jplumb_json("top", "a.jfr")
    assert (top["kind"], top["methods"][0]["name"]) == ("nativelock", "NativeLeaks.hold")
    assert top["total"] == recording.weights[LOCK] == summed_by_converter("a.jfr", "--nativelock", "--total")
