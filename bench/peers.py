"""The profilers that are compared, behind one interface, and how their figures are printed."""

import contextlib
import functools
import os
import signal
import socket
import time
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from estimates import estimate, spell
from harness import BUILD, LIBRARY, jars


def cpu_time(pid: int) -> float:
    """Of all its threads, in seconds."""
    return time.clock_gettime(~pid << 3 | 2)


def thread_times(pid: int) -> tuple[int, int]:
    """Nanoseconds of the application's and the JVM's threads, and of ours. The JIT's are left out as noise."""
    theirs = ours = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            name, used = (task / "comm").read_text(), int((task / "schedstat").read_text().split()[0])
            ours += used * name.startswith("jplumb")
            theirs += used * (not name.startswith("jplumb") and "Compiler" not in name)
    return theirs, ours


def ask_jvm(pid: int, *words: object) -> str:
    """HotSpot's attach protocol. jcmd would add the start of a JVM to each time that is taken."""
    address, trigger = Path(f"/tmp/.java_pid{pid}"), Path(f"/tmp/.attach_pid{pid}")
    if not address.exists():
        trigger.touch()
        os.kill(pid, signal.SIGQUIT)
        while not address.exists():
            time.sleep(0.001)
        trigger.unlink()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(address))
        connection.sendall("".join(f"{word}\0" for word in [1, *words, "", "", ""][:5]).encode())
        answer = connection.makefile().read()
    assert answer.startswith("0\n") and ("return code" not in answer or "code: 0" in answer), answer
    return answer


@dataclass(frozen=True)
class Agent:
    name: str
    library: Path
    event: str = "cpu"
    more: str = ""  # options

    def options(self, interval: str, file: Path) -> str:
        return f"start,event={self.event},interval={interval},file={file},quiet{self.more}"

    def flags(self, interval: str, file: Path) -> list[str]:
        return [f"-agentpath:{self.library}={self.options(interval, file)}"]

    def tell(self, pid: int, options: str) -> None:
        ask_jvm(pid, "load", self.library, "true", options)

    def start(self, pid: int, interval: str, file: Path) -> None:
        self.tell(pid, self.options(interval, file))

    def dump(self, pid: int, file: Path) -> None:
        """async-profiler completes the file that it is writing, and makes no copy."""
        self.tell(pid, f"dump,file={file}" if self.library == LIBRARY else "dump,jfr")

    def stop(self, pid: int) -> None:
        self.tell(pid, "stop,quiet")


@dataclass(frozen=True)
class JdkSampler:
    """The JDK's recorder, with no event but this one."""

    name: str
    event: str
    setting: str

    def options(self, interval: str, file: Path) -> list[str]:
        events = [f"+{self.event}#enabled=true", f"+{self.event}#{self.setting}={interval}"]
        return ["name=bench", "settings=none", *events, f"filename={file}"]

    def flags(self, interval: str, file: Path) -> list[str]:
        recording = f"-XX:StartFlightRecording={','.join(self.options(interval, file))}"
        return [recording, "-XX:FlightRecorderOptions:stackdepth=2048", "-Xlog:jfr+startup=off"]

    def start(self, pid: int, interval: str, file: Path) -> None:
        ask_jvm(pid, "jcmd", "JFR.configure stackdepth=2048")
        ask_jvm(pid, "jcmd", f"JFR.start {' '.join(self.options(interval, file))}")

    def dump(self, pid: int, file: Path) -> None:
        ask_jvm(pid, "jcmd", f"JFR.dump name=bench filename={file}")

    def stop(self, pid: int) -> None:
        ask_jvm(pid, "jcmd", "JFR.stop name=bench")


Profiler = Agent | JdkSampler


@functools.cache
def async_profiler() -> Path:
    with zipfile.ZipFile(jars("async-profiler-*.jar")) as archive:
        return Path(archive.extract("linux-x64/libasyncProfiler.so", BUILD / "peer"))


def profilers() -> list[Profiler]:
    """Ours is first, and the one that ratios are taken to is second. BENCH_PEERS=N keeps only the first N."""
    everyone: list[Profiler] = [
        Agent("jplumb", LIBRARY),
        # The JDK's CPU time sampler records nothing in a JVM where SIGPROF has had another handler.
        Agent("async-profiler", async_profiler(), more=f",signal={signal.SIGUSR1:d}"),
        Agent("jplumb with timers", LIBRARY, "ctimer"),
        JdkSampler("JDK", "jdk.ExecutionSample", "period"),
        JdkSampler("JDK CPU time", "jdk.CPUTimeSample", "throttle"),
    ]
    return everyone[: int(os.environ.get("BENCH_PEERS", len(everyone)))]


def in_turns(
    runs: int, measure: Callable[[Profiler | None], Sequence[float]], *, added: bool, peers: int | None = None
) -> list[list[list[float]]]:
    """Each run measures all, in an order that alternates. The result goes by figure, profiler and run.

    With `added`, each run also measures without a profiler, and that is taken off."""
    chosen = profilers()[:peers]
    sides: list[Profiler | None] = [*[None] * added, *chosen]
    results = []
    for number in range(runs):
        figures = {side: measure(side) for side in sides[:: 1 if number % 2 else -1]}
        base = figures.get(None, [0.0] * len(figures[sides[-1]]))
        results.append([[a - b for a, b in zip(figures[side], base, strict=True)] for side in chosen])
    return [
        [[run[side][figure] for run in results] for side in range(len(chosen))] for figure in range(len(base))
    ]


def print_row(what: str, columns: Sequence[Sequence[float]]) -> None:
    """There is a ratio only if the peer's figure is surely above 0."""
    ours, theirs = map(estimate, columns[:2])
    ratio = f"{ours.value / theirs.value:.2f}" if min(ours.value, theirs.low) > 0 else "noise"
    print(f"| {what} | {ratio} | {' | '.join(map(spell, columns))} |", flush=True)
