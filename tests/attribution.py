"""Workloads whose hot method is known from timing, and ways to record them."""

from __future__ import annotations

import contextlib
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from harness import (
    IS_EMULATED,
    SLOWNESS,
    TIMEOUT,
    VERSIONS,
    Recording,
    Sample,
    classes,
    java,
    jplumb,
    jplumb_json,
    run,
    version_of,
)


class Workload(NamedTuple):
    name: str
    hot: tuple[str, ...]
    truth: int  # the percentage of the main thread's time that is under the hot methods


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("CopyThenAlloc", ("hotCopy",), 97),
        Workload("TwoLoops", ("hotMajor", "hotMinor"), 98),
        Workload("SmallLoop", ("hotChecksum",), 99),
        Workload("CacheMiss", ("hotLoad",), 96),
        Workload("StubCall", ("hotArraycopy",), 99),
        Workload("StraightLine", ("hotDivide",), 85),
        Workload("OtherStubs", ("hotCrc", "hotGrow", "hotPower"), 99),
        Workload("NestedLoops", ("hotMultiply",), 99),
        Workload("Streams", ("hotMix",), 99),
        Workload("VirtualCall", ("hotIntegrate",), 96),
    ]
}
ORIGINAL_FIVE = list(WORKLOADS)[:5]
LATER_FOUR = list(WORKLOADS)[-4:]
# The truths are for a steady state. Page faults in a large or untouched heap can be a tenth of a short run.
STEADY_HEAP = ("-Xmx128m", "-XX:+AlwaysPreTouch")

Item = TypeVar("Item")
Result = TypeVar("Result")


def two_at_a_time(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Workloads go by their own CPU time, so they can share a machine. Not under qemu, which has no perf: the
    poller needs a free core to be exact about code that reads its CPU clock, as these do."""
    classes()
    with ThreadPoolExecutor(1 if IS_EMULATED else 2) as pool:
        return list(pool.map(function, items))


@contextlib.contextmanager
def warmed_up(words: Sequence[str]) -> Iterator[int]:
    """Gives the pid once the hot code is compiled, and then waits for the end."""
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            assert process.stdout and "warm\n" in process.stdout
            yield process.pid
            output = process.communicate(timeout=TIMEOUT)[0]
            assert process.returncode == 0, output
        finally:
            process.kill()


def true_share(jdk: Path, workload: Workload, *flags: str) -> float:
    """The table has it for the usual JDKs. On others, and under emulation, the other work costs more or less.
    So there the workload is timed with and without its hot work, with no profiler."""
    if version_of(jdk) in VERSIONS and not IS_EMULATED:
        return workload.truth
    words = java(jdk, *STEADY_HEAP, *flags, workload.name, 1.5 * SLOWNESS, SLOWNESS)
    whole, rest = two_at_a_time(lambda more: float(run(*words, *more).stdout.split()[-1]), [[], ["control"]])
    return 100 * (1 - rest / whole)


def time_of_warming(words: Sequence[str]) -> int:
    """Runs it to the end, and returns the time at which it was warm."""
    with warmed_up(words):
        return time.time_ns()


def record_late(words: Sequence[str], path: Path | str, *options: str) -> None:
    with warmed_up(words) as pid:
        jplumb("start", "-i", "1ms", "-f", path, *options, pid)


def main_samples(recording: Recording, since: int = 0) -> list[Sample]:
    """async-profiler gives the thread its last name."""
    names = ("main", "DestroyJavaVM")
    return [sample for sample in recording.samples if sample.thread in names and sample.time >= since]


def share(samples: Sequence[Sample], *methods: str) -> float:
    """The percentage of the samples that have one of the methods on the stack."""
    return (
        100 * sum(any(frame.method in methods for frame in sample.frames) for sample in samples) / len(samples)
    )


class Score(NamedTuple):
    hot: float  # percentages of the main thread's samples
    doubtful: float


def score(path: Path | str, workload: Workload, *options: str) -> Score:
    """As `top` has it."""
    rows = jplumb_json("top", "-n0", "--threads", *options, path)["methods"]
    rows = [row for row in rows if row["thread"].startswith("main ")]
    whole = sum(row["self"] for row in rows)
    hot = sum(row["total"] for row in rows if row["name"].rsplit(".", 1)[-1] in workload.hot)
    return Score(100 * hot / whole, 100 * sum(sum(row["doubts"].values()) for row in rows) / whole)
