"""What the events of pauses and memory cost. No option turns them off, so an agent is built without them."""

import shutil
import time
from pathlib import Path

from harness import LIBRARY, ROOT, java, jplumb_json, run, running, usual_jdk
from peers import cpu_time, spell

SOURCES = ["pauses/pauses.c", "usage/usage.c"]
RUNS, SETTLING, SECONDS = 5, 8, 12


def agent_without_them(folder: Path) -> Path:
    copy = folder / "project"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns("build", ".git"))
    for source in SOURCES:
        (copy / "src/agent/sources" / source).unlink()
    run("cmake", "-S", copy, "-B", copy / "build", "-DJPLUMB_AGENT_ONLY=ON")
    run("cmake", "--build", copy / "build", "--parallel", 2)
    return copy / "build/lib/libjplumb.so"


def always_on(folder: Path) -> None:
    """For so many collections a second, microseconds of CPU time added to each second, and pauses recorded."""
    libraries = [agent_without_them(folder), LIBRARY]
    for per_second in (0, 1, 10):
        workload = ["-XX:+UseSerialGC", "-Xmn2m", "Collects", per_second]
        commands = [
            java(usual_jdk(), f"-agentpath:{library}=start,file={folder}/{number}.jfr", *workload)
            for number, library in enumerate(libraries)
        ]
        added = []
        for _ in range(RUNS):
            with running(commands[0]) as first, running(commands[1]) as second:
                time.sleep(SETTLING)
                before = cpu_time(second.pid) - cpu_time(first.pid)
                time.sleep(SECONDS)
                added.append((cpu_time(second.pid) - cpu_time(first.pid) - before) / SECONDS * 1e6)
        pauses = jplumb_json("info", folder / "1.jfr")["pauses"]["count"]
        print(f"| {per_second} | {spell(added)} | {pauses} |", flush=True)
