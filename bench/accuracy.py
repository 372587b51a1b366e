"""Which profiler puts the time of each workload under its hot method."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from attribution import (
    WORKLOADS,
    Workload,
    main_samples,
    record_late,
    score,
    share,
    time_of_warming,
    two_at_a_time,
    warmed_up,
)
from harness import LIBRARY, classes, jars, java, jdks, judge, run

SETUPS = {"8": (8, []), "17": (17, []), "25": (25, []), "25 with ParallelGC": (25, ["-XX:+UseParallelGC"])}
FEWEST_SAMPLES = 10


class Trial:
    def __init__(self, folder: Path, workload: Workload, setup: str) -> None:
        version, self.flags = SETUPS[setup]
        self.jdk, self.workload = jdks()[version], workload
        self.path, self.peer = folder / f"{setup}.jfr", folder / "linux-x64/libasyncProfiler.so"
        self.options = f"start,event=cpu,interval=1ms,file={self.path}"
        self.path.unlink(missing_ok=True)

    def words(self, *flags: str) -> list[str]:
        """The truths are for a steady state. On a large heap, a short run can be mostly page faults."""
        return java(self.jdk, "-Xmx128m", *self.flags, *flags, self.workload.name, 2, 3)

    def in_the_file(self, since: int = 0) -> str:
        samples = main_samples(judge(self.path), since)
        return f"{share(samples, *self.workload.hot):.0f}" if len(samples) >= FEWEST_SAMPLES else "-"

    def jfr(self) -> str:
        return self.in_the_file(
            time_of_warming(self.words(f"-XX:StartFlightRecording=settings=profile,filename={self.path}"))
        )

    def peer_from_start(self) -> str:
        return self.in_the_file(time_of_warming(self.words(f"-agentpath:{self.peer}={self.options}")))

    def ours_from_start(self) -> str:
        return self.in_the_file(time_of_warming(self.words(f"-agentpath:{LIBRARY}={self.options}")))

    def peer_late(self) -> str:
        with warmed_up(self.words()) as pid:
            run(
                *java(
                    self.jdk,
                    "-cp",
                    f"{classes()}:{self.jdk}/lib/tools.jar",
                    "LoadAgent",
                    pid,
                    self.peer,
                    self.options,
                )
            )
        return self.in_the_file()

    def ours_late(self) -> str:
        record_late(self.words(), self.path)
        found = score(self.path, self.workload)
        return f"{found.hot:.0f}{'?' if found.doubtful > 15 else ''}"


COLUMNS: dict[str, Callable[[Trial], str]] = {
    "JFR": Trial.jfr,
    "async-profiler": Trial.peer_from_start,
    "jplumb": Trial.ours_from_start,
    "async-profiler, late": Trial.peer_late,
    "jplumb, late": Trial.ours_late,
}


def accuracy(folder: Path) -> None:
    """The percentage of the main thread's samples under the hot method."""
    with zipfile.ZipFile(jars("async-profiler-*.jar")) as archive:
        archive.extractall(folder)
    print(f"Each cell has JDK {', '.join(SETUPS)}.\n")
    print(f"| Workload | Truth | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 2)}")
    for workload in WORKLOADS.values():
        cells = [
            " ".join(two_at_a_time(column, map(partial(Trial, folder, workload), SETUPS)))
            for column in COLUMNS.values()
        ]
        print(f"| {workload.name} | {workload.truth} | {' | '.join(cells)} |", flush=True)
