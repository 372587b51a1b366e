"""The ledger of memory puts each kind of growth on its own line."""

import os

import pytest

from conditions import KILL_PROCESS, filter_calls
from harness import java, jplumb, jplumb_json, judge, run, running
from native_leaks import MEGABYTE, leaking, record_leak
from services import remote_service, serving, shop_jar, spring_settings

long = pytest.mark.long


@pytest.mark.parametrize(
    "jdk, collector",
    [
        pytest.param(25, "G1", marks=pytest.mark.slice),
        *(pytest.param(*case, marks=long) for case in [(8, "Parallel"), (11, "Serial"), (17, "G1"), (25, "Z")]),
    ],
    indirect=["jdk"],
)
def test_each_use_has_its_line(jdk, collector):
    with running(java(jdk, "-Xmx1g", f"-XX:+Use{collector}GC", "Growth")) as jvm:
        jplumb("start", "--nativemem", "-f", "a.jfr", jvm.pid)
        told = jvm.tell("grow")
        jplumb("stop", jvm.pid)
    memory = jplumb_json("info", "a.jfr")["memory"]
    growth = {part: size / MEGABYTE for part, size in memory["growth_bytes"].items()}
    assert growth["heap"] >= 100 and 20 < growth["stacks"] < 60 and 30 <= growth["files"] < 50
    assert growth["metaspace"] == pytest.approx(int(told) / MEGABYTE, rel=0.2) and int(told) > 10 * MEGABYTE
    assert abs(growth["unexplained"]) < growth["resident"] / 10


@long
def test_a_native_leak_is_unexplained_until_it_is_tracked(jdk):
    with leaking(jdk) as jvm:
        jplumb("start", "-f", "plain.jfr", jvm.pid)
        jvm.tell("leak malloc 1000 100000 0")
        jplumb("stop", jvm.pid)
        record_leak(jvm, "malloc")
    assert "Unexplained; record with --nativemem" in jplumb("info", "plain.jfr").stdout
    assert jplumb_json("info", "plain.jfr")["memory"]["growth_bytes"]["unexplained"] > 90 * MEGABYTE
    assert jplumb_json("info", "a.jfr")["memory"]["growth_bytes"]["native"] > 80 * MEGABYTE


@long
def test_a_user_in_many_groups_has_a_ledger(jdk):
    if os.geteuid() != 0:
        pytest.skip("only root can choose its groups")
    run(*java(jdk, "Hello", agent="start,file=a.jfr"), extra_groups=range(10**9, 10**9 + 1000))
    assert judge("a.jfr").events["jplumb.MemoryLedger"]


@long
def test_the_growth_of_a_spring_boot_service_is_explained(jdk):
    with remote_service() as remote:
        words = java(
            jdk, "-jar", shop_jar("tomcat"), *spring_settings(remote), agent="start,nativemem,file=a.jfr"
        )
        with serving(words) as client:
            client.together(*[lambda: client.ask("/orders/{id}", range(500))] * 2)
            jplumb("stop", client.jvm.pid)
    growth = jplumb_json("info", "a.jfr")["memory"]["growth_bytes"]
    assert growth["resident"] > 100 * MEGABYTE and abs(growth["unexplained"]) < growth["resident"] / 10


@long
def test_a_filter_that_kills_on_mincore_costs_only_the_ledger(jdk):
    run(*java(jdk, "Mix", 0.2, agent="start,file=a.jfr"), preexec_fn=filter_calls(KILL_PROCESS, "mincore"))
    info = jplumb_json("info", "a.jfr")
    assert "memory" not in info and info["events"]["jdk.ExecutionSample"]
