"""Allocation samples stand for the true numbers of bytes."""

from pathlib import Path

import pytest

from conditions import on_jdks
from harness import java, jplumb_json, judge, run

ALLOCATION = "jdk.ObjectAllocationSample"
MEGABYTE = 1 << 20


@on_jdks(11, 17, 21, 25, long=(11,), longest=(17, 21))
@pytest.mark.parametrize(
    "interval",
    ["512k", pytest.param("4k", marks=pytest.mark.longest), pytest.param("2m", marks=pytest.mark.longest)],
)
@pytest.mark.emulated
def test_small_and_large_objects_weigh_alike(jdk, interval):
    """On a small heap the large ones don't fit a thread's buffer, which older JVMs miscount."""
    run(*java(jdk, "-Xmx256m", "Allocations", "weights", 10_000, agent=f"start,alloc={interval},file=a.jfr"))
    recording = judge(Path("a.jfr"))
    for site in ("small", "large"):
        assert recording.weight(ALLOCATION, site, detail="[B", thread="main") == pytest.approx(
            10_000 * MEGABYTE, rel=0.07
        ), site
    assert {other.frames[0].method for other in recording.others[-1000:]} >= {"small", "large"}


@pytest.mark.long
def test_a_flood_is_thinned_and_leaves_cpu_samples_alone(jdk):
    run(*java(jdk, "Allocations", "weights", 2000, agent="start,event=cpu,interval=1ms,alloc=1k,file=a.jfr"))
    info = jplumb_json("info", "a.jfr")
    assert info["alloc"]["thinned"] > 0.9 * info["alloc"]["offered"] and info["cpu"]["lost_ns"] == 0
    assert info["alloc"]["recorded_bytes"] == judge(Path("a.jfr")).weights[ALLOCATION]
    assert info["alloc"]["recorded_bytes"] == pytest.approx(4000 * MEGABYTE, rel=0.07)


@on_jdks(8)
def test_jdk_8_refuses_allocation_by_name(jdk):
    assert (
        "use JDK 11 or later; the application runs on"
        in run(*java(jdk, "Hello", agent="start,alloc,file=a.jfr")).stderr
    )
    assert "without 'alloc' and 'live'" in run(*java(jdk, "Hello", agent="start,all,file=b.jfr")).stderr
    assert {"cpu", "wall", "lock", "alloc", "live"} & set(jplumb_json("info", "b.jfr")) == {
        "cpu",
        "wall",
        "lock",
    }
