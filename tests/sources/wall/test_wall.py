"""Wall-clock samples add up to each thread's life, and disturb no sleeper."""

import json
import os
import re
import signal
import statistics
import time
from collections import Counter
from pathlib import Path

import pytest

from conditions import on_jdks, stalled, with_mounts
from harness import (
    IS_EMULATED,
    MILLISECOND,
    java,
    jplumb,
    jplumb_json,
    judge,
    judge_all,
    natives,
    printed_numbers,
    run,
    running,
    wait_until,
)
from periodic import contended

WALL = "profiler.WallClockSample"


@on_jdks(long=(8, 11, 17, 21))
@pytest.mark.emulated
def test_samples_add_up_to_lifetimes_across_rotations(jdk):
    output = run(
        *java(jdk, "Sleepers", "lives", 3, agent="start,event=wall,interval=5ms,loop=1s,file=%n.jfr")
    ).stdout
    files = judge_all(sorted(Path().glob("*.jfr")))
    assert len(files) >= 3 and not any(file.samples for file in files)

    def total(*method, **fields):
        return 5 * MILLISECOND * sum(file.weight(WALL, *method, **fields) for file in files)

    for name, lifetime in printed_numbers(output).items():
        assert total(thread=name) == pytest.approx(lifetime, rel=0.05), name
    assert total("spin", detail="STATE_RUNNABLE") > 0.9 * total(thread="busy")
    assert total("sleep", thread="sleeper", detail="STATE_SLEEPING") > 0.9 * total(thread="sleeper")
    assert 2.2 < total("longNap") / total("shortNap") < 3.8
    has_pool = [bool(file.weight(WALL, thread="pool-1-thread-1")) for file in files]
    first = has_pool.index(True) if IS_EMULATED else 0  # there the JVM's start can take a whole file
    assert has_pool[first : first + 3] == [True] * 3


def test_idle_threads_can_be_hidden_and_are_counted(lock_recording):
    shown, hidden = (
        jplumb_json("top", "--wall", "-n0", "-t", *more, lock_recording) for more in ([], ["--hide-idle"])
    )
    idle = hidden["idle"]
    assert idle["samples"] == shown["samples"] == hidden["samples"] + idle["pool_samples"] + idle["jvm_samples"]
    threads = Counter()
    for row in hidden["methods"]:
        threads[row["thread"].split(" tid=")[0]] += row["self_samples"]
    # The first of the pool's threads waits within its task.
    assert threads["pool-1-thread-2"] < 0.1 * threads["pool-1-thread-1"] and threads["main"] > 100
    assert threads["Finalizer"] + threads["VM Thread"] < 0.1 * threads["main"]
    assert "and are hidden" in jplumb("top", "--wall", "--hide-idle", lock_recording).stdout
    assert (
        jplumb_json("top", "--wall", "--state", "runnable", lock_recording)["samples"]
        == idle["running_samples"]
    )


def test_a_long_sleep_is_cut_by_time(jdk, lock_recording):
    """One event holds all of a second's samples, from whenever the first look was."""
    printed = run(jdk / "bin/jfr", "print", "--json", "--events", "WallClockSample", lock_recording).stdout
    events = [event["values"] for event in json.loads(printed)["recording"]["events"]]
    first = next(event for event in events if event["sampledThread"]["javaName"] == "Finalizer")
    samples_a_second = first["samples"] / float(first["timeSpan"].strip("PTS"))
    rows = jplumb_json("top", "--wall", "-n0", "--from", "300ms", "--to", "700ms", lock_recording)["methods"]
    (row,) = [row for row in rows if row["name"].endswith("FinalizerThread.run")]
    assert row["total_samples"] == pytest.approx(0.4 * samples_a_second, abs=2)


def test_the_filter_chooses_threads(jdk):
    with running(java(jdk, "Sleepers", "pool", 12)) as jvm:
        (tid,) = [tid for tid, name in jvm.threads().items() if name == "Finalizer"]
        jplumb(
            "-d", "300ms", "--wall", "5ms", "--filter", f"pool-*-1?, main;{tid}-{tid}", "-f", "a.jfr", jvm.pid
        )
    threads = {other.thread for other in judge(Path("a.jfr")).others}
    assert threads == {"main", "Finalizer", *(f"pool-1-thread-{number}" for number in (10, 11, 12))}


@on_jdks(8, 11)
def test_timeouts_come_neither_early_nor_never(jdk):
    output = run(*java(jdk, "Sleepers", "timeouts", 700, agent="start,wall=1ms,file=a.jfr")).stdout
    waits, recording = printed_numbers(output), judge(Path("a.jfr"))
    assert set(waits) == {"accept", "read", "select", "connect"} and min(waits.values()) >= 699 * MILLISECOND
    for name in waits:
        assert recording.weight(WALL, name, thread=name, detail="STATE_SLEEPING") > 600, name


def context_switches(jvm, name):
    tids = [tid for tid, each in jvm.threads().items() if each == name]
    texts = [Path(f"/proc/{jvm.pid}/task/{tid}/status").read_text() for tid in tids]
    return [sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", text))) for text in texts]


@on_jdks(11, 25, long=(11,))
def test_idle_event_loops_stay_asleep_and_cost_little_room(jdk):
    with running(java(jdk, "Sleepers", "selectors", 500)) as jvm:
        wait_until(lambda: context_switches(jvm, "loop") == context_switches(jvm, "loop"), "the loops to sleep")
        before = context_switches(jvm, "loop")
        jplumb("-d", 2, "--wall", "10ms", "-f", "a.jfr", jvm.pid)
        assert context_switches(jvm, "loop") == before and len(before) == 500
    recording = judge(Path("a.jfr"))
    assert recording.weight(WALL, "select") == pytest.approx(
        500 * recording.weight(WALL, thread="main"), rel=0.03
    )
    assert recording.events[WALL] < 0.02 * recording.weights[WALL] and Path("a.jfr").stat().st_size < 100_000


@pytest.mark.long
def test_thousands_of_threads_keep_their_totals(jdk):
    with running(java(jdk, "-Xss256k", "Sleepers", "pool", 3000)) as jvm:
        jplumb("-d", 2, "--wall", "10ms", "-f", "a.jfr", jvm.pid)
    samples = Counter()
    for other in judge(Path("a.jfr")).others:
        samples[other.thread] += other.weight
    pool = [count for name, count in samples.items() if name.startswith("pool")]
    assert len(pool) == 3000 and [min(pool), max(pool)] == pytest.approx([samples["main"]] * 2, rel=0.05)


@pytest.mark.long
@pytest.mark.parametrize(
    "allocator", [None, "libjemalloc.so.2", pytest.param("libtcmalloc_minimal.so.4", marks=pytest.mark.long)]
)
def test_threads_inside_the_allocator_do_not_deadlock(jdk, allocator):
    preload = {"LD_PRELOAD": str(next(Path("/usr/lib").glob(f"*/{allocator}")))} if allocator else {}
    run(
        *java(jdk, "Natives", natives(), "malloc", agent="start,event=cpu,interval=1ms,wall=1ms,file=a.jfr"),
        env=os.environ | preload,
    )
    recording = judge(Path("a.jfr"))
    assert recording.weight(WALL, "runAllocators") > 1500 and recording.weight(WALL, "churn_memory") > 100


@pytest.mark.long
def test_threads_that_have_no_slot_are_sampled_at_random(jdk):
    with running(java(jdk, "-Xss256k", "Sleepers", "pool", 1500)) as jvm:
        jplumb("-d", 1, "--wall", "10ms", "--memlimit", "4m", "-f", "a.jfr", jvm.pid)
    recording = judge(Path("a.jfr"))
    assert recording.weight(WALL, "getTask") == pytest.approx(
        1500 * recording.weight(WALL, thread="main"), rel=0.08
    )
    assert len({other.thread for other in recording.others if other.thread.startswith("pool-")}) > 900


@pytest.mark.long
def test_the_newest_thread_is_sampled_though_it_has_no_slot(jdk):
    run(*java(jdk, "-Xss256k", "Latecomer", 1000, agent="start,wall=10ms,memlimit=4m,file=a.jfr"))
    recording = judge(Path("a.jfr"))
    for method, state in [("work", "STATE_RUNNABLE"), ("nap", "STATE_SLEEPING")]:
        assert recording.weight(WALL, method, thread="latecomer", detail=state) == pytest.approx(50, rel=0.3)


@pytest.mark.long
def test_one_without_a_slot_counts_while_it_waits_for_a_core(jdk):
    with contended(3):
        run(*java(jdk, "-Xss256k", "Latecomer", 1000, agent="start,wall=2ms,memlimit=4m,file=a.jfr"))
    assert judge(Path("a.jfr")).weight(WALL, "work", thread="latecomer") == pytest.approx(250, rel=0.2)


@pytest.mark.long
def test_threads_that_memory_has_no_room_for_are_counted(jdk):
    with running(java(jdk, "-Xss256k", "Sleepers", "pool", 7000)) as jvm:
        jplumb("-d", 2, "--wall", "10ms", "--memlimit", "4m", "-f", "a.jfr", jvm.pid)
        threads = len(jvm.threads())
    account, lifetime = jplumb_json("info", "a.jfr")["wall"], judge(Path("a.jfr")).weight(WALL, thread="main")
    assert account["lost_ns_by_reason"]["memory"] > 0.2 * account["recorded_ns"]
    assert account["recorded_ns"] + account["lost_ns"] == pytest.approx(
        threads * lifetime * 10 * MILLISECOND, rel=0.05
    )


@pytest.mark.long
def test_the_first_moments_count_though_the_writer_is_reading_symbols(jdk):
    def share():
        options = "start,force,event=cpu,interval=1ms,wall=2ms,file=a.jfr"
        lifetime = printed_numbers(run(*java(jdk, "Sleepers", "lives", 1, agent=options)).stdout)["napper"]
        return 2 * MILLISECOND * judge(Path("a.jfr")).weight(WALL, thread="napper") / lifetime

    assert statistics.median(share() for _ in range(3)) == pytest.approx(1, abs=0.03)


def endless_kernel_symbols(seconds):
    return f"""mkfifo symbols; mount --bind symbols /proc/kallsyms
        (timeout {seconds} sh -c 'exec yes 1 d data >symbols' &)"""


@pytest.mark.long
def test_a_dump_waits_for_a_writer_that_is_still_reading_symbols(jdk):
    words = java(jdk, "Busy", agent="start,event=cpu,wall=10ms,file=a.jfr")
    with running(with_mounts(endless_kernel_symbols(5), words)) as jvm:
        jplumb("dump", "-f", "dump.jfr", jvm.pid)
    assert judge(Path("dump.jfr")).of("spinner")


@pytest.mark.long
def test_threads_that_end_before_the_kernels_symbols_are_read_count_whole(jdk):
    words = java(jdk, "Sleepers", "lives", 2, agent="start,event=cpu,interval=1ms,wall=2ms,file=a.jfr")
    lifetimes = printed_numbers(run(*with_mounts(endless_kernel_symbols(3), words)).stdout)
    recording = judge(Path("a.jfr"))
    sampled = {name: 2 * MILLISECOND * recording.weight(WALL, thread=name) for name in lifetimes}
    assert len(lifetimes) == 3 and sampled == pytest.approx(lifetimes, rel=0.1)


@pytest.mark.long
def test_threads_that_start_while_the_writer_is_held_up_count_from_their_start(jdk):
    with running(java(jdk, "Sleepers", "later", 20, agent="start,event=wall,interval=5ms,file=a.jfr")) as jvm:
        time.sleep(0.3)
        with stalled(jvm, "jplumb writer"):
            print(file=jvm.process.stdin, flush=True)
            time.sleep(1)
        lifetimes = printed_numbers(jvm.finish()[0])
    recording = judge(Path("a.jfr"))
    sampled = {name: 5 * MILLISECOND * recording.weight(WALL, thread=name) for name in lifetimes}
    assert len(lifetimes) == 20 and sampled == pytest.approx(lifetimes, rel=0.05)


@pytest.mark.long
def test_sleepers_are_asleep_while_the_process_is_stopped(jdk):
    with running(java(jdk, "Sleepers", "pool", 50, agent="start,wall=10ms,file=a.jfr")) as jvm:
        time.sleep(0.3)
        jvm.process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        jvm.process.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        jplumb("stop", jvm.pid)
    recording = judge(Path("a.jfr"))
    assert recording.weight(WALL, "getTask", detail="STATE_SLEEPING") > 50 * 150
    assert recording.weight(WALL, "getTask", detail="STATE_RUNNABLE") < 100


@pytest.mark.long
def test_nobatch_writes_what_older_viewers_know(jdk):
    options = "start,event=cpu,interval=1ms,wall=5ms,nobatch,file=a.jfr"
    lifetimes = printed_numbers(run(*java(jdk, "Sleepers", "lives", 1, agent=options)).stdout)
    recording = judge(Path("a.jfr"))
    assert WALL not in recording.events
    assert 5 * MILLISECOND * len(recording.of("sleeper")) == pytest.approx(lifetimes["sleeper"], rel=0.1)
    info = jplumb_json("info", "a.jfr")
    totals = {series["kind"]: series["total"] for series in info["samples"]}
    assert totals == {"cpu": info["cpu"]["recorded_ns"], "wall": info["wall"]["recorded_ns"]}
