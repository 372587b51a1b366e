"""The measurements behind docs/performance.md and docs/accuracy.md: run.py [NAME...]"""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from accuracy import accuracy
from always_on import always_on
from clock import fairness, idle_cost
from compiler_costs import prevention, records
from costs import attach, dumps, file_size, frames, hello, idle
from harness import MILLISECOND, java, jplumb_json, judge_all, run, running, usual_jdk
from inference import inference
from kinds import idle_threads
from native_memory import native_memory, roots
from overhead import all_kinds, hand_over, kernel_copies, overhead, per_sample
from page import page, report
from probes import exceptions, probes
from reading import reading
from scaling import scaling
from servers import requests

MINUTE = 60


def memory(folder: Path) -> None:
    """Resident memory under class churn at 1 ms, beside the same JVM without the agent, at the same time."""
    # A heap that is all there from the start, and no compiler, leave little else that could move.
    steady = ["-Xms200m", "-Xmx200m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1", "-Dsteady=false"]
    workload = [*steady, "ManyStacks", 11 * MINUTE, 800, 6, "churn"]
    options = f"start,interval=1ms,maxsize=200m,file={folder}/a.jfr"
    with (
        running(java(usual_jdk(), *workload)) as plain,
        running(java(usual_jdk(), *workload, agent=options)) as profiled,
    ):
        for minute in range(1, 11):
            added = []
            for _ in range(MINUTE):
                time.sleep(1)
                added.append(profiled.resident_megabytes() - plain.resident_megabytes())
            print(f"minute {minute}: {statistics.median(added):.1f} MB added", flush=True)
        status = profiled.status()
    unnamed = jplumb_json("top", "-n0", folder / "a.jfr")
    count = sum(row["total_samples"] for row in unnamed["methods"] if row["name"] == "[unloaded_method]")
    print(
        f"{status['samples']} samples, {status['cpu']['lost_ns']} ns lost; "
        f"of the last {unnamed['samples']}, {count} lack a name"
    )


def kills(folder: Path) -> None:
    """200 kills at random moments, judged by the JDK's reader."""
    chance = random.Random(1)
    moments = {}
    for number in range(200):
        path = folder / f"{number}.jfr"
        with running(java(usual_jdk(), "Busy", agent=f"start,interval=1ms,chunksize=16k,file={path}")) as jvm:
            ready = time.time_ns()
            time.sleep(chance.uniform(0, 3))
            moments[path] = (ready, time.time_ns())
            jvm.process.kill()
    missing = [
        killed - max([ready, *(sample.time for sample in recording.of("spinner"))])
        for (ready, killed), recording in zip(moments.values(), judge_all(list(moments)), strict=True)
    ]
    print(f"{len(missing)} files opened; the most that one lacks is {max(missing) / MILLISECOND:.0f} ms")


def main() -> None:
    functions: list[Callable[[Path], None]] = [
        frames,
        overhead,
        per_sample,
        hand_over,
        fairness,
        idle_cost,
        kernel_copies,
        idle,
        hello,
        attach,
        dumps,
        file_size,
        reading,
        scaling,
        memory,
        kills,
        report,
        page,
        idle_threads,
        all_kinds,
        probes,
        requests,
        always_on,
        exceptions,
        native_memory,
        roots,
        accuracy,
        inference,
        prevention,
        records,
    ]
    benchmarks = {function.__name__: function for function in functions}
    print(run(usual_jdk() / "bin/java", "-version").stderr.splitlines()[0])
    for name in sys.argv[1:] or benchmarks:
        print(f"\n{name}: {benchmarks[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            benchmarks[name](Path(folder))


if __name__ == "__main__":
    main()
