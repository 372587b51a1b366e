"""Virtual threads give what platform threads do: their waits, and whole stacks."""

import time
from collections import Counter
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import (
    IS_EMULATED,
    MILLISECOND,
    SLOWNESS,
    java,
    jplumb,
    jplumb_json,
    judge,
    printed_numbers,
    run,
    running,
)

WALL = "profiler.WallClockSample"
LOCKS = ("jdk.JavaMonitorEnter", "jdk.ThreadPark")

# On JDK 21 a thread in a monitor keeps its carrier, so two carriers would change the service's timing.
# qemu has timers for only 32 threads in all.
CARRIERS = f"-Djdk.virtualThreadScheduler.parallelism={12 if IS_EMULATED else 32}"

COLLECTORS = pytest.mark.parametrize(
    "jdk, flags",
    [
        *(pytest.param(*pair, marks=pytest.mark.long) for pair in [(25, "-XX:+UseZGC"), (21, "-XX:+UseG1GC")]),
        *(
            pytest.param(*pair, marks=pytest.mark.longest)
            for pair in [
                (25, "-XX:+UseG1GC"),
                (21, "-XX:+UseZGC"),
                (21, "-XX:+UseZGC -XX:+ZGenerational"),
                (25, "-XX:+UseShenandoahGC"),
            ]
        ),
    ],
    indirect=["jdk"],
)


def serve(jdk, flags, threads):
    """Returns the recording, and its wall-clock and lock totals beside what the service timed."""
    options = "start,quiet,event=cpu,interval=1ms,wall=5ms,lock,file=a.jfr"
    work = ["Checkout", threads, 12, 24 * min(SLOWNESS, 2)]
    result = run(*java(jdk, *flags.split(), "-Xmx100m", CARRIERS, *work, agent=options))
    assert not result.stderr or (IS_EMULATED and "no CPU timer" in result.stderr)  # qemu has 32 timers
    timed, recording = printed_numbers(result.stdout), judge(Path("a.jfr"))
    wall = 5 * MILLISECOND * recording.weight(WALL, "request")
    locks = sum(recording.weight(event, "request") for event in LOCKS)
    return recording, [wall / timed["request_ns"], locks / timed["lock_ns"]]


@COLLECTORS
@pytest.mark.emulated
def test_a_service_has_the_same_totals_and_whole_stacks(jdk, flags):
    _, on_platform = serve(jdk, flags, "platform")
    recording, on_virtual = serve(jdk, flags, "virtual")
    print(on_platform, on_virtual)
    assert on_platform == pytest.approx([1, 1], abs=0.05) and on_virtual == pytest.approx([1, 1], abs=0.05)
    samples = recording.of("virtual thread")
    roots = [sample.frames[-1].method in ("enter", "run") for sample in samples]
    print(f"{sum(roots)} of {len(roots)} stacks reach the root")
    assert len(roots) > 400 and sum(roots) > 0.99 * len(roots)
    assert all(
        is_root or sample.frames[-1].method.startswith("[")
        for is_root, sample in zip(roots, samples, strict=True)
    )
    working = [
        [frame.method for frame in s.frames] for s in samples if any(f.method == "work" for f in s.frames)
    ]
    whole = [names.count("layer") in (1, 21, 41, 61) and "request" in names for names in working]
    assert sum(whole) > 0.98 * len(whole)


@on_jdks(21, 25, long=(25,), longest=(21,))
@pytest.mark.parametrize("flag", ["-XX:TieredStopAtLevel=1", "-XX:+UseZGC"])
@pytest.mark.emulated
def test_stubs_and_polls_lead_through_the_return_barrier(jdk, flag):
    options = "start,quiet,interval=500us,file=a.jfr"
    run(*java(jdk, flag, "-Xmx100m", "Thawing", 30 if IS_EMULATED else 400, agent=options))
    samples = judge("a.jfr").of("virtual thread")
    stacks = Counter(tuple(frame.method for frame in sample.frames) for sample in samples)
    broken = Counter({stack: n for stack, n in stacks.items() if stack[-1].startswith(("[bad", "[unknown"))})
    assert len(samples) > 1000 and broken.total() < 0.005 * len(samples), broken.most_common(3)
    assert not [stack for stack in broken if "SafepointSynchronize::handle_polling_page_exception" in stack]


@on_jdks(25, long=(25,))
def test_no_walk_reads_the_copies_that_an_earlier_one_made(jdk):
    """Under -Xcheck:jni the kernel copies all loads. Thawing moves sp, so a stale copy gives a wild pc."""
    run(
        *java(
            jdk,
            "-Xcheck:jni",
            "-Xmx100m",
            "-XX:TieredStopAtLevel=1",
            "Thawing",
            400,
            agent="start,quiet,interval=500us,file=a.jfr",
        )
    )
    leaves = Counter(sample.frames[0].method for sample in judge("a.jfr").of("virtual thread"))
    assert leaves.total() > 1000 and not leaves["[unknown_function]"]


def record_stuck(jdk, parked, *flags):
    """Returns the recording and its seconds. The threads had stopped before the agent came."""
    with running(java(jdk, *flags, CARRIERS, "Stuck", "virtual", parked)) as jvm:
        jplumb("start", "--wall", "10ms", "--lock", "-f", "a.jfr", jvm.pid)
        time.sleep(3)
        memory = jvm.status()["memory_bytes"]
        jplumb("stop", jvm.pid)
    assert memory < 32 * 2**20
    recording = judge(Path("a.jfr"))
    return recording, recording.weight(WALL, thread="main")


@on_jdks(21, 25, long=(21, 25))
@pytest.mark.emulated
@pytest.mark.slice
def test_threads_that_never_come_back_are_seen_after_an_attach(jdk):
    recording, lifetime = record_stuck(jdk, 300)
    assert recording.weight(WALL, "idle") == pytest.approx(300 * lifetime, rel=0.1)
    for method, event in [("swap", LOCKS[1]), ("transfer", LOCKS[0])]:
        assert recording.weight(WALL, method) == pytest.approx(2 * lifetime, rel=0.1)
        assert recording.weight(event, method) == pytest.approx(2 * lifetime * 10 * MILLISECOND, rel=0.1)


@pytest.mark.longest
def test_a_million_threads_take_bounded_room(jdk):
    recording, lifetime = record_stuck(jdk, 1_000_000, "-Xmx2g")
    assert recording.weight(WALL, "idle") == pytest.approx(1_000_000 * lifetime, rel=0.15)
    assert Path("a.jfr").stat().st_size < 4 * 2**20
    assert any(
        member["method"] == "Stuck.swap"
        for cycle in jplumb_json("info", "a.jfr")["deadlocks"]
        for member in cycle
    )


@on_jdks(25)
def test_the_filter_applies_to_them(jdk):
    with running(java(jdk, "Stuck", "virtual", 10, agent="start,wall=10ms,filter=main,file=a.jfr")) as jvm:
        jvm.finish()
    assert {other.thread for other in judge(Path("a.jfr")).others} == {"main"}


@pytest.mark.long
@on_jdks(21, 25)
def test_a_pinned_wait_and_a_lock_of_the_applications_own(jdk):
    with running(java(jdk, CARRIERS, "RareWaits")) as jvm:
        jplumb("start", "--wall", "10ms", "--lock", "-f", "a.jfr", jvm.pid)
        timed = printed_numbers(jvm.finish()[0])
    recording = judge(Path("a.jfr"))
    assert recording.weight(WALL, "pinned") == pytest.approx(recording.weight(WALL, thread="main"), rel=0.1)
    assert recording.weight(LOCKS[1], "enter") == pytest.approx(timed["mutex_ns"], rel=0.1)


@pytest.mark.long
def test_thinned_waits_count_once_across_dumps_and_an_added_kind(jdk):
    """There are more threads than the table of open waits has places."""
    threads = 12_000
    with running(java(jdk, "Nappers", threads, agent="start,wall=10ms,file=a.jfr")) as jvm:
        jplumb("dump", "-f", "first.jfr", jvm.pid)
        time.sleep(1)
        jplumb("start", "--lock", jvm.pid)
        for _ in range(4):
            time.sleep(1.5)
            jplumb("dump", "-f", "last.jfr", jvm.pid)
    first, last = judge(Path("first.jfr")), judge(Path("last.jfr"))
    rounds = last.weight(WALL, thread="main") - first.weight(WALL, thread="main")
    assert last.weight(WALL, "nap") - first.weight(WALL, "nap") == pytest.approx(threads * rounds, rel=0.1)
