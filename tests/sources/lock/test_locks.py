"""Waits for locks add up to what the waiters timed, and name the holder."""

import time
from collections import Counter
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import java, jplumb, jplumb_json, judge, printed_numbers, run, running, wait_until
from periodic import contended

MONITOR, PARK = "jdk.JavaMonitorEnter", "jdk.ThreadPark"


def contend(jdk, mode, rounds, options, *flags):
    result = run(*java(jdk, *flags, "Contention", mode, rounds, agent=f"start,quiet,{options},file=a.jfr"))
    assert result.stdout.startswith("monitor_ns=") and not result.stderr
    return printed_numbers(result.stdout), judge(Path("a.jfr"))


def places_of_holder():
    found = jplumb_json("top", "--lock", "a.jfr")
    holder = found["holders"][0]
    assert holder["name"] == "main" and holder["total"] > 0.85 * found["total"]
    return {method["name"]: method["total"] / holder["total"] for method in holder["methods"]}


@on_jdks(long=(11, 17, 21))
@pytest.mark.emulated
@pytest.mark.slice
def test_totals_holders_and_no_idle_parking(jdk):
    # With small TLABs no collection comes, whose pause the waiters would time as part of a wait.
    timed, recording = contend(jdk, "platform", 20, "lock,wall=2ms", "-XX:TLABSize=16k")
    assert recording.weight(MONITOR, "enterMonitor", detail="Contention$Vault") == pytest.approx(
        timed["monitor_ns"], rel=0.1
    )
    assert recording.weight(MONITOR, owner="main") > 0.85 * timed["monitor_ns"]
    assert recording.weight(PARK, "takeLock") == pytest.approx(timed["lock_ns"], rel=0.1)
    assert recording.weights[PARK] < 1.05 * recording.weight(PARK, "takeLock")
    places = places_of_holder()
    assert places["Contention.napWithMonitor"] > 0.25 and places["Contention.spinWithLock"] > 0.25


@pytest.mark.long
@pytest.mark.parametrize(
    "jdk, flag",
    [
        (21, "-XX:LockingMode=2"),
        (25, "-XX:+UseCompactObjectHeaders"),
        (25, "-XX:+UseZGC"),
    ],
    indirect=["jdk"],
)
def test_holders_under_other_ways_of_locking(jdk, flag):
    timed, recording = contend(jdk, "platform", 20, "lock", "-XX:+UnlockExperimentalVMOptions", flag)
    assert recording.weight(MONITOR, owner="main") > 0.85 * timed["monitor_ns"]


@pytest.mark.long
def test_a_holder_that_waits_for_a_core_still_holds(jdk):
    with contended(4):
        run(*java(jdk, "Turns", "lock", "platform", 1, 800_000, agent="start,lock,file=a.jfr"))
    lines = jplumb("convert", "--holders", "--total", "a.jfr", "-").stdout.splitlines()
    working, resting = (
        sum(int(line.rsplit(" ", 1)[1]) for line in lines if f"Turns.hold;Turns.{method}" in line)
        for method in ("work", "rest")
    )
    assert working / resting == pytest.approx(1 / 3, abs=0.1)


def test_holders_need_no_other_samples(jdk):
    contend(jdk, "platform", 20, "lock")
    places = places_of_holder()
    assert places["Contention.napWithMonitor"] > 0.25 and places["Contention.spinWithLock"] > 0.25
    assert "Contention.hold;Contention.spinWithLock" in jplumb("convert", "--holders", "a.jfr", "-").stdout


@on_jdks(21, 25, long=(21,))
@pytest.mark.emulated
def test_monitor_waits_of_virtual_threads(jdk):
    """On 25 they leave their carriers while they wait."""
    timed, recording = contend(jdk, "virtual", 20, "lock", "-Djdk.virtualThreadScheduler.parallelism=4")
    assert recording.weight(MONITOR, "enterMonitor") == pytest.approx(timed["monitor_ns"], rel=0.1)
    assert recording.weight(MONITOR, owner="main") > 0.85 * timed["monitor_ns"]


@pytest.mark.long
@pytest.mark.parametrize("interval", ["0", "2ms"])
def test_many_short_waits_are_thinned_and_keep_their_total(jdk, interval):
    timed, recording = contend(jdk, "flood", 5000, f"lock={interval}")
    account = jplumb_json("info", "a.jfr")["lock"]
    assert account["thinned"] > 0.3 * account["offered"] and account["lost_ns"] == 0
    assert recording.weight(PARK, "acquireUninterruptibly") == pytest.approx(timed["lock_ns"], rel=0.1)
    assert jplumb_json("top", "--lock", "a.jfr")["samples"] == pytest.approx(account["offered"], rel=0.2)


@on_jdks(21)
def test_contention_with_threads_that_are_unmounting_does_not_deadlock(jdk):
    _, recording = contend(jdk, "interrupts", 2, "lock")
    assert recording.weight(MONITOR, "interrupt") > 0


def deadlocks_in(found):
    return sorted(
        sorted((member["method"], member["lock"]) for member in cycle) for cycle in found["deadlocks"]
    )


ON_MONITORS = [("Stuck.transfer", "Stuck$Account")] * 2
ON_LOCKS = [("Stuck.swap", "java.util.concurrent.locks.ReentrantLock$NonfairSync")] * 2


@on_jdks(long=(8, 11, 17, 21))
@pytest.mark.emulated
def test_a_deadlock_that_is_older_than_the_attach_is_named(jdk):
    """The thread that waits behind it is no part of it, nor are those whose waits have a timeout."""
    with running(java(jdk, "Stuck", "platform", 0)) as jvm:
        jplumb("-d", 1, "--lock", "-f", "a.jfr", jvm.pid)
    found, info = jplumb_json("top", "--lock", "a.jfr"), jplumb_json("info", "a.jfr")
    assert deadlocks_in(found) == deadlocks_in(info) == [ON_LOCKS, ON_MONITORS]
    assert all(one["holder"] == other["thread"] != one["thread"] for one, other in found["deadlocks"])
    assert found["samples"] == 7 and found["total"] == pytest.approx(7 * info["duration_ns"], rel=0.15)
    for words in (["top", "--lock"], ["info"]):
        result = jplumb(*words, "a.jfr")
        assert result.stdout.count("Deadlock: ") == 2 and "4 threads are deadlocked" in result.stderr


@pytest.mark.long
@pytest.mark.parametrize(
    "jdk, threads, flags",
    [
        (21, "virtual", []),
        (25, "virtual", []),
        (25, "virtual", ["-XX:+UseZGC"]),
        (25, "platform", ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseCompactObjectHeaders", "-Xcheck:jni"]),
        (17, "platform", ["-XX:+UseZGC"]),
    ],
    indirect=["jdk"],
)
def test_a_deadlock_survives_a_kill(jdk, threads, flags):
    carriers = "-Djdk.virtualThreadScheduler.parallelism=8"
    with running(java(jdk, *flags, carriers, "Stuck", threads, 0, agent="start,lock,file=a.jfr")) as jvm:
        # The two cycles close some milliseconds apart, so one search can find the first alone.
        wait_until(lambda: len(jplumb_json("info", "a.jfr").get("deadlocks", [])) >= 2, "the deadlocks")
        wait_until(lambda: "jplumb.LockHold" in jplumb_json("info", "a.jfr")["events"], "the waits")
        jvm.process.kill()
    assert deadlocks_in(jplumb_json("info", "a.jfr")) == [ON_LOCKS, ON_MONITORS]


@pytest.mark.long
def test_open_waits_count_up_to_each_dump_and_only_once(jdk):
    with running(java(jdk, "Stuck", "platform", 0, agent="start,lock,file=a.jfr")) as jvm:
        for name in ("first.jfr", "second.jfr"):
            time.sleep(0.5)
            jplumb("dump", "-f", name, jvm.pid)
    first, second = (
        jplumb_json("top", "--lock", "-I", "Stuck.swap", name) for name in ("first.jfr", "second.jfr")
    )
    between = jplumb_json("info", "second.jfr")["duration_ns"] - jplumb_json("info", "first.jfr")["duration_ns"]
    assert first["samples"] == second["samples"] == 2
    assert second["total"] - first["total"] == pytest.approx(2 * between, rel=0.1)


@pytest.mark.parametrize(
    "jdk, lock, threads",
    [
        (25, "lock", "platform"),
        *(
            pytest.param(*case, marks=pytest.mark.long)
            for case in [
                *((version, "monitor", "platform") for version in (8, 21, 25)),
                (25, "lock", "virtual"),
                (25, "monitor", "virtual"),
            ]
        ),
    ],
    indirect=["jdk"],
)
def test_holders_are_charged_only_while_they_hold(jdk, lock, threads):
    result = run(*java(jdk, "Turns", lock, threads, 90, 6000, agent="start,lock,wall=2ms,file=a.jfr"))
    timed = printed_numbers(result.stdout)
    weights = Counter()
    for line in jplumb("convert", "--holders", "--total", "a.jfr", "-").stdout.splitlines():
        stack, weight = line.rsplit(" ", 1)
        places = ("[holder_unknown]", "Turns.hold;Turns.work", "Turns.hold", "Turns.afterwards", "Turns.with")
        weights[next((place for place in places if place in stack), "elsewhere")] += int(weight)
    shares = Counter({place: weight / weights.total() for place, weight in weights.items()})
    print(shares)
    assert shares["Turns.afterwards"] + shares["elsewhere"] < 0.01 and shares["[holder_unknown]"] < 0.25
    assert shares["Turns.hold;Turns.work"] / shares["Turns.hold"] == pytest.approx(
        timed["during_work_ns"] / timed["during_rest_ns"], abs=0.12
    )
    assert weights.total() == pytest.approx(jplumb_json("top", "--lock", "a.jfr")["total"], rel=0.02)
