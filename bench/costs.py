"""What profiling costs, beside the peers, on workloads that isolate one cost each."""

import contextlib
import itertools
import re
import statistics
import subprocess
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from estimates import FEWEST_RUNS
from harness import LIBRARY, java, jplumb, jplumb_json, real_sources, run, running, tools_jdk, usual_jdk
from peers import Agent, Profiler, cpu_time, in_turns, print_row, profilers

FIXED_HEAP = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"]  # so that resident memory is not the heap's whim
SYMBOLS_AT_LEAST = 0.02  # seconds


def flags(profiler: Profiler | None, interval: str, folder: Path) -> list[str]:
    return profiler.flags(interval, folder / "a.jfr") if profiler else []


def time_and_memory(words: Sequence[object]) -> tuple[float, float]:
    """Seconds that a program takes, and its largest resident size in MB, which a direct child would inherit."""
    start = time.perf_counter()
    result = subprocess.run(
        ["time", "--format=%M", *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    return time.perf_counter() - start, int(result.stderr.split()[-1]) / 1024


def frames(folder: Path) -> None:
    """How much longer a thread is interrupted for each frame of its stack. The JDK's samplers walk later."""

    def measure(profiler: Profiler | None) -> list[float]:
        words = java(usual_jdk(), *flags(profiler, "250us", folder))
        printed = run(*words, "DepthCost", 0.15, *[0, 100, 1000] * 3).stdout
        jumps = [int(each) for each in re.findall(r"median_ns=(\d+)", printed)]
        flat, shallow, deep = (sorted(jumps[i::3])[1] for i in range(3))
        return [(shallow - flat) / 100, (deep - flat) / 1000, flat / 1000]

    shallow, deep, flat = in_turns(9, measure, added=False, peers=2)
    print_row("For each frame, at depth 100, ns", shallow)
    print_row("For each frame, at depth 1,000, ns", deep)
    print_row("An interruption at depth 0, us", flat)


def idle_shares(pids: Sequence[int], seconds: int) -> list[float]:
    """Percentages of a core. A JVM's one second of reading the kernel's symbols is left out: it does that once,
    for its first kernel frame, which can be a minute in coming."""
    readings = []
    for _ in range(seconds + 1):
        readings.append([cpu_time(pid) for pid in pids])
        time.sleep(1)
    shares = []
    for column in zip(*readings, strict=True):
        used = sorted(after - before for before, after in itertools.pairwise(column))
        shares.append(100 * statistics.fmean(used[:-1] if used[-1] > SYMBOLS_AT_LEAST else used))
    return shares


def idle(folder: Path) -> None:
    """The CPU time that a profiler adds to a JVM with nothing to do, beside one that has none."""
    runs = []
    for _ in range(FEWEST_RUNS):
        with contextlib.ExitStack() as stack:
            sides = [each.flags("10ms", folder / f"{number}.jfr") for number, each in enumerate(profilers())]
            jvms = [stack.enter_context(running(java(usual_jdk(), *side, "Busy", 0))) for side in [[], *sides]]
            time.sleep(7)  # on timers, the threads that ran at the start are polled for up to 6 s
            plain, *profiled = idle_shares([jvm.pid for jvm in jvms], 12)
        runs.append([share - plain for share in profiled])
    print_row("Added to an idle JVM, % of a core", list(zip(*runs, strict=True)))


def hello(folder: Path) -> None:
    """What a profiler adds to the shortest of programs."""

    def measure(profiler: Profiler | None) -> list[float]:
        seconds, megabytes = time_and_memory(java(usual_jdk(), *flags(profiler, "10ms", folder), "Hello"))
        return [seconds * 1000, megabytes]

    times, sizes = in_turns(15, measure, added=True)
    print_row("Added to hello world, ms", times)
    print_row("Added to its resident memory, MB", sizes)


def attach(folder: Path) -> None:
    """From the order to the first sample. Ours includes starting the command."""

    def measure(profiler: Profiler | None) -> list[float]:
        assert profiler
        path = folder / "a.jfr"
        with running(java(usual_jdk(), "Busy")) as jvm:
            time.sleep(0.2)
            start = time.time_ns()
            if isinstance(profiler, Agent) and profiler.library == LIBRARY:
                jplumb("start", "-e", profiler.event, "-i", "1ms", "-f", path, jvm.pid)
            else:
                profiler.start(jvm.pid, "1ms", path)
            time.sleep(0.2)
            jvm.finish()
        printed = run(
            tools_jdk() / "bin/jfr", "print", "--json", "--stack-depth", 0, "--events", "*Sample", path
        ).stdout
        first = min(
            datetime.fromisoformat(each).timestamp() for each in re.findall(r'"startTime": "(.*?)"', printed)
        )
        return [first * 1000 - start / 1e6]

    print_row("Attach, until the first sample, ms", *in_turns(7, measure, added=False))


def dumps(folder: Path) -> None:
    """A dump after two seconds at 1 ms among 40,000 methods, another after two more, and the memory by then."""

    def measure(profiler: Profiler | None) -> list[float]:
        workload = [*FIXED_HEAP, "-XX:TieredStopAtLevel=1", "-Dsteady=false", "ManyStacks", 60, 800, 6]
        with running(
            java(usual_jdk(), "-XX:+StartAttachListener", *flags(profiler, "1ms", folder), *workload)
        ) as jvm:
            times = []
            for _ in range(2):
                (folder / "dump.jfr").unlink(missing_ok=True)
                time.sleep(2)
                start = time.perf_counter()
                if profiler:
                    profiler.dump(jvm.pid, folder / "dump.jfr")
                times.append((time.perf_counter() - start) * 1000)
            return [*times, jvm.resident_megabytes()]

    first, again, sizes = in_turns(FEWEST_RUNS, measure, added=True)
    print_row("A first dump with 40,000 methods, ms", first)
    print_row("A repeated dump, ms", again)
    print_row("Added to resident memory by then, MB", sizes)


def file_size(folder: Path) -> None:
    """Of javac at 10 ms, without the audit's data: the machine code, and each sample's place in it."""

    def measure(profiler: Profiler | None) -> list[float]:
        options = flags(profiler, "10ms", folder)
        options[0] += ",codesize=0" if str(LIBRARY) in options[0] else ""
        run(tools_jdk() / "bin/javac", *(f"-J{flag}" for flag in options), "-d", folder, f"@{real_sources()}")
        summary = run(tools_jdk() / "bin/jfr", "summary", folder / "a.jfr").stdout
        audit = sum(map(int, re.findall(r"jplumb.CodePosition +\d+ +(\d+)", summary)))
        return [((folder / "a.jfr").stat().st_size - audit) / jplumb_json("top", folder / "a.jfr")["samples"]]

    print_row("File bytes for each sample of javac", *in_turns(FEWEST_RUNS, measure, added=False))
