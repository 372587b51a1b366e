"""Carries a plan out, and checks the program's result, the files and the ledger."""

import contextlib
import functools
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import LIBRARY, TIMEOUT, classes, jdks, jplumb, jplumb_json, run, tools_jdk, wait_until
from soak.outputs import check_outputs
from soak.plans import Arrival, Plan, Spell
from soak.programs import PROGRAMS, compiled

# For each kind but CPU: its events, and what the ledger calls their total weight.
LEDGER_LINES = {
    "alloc": (["jdk.ObjectAllocationSample"], "recorded_bytes"),
    "lock": (["jdk.JavaMonitorEnter", "jdk.ThreadPark"], "recorded_ns"),
    "nativemem": (["profiler.Malloc"], "recorded_bytes"),
    "nativelock": (["profiler.NativeLock"], "recorded_ns"),
}
# For the kinds whose ledger has a number of events.
COUNTED_LINES = {"trace": ["jdk.MethodTrace"], "span": ["jplumb.Span", "jplumb.SpanVisit", "jplumb.AsyncCall"]}
FOREIGN = "JDK:"  # before the names of the events that `jfrsync` has copied


def result_in(output: str) -> str:
    found = re.search(r"^rounds=\d+ result: (.*)", output, re.MULTILINE)
    assert found, f"the program gave no result:\n{output[-4000:]}"
    return found[1]


@functools.cache
def unprofiled_result(program: str, version: int) -> str:
    jdk, heap = jdks()[version], PROGRAMS[program].heaps[0]
    with tempfile.TemporaryDirectory() as folder:
        words = [jdk / "bin/java", f"-Xmx{heap}", *PROGRAMS[program].words(jdk)]
        return result_in(run(*words, cwd=folder, input="").stdout)


def file_of(spell: Spell, folder: Path) -> Path:
    folder.mkdir()
    return folder / ("a-%n.jfr" if "loop=1s" in spell.options else "a.jfr")


@contextlib.contextmanager
def launched(plan: Plan, folder: Path, agent: list[str], variables: dict[str, str]) -> Iterator[int]:
    jdk, log = jdks()[plan.version], folder / "output"
    words = [jdk / "bin/java", *plan.flags, *agent, *PROGRAMS[plan.program].words(jdk)]
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, words)),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=os.environ | PROGRAMS[plan.program].variables(jdk) | variables,
        )
    try:
        wait_until(lambda: b"READY\n" in log.read_bytes() or process.poll() is not None, "the program")
        yield process.pid
        process.communicate(timeout=TIMEOUT)
    except Exception as failure:
        if process.poll() is None:
            process.send_signal(3)  # the JVM prints its threads
            time.sleep(1)
        raise AssertionError(f"status {process.poll()}: {log.read_text(errors='replace')[:4000]}") from failure
    finally:
        process.kill()
        process.wait()
    assert process.returncode == 0, f"status {process.returncode}: {log.read_text(errors='replace')[-4000:]}"


def order(plan: Plan, action: str, *words: object) -> None:
    """While a program has its heap full, a kind may be refused, or HotSpot may fail to start its attach
    listener. Neither may be for good."""
    excuses = ["have a full heap"] + ["the Java heap is full"] * (action in ("start", "resume"))

    def is_accepted() -> bool:
        result = jplumb(action, *words, status=None)
        is_excused = plan.program == "exhausting" and any(excuse in result.stderr for excuse in excuses)
        assert result.returncode == 0 or is_excused, result.stderr
        return result.returncode == 0

    wait_until(is_accepted, "room in the heap")


def bring_neighbour(folder: Path) -> None:
    (folder / "arrive").touch()
    wait_until((folder / "arrived").exists, "the library")


def as_flags(options: tuple[str, ...]) -> list[str]:
    return [f"--{option}" for option in options]


def change_halfway(plan: Plan, spell: Spell, pid: int) -> None:
    if spell.added:
        order(plan, "start", *as_flags(spell.added), pid)
    if spell.resumes:
        order(plan, "stop", pid)
        order(plan, "resume", pid)


def record(plan: Plan, folder: Path, library: Path, variables: dict[str, str]) -> None:
    files = [file_of(spell, folder / f"spell-{number}") for number, spell in enumerate(plan.spells)]
    first = ",".join(["start", *plan.spells[0].options, f"file={files[0]}"])
    with launched(plan, folder, [f"-agentpath:{library}={first}"] * plan.from_start, variables) as pid:
        for number, (spell, file) in enumerate(zip(plan.spells, files, strict=True)):
            if plan.arrival == Arrival(number, False):
                bring_neighbour(folder)
            if number or not plan.from_start:
                order(plan, "start", *as_flags(spell.options), "-f", file, pid)
            if plan.arrival == Arrival(number, True):
                time.sleep(spell.seconds / 2)
                bring_neighbour(folder)
            for dump in range(spell.dumps + 1):
                if dump:
                    path = folder / f"dump-{number}-{dump}.jfr"
                    order(plan, "dump", *as_flags(spell.dump_options), "-f", path, pid)
                time.sleep(spell.seconds / (spell.dumps + 1) / 2)
                if dump == spell.dumps // 2:
                    change_halfway(plan, spell, pid)
                time.sleep(spell.seconds / (spell.dumps + 1) / 2)
            if spell is not plan.spells[-1] or not plan.to_exit:
                order(plan, "stop", pid)


def judged(groups: list[list[Path]]) -> list[dict[str, tuple[int, int]]]:
    """For each group of files, the count and the weight of each type of event."""
    words = [tools_jdk() / "bin/java", "-XX:+UseSerialGC", "-cp", f"{compiled(8)}:{classes()}"]
    output = run(*words, "ReferenceJudge", *(":".join(map(str, group)) for group in groups)).stdout
    return [
        {name: (int(count), int(weight)) for name, count, weight in map(str.split, sums.splitlines())}
        for sums in output.split("end\n")[:-1]
    ]


def check_ledger(paths: list[Path], found: dict[str, tuple[int, int]], options: tuple[str, ...] = ()) -> int:
    """Against what the JDK's reader found. Returns the number of samples."""
    info = jplumb_json("info", *paths)
    samples = found.get("jdk.ExecutionSample", (0, 0))[0]
    copied = found.get(f"{FOREIGN}jdk.ExecutionSample", (0, 0))[0]
    assert samples + copied == info["events"]["jdk.ExecutionSample"], paths
    wall = next((each for each in info["samples"] if each["kind"] == "wall"), {"samples": 0, "total": 0})
    assert wall["total"] == info.get("wall", {}).get("recorded_ns", 0), (paths, wall, info.get("wall"))
    unbatched = wall["samples"] - found.get("profiler.WallClockSample", (0, 0))[1]
    assert unbatched == 0 or "nobatch" in options, (paths, wall)
    samples -= unbatched
    if cpu := info.get("cpu"):
        counted, interval = cpu["recorded_ns"] + cpu["lost_ns"], info["interval_ns"]
        assert cpu["recorded_ns"] == samples * interval, (paths, cpu)
        # A sample stands for at least a tick of a timer, and brief threads get theirs by chance.
        step = max(interval, 4_000_000)
        chance = 5 * step * (1 + cpu["process_ns"] / step) ** 0.5
        assert abs(counted + cpu["unsampled_ns"] - cpu["process_ns"]) <= 0.02 * counted + chance, (paths, cpu)
    for kind, (events, total) in LEDGER_LINES.items():
        weight = sum(found.get(event, (0, 0))[1] for event in events)
        assert weight == info.get(kind, {total: 0})[total], (paths, kind, weight, info.get(kind))
    for kind, events in COUNTED_LINES.items():
        count = sum(found.get(event, (0, 0))[0] for event in events)
        assert count == info.get(kind, {}).get("recorded_events", 0), (paths, kind, count, info.get(kind))
    exceptions = (
        found.get("jdk.JavaExceptionThrow", (0, 0))[0] + found.get("jplumb.SkippedExceptions", (0, 0))[1]
    )
    assert exceptions == info.get("exceptions", {}).get("recorded_events", 0), (paths, info.get("exceptions"))
    return sum(each["samples"] for each in info["samples"])


def counts_in(found: dict[str, tuple[int, int]]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for name, (count, _) in found.items():
        counts[name.removeprefix(FOREIGN)] += count
    return dict(counts)


def carry_out(plan: Plan, folder: Path, library: Path = LIBRARY, **variables: str) -> int:
    """Returns the number of samples, without the copies in dumps."""
    expected = unprofiled_result(plan.program, plan.version)
    record(plan, folder, library, variables)
    output = (folder / "output").read_text(errors="replace")
    assert result_in(output) == expected, f"{result_in(output)} is not {expected}"
    # JDK 8's launcher earns a warning of its own.
    assert not re.search(r"(WARNING|FATAL ERROR) in native method: (?!.*CallStaticObjectMethod)", output), (
        output
    )
    spells = [sorted(folder.glob(f"spell-{number}/*.jfr")) for number in range(len(plan.spells))]
    assert all(spells), "a recording left no file"
    dumps = [([path], plan.spells[int(path.name.split("-")[1])]) for path in folder.glob("dump-*.jfr")]
    groups = [*zip(spells, plan.spells, strict=True), *dumps]
    samples = 0
    for (paths, spell), found in zip(groups, judged([paths for paths, _ in groups]), strict=True):
        count = check_ledger(paths, found, (*spell.options, *spell.added))
        samples += count if paths in spells else 0
        if plan.checks_outputs and paths in spells:
            check_outputs(paths, counts_in(found), (*spell.options, *spell.added))
    return samples
