"""No sample is lost to a dump, a rotation or a kill, and what a disk loses is counted."""

import bisect
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from conditions import ANY_THREAD, balanced_ledger, let_run, on_jdks, stalled, with_mounts
from harness import COMMAND, MILLISECOND, java, jplumb, jplumb_json, judge, judge_all, run, running, wait_until


def many_methods(jdk, seconds, options):
    return java(
        jdk, "-Dtimeline=timeline", "ManyStacks", seconds, 800, 6, agent=f"start,interval=5ms,{options}"
    )


def cpu_at(wall, walls, cpus):
    after = min(max(bisect.bisect(walls, wall), 1), len(walls) - 1)
    part = min(max((wall - walls[after - 1]) / (walls[after] - walls[after - 1]), 0), 1)
    return cpus[after - 1] + part * (cpus[after] - cpus[after - 1])


def check_steady_thread(samples):
    """Its samples are never more than 25 ms of its own CPU time apart, and none is there twice."""
    walls, cpus = zip(
        *(map(int, line.split()) for line in Path("timeline").read_text().splitlines()), strict=True
    )
    times = sorted(sample.time for sample in samples if sample.thread == "steady")
    assert len(set(times)) == len(times)
    used = [0, *(cpu_at(time / MILLISECOND, walls, cpus) for time in times), cpus[-1]]
    assert max(after - before for before, after in zip(used, used[1:], strict=False)) <= 25 * MILLISECOND
    assert len(times) * 5 * MILLISECOND == pytest.approx(cpus[-1], rel=0.02)


@pytest.mark.long
def test_dumps_stop_no_sampler(jdk):
    with running(many_methods(jdk, 5, "file=a.jfr")) as jvm:
        for number in range(12):
            time.sleep(0.2)
            jplumb("dump", "-f", f"dump-{number % 2}.jfr", jvm.pid)
        methods_read = jvm.status()["methods_read"]
        jvm.finish()
    whole, dump = judge_all(["a.jfr", "dump-1.jfr"])
    check_steady_thread(whole.samples)
    assert balanced_ledger("a.jfr")["lost"] == 0 and set(dump.samples) < set(whole.samples)
    methods = {
        frame.name for stack in {sample.frames for sample in whole.samples} for frame in stack if frame.is_java
    }
    assert len(methods) > 20_000 and methods_read <= 1.02 * len(methods)


@pytest.mark.long
def test_each_sample_is_in_one_rotated_file(jdk, tmp_path):
    run(*many_methods(jdk, 4, "loop=1s,file=%t.jfr"))
    paths = sorted(tmp_path.glob("*.jfr"))
    assert len(paths) >= 4
    check_steady_thread([sample for recording in judge_all(paths) for sample in recording.samples])
    assert balanced_ledger(tmp_path)["lost"] == 0


@pytest.mark.longest
def test_a_late_writer_keeps_samples_and_their_time_in_one_file(jdk, tmp_path):
    options = "start,interval=100us,memlimit=256m,loop=1s,file=%n.jfr"
    with running(java(jdk, "ManyStacks", 600, 300, 6, agent=options)) as jvm:
        for _ in range(3):
            with stalled(jvm, "jplumb writer"):
                let_run(jvm, 2)
            jvm.wait_for_samples(200)
        jplumb("stop", jvm.pid)
        jvm.process.terminate()
        jvm.finish(status=None)
    ledgers = [jplumb_json("info", path)["cpu"] for path in tmp_path.glob("*.jfr")]
    surplus = [cpu["recorded_ns"] + cpu["lost_ns"] - cpu["process_ns"] for cpu in ledgers]
    assert len(surplus) >= 3 and max(surplus) < 40_000_000


@pytest.mark.long
def test_a_late_writer_keeps_samples_and_their_time_in_one_flush(jdk):
    """A dump with --last, and a file under maxsize, can begin at any of them."""
    options = "start,interval=1ms,memlimit=256m,chunksize=64k,file=a.jfr"
    with running(java(jdk, "ManyStacks", 600, 300, 6, agent=options)) as jvm:
        with stalled(jvm, "jplumb writer"):
            let_run(jvm, 1)
        jplumb("stop", jvm.pid)
    flushes = map(json.loads, jplumb("events", "--json", "a.jfr", "jplumb.Ledger").stdout.splitlines())
    surplus = [flush["recorded"] * MILLISECOND - flush["cpuTime"] for flush in flushes]
    assert len(surplus) > 5 and max(map(abs, surplus)) < 200 * MILLISECOND


@on_jdks(8, 25, long=(25,), longest=(8,))
def test_small_chunks_and_little_memory_cost_no_samples(jdk):
    run(*many_methods(jdk, 5, "chunksize=64k,memlimit=4m,file=a.jfr"))
    assert jplumb_json("info", "a.jfr")["chunks"] > 10
    check_steady_thread(judge("a.jfr", jdk).samples)
    assert balanced_ledger("a.jfr")["lost"] == 0


@pytest.mark.long
def test_maxsize_bounds_the_disk(jdk, tmp_path):
    def used():
        return sum(entry.stat().st_size for entry in os.scandir() if entry.name == "a.jfr")

    with running(java(jdk, "ManyStacks", 3, 300, 4, agent="start,interval=1ms,maxsize=512k,file=a.jfr")) as jvm:
        sizes = []
        while jvm.process.poll() is None:
            sizes.append(used())
            time.sleep(0.01)
    ended = time.time_ns()
    assert 100_000 < max(sizes) <= 512 * 1024
    times = [sample.time for sample in judge("a.jfr").samples]
    assert min(times) > ended - 2500 * MILLISECOND and max(times) > ended - 1000 * MILLISECOND


@pytest.mark.long
def test_maxage_and_the_recent_past(jdk):
    with running(java(jdk, "Busy", agent="start,interval=2ms,maxage=2s,file=a.jfr")) as jvm:
        time.sleep(5)
        asked = time.time_ns()
        jplumb("dump", "--last", "1s", "-f", "recent.jfr", jvm.pid)
        jvm.finish()
    kept, recent = judge_all(["a.jfr", "recent.jfr"])
    assert asked - 4200 * MILLISECOND < min(kept.samples).time < asked - 1500 * MILLISECOND
    wanted = {sample for sample in kept.samples if asked - 800 * MILLISECOND < sample.time < asked}
    assert wanted and wanted <= set(recent.samples) and min(recent.samples).time > asked - 2200 * MILLISECOND


def kill_at(jdk, path, delay, ending):
    with running(
        java(jdk, "-XX:-CreateCoredumpOnCrash", "Busy", agent=f"start,interval=1ms,chunksize=16k,file={path}")
    ) as jvm:
        time.sleep(delay)
        killed = time.time_ns()
        jvm.process.send_signal(ending)
        jvm.process.wait()
    return killed


@pytest.mark.long
def test_kills_and_crashes_leave_all_but_the_last_moment(jdk):
    chance = random.Random(3)
    endings = [signal.SIGKILL] * 5 + [signal.SIGSEGV]
    paths = [f"{number}.jfr" for number in range(len(endings))]
    moments = [
        kill_at(jdk, path, chance.uniform(1.5, 2.5), ending)
        for path, ending in zip(paths, endings, strict=True)
    ]
    for killed, recording in zip(moments, judge_all(paths), strict=True):
        assert max(recording.of("spinner")).time > killed - 1500 * MILLISECOND
    assert all(
        not jplumb_json("info", path)["warnings"] or "missing from" in jplumb("info", path).stderr
        for path in paths
    )


@on_jdks(8, 25, long=(25,), longest=(8,))
def test_exit_races(jdk):
    chance = random.Random(5)
    paths = [f"{number}.jfr" for number in range(12)]
    for number, path in enumerate(paths):
        if number % 4 == 3:
            run(*java(jdk, "Hello", agent=f"start,interval=100us,file={path}"))
            continue
        with running(java(jdk, "Busy", agent=f"start,interval=100us,file={path}")) as jvm:
            jvm.status()
            stopper = subprocess.Popen(
                [COMMAND, "stop", str(jvm.pid)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            time.sleep(chance.uniform(0, 0.02))
            if number % 4 == 2:
                jvm.process.terminate()
                assert jvm.process.wait() == 128 + signal.SIGTERM
            else:
                jvm.finish(["exit", "halt"][number % 4])
            assert stopper.wait() in (0, 1)
    assert all(recording.samples for recording in judge_all(paths))


@pytest.mark.long
def test_a_full_disk(jdk, tmp_path):
    script = "mkdir small; mount -t tmpfs -o size=8m tmpfs small"
    words = java(jdk, "ManyStacks", 600, 300, 6, agent="start,interval=1ms,memlimit=4m,file=small/a.jfr")
    with running(with_mounts(script, words)) as jvm:
        disk = Path(f"/proc/{jvm.pid}/root{tmp_path}/small")
        run("dd", "if=/dev/zero", f"of={disk}/ballast", "bs=64k", status=1)
        wait_until(lambda: jvm.status()["cpu"]["lost_ns_by_reason"]["disk"] > 200 * MILLISECOND, "a loss")
        assert "No space left" in jvm.status()["trouble"]
        Path("full.jfr").write_bytes((disk / "a.jfr").read_bytes())
        (disk / "ballast").unlink()
        mended = time.time_ns()
        wait_until(lambda: not jvm.status()["trouble"], "the disk")
        jvm.wait_for_samples(200)
        jplumb("stop", jvm.pid)
        Path("a.jfr").write_bytes((disk / "a.jfr").read_bytes())
        jvm.process.terminate()
        _, errors = jvm.finish(status=None)
    assert errors.count("jplumb: warning") == 1 and "No space left" in errors
    full, whole = judge_all(["full.jfr", "a.jfr"])
    assert not Counter(full.samples) - Counter(whole.samples) and max(whole.samples).time > mended
    assert balanced_ledger("a.jfr")["disk"] > 0.01


@pytest.mark.long
def test_a_stalled_disk(jdk):
    options = "start,interval=1ms,memlimit=4m,log=log,file=a.jfr"
    with running(java(jdk, "ManyStacks", 600, 300, 6, agent=options)) as jvm:
        with stalled(jvm, "jplumb disk"):
            wait_until(lambda: "does not keep up" in Path("log").read_text(), "the queue to fill")
            let_run(jvm, 1)
        jvm.wait_for_samples(200)
        jvm.process.terminate()
        jvm.finish(status=None)
    assert Path("log").read_text().count("jplumb: warning") == 1
    assert jplumb_json("info", "a.jfr")["cpu"]["lost_ns_by_reason"]["disk"] > 0.8e9
    assert balanced_ledger("a.jfr")["unsampled"] < 0.03 and judge("a.jfr").samples


@pytest.mark.long
@pytest.mark.parametrize(
    "thread", ["jplumb writer", pytest.param("jplumb watcher", marks=pytest.mark.longest), "jplumb disk"]
)
def test_a_stuck_thread_of_ours_does_not_keep_the_jvm_alive(jdk, thread):
    with running(java(jdk, "Busy", agent="start,file=a.jfr")) as jvm:
        jvm.wait_for_samples(10)
        with stalled(jvm, thread) as tid:
            jvm.process.stdin.close()
            wait_until(lambda: os.waitpid(tid, os.WNOHANG | ANY_THREAD)[0], "the JVM to exit")
        assert jvm.process.wait() == 0
    assert judge("a.jfr").samples
