"""Spans, virtual threads, and why requests were slow."""

import json
from collections import Counter
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import java, jplumb, jplumb_json, judge, run, running, tools_jdk, version_of

NAME = "odd <b>\x1b name \U0001f600"
LONG = pytest.mark.long


def serve(jdk, threads, style, options="wall=10ms"):
    tracing = ",trace=Service.handle" if style == "plain" else ""
    run(
        *java(
            jdk,
            "-XX:TieredStopAtLevel=1",
            "Service",
            threads,
            style,
            1000,
            agent=f"start,{options}{tracing},file=a.jfr",
        )
    )
    (requests,) = [each for each in jplumb_json("slow", "a.jfr")["requests"] if each["name"] != "warm-up"]
    assert requests["count"] == 1000 == sum(bucket["count"] for bucket in requests["histogram"])
    return requests


@pytest.mark.parametrize(
    "jdk,threads,style",
    [
        pytest.param(8, "pool", "plain", marks=LONG),
        pytest.param(17, "pool", "handed", marks=LONG),
        pytest.param(25, "pool", "async", marks=LONG),
        pytest.param(21, "virtual", "plain", marks=LONG),
        (25, "virtual", "handed"),
        pytest.param(25, "virtual", "span", marks=LONG),
    ],
    indirect=["jdk"],
)
def test_the_slow_call_is_named_first(jdk, threads, style):
    first = serve(jdk, threads, style)["causes"][0]
    assert (first["method"], first["activity"]) == ("Service.askDatabase", "waiting") and first["share"] > 0.8
    assert "Thread.sleep" in first["callee"] and first["callers"][0] == "Service.work"
    assert "waiting    Service.askDatabase" in jplumb("slow", "-n1", "a.jfr").stdout
    slow_ones = jplumb_json("top", "--wall", "--latency", "100ms", "-n0", "a.jfr")
    within = {row["name"]: row["total_samples"] for row in slow_ones["methods"]}
    assert within["Service.askDatabase"] > (0.4 if style == "handed" else 0.7) * slow_ones["samples"]


@on_jdks(21, 25, long=(21,), longest=(25,))
def test_a_virtual_threads_wait_for_a_lock_has_its_name_its_stack_and_the_holder(jdk):
    first = serve(jdk, "virtual", "locked", "interval=1ms,wall=10ms,lock")["causes"][0]
    assert (first["method"], first["activity"]) == ("Service.askDatabase", "lock") and first["share"] > 0.7
    recording = judge("a.jfr")
    waits = [
        each
        for each in recording.others
        if each.event == "jdk.ThreadPark" and "askDatabase" in [f.method for f in each.frames]
    ]
    assert len(waits) >= 9 and all(wait.thread.startswith("request-") for wait in waits)
    assert all(Counter(frame.method for frame in wait.frames)["work"] == 41 for wait in waits)
    working = Counter(sample.thread[:8] for sample in recording.samples if sample.frames[0].method == "work")
    assert set(working) == {"request-"}
    assert "pool-1-thread" in jplumb("top", "--lock", "a.jfr").stdout
    assert (
        "(javaThreadId = "
        in (text := run(tools_jdk() / "bin/jfr", "print", "--events", "jplumb.Span", "a.jfr").stdout)
        and ", virtual)" in text
    )


@on_jdks(8, 25)
@pytest.mark.emulated
def test_the_jar_records_by_itself(jdk):
    path = Path("100%, sure.jfr")
    assert (
        "already started"
        in run(*java(jdk, "Spans", "control", path, *["virtual"] * (version_of(jdk) >= 25))).stdout
    )
    (spans,) = jplumb_json("slow", path)["requests"]
    assert (spans["name"], spans["count"]) == (NAME, 20)
    single = spans["slowest"][0]
    assert single["labels"] == f"number={single['trace_id'][3:]}\nnull=null" and single["causes"][0][
        "activity"
    ] in ("running", "unseen")
    assert "\x1b" not in jplumb("slow", path).stdout
    counts = []
    for which in ["odd*", NAME, "id-3", "number=3"]:
        rows = {
            row["name"]: row["total_samples"]
            for row in jplumb_json("top", "-n0", "--span", which, path)["methods"]
        }
        assert rows.get("Spans.outside", 0) <= rows["Spans.inside"] / 5  # a late sample is spread backwards
        counts.append(rows["Spans.inside"])
    assert counts[0] == counts[1] > counts[2] == counts[3]
    assert "no span" in jplumb("top", "--span", "number=20", path, status=1).stderr


def test_without_the_agent_spans_do_nothing(jdk, recording):
    result = run(*java(jdk, "Spans", "absent"))
    assert result.stdout + result.stderr == ""
    assert "no spans or traced calls" in jplumb("slow", recording, status=1).stderr


@on_jdks(8, 25, long=(8,))
def test_an_agent_that_comes_later_finds_the_jar(jdk):
    with running(java(jdk, "Spans", "waiting")) as jvm:
        jplumb("start", "-f", "a.jfr", jvm.pid)
        jvm.finish()
    assert judge("a.jfr").events["jplumb.Span"] == 10


@LONG
def test_a_flood_of_spans_is_recorded_or_counted(jdk):
    run(*java(jdk, "Spans", "flood", agent="start,file=a.jfr"))
    info = json.loads(jplumb("info", "--json", "a.jfr").stdout)
    assert info["span"]["recorded_events"] == info["events"]["jplumb.Span"] > 10_000
    assert (
        info["span"]["recorded_events"] + info["span"]["lost_events"] == 1_000_000
        and not info["cpu"]["lost_ns"]
    )


@LONG
def test_a_class_loader_with_the_jar_can_be_unloaded(jdk):
    flags = ["-XX:+UseG1GC", "-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxTenuringThreshold=0"]
    assert run(*java(jdk, *flags, "Loaders", "undeployed", agent="start,file=a.jfr")).stdout == "unloaded=1\n"
    assert jplumb_json("info", "a.jfr")["events"]["jplumb.Span"] == 1
