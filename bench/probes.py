"""What spans, traced calls and counted exceptions cost."""

import statistics
from pathlib import Path

from harness import java, jplumb_json, printed_numbers, run, usual_jdk
from peers import async_profiler

RUNS = 5
HEAP = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"]  # as in a JVM that has run for a while


def nanoseconds(words: list[str]) -> float:
    return printed_numbers(run(*words).stdout)["picoseconds"] / 1000


def probes(folder: Path) -> None:
    """Nanoseconds on the calling thread: the median and the range of runs that take turns."""
    jdk, tracing = usual_jdk(), f"start,trace=Spans.traced:1s,file={folder}/b.jfr"
    commands = {
        "A span, with no agent": java(jdk, *HEAP, "Spans", "cost"),
        "A span": java(jdk, *HEAP, "Spans", "cost", agent=f"start,file={folder}/a.jfr"),
        "A call that is not traced": java(jdk, "Spans", "tracedCost"),
        "A call under its threshold": java(jdk, "Spans", "tracedCost", agent=tracing),
        "The same in async-profiler": java(
            jdk, f"-agentpath:{async_profiler()}={tracing}", "Spans", "tracedCost"
        ),
    }
    runs = [[nanoseconds(words) for words in commands.values()] for _ in range(RUNS)]
    for name, times in zip(commands, zip(*runs, strict=True), strict=True):
        print(f"| {name} | {statistics.median(times):.1f} ({min(times):.1f} to {max(times):.1f}) |")
    print(f"Ours over async-profiler's: {statistics.median(times[3] / times[4] for times in runs):.2f}")
    print(f"Spans lost in the last run: {jplumb_json('info', folder / 'a.jfr')['span']['lost_events']}")


def exceptions(folder: Path) -> None:
    """Nanoseconds with no recording, with ours and with the JDK's event: medians of runs that take turns."""
    jdk, ours = usual_jdk(), f"start,exceptions,force,file={folder}/a.jfr"
    theirs = f"-XX:StartFlightRecording=settings=profile,filename={folder}/b.jfr"
    for number, name in enumerate(["Code that throws nothing", "An exception", "One with no stack trace"]):
        workload = [*HEAP, "Throwers", "cost", number]
        commands = [java(jdk, *workload), java(jdk, *workload, agent=ours), java(jdk, theirs, *workload)]
        runs = [[nanoseconds(words) for words in commands] for _ in range(RUNS)]
        plain, with_ours, with_theirs = (statistics.median(times) for times in zip(*runs, strict=True))
        print(f"| {name} | {plain:.0f} | {with_ours:.0f} | {with_theirs:.0f} |")
