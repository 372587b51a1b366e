"""What profiling adds to real programs.

A JVM compiles different code each time, so one JVM is measured with each profiler in turn, and with none. The
machine's speed wanders, so it takes turns with an unprofiled twin, a round at a time. The cost is the median of
what a round takes more, plus all the CPU time of the profiler's own threads. The JIT compiler's threads, whose
work comes in bursts, are left out, and so are starting and stopping."""

import contextlib
import math
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compiler_costs import next_line
from harness import ROOT, jars, java, real_program, usual_jdk
from peers import Profiler, cpu_time, in_turns, print_row

FLAGS = ["-Xms1g", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC", "-Xmn16m", "-XX:+EnableDynamicAgentLoading"]
FLAGS += [
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:+DebugNonSafepoints",
]  # or the first agent would change the code
FLAGS += ["-XX:-UseDynamicNumberOfCompilerThreads"]
WARM_UP, SETTLING, SPELL = 30, 0.7, 1.3  # seconds
RUNS = 10
NOBODY = 65534
PROFILERS_THREADS = ("jplumb", "Async-profiler", "JFR")


class Program:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.first_line = next_line(process, b"")
        self.latencies: list[float] = []

    def do_round(self) -> None:
        next_line(self.process, b".")


class Service(Program):
    """Its client is this process, over one connection."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        super().__init__(process)
        self.connection = socket.create_connection(("127.0.0.1", int(self.first_line)))

    def do_round(self) -> None:
        for basket in range(100):
            start = time.perf_counter()
            self.connection.sendall(b"GET /?basket=%d HTTP/1.1\r\nHost: shop\r\n\r\n" % basket)
            while not self.connection.recv(65536).endswith(b"}\n"):
                assert self.process.poll() is None
            self.latencies.append(time.perf_counter() - start)


@contextlib.contextmanager
def started(name: str, folder: Path, *flags: str, user: int | None = None) -> Iterator[Program]:
    jetty = ["-cp", jars("jetty-*", "slf4j-*"), ROOT / "tests/workloads/jetty/Shop.java"]
    programs: dict[str, list[object]] = {"Jetty": [*jetty], "HandOver": ["HandOver", 500]}
    words = (
        java(usual_jdk(), *FLAGS, *programs[name])
        if name in programs
        else real_program(usual_jdk(), name.lower(), 0, *FLAGS, *flags)
    )
    pipe = subprocess.PIPE
    # The profilers share a JVM. Without signal chaining, the peer's SIGSEGV handler would slow jplumb down.
    chaining = os.environ | {"LD_PRELOAD": str(usual_jdk() / "lib/libjsig.so")}
    with subprocess.Popen(
        words,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        bufsize=0,
        env=chaining,
        user=user,
    ) as process:
        # A killed JVM with the same pid may have left its socket, which another user's JVM can't remove.
        Path(f"/tmp/.java_pid{process.pid}").unlink(missing_ok=True)
        yield (Service if name == "Jetty" else Program)(process)


class Threads:
    """Those of a process whose names begin so."""

    def __init__(self, pid: int, *prefixes: str) -> None:
        self.times: dict[Path, int] = {}
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                if (task / "comm").read_text().startswith(prefixes):
                    self.times[task] = 0

    def cpu_time(self) -> float:
        """One that has ended keeps its last reading."""
        for task in self.times:
            with contextlib.suppress(OSError):
                self.times[task] = int((task / "schedstat").read_text().split()[0])
        return sum(self.times.values()) / 1e9


def time_round(program: Program, others: Threads) -> float:
    """The process's CPU time, without that of these threads."""
    before = cpu_time(program.process.pid) - others.cpu_time()
    program.do_round()
    return cpu_time(program.process.pid) - others.cpu_time() - before


def take_turns(pair: list[Program], seconds: float) -> list[float]:
    """The first's CPU time and 99th percentile over the second's, as logarithms."""
    own = Threads(pair[0].process.pid, *PROFILERS_THREADS)
    others = [Threads(each.process.pid, *PROFILERS_THREADS, "C1 Compiler", "C2 Compiler") for each in pair]
    for each in pair:
        each.latencies.clear()
    rounds, before, end = [], own.cpu_time(), time.monotonic() + seconds
    while time.monotonic() < end:
        rounds.append([time_round(each, tasks) for each, tasks in zip(pair, others, strict=True)])
    share = (own.cpu_time() - before) / sum(first for first, _ in rounds)
    tails = [statistics.quantiles(each.latencies or [1, 1], n=100)[98] for each in pair]
    return [
        math.log(statistics.median(first / second for first, second in rounds) * (1 + share)),
        math.log(tails[0] / tails[1]),
    ]


def warm_up(program: Program, seconds: float = WARM_UP) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        program.do_round()


def compare(name: str, pair: list[Program], interval: str, folder: Path, settling: float = SETTLING) -> None:
    def measure(profiler: Profiler | None) -> list[float]:
        if profiler:
            profiler.start(pair[0].process.pid, interval, folder / "a.jfr")
            take_turns(pair, settling)
        logarithms = take_turns(pair, SPELL)
        if profiler:
            profiler.stop(pair[0].process.pid)
        return logarithms

    cpu, tail = (
        [[math.expm1(run) for run in side] for side in figure] for figure in in_turns(RUNS, measure, added=True)
    )
    if interval == "1ms":
        print_row(f"CPU for each sample at 1 ms, {name}, us", [[run * 1000 for run in side] for side in cpu])
        return
    print_row(f"CPU added at 10 ms, {name}, %", [[run * 100 for run in side] for side in cpu])
    if name == "Jetty":
        print_row("Added to its 99th percentile, %", [[run * 100 for run in side] for side in tail])


def overhead(folder: Path) -> None:
    """CPU time added to javac, H2 and Jetty, at 1 ms and at 10 ms."""
    for name in ("H2", "Jetty", "javac"):
        with started(name, folder) as profiled, started(name, folder) as twin:
            with ThreadPoolExecutor() as both:
                list(both.map(warm_up, [profiled, twin]))
            for interval in ("1ms", "10ms"):
                compare(name, [profiled, twin], interval, folder)


def hand_over(folder: Path) -> None:
    """Two threads that hand over every 20 us, as this user and, for root, as nobody."""
    folder.chmod(0o777)
    for user in [None, NOBODY] if os.geteuid() == 0 else [None]:
        with started("HandOver", folder, user=user) as profiled, started("HandOver", folder, user=user) as twin:
            for each in (profiled, twin):
                warm_up(each, 2)
            name = "hand-overs, unprivileged" if user else "hand-overs"
            # The kernel's names are read once, at the first kernel frame. Here that can take seconds to come.
            compare(name, [profiled, twin], "10ms", folder, settling=3)
        for file in folder.iterdir():
            file.unlink()


def kernel_copies(folder: Path) -> None:
    """H2 at 1 ms, when the kernel has to read for jplumb. -Xcheck:jni has that effect, and H2 uses no JNI."""
    flags = [
        "-Xcheck:jni",
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:-DisplayVMOutput",
    ]  # its notes are no answers
    with started("H2", folder, *flags) as profiled, started("H2", folder, *flags) as twin:
        with ThreadPoolExecutor() as both:
            list(both.map(warm_up, [profiled, twin]))
        compare("H2", [profiled, twin], "1ms", folder)
