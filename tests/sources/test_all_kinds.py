"""All kinds in one recording: adding them as it runs, their ledger, and what other readers make of them."""

import re
from pathlib import Path

import pytest

from conditions import balanced_ledger, let_run, on_jdks, stalled
from harness import (
    MILLISECOND,
    counted_by_mission_control,
    java,
    jplumb,
    jplumb_json,
    judge,
    run,
    running,
    summed_by_converter,
    wait_until,
)

WALL, ALLOCATION = "profiler.WallClockSample", "jdk.ObjectAllocationSample"


def totals(path):
    return {series["kind"]: series for series in jplumb_json("info", path)["samples"]}


@pytest.mark.long
def test_other_readers_count_each_kind_once(leak_recording, lock_recording):
    ours, events = totals(leak_recording), jplumb_json("info", leak_recording)["events"]
    assert summed_by_converter(leak_recording, "--cpu") == ours["cpu"]["samples"]
    assert summed_by_converter(leak_recording, "--wall") == ours["wall"]["samples"]
    for kind, path in [("alloc", leak_recording), ("live", leak_recording), ("lock", lock_recording)]:
        assert summed_by_converter(path, f"--{kind}", "--total") == totals(path)[kind]["total"]
    types = [WALL, ALLOCATION, "jdk.OldObjectSample"]
    assert counted_by_mission_control(leak_recording, *types) == [events[name] for name in types]
    assert events["jdk.OldObjectSample"] == ours["live"]["samples"]
    types, events = ["jdk.JavaMonitorEnter", "jdk.ThreadPark"], jplumb_json("info", lock_recording)["events"]
    assert counted_by_mission_control(lock_recording, *types) == [events[name] for name in types]


@pytest.mark.long
@on_jdks(25)
def test_the_jdks_views(jdk, leak_recording, lock_recording):
    for view, path, row in [
        ("allocation-by-site", leak_recording, "Allocations.cache()"),
        ("memory-leaks-by-class", leak_recording, "long[]"),
        ("contention-by-site", lock_recording, "Contention.enterMonitor()"),
    ]:
        assert row in run(jdk / "bin/jfr", "view", "--width", 160, view, path).stdout
    assert "objectAge" in run(jdk / "bin/jfr", "print", leak_recording).stdout
    assert "previousOwner" in run(jdk / "bin/jfr", "print", lock_recording).stdout


def test_the_ledger_and_a_rewritten_file_match_the_samples(leak_recording, lock_recording):
    for path, kinds in [(leak_recording, {"wall": "ns", "alloc": "bytes"}), (lock_recording, {"lock": "ns"})]:
        info = jplumb_json("info", path)
        for kind, unit in kinds.items():
            assert (info[kind][f"recorded_{unit}"], info[kind][f"lost_{unit}"]) == (
                totals(path)[kind]["total"],
                0,
            )
        jplumb("convert", path, "copy.jfr")
        assert totals("copy.jfr") == totals(path) and judge(Path("copy.jfr")).weights == judge(path).weights


def test_live_heaps_are_compared_as_they_are(leak_recording):
    jplumb("convert", "--to", "2500ms", leak_recording, "early.jfr")
    found = jplumb_json("diff", "--live", "early.jfr", leak_recording)
    assert found["unit"] == "bytes" and found["all"]["after"] == pytest.approx(
        totals(leak_recording)["live"]["total"]
    )
    assert [row["name"] for row in found["methods"] if row["self"]["significant"]] == ["long[]"]


@on_jdks(17, 25, long=(17,))
def test_kinds_are_added_with_no_gap_in_the_others(jdk):
    with running(java(jdk, "Busy", agent="start,interval=1ms,file=a.jfr")) as jvm:
        for words in (["start", "--wall", "5ms"], ["resume", "--alloc"], ["start", "--all"]):
            jvm.wait_for_samples(300)
            assert "Added" in jplumb(*words, jvm.pid).stdout
        assert "already started" in jplumb("start", "--lock", jvm.pid, status=1).stderr
        jvm.wait_for_samples(300)
        assert {"wall", "alloc", "live", "lock"} < set(jvm.status())
        jvm.finish()
    shares, recording = balanced_ledger("a.jfr"), judge(Path("a.jfr"))
    assert shares["lost"] == 0 and shares["unsampled"] < 0.02
    assert recording.weight(WALL, thread="spinner-0") > 100 and recording.settings["wall"] == str(
        5 * MILLISECOND
    )


def test_cpu_samples_can_be_added_too_and_kinds_outlast_a_stop(jdk):
    with running(java(jdk, "Busy")) as jvm:
        jplumb("start", "-e", "wall", "-i", "5ms", "-f", "a.jfr", jvm.pid)
        wait_until(lambda: jvm.status()["wall"]["recorded_ns"] > 1e9, "wall-clock samples")
        assert jvm.status()["samples"] == 0
        assert "keeps its interval" in jplumb("start", "--wall", "9ms", "--lock", jvm.pid, status=1).stderr
        jplumb("start", "-e", "cpu", "-i", "1ms", jvm.pid)
        for _ in range(2):
            jvm.wait_for_samples(400)
            jplumb("stop", jvm.pid)
            before = jvm.status()["wall"]["recorded_ns"]
            jplumb("resume", jvm.pid)
        wait_until(lambda: jvm.status()["wall"]["recorded_ns"] > before, "more of them")
        jvm.finish()
    assert balanced_ledger("a.jfr")["unsampled"] < 0.03
    assert judge(Path("a.jfr")).settings["wall"] == str(5 * MILLISECOND)


@pytest.mark.long
def test_a_stalled_writer_costs_other_kinds_and_says_so(jdk):
    with running(
        java(jdk, "Allocations", "slow", 600, agent="start,all,alloc=1k,memlimit=4m,file=a.jfr")
    ) as jvm:
        with stalled(jvm, "jplumb writer"):
            let_run(jvm, 0.3)
        status = jvm.status()
        jplumb("stop", jvm.pid)
    assert status["alloc"]["lost_bytes_by_reason"]["ring_full"] > 0 and status["cpu"]["lost_ns"] == 0
    assert "of the allocation was lost" in jplumb("top", "--alloc", "a.jfr").stderr


@on_jdks(long=(8, 11, 17, 21))
def test_starting_and_stopping_every_kind_under_load_passes_the_jni_checks(jdk):
    with running(
        java(jdk, "-Xcheck:jni", "-XX:+DisplayVMOutputToStderr", "-Xmx64m", "Contention", "forever", 0)
    ) as jvm:
        for number in range(8):
            jplumb("-d", f"{1 + 40 * number}ms", "--all", "--wall", "1ms", "-f", f"{number}.jfr", jvm.pid)
        _, errors = jvm.finish()
    # JDK 8's launcher earns the first kind.
    assert all(
        "CallStaticObjectMethod" in line for line in errors.splitlines() if "WARNING" in line and "JNI" in line
    )
    recording = judge(Path("7.jfr"))
    assert (
        recording.events["jdk.ThreadPark"]
        and recording.events["jdk.JavaMonitorEnter"]
        and recording.events[WALL]
    )


@on_jdks(11, long=(11,))
@pytest.mark.only_jdks(11, 11)
def test_no_kind_takes_a_medium_page_of_zgc(jdk):
    """On JDK 11 the first object of over 256 KB takes 32 MB of the heap."""
    flags = ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC", "-Xmx96m", "-Xlog:gc:gc.log"]
    options = "start,all,requests,exceptions,nativemem,trace=Busy.main,file=a.jfr"
    with running(java(jdk, *flags, "Busy", agent=options)) as jvm:
        run(jdk / "bin/jcmd", jvm.pid, "GC.run")
        jvm.finish()
    assert int(re.findall(r"->(\d+)M", Path("gc.log").read_text())[-1]) < 32
