"""Samples times the interval are the CPU time that was used, and the ledger accounts for the rest."""

import os
import resource

import pytest

from conditions import balanced_ledger, cpu_seconds, deny_perf, go_first, let_run, on_jdks, stalled
from harness import (
    ROOT,
    java,
    jplumb,
    jplumb_json,
    judge,
    natives,
    printed_numbers,
    run,
    running,
    shared_library,
    wait_until,
)

ENGINES_AND_INTERVALS = pytest.mark.parametrize(
    "event,interval",
    [
        ("cpu", 10),
        *(
            pytest.param(*pair, marks=pytest.mark.longest)
            for pair in [("ctimer", 10), ("cpu", 1), ("ctimer", 1)]
        ),
    ],
)


def check_groups(output, interval):
    recording = judge("a.jfr")
    groups = {name.removesuffix("_cpu_ms"): used for name, used in printed_numbers(output).items()}
    recorded = {group: len(recording.of(group + "-")) * interval for group in groups}
    assert groups and recorded == pytest.approx(groups, rel=0.10)


@pytest.mark.long
@ENGINES_AND_INTERVALS
def test_long_short_and_many_threads(jdk, event, interval):
    """test_cpu_clock.py has the same on contended cores."""
    words = java(jdk, "CpuAccounting", agent=f"start,event={event},interval={interval}ms,file=a.jfr")
    check_groups(run(*words, preexec_fn=go_first if event == "ctimer" else None).stdout, interval)


@ENGINES_AND_INTERVALS
def test_thread_in_system_calls(jdk, event, interval):
    result = run(*java(jdk, "Syscalls", agent=f"start,event={event},interval={interval}ms,file=a.jfr"))
    check_groups(result.stdout, interval)


@pytest.mark.long
@pytest.mark.parametrize("count,millis", [(2, 1000), (4000, 2)])
def test_threads_that_the_jvm_does_not_know(jdk, count, millis):
    """The net can be cast a second late, which must be little of the run."""
    if millis < 10 and tuple(map(int, os.uname().release.split(".")[:2])) < (6, 3):
        pytest.skip("before Linux 6.3 a process's timer signals its main thread")
    sizes = [f"-Dcount={count}", f"-Dnanos={millis * 1_000_000}"]
    result = run(*java(jdk, *sizes, "Natives", natives(), "threads", agent="start,interval=2ms,file=a.jfr"))
    inside = [s for s in judge("a.jfr").samples if any(frame.method == "foreign_work" for frame in s.frames)]
    assert 2 * len(inside) == pytest.approx(printed_numbers(result.stdout)["foreign_cpu_ms"], rel=0.15)


@pytest.mark.parametrize("event", ["cpu", pytest.param("itimer", marks=pytest.mark.long)])
@pytest.mark.emulated
def test_ledger_of_a_normal_run(jdk, event):
    with running(java(jdk, "Busy", 2)) as jvm:
        jplumb("start", "-e", event, "-i", "2ms", "-f", "a.jfr", jvm.pid)
        before = cpu_seconds(jvm.pid)
        wait_until(lambda: cpu_seconds(jvm.pid) > before + 5, "CPU time")
        jplumb("stop", jvm.pid)
        used = cpu_seconds(jvm.pid) - before
    shares = balanced_ledger("a.jfr")
    assert shares["lost"] + shares["unsampled"] < 0.03
    info = jplumb_json("info", "a.jfr")
    assert info["cpu"]["process_ns"] / 1e9 == pytest.approx(used, rel=0.05)
    assert {thread["name"] for thread in info["threads"][:2]} == {"spinner-0", "spinner-1"}


@pytest.mark.long
def test_full_rings_are_counted_and_readers_warn(jdk):
    with running(java(jdk, "Busy", 1, 500, agent="start,interval=1ms,memlimit=4m,file=a.jfr")) as jvm:
        with stalled(jvm, "jplumb writer"):
            let_run(jvm, 2)
        jvm.wait_for_samples(300)
        assert "rings full" in jplumb("status", jvm.pid).stdout
        jvm.finish()
    shares = balanced_ledger("a.jfr")
    assert shares["ring_full"] > 0.3 and shares["unsampled"] < 0.02
    for words in [
        ("info", "a.jfr"),
        ("top", "a.jfr"),
        ("convert", "a.jfr", "a.html"),
        ("convert", "a.jfr", "b.jfr"),
        ("diff", "a.jfr", "a.jfr"),
    ]:
        assert "of the CPU time is missing" in jplumb(*words).stderr


def test_few_timers(jdk):
    def limit():
        resource.setrlimit(resource.RLIMIT_SIGPENDING, (30, 30))

    with running(
        java(jdk, "Busy", 2, 0, 100, agent="start,event=ctimer,interval=2ms,file=a.jfr"), preexec_fn=limit
    ) as jvm:
        wait_until(lambda: cpu_seconds(jvm.pid) > 3, "CPU time")
        _, errors = jvm.finish()
    assert errors.count("jplumb:") == 1 and "RLIMIT_SIGPENDING" in errors
    shares = balanced_ledger("a.jfr")
    assert shares["no_timer"] > 0.7 and shares["unsampled"] < 0.03


@pytest.mark.long
def test_few_descriptors(jdk):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    with running(java(jdk, "Busy", 1, 0, 300, agent="start,interval=2ms,file=a.jfr"), preexec_fn=limit) as jvm:
        jvm.wait_for_samples(1200)
        assert len(os.listdir(f"/proc/{jvm.pid}/fd")) <= 64
        _, errors = jvm.finish()
    assert errors.count("jplumb:") == 1
    assert len(judge("a.jfr").of("spinner")) > 600


def test_without_perf_timers_are_used(jdk):
    result = run(*java(jdk, "Mix", 0.5, agent="start,interval=1ms,file=a.jfr"), preexec_fn=deny_perf)
    assert result.stderr.count("jplumb:") == 1 and "CPU timers" in result.stderr
    recording = judge("a.jfr")
    assert recording.settings["engine"] == "ctimer" and recording.of("main")


def test_rate_is_for_the_cpus_that_may_be_used(jdk):
    one_cpu = {min(os.sched_getaffinity(0))}
    run(
        *java(jdk, "Hello", agent="start,rate=250/s,file=a.jfr"),
        preexec_fn=lambda: os.sched_setaffinity(0, one_cpu),
    )
    assert jplumb_json("info", "a.jfr")["interval_ns"] == 4_000_000


@on_jdks(8, 25, long=(25,), longest=(8,))
def test_collector_and_compiler_threads_are_sampled(jdk):
    run(
        *java(
            jdk, "-XX:+UseParallelGC", "ManyStacks", 2, 200, 3, "churn", agent="start,interval=1ms,file=a.jfr"
        )
    )
    names = {frame.method for stack in {sample.frames for sample in judge("a.jfr").samples} for frame in stack}
    assert "CompileBroker::compiler_thread_loop" in names
    assert any(name.startswith(("PSParallelCompact::", "PSScavenge::")) for name in names)


@pytest.mark.long
@pytest.mark.parametrize("event", ["cpu", "ctimer"])
def test_a_thread_that_makes_its_clock_holds_up_no_other(jdk, event):
    slow = os.environ | {"LD_PRELOAD": str(shared_library(ROOT / "tests/workloads/slow_clocks.c"))}
    with running(java(jdk, "Busy", 1, 0, 20, agent=f"start,event={event},file=a.jfr"), env=slow) as jvm:
        jvm.wait_for_samples(10)
        _, errors = jvm.finish()
    assert "two threads make their clocks at once" in errors
    assert jplumb_json("info", "a.jfr")["cpu"]["lost_ns"] == 0
