"""What the events of pauses and memory cost. No option turns them off, so an agent is built without them."""

import shutil
import statistics
import time
from pathlib import Path

from estimates import spell
from harness import LIBRARY, ROOT, java, jplumb_json, run, running, usual_jdk
from peers import thread_times

SOURCES = ["pauses/pauses.c", "usage/usage.c", "memory/memory.c"]
RUNS, SETTLING, WINDOWS, SECONDS = 6, 20, 5, 5


def agent_without_them(folder: Path) -> Path:
    copy = folder / "project"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("build", ".git"))
    for source in SOURCES:
        (copy / "src/agent/sources" / source).unlink()
    run("cmake", "-S", copy, "-B", copy / "build", "-DJPLUMB_AGENT_ONLY=ON")
    run("cmake", "--build", copy / "build", "--parallel", 2)
    return copy / "build/lib/libjplumb.so"


def lead(first: int, second: int) -> list[int]:
    return [more - less for less, more in zip(thread_times(first), thread_times(second), strict=True)]


def added_in_window(first: int, second: int) -> list[float]:
    before = lead(first, second)
    time.sleep(SECONDS)
    return [(late - early) / SECONDS / 1000 for early, late in zip(before, lead(first, second), strict=True)]


def always_on(folder: Path) -> None:
    """By collections a second: microseconds added to each second of the JVM's threads and of ours; pauses."""
    libraries = [agent_without_them(folder), LIBRARY]
    for per_second in (0, 1, 10):
        workload = ["-XX:+UseSerialGC", "-Xmn2m", "Collects", per_second]
        commands = [
            java(usual_jdk(), f"-agentpath:{library}=start,file={folder}/{number}.jfr", *workload)
            for number, library in enumerate(libraries)
        ]
        runs = []
        for _ in range(RUNS):
            with running(commands[0]) as first, running(commands[1]) as second:
                time.sleep(SETTLING)
                windows = [added_in_window(first.pid, second.pid) for _ in range(WINDOWS)]
            # Either agent reads the kernel's symbols once, at its first sample, which can come at any time.
            runs.append([statistics.median(column) for column in zip(*windows, strict=True)])
        pauses = jplumb_json("info", folder / "1.jfr")["pauses"]["count"]
        print(f"| {per_second} | {' | '.join(map(spell, zip(*runs, strict=True)))} | {pauses} |", flush=True)
