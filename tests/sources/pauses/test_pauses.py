"""The JVM's pauses, judged by its own log of safepoints."""

import json
import re
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import counted_by_mission_control, java, jplumb, jplumb_json, run, running, tools_jdk, version_of

NO_POLLS = ["-XX:-UseCountedLoopSafepoints", "-Xmx256m", "-Xmn32m"]
OLD_LINE = r"([\d.]+)s?\]?.*were stopped: ([\d.]+) seconds, Stopping threads took: ([\d.]+)"
NEW_LINE = r'\[([\d.]+)s\].*Safepoint "(\w+)".*Reaching safepoint: (\d+) ns.*Total: (\d+) ns'


def logging_flags(jdk):
    if version_of(jdk) == 8:
        return ["-Xloggc:safepoints.log", "-XX:+PrintGCApplicationStoppedTime"]
    return ["-Xlog:safepoint:file=safepoints.log"]


def logged_safepoints():
    """For each, its length, the time to reach it, and its operation where the log has that."""
    text = Path("safepoints.log").read_text()
    old = [(float(total) * 1e9, float(reach) * 1e9, None) for _, total, reach in re.findall(OLD_LINE, text)]
    return old or [(int(total), int(reach), name) for _, name, reach, total in re.findall(NEW_LINE, text)]


def record_all(jdk, *flags):
    """Returns the safepoints that the JVM has logged, which JDK 8 writes out only at its exit."""
    run(*java(jdk, *logging_flags(jdk), *NO_POLLS, *flags, "Pauses", agent="start,file=a.jfr"), input="\n")
    return logged_safepoints()


def record_after_attach(jdk, collector, *options):
    with running(java(jdk, *NO_POLLS, f"-XX:+Use{collector}GC", "Pauses")) as jvm:
        jplumb("start", *options, "-f", "a.jfr", jvm.pid)
        jvm.tell("")
        jplumb("stop", jvm.pid)


def printed(event):
    text = run(tools_jdk() / "bin/jfr", "print", "--json", "--events", event, "a.jfr").stdout
    return [each["values"] for each in json.loads(text)["recording"]["events"]]


def nanoseconds(duration):
    return float(duration.removeprefix("PT").removesuffix("S")) * 1e9


def mark_of(version, collector):
    is_quick, is_long = (
        (version, collector) == (25, "G1"),
        collector == {8: "Parallel", 17: "Z", 25: "Z"}.get(version),
    )
    return () if is_quick else pytest.mark.long if is_long else pytest.mark.longest


@pytest.mark.parametrize(
    "jdk,collector",
    [
        pytest.param(version, collector, marks=mark_of(version, collector))
        for version in (8, 11, 17, 21, 25)
        for collector in ("Serial", "Parallel", "G1", "Z")
        if collector != "Z" or version >= 17
    ],
    indirect=["jdk"],
)
def test_the_pauses_match_the_jvms_log(jdk, collector):
    logged = record_all(jdk, f"-XX:+Use{collector}GC")
    pauses = jplumb_json("info", "a.jfr")["pauses"]
    assert pauses["count"] == pytest.approx(len(logged), abs=4) and len(logged) >= 12
    assert pauses["total_ns"] == pytest.approx(sum(total for total, _, _ in logged), rel=0.1)
    assert pauses["time_to_reach_ns"] == pytest.approx(sum(reach for _, reach, _ in logged), rel=0.1)
    ours = [
        (nanoseconds(each["duration"]), nanoseconds(each["timeToReach"])) for each in printed("jplumb.Pause")
    ]
    for part in (0, 1):
        longest = [sorted(each[part] for each in side)[-4:] for side in (ours, logged)]
        assert longest[0] == pytest.approx(longest[1], rel=0.1, abs=2e6)
    causes = {each["cause"]: each["count"] for each in pauses["causes"]}
    assert causes["ThreadDump"] >= 3
    if collector == "Z":
        assert any(cause.startswith("collection (") for cause in causes)
    else:
        assert causes["full collection (System.gc())"] == 4 and any("young" in cause for cause in causes)


def test_other_tools_find_the_standard_events(jdk):
    record_after_attach(jdk, "Serial")
    collections = [(each["name"], each["cause"]) for each in printed("jdk.GarbageCollection")]
    assert (
        collections.count(("SerialOld", "System.gc()")) == 4 and ("DefNew", "Allocation Failure") in collections
    )
    events = jplumb_json("info", "a.jfr")["events"]
    standard = ["jdk.SafepointBegin", "jdk.ExecuteVMOperation", "jdk.GarbageCollection", "jdk.GCPhasePause"]
    assert counted_by_mission_control("a.jfr", *standard) == [events[name] for name in standard]
    assert "ThreadDump" in run(tools_jdk() / "bin/jfr", "view", "vm-operations", "a.jfr").stdout


@on_jdks(8, 25, long=(8,))
def test_ttsp_shows_the_late_thread_alone(jdk):
    record_after_attach(jdk, "Parallel", "--ttsp", "-i", "1ms")
    late = jplumb_json("top", "-n0", "a.jfr")
    assert late["kind"] == "ttsp" and late["samples"] > 50
    assert late["methods"][0]["name"] == "Pauses.checksum"
    assert late["methods"][0]["self_samples"] > 0.9 * late["samples"]
    assert "Pauses.punctual" in jplumb("top", "--cpu", "a.jfr").stdout


def test_ttsp_is_taken_as_async_profilers_option(jdk):
    run(*java(jdk, *NO_POLLS, "-XX:+UseSerialGC", "Pauses", agent="start,ttsp,file=a.collapsed"), input="\n")
    lines = [line.rsplit(" ", 1) for line in Path("a.collapsed").read_text().splitlines()]
    assert sum(int(count) for stack, count in lines if "checksum" in stack) > 0.8 * sum(
        int(n) for _, n in lines
    )
    run(*java(jdk, "Hello", agent="start,ttsp,file=b.collapsed"))
    assert Path("b.collapsed").read_text() == ""


@pytest.mark.long
@pytest.mark.parametrize("flag", ["-XX:-UsePerfData", "-XX:-LogEvents", "-XX:+PerfDisableSharedMem"])
def test_one_kind_of_evidence_can_be_missing(jdk, flag):
    logged = record_all(jdk, "-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", flag)
    pauses = jplumb_json("info", "a.jfr")["pauses"]
    assert pauses["count"] == pytest.approx(len(logged), abs=4)
    assert pauses["total_ns"] == pytest.approx(sum(total for total, _, _ in logged), rel=0.1)
    assert flag != "-XX:-UsePerfData" or pauses["estimated"] == pauses["count"]


@pytest.mark.long
def test_the_jdks_recorder_gives_the_same_pauses_and_none_twice(jdk):
    settings = (
        "jdk.SafepointBegin#enabled=true,jdk.SafepointBegin#threshold=0ms,jdk.ExecuteVMOperation#threshold=0ms"
    )
    recorder = f"-XX:StartFlightRecording={settings},filename=jdk.jfr"
    words = java(jdk, *NO_POLLS, "-XX:+UseSerialGC", recorder, "Pauses", agent="start,jfrsync,file=a.jfr")
    run(*words, input="\n")
    ours, theirs = (jplumb_json("info", name) for name in ("a.jfr", "jdk.jfr"))
    for info in (ours, theirs):
        causes = {each["cause"]: each["count"] for each in info["pauses"]["causes"]}
        assert causes["full collection (System.gc())"] == 4 and info["main_classes"] == ["Pauses"]
    assert ours["pauses"]["time_to_reach_ns"] == pytest.approx(theirs["pauses"]["time_to_reach_ns"], rel=0.1)
    assert [each["cause"] for each in printed("jdk.GarbageCollection")].count("System.gc()") == 4
