"""Work that keeps time with the kernel's tick, for the tests and the benchmarks."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harness import java, judge, printed_numbers, run


class Job(NamedTuple):
    period_ms: int
    burst_us: int
    threads: int
    seconds: int


# At 1 ms each half gets over 600 samples, so that 15% is over four standard deviations.
JOBS = [
    Job(4, 1500, 1, 4),
    Job(10, 2000, 2, 4),
    Job(16, 2000, 3, 4),
    Job(20, 1500, 5, 4),
    Job(100, 3000, 10, 5),
    Job(1000, 3000, 50, 9),
]


@contextlib.contextmanager
def contended(rivals: int = 1) -> Iterator[None]:
    """So many other programs for each core."""
    count = rivals * len(os.sched_getaffinity(0))
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def halves(
    jdk: Path, job: Job, path: Path, event: str = "ctimer", micros: int = 1000, **options: Any
) -> list[float]:
    """For each half of the job, the time of its samples over its CPU time."""
    agent = f"start,quiet,force,event={event},interval={micros}us,file={path}"
    used = printed_numbers(run(*java(jdk, "Periodic", *job, agent=agent), **options).stdout)
    stacks = [{frame.name for frame in sample.frames} for sample in judge(path).samples]
    return [
        micros * sum(f"Periodic.{half}" in stack for stack in stacks) / used[f"{half}_us"]
        for half in ("first", "second")
    ]
