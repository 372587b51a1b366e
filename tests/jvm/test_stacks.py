"""The walker's stacks are whole, and are the JVM's own."""

import functools
import re
import shutil
from collections import Counter

import pytest

from conditions import libc, on_jdks
from harness import (
    IS_EMULATED,
    LIBRARY,
    ROOT,
    SLOWNESS,
    jars,
    java,
    jplumb,
    judge,
    natives,
    one_real_file,
    printed_numbers,
    real_sources,
    run,
)

MODES = {
    "Interpreted": ["-Xint"],
    "C1 compiled": ["-XX:TieredStopAtLevel=1"],
    "JIT compiled": ["-XX:-TieredCompilation", "-Xbatch"],
}


def names(frames):
    return [frame.name for frame in frames]


@functools.cache
def has_symbols(jdk):
    """Debian strips JDK 8's libjvm."""
    library = next((jdk / "lib").resolve().parent.glob("**/server/libjvm.so"))
    return b".symtab" in library.read_bytes()


def without_lambda_numbers(name):
    return re.sub(r"\$\$Lambda[^:]*\.", "$$Lambda.", name)


@on_jdks(long=(11, 17, 21))
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.emulated
@pytest.mark.slice
def test_frames_and_lines_equal_the_jvms_trace(jdk, mode):
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames", *MODES[mode]]
    result = run(*java(jdk, *flags, "KnownStacks", 1.1 * SLOWNESS, agent="start,interval=500us,file=a.jfr"))
    known = {tuple(map(without_lambda_numbers, line.split()[1:])) for line in result.stdout.splitlines()}
    seen, types = Counter(), Counter()
    for sample in judge("a.jfr").of("main"):
        frames = [frame for frame in sample.frames if frame.is_java]
        if names(frames[:2]) == ["KnownStacks.spin", "KnownStacks.point"]:
            seen[tuple(without_lambda_numbers(f"{frame.name}:{frame.line}") for frame in frames[2:])] += 1
            types.update({frame.type for frame in frames})
    assert len(known) == 6 and known <= set(seen)
    # C2's own records put a few instructions in the wrong one of a method's inlined copies.
    assert sum(seen[trace] for trace in known) >= seen.total() * (0.99 if mode == "JIT compiled" else 1)
    assert types[mode] > 500 and (types["Inlined"] > 0) == (mode != "Interpreted")


@on_jdks(long=(11, 21))
@pytest.mark.emulated
@pytest.mark.slice
def test_java_to_c_to_java(jdk):
    run(*java(jdk, "Natives", natives(), "sandwich", agent="start,interval=1ms,file=a.jfr"))
    stacks = [names(s.frames) for s in judge("a.jfr").of("main") if "Natives.inner" in names(s.frames)]
    if not hasattr(libc, "_dl_find_object"):  # then a library is unknown for its first moments
        stacks = [stack for stack in stacks if "[unknown_code]" not in stack]
    assert len(stacks) > 400
    for stack in stacks:
        assert stack[-2:] == ["Natives.down", "Natives.main"] and stack[-3] == "Java_Natives_down"
        assert stack[-4].startswith("call_back") and len(stack) > 6
        assert "JavaCalls::call_helper" in stack or not has_symbols(jdk)


def is_right_in_edges(frames):
    """From the root: main, one method of each depth in turn, and then only what the last of them calls."""
    methods = [frame.method for frame in reversed(frames) if frame.owner.startswith("Edges")]
    is_in_order = methods[:1] == ["main"] and "abc".startswith("".join(name[0] for name in methods[1:]))
    return is_in_order and not any(re.match(r"\[(bad|unknown_code|no_)", name) for name in names(frames))


@on_jdks(long=(25,), longest=(8, 11, 17, 21))
@pytest.mark.parametrize("compiler", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
@pytest.mark.emulated
def test_callers_are_right_at_the_edges_of_frames(jdk, compiler):
    commands = [
        f"-XX:CompileCommand={each}"
        for each in ("quiet", "dontinline,Edges*::*", "exclude,Edges::*Interpreted")
    ]
    run(*java(jdk, compiler, *commands, "Edges", 1.5 * SLOWNESS, agent="start,interval=250us,file=a.jfr"))
    samples = sorted(judge("a.jfr").of("main"))
    in_round = ["Edges.aRound" in names(sample.frames) for sample in samples]
    during = Counter(
        s.frames for s in samples[in_round.index(True) : len(samples) - in_round[::-1].index(True)]
    )
    wrong = Counter({tuple(names(frames)): n for frames, n in during.items() if not is_right_in_edges(frames)})
    assert during.total() > 3000 and wrong.total() < 0.005 * during.total(), wrong.most_common(5)


@on_jdks(long=(25,), longest=(8, 11, 17, 21))
@pytest.mark.emulated
def test_stacks_of_javac_reach_main(jdk, tmp_path):
    sources = one_real_file() if IS_EMULATED else [f"@{real_sources()}"]
    interval = "1ms" if IS_EMULATED else "400us"  # a fast machine compiles these in 1.5 s
    agent = f"-J-agentpath:{LIBRARY}=start,interval={interval},file=a.jfr"
    run(jdk / "bin/javac", agent, "-d", tmp_path, *sources)
    samples = sorted(judge("a.jfr").of("main"))
    reaches = [sample.frames[-1].name == "com.sun.tools.javac.Main.main" for sample in samples]
    # Before and after `main`, the thread runs the launcher.
    during = reaches[reaches.index(True) : len(reaches) - reaches[::-1].index(True)]
    assert len(during) > max(2000, 0.95 * len(samples))
    assert sum(during) / len(during) >= 0.995


def callee_is_right(caller, callee):
    """In a generated class applyAsInt calls m0, which calls m1, and so on."""
    if caller.method == "m49":
        return callee.name == "ManyStacks.step"
    expected = "m0" if caller.method == "applyAsInt" else f"m{int(caller.method[1:]) + 1}"
    return (callee.owner, callee.method) == (caller.owner, expected)


def check_generated_names(samples):
    """Returns the share of the samples in which every frame has its name."""
    unnamed = 0
    for stack, count in Counter(sample.frames for sample in samples).items():
        unnamed += count * any(frame.method == "[unloaded_method]" for frame in stack)
        for callee, caller in zip(stack, stack[1:], strict=False):
            is_chain = caller.owner.startswith("Gen") and caller.method != "<init>" and caller.is_java
            if is_chain and callee.is_java and not callee.owner.startswith("java."):
                assert callee_is_right(caller, callee), names(stack)
    return 1 - unnamed / len(samples)


@on_jdks(8, 25, long=(25,), longest=(8,))
def test_unloaded_classes_keep_their_names_across_rotations(jdk, tmp_path):
    result = run(
        *java(
            jdk,
            "-Dsteady=false",
            "ManyStacks",
            4,
            50,
            2,
            "churn",
            agent="start,interval=1ms,loop=1s,file=a-%n.jfr",
        )
    )
    assert printed_numbers(result.stdout)["unloaded"] > 200
    samples = [sample for path in tmp_path.glob("a-*.jfr") for sample in judge(path).of("walker")]
    assert len(samples) > 1000 and check_generated_names(samples) >= 0.995


@pytest.mark.longest
@on_jdks()
def test_a_minute_at_100_microseconds_with_a_tiny_code_cache(jdk):
    flags = ["-XX:ReservedCodeCacheSize=6m", "-Dsteady=false"]
    result = run(*java(jdk, *flags, "ManyStacks", 60, 20, 1, "churn", agent="start,interval=100us,file=a.jfr"))
    assert printed_numbers(result.stdout)["unloaded"] > 2000
    samples = judge("a.jfr").of("walker")
    assert len(samples) > 100_000 and check_generated_names(samples) >= 0.995


def test_deep_stacks_are_cut_and_marked(jdk):
    run(*java(jdk, "Natives", natives(), "sandwich", agent="start,jstackdepth=2,interval=1ms,file=a.jfr"))
    assert max(len(sample.frames) for sample in judge("a.jfr").samples) == 2
    assert "\n[truncated];" in jplumb("convert", "a.jfr", "-").stdout


def test_cstack_no_leaves_out_native_frames(jdk):
    run(*java(jdk, "Natives", natives(), "sandwich", agent="start,cstack=no,interval=1ms,file=a.jfr"))
    stacks = Counter(tuple(names(sample.frames)) for sample in judge("a.jfr").of("main"))
    assert stacks.most_common(1)[0][0] == ("Natives.inner", "Natives.down", "Natives.main")


def test_kernel_frames_have_names(jdk):
    run(*java(jdk, "Syscalls", agent="start,file=a.jfr"))
    recording = judge("a.jfr")
    with open("/proc/kallsyms") as symbols:
        if recording.settings["engine"] != "perf" or not any(int(line.split()[0], 16) for line in symbols):
            pytest.skip("the kernel keeps its stacks to itself")
    # A thread that switches often as it starts is polled, and gets perf back only at its next perf sample.
    samples = sorted(recording.of("syscalls"), key=lambda sample: sample.time)[-100:]
    whole = [s for s in samples if {"vfs_read", "Syscalls.read"} <= set(names(s.frames))]
    assert len(whole) > 0.8 * len(samples)


def test_names_come_from_a_separate_debug_file(jdk, tmp_path):
    library = shutil.copy(natives(), tmp_path / "libstripped.so")
    run("objcopy", "--only-keep-debug", library, "libstripped.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=libstripped.debug", library)
    run(*java(jdk, "Natives", library, "sandwich", agent="start,file=a.jfr"))
    assert ";call_back" in jplumb("convert", "a.jfr", "-").stdout


def share_of_whole_stacks(path, thread):
    stacks = [names(o.frames) for o in judge(path).others if o.thread == thread for _ in range(o.weight)]
    broken = [s for s in stacks if s[-1].startswith("[") or any(name.startswith("[bad_") for name in s)]
    assert len(stacks) > 1000
    return 1 - len(broken) / len(stacks)


@on_jdks(long=(8, 11, 17, 21))
@pytest.mark.emulated
def test_threads_that_are_stopped_at_a_poll_have_whole_stacks(jdk):
    interval = max(SLOWNESS // 2 - 1, 1)  # single-stepped, a sample takes longer than a millisecond
    run(*java(jdk, "Polls", 2 * interval, agent=f"start,wall={interval}ms,file=a.jfr"))
    assert share_of_whole_stacks("a.jfr", "polling") > 0.995


@pytest.mark.long
@on_jdks(8, 25)
def test_callbacks_through_jna_have_whole_stacks(jdk):
    run(jdk / "bin/javac", "-cp", jars("jna-*"), "-d", ".", ROOT / "tests/workloads/jna/Callbacks.java")
    run(*java(jdk, "-cp", jars("jna-*") + ":.", "Callbacks", agent="start,wall=1ms,file=a.jfr"))
    assert share_of_whole_stacks("a.jfr", "main") > 0.995


@on_jdks(21, 25, long=(21,), longest=(25,))
def test_stacks_lead_through_the_nmethod_entry_barrier(jdk):
    flags = ["-XX:+UseZGC", "-Xmx64m", "-Xbatch", "-XX:CompileCommand=exclude,EntryBarriers::callAll"]
    run(*java(jdk, *flags, "EntryBarriers", 150, agent="start,interval=100us,file=a.jfr"))
    stacks = [[frame.method for frame in sample.frames] for sample in judge("a.jfr").of("main")]
    barrier = "nmethod_entry_barrier"
    callers = Counter(tuple(stack[stack.index(barrier) + 1 :]) for stack in stacks if barrier in stack)
    assert callers["applyAsInt", "callAll", "main"] > max(0.9 * callers.total(), 50), callers.most_common(3)
