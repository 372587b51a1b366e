"""Waits for locks add up to what the waiters timed, and name the holder."""

from pathlib import Path

import pytest

from harness import java, jplumb, jplumb_json, judge, printed_numbers, run
from scenes import on_jdks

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
def test_totals_holders_and_no_idle_parking(jdk):
    timed, recording = contend(jdk, "platform", 20, "lock,wall=2ms")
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
    [(21, "-XX:LockingMode=2"), (25, "-XX:+UseCompactObjectHeaders"), (25, "-XX:+UseZGC")],
    indirect=["jdk"],
)
def test_holders_under_other_ways_of_locking(jdk, flag):
    timed, recording = contend(jdk, "platform", 20, "lock", "-XX:+UnlockExperimentalVMOptions", flag)
    assert recording.weight(MONITOR, owner="main") > 0.85 * timed["monitor_ns"]


def test_cpu_samples_show_where_a_holder_ran(jdk):
    contend(jdk, "platform", 20, "lock,event=cpu,interval=1ms")
    places = places_of_holder()
    on_cpu = 1 - places["[holder_off_cpu]"]  # half on a quiet machine, and less where it waits for a core
    assert 0.03 < on_cpu < 0.65 and places["Contention.spinWithLock"] > 0.6 * on_cpu
    assert "Contention.hold;Contention.spinWithLock" in jplumb("convert", "--holders", "a.jfr", "-").stdout


@on_jdks(21, 25, long=(21,))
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


@on_jdks(21)
def test_contention_with_threads_that_are_unmounting_does_not_deadlock(jdk):
    _, recording = contend(jdk, "interrupts", 2, "lock")
    assert recording.weight(MONITOR, "interrupt") > 0
