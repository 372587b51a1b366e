"""What sampling native memory costs, and how long the search for GC roots pauses the JVM."""

import re
import statistics
from pathlib import Path

from harness import MILLISECOND, java, jdks, jplumb, jplumb_json, run, running, usual_jdk
from native_leaks import ask, async_profiler, leaking

PAIRS, TURNS = 5_000_000, 9


def native_memory(folder: Path) -> None:
    """A malloc and its free, of 16 to 112 bytes, beside async-profiler at the same interval."""
    ours, theirs = folder / "ours.jfr", folder / "theirs.jfr"
    peer = f"-agentpath:{async_profiler()}=start,nativemem=128k,quiet,file={theirs}"
    with (
        leaking(usual_jdk()) as plain,
        leaking(usual_jdk(), agent=f"start,nativemem=128k,file={ours}") as profiled,
        leaking(usual_jdk(), peer) as other,
    ):
        jvms = {"none": plain, "jplumb": profiled, "async-profiler": other}
        turns = [
            {name: ask(jvm, "churn", PAIRS)["ns"] / PAIRS for name, jvm in jvms.items()} for _ in range(TURNS)
        ]
        for jvm in jvms.values():
            jvm.finish()
    for name in jvms:
        times = [turn[name] for turn in turns]
        print(f"{name}: {statistics.median(times):.1f} ns ({min(times):.1f} to {max(times):.1f})")
    print(f"time: {statistics.median(turn['jplumb'] / turn['async-profiler'] for turn in turns):.3f} of its")
    sizes = [path.stat().st_size for path in (ours, theirs)]
    print(f"files: {sizes[0] >> 10} KB and {sizes[1] >> 10} KB, {sizes[0] / sizes[1]:.4f} of its")


def heap_walks(log: Path) -> list[float]:
    """In milliseconds, by the JVM's own log."""
    found = re.findall(r'Safepoint "HeapWalkOperation".*Total: (\d+) ns', log.read_text())
    return [int(each) / MILLISECOND for each in found]


def roots(folder: Path) -> None:
    """The pauses of `--roots` beside 4 GB of small objects, by the JVM's log, and the leaks that it names."""
    for version, collector in [(17, "Parallel"), (17, "G1"), (25, "G1"), (25, "Z")]:
        log, path = folder / f"{version}{collector}.log", folder / "a.jfr"
        flags = ["-Xms7g", "-Xmx7g", f"-XX:+Use{collector}GC", f"-Xlog:safepoint:file={log}"]
        with running(java(jdks()[version], *flags, "HeapLeaks", 4096 if collector != "Z" else 3072)) as jvm:
            jplumb("start", "--live", "--alloc", "128k", jvm.pid)
            jvm.tell(12)
            for budget in ("500ms", "100ms"):
                before = len(heap_walks(log))
                jplumb("dump", "--roots", budget, "--force", "-f", path, jvm.pid)
                top = jplumb_json("top", "--live", path)
                named = sum(bool(site["paths"]) for site in top["roots"]["sites"])
                print(
                    f"JDK {version}, {collector}, {budget}: {sum(heap_walks(log)[before:]):.0f} ms by the log, "
                    f"{top['roots']['pause_ns'] / MILLISECOND:.0f} reported; "
                    f"{top['roots']['objects_visited']} objects; {named} of 5 leaks",
                    flush=True,
                )
            print(
                "  " + run(jdks()[version] / "bin/jcmd", jvm.pid, "GC.heap_info").stdout.splitlines()[1].strip()
            )
