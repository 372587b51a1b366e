"""Samples of native memory stand for the true numbers of bytes, and the hooks disturb nothing."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import pytest

from conditions import decoded, on_jdks
from harness import (
    COMPILER,
    JEMALLOC,
    TCMALLOC,
    counted_by_mission_control,
    jars,
    java,
    jplumb,
    jplumb_json,
    judge,
    printed_numbers,
    run,
    shared_library,
    summed_by_converter,
    wait_until,
)
from native_leaks import LEAKS, MEGABYTE, WORKLOADS, ask, async_profiler, leaking, record_leak

MALLOC, HELD = "profiler.Malloc", "jplumb.HeldMemory"
FORMS = """malloc calloc realloc posix_memalign aligned_alloc memalign strdup pointers
    mmap trimmed not_grown mremap""".split()
long = pytest.mark.long


def bytes_in(method, *words):
    rows = jplumb_json("top", "-n0", "--by", "self", *words)["methods"]
    return sum(row["total"] for row in rows if row["name"] == method)


def held_by(method, path="a.jfr"):
    return bytes_in(method, "--nativemem", "--leak", path)


@pytest.mark.parametrize("what", ["deflater", *(pytest.param(each, marks=long) for each in list(LEAKS)[1:])])
def test_a_leak_is_first_beside_ten_times_the_traffic(jdk, what):
    with leaking(jdk) as jvm:
        truth = record_leak(jvm, what, milliseconds=2000)
    top = jplumb_json("top", "--nativemem", "--leak", "a.jfr")
    first = top["methods"][0]
    assert first["name"] == LEAKS[what][2] and first["self"] == pytest.approx(truth, rel=0.2)
    assert top["growing"][0]["method"] == LEAKS[what][2] and not top["warnings"]
    assert held_by("NativeLeaks.traffic") < truth / 50
    traffic = bytes_in("NativeLeaks.traffic", "--nativemem", "a.jfr")
    assert traffic == pytest.approx(10 * bytes_in("NativeLeaks.leak", "--nativemem", "a.jfr"), rel=0.2)
    growth = jplumb_json("info", "a.jfr")["memory"]["growth_bytes"]
    assert abs(growth["unexplained"]) < growth["resident"] / 10


@long
@pytest.mark.parametrize("allocator", [JEMALLOC, TCMALLOC])
def test_a_preloaded_allocator_with_its_own_new(jdk, allocator):
    with leaking(jdk, preload=allocator) as jvm:
        ask(jvm, "load")
        jplumb("start", "--nativemem", "-f", "a.jfr", jvm.pid)
        ask(jvm, "leak", "malloc", 1000, 100_000, 0)
        ask(jvm, "leak", "WriteBatches", 0, 1600, 0)
        jplumb("stop", jvm.pid)
    assert held_by("NativeLeaks.allocate") == pytest.approx(100_000_000, rel=0.2)
    # A string doubles its room as it grows, to 64 times the first value of about 1 KB.
    assert held_by("WriteBatches.open") == pytest.approx(1600 * 65_000, rel=0.2)
    info = jplumb_json("info", "a.jfr")
    assert abs(info["memory"]["growth_bytes"]["unexplained"]) < info["memory"]["growth_bytes"]["resident"] / 10
    assert not info["warnings"]


@pytest.mark.slice
@pytest.mark.emulated
@on_jdks(25, 8, 17, long=[8, 17])
def test_each_function_from_the_start(jdk):
    with leaking(jdk, agent="start,nativemem=32k,file=a.jfr") as jvm:
        for form in FORMS:
            size = 4096 if FORMS.index(form) < FORMS.index("mmap") else 256 * 1024
            ask(jvm, "leak", form, size, 24 * MEGABYTE // size, 0)
            jplumb("dump", "-f", f"{form}.jfr", jvm.pid)
        ask(jvm, "file", 100)
        jvm.finish()
    sums = [0, *(held_by("NativeLeaks.allocate", f"{form}.jfr") for form in FORMS)]
    assert sums[-1] == pytest.approx(len(FORMS) * 24 * MEGABYTE, rel=0.12)
    for form, before, after in zip(FORMS, sums, sums[1:], strict=False):
        assert after - before == pytest.approx(24 * MEGABYTE, rel=0.6), form
    assert held_by("NativeLeaks.traffic") < MEGABYTE and held_by("NativeLeaks.mapFile") < MEGABYTE
    recording = judge(Path("a.jfr"))
    stacks = {each.frames for each in recording.others if each.event == MALLOC}
    ours = [names for stack in stacks if "NativeLeaks.allocate" in (names := [frame.name for frame in stack])]
    assert any("alloc" in names[0] and "Java_NativeLeaks_allocate" in names for names in ours)
    assert all("NativeLeaks.main" in names for names in ours)
    assert not any(frame.owner.startswith("libjplumb") for stack in stacks for frame in stack[:2])
    assert recording.weights[MALLOC] == jplumb_json("info", "a.jfr")["nativemem"]["recorded_bytes"]


def test_small_and_large_blocks_weigh_the_same(jdk):
    with leaking(jdk, agent="start,nativemem,file=a.jfr") as jvm:
        ask(jvm, "sizes", 500)
        jvm.finish()
    for method in ("small", "large"):
        assert bytes_in(f"NativeLeaks.{method}", "a.jfr") == pytest.approx(500 * MEGABYTE, rel=0.07)


@long
def test_other_readers_and_outputs_agree(jdk):
    with leaking(jdk) as jvm:
        record_leak(jvm, "deflater", milliseconds=500)
    allocated, held = (jplumb_json("top", kind, "a.jfr") for kind in ("--nativemem", "--leak"))
    assert summed_by_converter("a.jfr", "--nativemem", "--total") == allocated["total"]
    assert summed_by_converter("a.jfr", "--nativemem", "--leak", "--tail", "0", "--total") == pytest.approx(
        held["total"], rel=0.01
    )
    assert counted_by_mission_control("a.jfr", MALLOC) == [allocated["samples"]]
    jplumb("convert", "--leak", "a.jfr", "a.pb.gz")
    assert "malloc_inuse_space" in str(decoded("pprof", "a.pb.gz"))
    assert jplumb_json("diff", "--leak", "a.jfr", "a.jfr")["significant"] == 0


@long
def test_async_profilers_files_are_read_and_its_hooks_keep_working(jdk):
    theirs = f"-agentpath:{async_profiler()}=start,nativemem=0,nativelock=0,quiet,file=theirs.jfr"
    with leaking(jdk, theirs) as jvm:
        ask(jvm, "load")
        truth = record_leak(jvm, "deflater", "--nativelock", milliseconds=1000)
        truth_after = ask(jvm, "leak", "deflater", 0, 400, 1000)["held"]
        waited = ask(jvm, "contend", 100, 500)
        jvm.finish()
    assert held_by("NativeLeaks.leak") == pytest.approx(truth, rel=0.2)
    assert held_by("NativeLeaks.leak", "theirs.jfr") == pytest.approx(truth + truth_after, rel=0.1)
    top = jplumb_json("top", "--leak", "theirs.jfr")
    assert top["total"] == summed_by_converter("theirs.jfr", "--nativemem", "--leak", "--tail", "0", "--total")
    assert top["growing"][0]["method"] == top["methods"][0]["name"] == LEAKS["deflater"][2]
    assert jplumb_json("top", "--nativemem", "theirs.jfr")["total"] == summed_by_converter(
        "theirs.jfr", "--nativemem", "--total"
    )
    assert bytes_in("NativeLeaks.waitForMutex", "--nativelock", "theirs.jfr") == pytest.approx(
        waited["mutex"], rel=0.2
    )


@long
def test_more_blocks_than_the_table_holds_keep_their_total_across_rotations(jdk):
    with leaking(jdk, agent="start,nativemem=16k,memlimit=8m,loop=1s,file=%n.jfr") as jvm:
        ask(jvm, "leak", "malloc", 4096, 50_000, 3500)
        jvm.finish()
    files = sorted(Path().glob("*.jfr"), key=lambda path: int(path.stem))
    assert len(files) >= 4 and held_by("NativeLeaks.leak", files[-1]) == pytest.approx(50_000 * 4096, rel=0.15)
    assert jplumb_json("top", "--leak", ".")["growing"][0]["method"] == "NativeLeaks.allocate"
    assert jplumb_json("info", ".")["nativemem"]["lost_bytes"] == 0


@pytest.mark.emulated
def test_libraries_that_come_and_go(jdk):
    first, second = (shutil.copy(shared_library(WORKLOADS / "plugin.c"), name) for name in ("a.so", "b.so"))
    own = shared_library(WORKLOADS / "own_allocator.c")
    with leaking(jdk, agent="start,nativemem,file=a.jfr") as jvm:
        ask(jvm, "plugin", f"./{first}", os.RTLD_NOW, 60, 1)
        ask(jvm, "plugin", f"./{second}", os.RTLD_LAZY, 30, 0)
        ask(jvm, "plugin", own, os.RTLD_LAZY, 10, 0)
        assert ask(jvm, "fork")["status"] == 7 and ask(jvm, "dlsym")["real"]
        jvm.finish()
    # The second library takes the first one's addresses, and must not get its blame.
    assert held_by("[unloaded_library]") == pytest.approx(60 * MEGABYTE, rel=0.2)
    assert held_by("plugin_leak") == pytest.approx(40 * MEGABYTE, rel=0.2)
    (warning,) = jplumb_json("info", "a.jfr")["warnings"]
    assert "libown_allocator.so is unseen" in warning


@long
@on_jdks(25)
@pytest.mark.only_jdks(23, 99)
def test_java_that_calls_malloc_and_free_itself(jdk):
    source, path = WORKLOADS / "later/foreign/ForeignLeak.java", f".:{jars('jna-*')}"
    run(jdk / "bin/javac", "-Xlint:all", "-Werror", "-cp", path, "-d", ".", source)
    flags = ["-cp", path, "--enable-native-access=ALL-UNNAMED"]
    run(*java(jdk, *flags, "ForeignLeak", agent="start,nativemem,file=a.jfr"))
    for method in ("leak", "leakByJna"):
        assert held_by(f"ForeignLeak.{method}") == pytest.approx(100 * MEGABYTE, rel=0.2)
    assert held_by("ForeignLeak.copy") < MEGABYTE
    assert bytes_in("ForeignLeak.copy", "--nativemem", "a.jfr") == pytest.approx(100 * MEGABYTE, rel=0.2)


@long
def test_growth_that_no_hook_sees_is_told(jdk):
    with leaking(jdk) as jvm:
        ask(jvm, "load")
        jplumb("start", "--nativemem", "-f", "a.jfr", jvm.pid)
        ask(jvm, "plugin", shared_library(WORKLOADS / "unseen_plugin.c"), os.RTLD_NOW, 50, 0)
        jplumb("stop", jvm.pid)
    (warning,) = jplumb_json("info", "a.jfr")["warnings"]
    assert float(re.search(r"([\d.]+) MB of that is unexplained", warning)[1]) == pytest.approx(100, rel=0.15)


@long
def test_a_library_that_is_bound_to_another_allocator_stays_so(jdk):
    with leaking(jdk, agent="start,nativemem,file=a.jfr", preload=JEMALLOC) as jvm:
        plugin = shared_library(WORKLOADS / "plugin.c")
        before = ask(jvm, "leak", "malloc", 8, 1, 0)
        ask(jvm, "plugin", plugin, os.RTLD_LAZY | os.RTLD_DEEPBIND, 1, 0)
        wait_until(lambda: hooked_slots(jvm, plugin) >= 2, "the slots that the loader has bound")
        ask(jvm, "plugin", plugin, os.RTLD_LAZY | os.RTLD_DEEPBIND, 50, 0)
        jvm.finish()
    assert before["held"] < MEGABYTE and held_by("plugin_leak") == pytest.approx(50 * MEGABYTE, rel=0.2)


@long
def test_libraries_that_are_hard_to_hook_run_as_before(jdk):
    def build(name, source, *flags):
        run(COMPILER, "-shared", "-fPIC", "-O2", "-Wl,-z,lazy", WORKLOADS / source, *flags, "-o", name)
        return Path(name).resolve()

    private = build("private.so", "private_malloc.c", "-Wl,--default-symver")
    plugins = [
        build("resolving.so", "odd_plugins.c"),
        build("versioned.so", "odd_plugins.c", "-DPRIVATE", private),
    ]
    interposer = shared_library(WORKLOADS / "interposer.c")
    for plugin, preload in zip(plugins, [interposer, ""], strict=True):
        with leaking(jdk, agent="start,nativemem,force,file=a.jfr", preload=preload) as jvm:
            ask(jvm, "plugin", plugin, os.RTLD_LAZY, 1, 0)
            jvm.finish()


def hooked_slots(jvm, library):
    """How many words of the library's data point into the agent."""
    maps = [line.split() for line in Path(f"/proc/{jvm.pid}/maps").read_text().splitlines()]
    ranges = [(range(*(int(end, 16) for end in each[0].split("-"))), each[1], each[-1]) for each in maps]
    (agent,) = [where for where, access, name in ranges if "libjplumb" in name and "x" in access]
    with open(f"/proc/{jvm.pid}/mem", "rb", buffering=0) as memory:
        data = b"".join(
            os.pread(memory.fileno(), len(where), where.start)
            for where, access, name in ranges
            if name.endswith(Path(library).name) and access[0] == "r"
        )
    return sum(word in agent for word in (ctypes.c_uint64 * (len(data) // 8)).from_buffer_copy(data))


@long
def test_a_preloaded_interposer_sees_every_call(jdk):
    interposer = shared_library(WORKLOADS / "interposer.c")
    with leaking(jdk, agent="start,nativemem,nativelock,file=a.jfr", preload=interposer) as jvm:
        ask(jvm, "leak", "malloc", 4096, 20_000, 0)
        waited = ask(jvm, "contend", 100, 500)["rwlock"]
        counts = printed_numbers(jvm.finish()[0])
    assert counts["mallocs"] >= 11 * 20_000 and counts["locks"] >= 200
    assert held_by("NativeLeaks.leak") == pytest.approx(20_000 * 4096, rel=0.2)
    assert bytes_in("NativeLeaks.waitForReadWriteLock", "--nativelock", "a.jfr") == pytest.approx(
        waited, rel=0.2
    )


@long
def test_stops_in_mid_call_leave_every_library_as_it_was(jdk):
    def protections():
        lines = Path(f"/proc/{jvm.pid}/maps").read_text().splitlines()
        return [line for line in lines if line.endswith(("libc.so.6", "libleaks.so"))]

    with leaking(jdk) as jvm:
        ask(jvm, "load")
        jplumb("-d", "10ms", "-f", "first.jfr", jvm.pid)
        before = protections()
        print("leak malloc 8 10000000 3000", "churn 2000000000", sep="\n", file=jvm.process.stdin, flush=True)
        for _ in range(20):
            jplumb("start", "--nativemem=0", "--nativelock=0", "--force", "-f", "a.jfr", jvm.pid)
            assert hooked_slots(jvm, "libleaks.so") >= 10
            jplumb("stop", jvm.pid)
        assert not any(hooked_slots(jvm, name) for name in ("libleaks.so", "libc.so.6", "libjvm.so"))
        assert protections() == before and jvm.process.poll() is None


@long
def test_nofree_and_no_native_frames(jdk):
    with leaking(jdk) as jvm:
        truth = record_leak(jvm, "deflater", "--nofree", "--cstack", "no")
    recording = judge(Path("a.jfr"))
    assert recording.weight(MALLOC, "leak") == pytest.approx(truth, rel=0.2)
    assert not recording.events["profiler.Free"] and not recording.events[HELD]
    assert not any(frame.method.startswith("Java_") for each in recording.others for frame in each.frames)
    assert "nofree" in jplumb("top", "--leak", "a.jfr", status=1).stderr


@pytest.mark.parametrize(
    "words, cause",
    [
        (["top", "--live", "--leak", "a.jfr"], "'leak' is for native memory"),
        (["top", "--leak", "--alloc", "a.jfr"], "contradicts"),
        (["run", "--leak", "--", "true"], "turn that on with 'nativemem'"),
        (["run", "--nativemem", "--nofree", "--leak", "--", "true"], "needs the frees"),
        (["run", "--roots", "--", "true"], "'live'"),
    ],
)
def test_options_that_make_no_sense_are_refused(words, cause):
    assert cause in jplumb(*words, status=2).stderr
