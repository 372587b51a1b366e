"""Live-heap samples stand for the true numbers of bytes."""

from pathlib import Path

import pytest

from harness import java, jplumb, jplumb_json, judge, judge_all, run, running, summed_by_converter, wait_until

ALLOCATION, LIVE = "jdk.ObjectAllocationSample", "profiler.LiveObject"
MEGABYTE = 1 << 20


@pytest.mark.parametrize(
    "jdk, collector",
    [
        (25, "G1"),
        (17, "Parallel"),
        *(
            pytest.param(*case, marks=pytest.mark.long)
            for case in [(11, "G1"), (21, "Z"), (25, "Z"), (25, "Serial"), (25, "Shenandoah")]
        ),
    ],
    indirect=["jdk"],
)
@pytest.mark.emulated
def test_a_leak_shows_above_garbage(jdk, collector):
    run(
        *java(
            jdk, "-Xmx1g", f"-XX:+Use{collector}GC", "Allocations", "leak", 500, agent="start,live,file=a.jfr"
        )
    )
    recording = judge(Path("a.jfr"))
    assert recording.weight(LIVE, "leak") == pytest.approx(500 * MEGABYTE, rel=0.2)
    assert recording.weight(LIVE, "small") < 3 * MEGABYTE
    assert jplumb_json("top", "--live", "a.jfr")["total"] == recording.weights[LIVE]


@pytest.mark.long
def test_more_objects_than_the_table_holds_keep_their_total(jdk):
    # In a flood, the throttle would leave too few samples to fill the table.
    run(*java(jdk, "-Xmx1g", "Allocations", "slow", 5, agent="start,live,alloc=48k,memlimit=4m,file=a.jfr"))
    recording, account = judge(Path("a.jfr")), jplumb_json("info", "a.jfr")["live"]
    assert account["thinned"] > 0
    assert recording.events[LIVE] < 2048 and account["lost_bytes"] < 0.05 * account["recorded_bytes"]
    assert recording.weight(LIVE, "leak") == pytest.approx(50 * MEGABYTE, rel=0.3)


@pytest.mark.long
@pytest.mark.parametrize("seconds", [5, pytest.param(31, marks=pytest.mark.longest)])
def test_a_slow_leak_grows_across_rotations(jdk, seconds):
    run(*java(jdk, "-Xmx1g", "Allocations", "slow", seconds, agent="start,live,alloc=64k,loop=1s,file=%n.jfr"))
    files = judge_all(sorted(Path().glob("*.jfr"), key=lambda path: int(path.stem)))
    leaked = [file.weight(LIVE, "leak") for file in files[:seconds]]
    assert len(leaked) == seconds and all(
        earlier < later for earlier, later in zip(leaked, leaked[2:], strict=False)
    )
    assert files[-1].weight(LIVE, "leak") == pytest.approx(10 * seconds * MEGABYTE, rel=0.2)
    found = jplumb_json("top", "--live", ".")
    assert found["total"] == files[-1].weights[LIVE]
    assert (found["growing"][0]["class"], found["growing"][0]["method"]) == ("long[]", "Allocations.leak")
    assert "Allocations.cache" not in [site["method"] for site in found["growing"]]
    assert found["growing"][0]["oldest_ns"] > (seconds - 1) * 1e9


@pytest.mark.long
def test_a_dump_shows_other_readers_one_census(jdk):
    with running(
        java(jdk, "-Xmx1g", "Allocations", "slow", 600, agent="start,live,alloc=64k,loop=1s,file=%n.jfr")
    ) as jvm:
        wait_until(Path("3.jfr").exists, "three rotations")
        jplumb("dump", "--last", "1m", "-f", "dump", "-o", "jfr", jvm.pid)
        assert "Allocations.leak" in jplumb("dump", "--live", jvm.pid).stdout
    recording, total = judge(Path("dump")), jplumb_json("top", "--live", "dump")["total"]
    assert recording.events["jplumb.Census"] > 3 and total > 20 * MEGABYTE
    assert recording.weights[LIVE] == summed_by_converter("dump", "--live", "--total") == total
    assert recording.events["jdk.OldObjectSample"] == recording.events[LIVE]


def test_without_a_collection_nothing_counts_as_live(jdk):
    run(*java(jdk, "-Xms1g", "-Xmn500m", "Allocations", "weights", 20, agent="start,live,file=a.jfr"))
    assert "until there has been one" in jplumb("top", "--live", "a.jfr", status=1).stderr


def test_a_collection_between_recordings_counts_for_neither(jdk):
    with running(java(jdk, "-Xms1g", "-Xmn500m", "Allocations", "told", 20)) as jvm:
        for number, order in enumerate(["", "allocate"]):
            jplumb("start", "--live", "-f", f"{number}.jfr", jvm.pid)
            jvm.tell(order)
            jplumb("stop", jvm.pid)
            jvm.tell("collect")
    recording = judge(Path("1.jfr"))
    assert recording.events[ALLOCATION] > 10 and recording.events[LIVE] == 0


@pytest.mark.long
def test_after_an_attach_the_live_heap_says_what_it_covers(jdk):
    with running(java(jdk, "-Xmx128m", "Allocations", "slow", 600)) as jvm:
        jplumb("start", "--live", "--alloc", "8m", "-f", "a.jfr", jvm.pid)
        wait_until(lambda: jplumb_json("info", "a.jfr")["events"].get("jplumb.Census", 0) >= 4, "four censuses")
        jplumb("stop", jvm.pid)
    found, text = jplumb_json("top", "--live", "a.jfr"), jplumb("top", "--live", "a.jfr").stdout
    assert found["heap_bytes"] > 20 * 2**20 and not found["enough_samples"]
    assert "allocated since the start of the recording, and is still alive. The whole heap held" in text
    assert "Too few samples to tell" in text and "No site keeps growing" not in text
