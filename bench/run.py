"""The measurements behind docs/performance.md and docs/accuracy.md: run.py [NAME...]"""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import sync_playwright

from accuracy import accuracy
from always_on import always_on
from clock import fairness, idle_cost
from compiler_costs import prevention, records
from costs import attach, dumps, file_size, frames, hello, idle
from harness import MILLISECOND, chromium, java, jplumb, jplumb_json, judge_all, run, running, usual_jdk
from inference import inference
from kinds import all_kinds, idle_threads
from native_memory import native_memory, roots
from overhead import hand_over, kernel_copies, overhead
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


def large_recording(folder: Path) -> Path:
    """A million real samples, with their times and threads."""
    path = folder / "large.jfr"
    with running(
        java(usual_jdk(), "ManyStacks", 60 * MINUTE, 800, 1, agent=f"start,interval=100us,file={path}")
    ) as jvm:
        while jvm.status()["samples"] < 1_000_000:
            time.sleep(2)
        jplumb("stop", jvm.pid)
    return path


def wide_stacks(folder: Path) -> Path:
    """100,000 distinct stacks, 20 to 80 frames deep, that branch as a real program's do."""
    chance = random.Random(1)
    stacks = [["main"]]
    while len(stacks) < 100_000:
        stem = chance.choice(stacks)
        stem = stem[: chance.randint(max(len(stem) - 25, 1), len(stem))][:79]
        depth = chance.randint(max(len(stem) + 1, 20), 80)
        stacks.append(
            stem
            + [
                f"com/example/Class{chance.randrange(2000)}.method{chance.randrange(10)}"
                for _ in range(depth - len(stem))
            ]
        )
    path = folder / "wide.collapsed"
    path.write_text("".join(f"{';'.join(stack)} 10\n" for stack in stacks))
    return path


TIME_A_CHANGE = """async (changes) => {
    await new Promise((done) => setTimeout(done, 400));
    const start = performance.now();
    app.change(changes);
    app.flame.canvas.getContext("2d").getImageData(0, 0, 1, 1);
    return performance.now() - start;
}"""

HEAVIEST_PATH = """(levels) => {
    let branch = app.flame.scene.tree.root;
    for (let children; branch.level < levels && (children = app.flame.scene.tree.childrenOf(branch)).length; ) {
        branch = children.reduce((a, b) => (a.weight > b.weight ? a : b));
    }
    return Tree.pathTo(branch).map((name) => name.toString(36)).join(".");
}"""


def time_report(source: Path) -> None:
    path = source.with_suffix(".html")
    jplumb("convert", source, path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page(
            viewport={"width": 1400, "height": 950}
        )
        openings = []
        for _ in range(5):
            page.goto("about:blank")
            page.goto(path.as_uri())
            page.wait_for_selector("#methods tbody tr")
            openings.append(page.evaluate("performance.now()"))
        size = page.evaluate(
            "[app.model.buckets[0][0].samples, app.model.stackDepth.length, app.model.frames.length]"
        )
        print(f"{source.name}: {size[0]} samples, {size[1]} stacks, {size[2]} frames")
        print(f"  {path.stat().st_size >> 20} MB; opens in {statistics.median(openings):.0f} ms")
        rounds: dict[str, list[dict[str, object]]] = {
            "zoom": [{"zoom": page.evaluate(HEAVIEST_PATH, levels)} for levels in (3, 0, 6, 0, 12, 0)],
            "search": [{"search": text} for text in ("m", "me", "m4", "run", "")],
            "time": [{"from": first, "to": first + 150} for first in (0, 40, 80, 120, 160)],
            "invert": [{"from": 0, "to": 1000, "inverted": turn % 2 == 0} for turn in range(6)],
        }
        for name, changes in rounds.items():
            if name != "time" or source.suffix == ".jfr":
                times = [page.evaluate(TIME_A_CHANGE, change) for change in changes]
                print(f"  {name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


def report(folder: Path) -> None:
    """How long Chromium takes to open a large report, and to draw its graph again."""
    time_report(wide_stacks(folder))
    time_report(large_recording(folder))


def main() -> None:
    functions: list[Callable[[Path], None]] = [
        frames,
        overhead,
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
