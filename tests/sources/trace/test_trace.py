"""Traced and counted calls of Java methods and native methods."""

import re
import time
from pathlib import Path

import pytest

from conditions import on_jdks, stalled
from harness import (
    COMMAND,
    ROOT,
    counted_by_mission_control,
    jars,
    java,
    jplumb,
    jplumb_json,
    judge,
    judge_all,
    printed_numbers,
    run,
    running,
    shared_library,
    summed_by_converter,
    tools_jdk,
)

ROUNDS = 100
CHECKS = ["-Xcheck:jni", "-XX:+AllowUserSignalHandlers"]
TRACE = "jdk.MethodTrace"
CONSTRUCTOR = "Calls.Thing.<init>(Ljava/lang/Object;J)"
METHODS = ["Calls.plain", CONSTRUCTOR, "Calls.throwing", "java.lang.Thread.sleep"]


def summary_count(path, event):
    lines = run(tools_jdk() / "bin/jfr", "summary", path).stdout.splitlines()
    return next(int(line.split()[1]) for line in lines if line.split()[:1] == [event])


def calls_in(path):
    return {row["name"]: row for row in jplumb_json("top", "--trace", "-n0", path)["calls"]}


@on_jdks(long=(8, 17, 21, 25))
@pytest.mark.emulated
def test_each_call_is_one_event_and_stopping_undoes_it(jdk):
    """One JVM for all, so each probe that was left behind would add to the next count."""
    with running(java(jdk, "Calls")) as jvm:
        answer = jvm.tell(ROUNDS)
        for number, method in enumerate(METHODS):
            assert jplumb("start", "-e", method, "--trace", method, "-f", f"{number}.jfr", jvm.pid).stderr == ""
            assert jvm.tell(ROUNDS) == answer
            jplumb("stop", jvm.pid)
        assert jvm.finish()[0] == ""
    for method, recording in zip(METHODS, judge_all([f"{n}.jfr" for n in range(4)]), strict=True):
        assert recording.events["jdk.ExecutionSample"] == recording.events[TRACE] == ROUNDS, method
        (stack,) = {tuple(frame.method for frame in sample.frames) for sample in recording.samples}
        assert stack[0] in method and stack[-2:] == ("round", "main")


@on_jdks(8, 25, long=(25,), longest=(8,))
def test_classes_that_are_loaded_later_and_other_readers(jdk):
    options = "start,event=Calls*.get,interval=4,trace=Calls.sometimesSlow:30ms,trace=Calls.thr*,file=a.jfr"
    result = run(*java(jdk, "Calls", agent=options), input="300")
    assert result.stdout.splitlines()[0] == "READY" and result.stderr == ""
    assert summary_count("a.jfr", "jdk.ExecutionSample") == 200 // 4 == summed_by_converter("a.jfr")
    assert "one in 4 of Calls*.get" in jplumb("top", "a.jfr").stdout
    calls = calls_in("a.jfr")
    slow = calls["Calls.sometimesSlow"]
    assert calls["Calls.throwing"]["count"] == 300 and 3 <= slow["count"] < 30
    assert 30e6 <= slow["median_ns"] <= slow["p99_ns"] <= slow["max_ns"] >= 60e6
    assert counted_by_mission_control("a.jfr", TRACE) == [300 + slow["count"]]
    assert jplumb_json("info", "a.jfr")["trace"]["recorded_events"] == 300 + slow["count"]


@on_jdks(8, 17, 25, long=(8, 25))
@pytest.mark.emulated
@pytest.mark.slice
def test_native_methods_keep_their_arguments_results_and_exceptions(jdk):
    patterns = [
        "java.util.zip.Deflater.deflateBytes*",
        "java.lang.StrictMath.atan2",
        "java.lang.reflect.Array.getLength",
    ]
    options = ",".join(["start,file=a.jfr", *(f"trace={pattern}" for pattern in patterns)])
    plain, traced = (run(*java(jdk, *CHECKS, "Calls", agent=each), input="natives") for each in (None, options))
    assert plain.stdout == traced.stdout
    assert [row["count"] for row in calls_in("a.jfr").values()] == [1, 1, 1]


def test_what_matches_nothing_gets_near_matches(jdk):
    expected = {
        "Calls.plian": "did you mean 'Calls.plain(ID)D'",
        "Calls.plain(I)": "did you mean 'Calls.plain(ID)D'",
        "Thread.sleep": "did you mean 'java.lang.Thread.sleep'",
        "java.lang.Runnable.run": "no code of its own",
        "java.lang.Math.max": "intrinsics",
    }
    with running(java(jdk, "Calls")) as jvm:
        jvm.tell(1)
        warnings = jplumb("start", *(f"--trace={pattern}" for pattern in expected), jvm.pid).stderr.splitlines()
        for (pattern, advice), warning in zip(expected.items(), warnings, strict=True):
            assert pattern in warning and advice in warning
        assert not set(warnings) & set(jplumb("stop", jvm.pid).stderr.splitlines())


@pytest.mark.parametrize(
    "words,cause",
    [
        (["--trace", "plain"], "no method such as"),
        (["--trace", "Calls.plain(int, double)"], "no descriptor"),
        (["--trace", "Calls.plain:soon"], "'soon'"),
        (["--trace", "Calls.plain\n Calls.other"], "line break"),
        (["-e", "Calls.plain:1ms"], "takes no threshold"),
        (["-e", "Calls.plain", "--all"], "can't be in one recording"),
        ([f"--trace=A.b{number}" for number in range(65)], "at most 64"),
    ],
)
def test_bad_patterns_are_refused(words, cause):
    assert cause in jplumb("run", *words, "--", "true", status=2).stderr


@pytest.mark.long
@pytest.mark.parametrize(
    "count,reason", [(8000, "it is too large"), (800, "it would be too large to be compiled")]
)
def test_a_method_that_is_too_large_is_skipped_by_name(jdk, count, reason):
    returns = "".join(f"if (n == {n % 100}) return;" for n in range(count))
    main = "public static void main(String[] args) { huge(1); }"
    Path("Large.java").write_text(f"class Large {{ static void huge(int n) {{ {returns} }} {main} }}")
    run(jdk / "bin/javac", "Large.java")
    result = run(*java(jdk, "-cp", ".", "Large", agent="start,trace=Large.*,file=a.jfr"))
    assert f"Large.huge(I)V is skipped: {reason}" in result.stderr
    assert list(calls_in("a.jfr")) == ["Large.main"]


@on_jdks(8, 25, long=(8,))
def test_what_the_probes_use_can_be_traced(jdk):
    patterns = [
        "java.lang.System.nanoTime",
        "java.lang.JplumbProbe.*",
        "java.lang.Object.<init>",
        "java.lang.ClassLoader.*",
        "java.lang.Thread.currentThread",
    ]
    options = ",".join(["start,file=a.jfr,trace=Calls.plain", *(f"trace={pattern}" for pattern in patterns)])
    run(*java(jdk, "Calls", agent=options), input="20")
    assert calls_in("a.jfr")["Calls.plain"]["count"] == 20


@pytest.mark.long
@pytest.mark.parametrize(
    "jdk,library,least",
    [
        (25, "java.base", 50_000),
        (8, "h2-*.jar", 10_000),
        *(pytest.param(v, "java.base", 45_000, marks=pytest.mark.longest) for v in (11, 17, 21)),
    ],
    indirect=["jdk"],
)
def test_every_rewritten_method_passes_the_verifier(jdk, library, least):
    """Object's constructor gets hot on the way, and C2 must be able to compile it."""
    words = java(jdk, "-Xverify:all", agent="start,trace=*.*:3000s,event=*.*,interval=1000000000,file=a.jfr")
    words[2] += ":" + jars("h2-*.jar")
    result = run(*words, "LinkAll", jars(library) or library)
    assert printed_numbers(result.stdout)["methods"] > least
    expected = "too many native methods|intrinsics|too large to be compiled"
    assert [line for line in result.stderr.splitlines() if not re.search(expected, line)] == []
    assert result.stderr.count("too large") <= 2


@pytest.mark.long
@pytest.mark.parametrize("seconds", [5, pytest.param(150, marks=pytest.mark.longest)])
def test_rotation_rewrites_nothing_again(jdk, seconds, tmp_path):
    log = "-Xlog:redefine+class+load=info:file=redefined"
    with running(java(jdk, log, "Calls")) as jvm:
        jvm.tell(1), jvm.tell("metaspace")
        run(COMMAND, "start", "--trace", "Calls*.*", "--loop", "1s", "-f", "%n.jfr", jvm.pid)
        jvm.tell(ROUNDS)
        before, redefined, batches = int(jvm.tell("metaspace")), Path("redefined").read_text(), 1
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            jvm.tell(ROUNDS)
            batches += 1
        assert (
            int(jvm.tell("metaspace")) - before < 200_000 and Path("redefined").read_text() == redefined != ""
        )
        jplumb("stop", jvm.pid)
    files = sorted(tmp_path.glob("*.jfr"))
    assert len(files) >= seconds and judge(files[1]).events[TRACE]
    assert calls_in(tmp_path)["Calls.plain"]["count"] == batches * ROUNDS


def test_a_sandbox_is_left_alone(jdk):
    result = run(*java(jdk, *CHECKS, "Loaders", "sandbox", agent="start,trace=*Plugin.run,file=a.jfr"))
    assert result.stdout == "" and "Loaders$Plugin is skipped: its class loader refuses" in result.stderr


@on_jdks(11, 25, long=(11,))
def test_a_class_is_linked_to_be_traced_but_not_initialised(jdk):
    result = run(*java(jdk, *CHECKS, "Loaders", "unlinked"))
    assert result.stdout == "started\ninitialised\n"
    assert "Loaders$Unlinkable is skipped: the JVM can't link it" in result.stderr
    assert jplumb_json("info", "a.jfr")["events"]["jdk.ExecutionSample"] == 1


def test_a_probe_that_is_left_behind_counts_for_nothing(jdk):
    run(*java(jdk, "Loaders", "slow"))
    assert jplumb_json("info", "a.jfr")["events"]["jdk.ExecutionSample"] == 1


@pytest.mark.long
def test_a_flood_of_calls_slows_its_thread_but_a_stuck_writer_does_not(jdk):
    with running(java(jdk, "Calls", agent="start,event=Calls.plain,file=a.jfr")) as jvm:
        jvm.tell("flood")
        assert jvm.status()["event"]["recorded_events"] > 400_000
        with stalled(jvm, "jplumb writer"):
            jvm.tell("flood")
        jvm.finish()
    info = jplumb_json("info", "a.jfr")
    assert (
        info["event"]["recorded_events"]
        == info["events"]["jdk.ExecutionSample"]
        == 1_000_000 - info["event"]["lost_events"]
        < 600_000
    )


@on_jdks(25, long=(25,))
def test_no_class_is_restored_while_the_jvm_exits(jdk):
    """That would pause it for nothing, or fail with a warning."""
    flags = [f"-agentpath:{shared_library(ROOT / 'tests/workloads/slow_exit.c')}", "-Xlog:redefine+class+load"]
    result = run(*java(jdk, *flags, "Hello", agent="start,trace=java.util.ArrayList.clear,file=a.jfr"))
    assert result.stdout.count("redefined name=java.util.ArrayList,") == 1
