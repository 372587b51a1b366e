"""The JDK's recorder beside ours, in one file."""

import json
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import (
    counted_by_mission_control,
    java,
    jplumb,
    jplumb_json,
    judge,
    judge_all,
    run,
    running,
    summed_by_converter,
    tools_jdk,
    version_of,
    wait_until,
)


def do_chores(jvm, count):
    for _ in range(count):
        jvm.tell("chore")


def events_in(path, kind):
    printed = run(tools_jdk() / "bin/jfr", "print", "--json", "--events", kind, path).stdout
    return [event["values"] for event in json.loads(printed)["recording"]["events"]]


def asked_collections(*paths):
    events = [event for path in paths for event in events_in(path, "jdk.GarbageCollection")]
    asked = [event for event in events if event["cause"] == "System.gc()"]
    return sorted(
        event["gcId"] for event in asked if event["name"] != "ParallelScavenge"
    )  # 8 makes two of each


@on_jdks(long=(8,), longest=(11, 17, 21))
def test_one_file_holds_both_with_nothing_doubled(jdk):
    """On the newest JDK, a recording of the user's turns the JDK's sampler on too."""
    theirs = ["-XX:StartFlightRecording=settings=profile", "-Xlog:jfr+startup=off"] * (version_of(jdk) >= 25)
    pauses = ["jdk.GarbageCollection", "jdk.GCPhasePause", "jdk.SafepointBegin", "jdk.ExecuteVMOperation"]
    config = "".join(f"+{name}#threshold=0ms" for name in [*pauses, "jdk.FileWrite", "jdk.Compilation"])
    with running(java(jdk, *theirs, "Chores")) as jvm:
        jplumb("start", "-i", "1ms", "--jfrsync", config, "-f", "both.jfr", jvm.pid)
        do_chores(jvm, 3)
        jplumb("dump", "-f", "early.jfr", jvm.pid)
        do_chores(jvm, 2)
        jplumb("stop", jvm.pid)
        taken = jvm.status()["samples"]
        assert "jplumb:" not in "".join(jvm.finish())
    assert len(asked_collections("early.jfr")) == 3
    assert len(set(asked_collections("both.jfr"))) == len(asked_collections("both.jfr")) == 5
    writes = [event for event in events_in("both.jfr", "jdk.FileWrite") if event["path"] == "chore"]
    assert len(writes) == 5

    recording = judge(Path("both.jfr"))
    assert len(recording.samples) == taken == summed_by_converter("both.jfr", "--cpu")
    assert recording.events["jdk.Compilation"] > 0 == recording.events["jdk.NativeMethodSample"]
    assert sum(any(f.name == "Chores.spin" for f in s.frames) for s in recording.of("main")) > 50
    kinds = ["jdk.ExecutionSample", *pauses, "jdk.Compilation", "jdk.FileWrite"]
    assert counted_by_mission_control("both.jfr", *kinds) == [recording.events[kind] for kind in kinds]
    assert jplumb_json("top", "both.jfr")["samples"] == taken


@on_jdks(long=(8,), longest=(11, 17, 21))
def test_from_start_up_to_exit(jdk):
    with running(java(jdk, "Chores", agent="start,interval=1ms,lock,jfrsync=profile,file=all.jfr")) as jvm:
        do_chores(jvm, 3)
        assert jvm.finish() == ("", "")
    assert len(asked_collections("all.jfr")) == 3
    info = jplumb_json("info", "all.jfr")
    assert len(judge(Path("all.jfr")).samples) == info["cpu"]["recorded_ns"] // 1_000_000
    assert len(info["jvms"]) == 1
    assert all("0.0% lost" in warning for warning in info["warnings"])  # so short a run has unsampled edges


@on_jdks(long=(8, 11, 21), longest=(17, 25))
def test_the_jdks_readings_of_usage_give_way_to_ours(jdk):
    kinds = ["jdk.GCHeapMemoryUsage", "jdk.ResidentSetSize", "jdk.ContainerCPUThrottling"]
    config = "".join(f"+{kind}#period=20ms" for kind in kinds)
    with running(java(jdk, "Chores")) as jvm:
        jplumb("start", "--jfrsync", config, "-f", "a.jfr", jvm.pid)
        wait_until(lambda: jplumb_json("info", "a.jfr")["events"].get(kinds[0]), "a reading")
        jplumb("stop", jvm.pid)
    info = jplumb_json("info", "a.jfr")
    assert max(info["events"].get(kind, 0) for kind in kinds) <= 2 * info["duration_ns"] / 1e9 + 2


@pytest.mark.longest
def test_rotated_files_share_the_events_out(jdk):
    with running(java(jdk, "Chores", agent="start,jfrsync,loop=2s,file=%n.jfr")) as jvm:
        chores = []
        wait_until(lambda: chores.append(jvm.tell("chore")) or Path("3.jfr").exists(), "four files")
        assert jvm.finish() == ("", "")
    files = sorted(Path().glob("*.jfr"))
    collections = asked_collections(*files)
    assert len(set(collections)) == len(collections) == len(chores)
    assert sum(each.events["jdk.GarbageCollection"] > 0 for each in judge_all(files)) >= 3


@pytest.mark.long
def test_a_file_of_settings_a_resume_and_a_kill(jdk):
    Path("gc.jfc").write_text(
        '<configuration version="2.0"><event name="jdk.GarbageCollection">'
        '<setting name="enabled">true</setting></event></configuration>'
    )
    with running(java(jdk, "-XX:FlightRecorderOptions:repository=repository", "Chores")) as jvm:
        jplumb("start", "--jfrsync", "gc.jfc", "-f", "own.jfr", jvm.pid)
        do_chores(jvm, 1)
        jplumb("stop", jvm.pid)
        before = Path("own.jfr").read_bytes()
        do_chores(jvm, 1)
        jplumb("resume", jvm.pid)
        do_chores(jvm, 1)
        jplumb("dump", "--last", "1h", "-f", "copy.jfr", jvm.pid)
    assert Path("own.jfr").read_bytes().startswith(before)
    assert len(asked_collections("own.jfr")) == len(asked_collections("copy.jfr")) == 2
    assert judge(Path("own.jfr")).events["jdk.Compilation"] == 0


def test_what_the_jdk_cannot_do_is_refused(jdk):
    with running(java(jdk, "Chores")) as jvm:
        for config in ("fastest", "missing.jfc"):
            assert config in jplumb("start", "--jfrsync", config, jvm.pid, status=1).stderr
        assert not jvm.status()["running"]


@on_jdks(25)
def test_a_jvm_without_the_jdks_recorder_is_recorded_all_the_same(jdk):
    with running(java(jdk, "--limit-modules", "java.base", "Chores")) as jvm:
        assert "without 'jfrsync': this JVM lacks" in jplumb("start", "--jfrsync", jvm.pid).stderr
        assert jvm.status()["running"]
        do_chores(jvm, 1)


@on_jdks(long=(25,), longest=(8, 11, 17, 21))
def test_a_shutdown_hook_may_dump_and_stop(jdk):
    """The JDK's own hook runs at the same time."""
    for _ in range(3):
        with running(java(jdk, "-Dhook=true", "Chores", agent="start,jfrsync,file=all.jfr")) as jvm:
            do_chores(jvm, 2)
            assert "stopped" in jvm.finish()[0]
        assert len(asked_collections("all.jfr")) == 2
