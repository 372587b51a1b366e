"""How our costs grow with ten times the work."""

import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from harness import java, jplumb, real_sources, running, tools_jdk, usual_jdk
from kinds import agents_cpu_time

SPELL = 5  # seconds


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def record(folder: Path, *workload: object) -> dict[str, float]:
    with running(java(usual_jdk(), "-Xss256k", "-XX:TieredStopAtLevel=1", *workload)) as jvm:
        (folder / "dump.jfr").unlink(missing_ok=True)
        figures = {
            "start, ms": 1000 * timed(lambda: jplumb("start", "-i", "1ms", "-f", folder / "a.jfr", jvm.pid))
        }
        time.sleep(SPELL)
        figures["the agent's threads, % of a core"] = 100 * agents_cpu_time(jvm.pid) / SPELL
        figures["dump, ms"] = 1000 * timed(lambda: jplumb("dump", "-f", folder / "dump.jfr", jvm.pid))
        status = jvm.status()
        figures["the agent's memory, MB"] = status["memory_bytes"] / 2**20
        figures["stop, ms"] = 1000 * timed(lambda: jplumb("stop", jvm.pid))
        assert status["cpu"]["lost_ns"] == 0, status
    return figures


def read(folder: Path, megabytes: int) -> dict[str, float]:
    """Copies of one recording, so the stacks in memory stay the same."""
    one = folder / "javac.jfr"
    if not one.exists():
        jplumb("run", "-i", "1ms", "-f", one, tools_jdk() / "bin/javac", "-d", folder, f"@{real_sources()}")
    with (folder / "large.jfr").open("wb") as large:
        while large.tell() < megabytes << 20:
            large.write(one.read_bytes())

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    return {
        "to HTML in 256 MB, s": timed(lambda: jplumb("convert", large.name, folder / "a.html", preexec_fn=cap))
    }


def scaling(folder: Path) -> None:
    """Medians of three runs that take turns."""
    cases: list[tuple[str, int, Callable[[int], dict[str, float]]]] = [
        ("threads", 1000, lambda count: record(folder, "Busy", 1, 0, count)),
        ("methods", 40_000, lambda count: record(folder, "-Dsteady=false", "ManyStacks", 60, count // 50, 6)),
        ("MB", 105, lambda count: read(folder, count)),
    ]
    for unit, count, measure in cases:
        runs = [[measure(count), measure(10 * count)] for _ in range(3)]
        for name in runs[0][0]:
            small, large = (statistics.median(pair[side][name] for pair in runs) for side in range(2))
            print(f"| {count:,} {unit}: {name} | {small:.1f} | {large:.1f} | {large / small:.1f} |", flush=True)
