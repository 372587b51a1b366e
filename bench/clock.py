"""How fair the CPU clock is without perf, and what it costs beside idle threads."""

import contextlib
import time
from pathlib import Path

from harness import java, jplumb, running, usual_jdk
from overhead import Threads
from periodic import JOBS, contended, halves


def fairness(folder: Path) -> None:
    """Each half of a job's samples, as a percentage of its CPU time, with `event=ctimer` at 1 ms."""
    for job in JOBS:
        cells = []
        for scene in (contextlib.nullcontext, contended):
            with scene():
                shares = halves(usual_jdk(), job._replace(seconds=4 * job.seconds), folder / "a.jfr")
            cells.append(", ".join(f"{100 * share:.0f}" for share in shares))
        print(f"| {job.period_ms:,} ms | {job.burst_us / 1000} ms | {' | '.join(cells)} |", flush=True)


def idle_cost(folder: Path) -> None:
    """The agent's threads at 10 ms, as a percentage of a core, beside one busy thread and many idle ones."""
    for idle in (0, 1000, 5000):
        costs = []
        with running(java(usual_jdk(), "-Xss256k", "Busy", 1, 0, idle)) as jvm:
            for event in ("cpu", "ctimer"):
                jplumb("start", "-e", event, "-f", folder / "a.jfr", jvm.pid)
                time.sleep(8)
                groups = [Threads(jvm.pid, "jplumb poller"), Threads(jvm.pid, "jplumb")]
                before = [group.cpu_time() for group in groups]
                time.sleep(15)
                costs += [
                    100 * (group.cpu_time() - start) / 15 for group, start in zip(groups, before, strict=True)
                ]
                jplumb("stop", jvm.pid)
        print(f"| {idle:,} | {' | '.join(f'{cost:.2f}' for cost in costs)} |", flush=True)
