"""The CPU time that profiling adds to real programs, in a steady state. It has two parts.

The application's threads: two JVMs take turns at short rounds, so that the machine's wandering speed cancels
out. Each JVM has compiled different code, so in a run each is profiled once while the other is not, which
cancels that too. The JIT's threads, whose work comes in bursts, are left out.

The profiler's own threads: these also wake during the other JVM's turns. So they are timed apart, in one long
recording of a JVM that works all the time, once the symbols are read and the usual methods are named."""

import contextlib
import math
import os
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from estimates import middle_mean, spell
from harness import LIBRARY
from peers import Agent, Profiler, cpu_time, print_row, profilers
from programs import Program, Service, keep_working, twins

NOBODY = 65534
PROFILERS_THREADS = ("jplumb", "Async-profiler", "JFR")
STEADY_AFTER = 8  # seconds of a recording


@dataclass(frozen=True)
class Plan:
    interval: str = "10ms"
    runs: int = 14
    settling: float = 0.5  # seconds from a start until the rounds count
    seconds: float = 1.7  # of rounds that count, for each JVM that is profiled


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


class Application:
    """A program's threads, but for the JIT's and a profiler's."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.others = Threads(program.pid, *PROFILERS_THREADS, "C1 Compiler", "C2 Compiler")

    def cpu_time(self) -> float:
        return cpu_time(self.program.pid) - self.others.cpu_time()

    def time_round(self) -> float:
        before = self.cpu_time()
        self.program.do_round()
        return self.cpu_time() - before


@contextlib.contextmanager
def profiling(profiler: Profiler, program: Program, plan: Plan, folder: Path) -> Iterator[None]:
    path = folder / "a.jfr"
    profiler.start(program.pid, plan.interval, path)
    yield
    profiler.stop(program.pid)
    assert path.stat().st_size
    path.unlink()


def take_turns(pair: Sequence[Program], seconds: float) -> tuple[float, float]:
    """The first's CPU time and 99th percentile over the second's, as logarithms."""
    first, second = map(Application, pair)
    ratios, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        times = first.time_round(), second.time_round()
        if min(times) > 0:  # the JIT's time, which is taken off, is read a moment after the process's
            ratios.append(math.log(times[0] / times[1]))
    tails = [statistics.quantiles(each.latencies or [1, 1], n=100)[98] for each in pair]
    return middle_mean(ratios), math.log(tails[0] / tails[1])


def cross_over(profiler: Profiler, pair: Sequence[Program], plan: Plan, folder: Path) -> list[float]:
    """What is added to the application's CPU time and to its 99th percentile, as shares."""
    halves = []
    for order in (pair, pair[::-1]):
        with profiling(profiler, order[0], plan, folder):
            keep_working(pair, plan.settling)
            halves.append(take_turns(order, plan.seconds))
    return [math.expm1(statistics.fmean(figure)) for figure in zip(*halves, strict=True)]


def own_threads(profiler: Profiler, program: Program, plan: Plan, folder: Path) -> list[float]:
    """Their CPU time as a share of the application's, for a second in each run."""
    shares = []
    with profiling(profiler, program, plan, folder):
        keep_working([program], STEADY_AFTER)
        own, application = Threads(program.pid, *PROFILERS_THREADS), Application(program)
        for _ in range(plan.runs):
            before = own.cpu_time(), application.cpu_time()
            keep_working([program], 1)
            shares.append((own.cpu_time() - before[0]) / (application.cpu_time() - before[1]))
    return shares


@dataclass(frozen=True)
class Costs:
    """Percentages, one for each run."""

    application: list[float]
    own: list[float]
    tail: list[float]

    @property
    def total(self) -> list[float]:
        return [a + b for a, b in zip(self.application, self.own, strict=True)]


def measure(chosen: Sequence[Profiler], pair: Sequence[Program], plan: Plan, folder: Path) -> list[Costs]:
    """The two JVMs get equal work, and each goes first as often, as they may still be getting faster."""
    own = [own_threads(profiler, pair[side % 2], plan, folder) for side, profiler in enumerate(chosen)]
    orders = [pair[:: -1 if run % 2 else 1] for run in range(plan.runs)]
    runs = [[cross_over(profiler, order, plan, folder) for profiler in chosen] for order in orders]
    return [
        Costs(
            [100 * run[side][0] for run in runs],
            [100 * share for share in own[side]],
            [100 * run[side][1] for run in runs],
        )
        for side in range(len(chosen))
    ]


def compare(name: str, pair: Sequence[Program], folder: Path) -> None:
    costs = measure(profilers(), pair, Plan(), folder)
    print_row(f"CPU added at 10 ms, {name}, %", [each.total for each in costs])
    print_row("On the application's threads", [each.application for each in costs])
    print_row("On the profiler's", [each.own for each in costs])
    if isinstance(pair[0], Service):
        print_row("Added to its 99th percentile, %", [each.tail for each in costs])


def compare_samples(name: str, pair: Sequence[Program], folder: Path) -> None:
    costs = measure(profilers(), pair, Plan("1ms", runs=8), folder)
    print_row(f"CPU for each sample at 1 ms, {name}, us", [[10 * run for run in each.total] for each in costs])


def overhead(folder: Path) -> None:
    """CPU time added to H2, Jetty and Spring Boot at the default interval."""
    for name in ("H2", "Jetty", "Spring Boot"):
        with twins(name, folder) as pair:
            compare(name, pair, folder)


def per_sample(folder: Path) -> None:
    """CPU time for each sample of H2, Jetty and javac, at 1 ms."""
    for name in ("H2", "Jetty", "javac"):
        with twins(name, folder) as pair:
            compare_samples(name, pair, folder)


def all_kinds(folder: Path) -> None:
    """CPU time that `--all --requests` adds to Spring Boot."""
    plan = Plan(runs=12, settling=5, seconds=2)  # the JIT compiles again what the probes go into or come out of
    with twins("Spring Boot", folder) as pair:
        (costs,) = measure([Agent("jplumb", LIBRARY, more=",all,requests")], pair, plan, folder)
    print("| CPU added, % | On the application's threads | On the agent's | Added to the 99th percentile, % |")
    print(f"| {' | '.join(map(spell, (costs.total, costs.application, costs.own, costs.tail)))} |")


def hand_over(folder: Path) -> None:
    """Two threads that hand over every 20 us, as this user and, for root, as nobody."""
    folder.chmod(0o777)
    for user in [None, NOBODY] if os.geteuid() == 0 else [None]:
        with twins("HandOver", folder, warm_up=2, user=user) as pair:
            compare("hand-overs, unprivileged" if user else "hand-overs", pair, folder)


def kernel_copies(folder: Path) -> None:
    """H2 at 1 ms, when the kernel has to read for jplumb. -Xcheck:jni has that effect, and H2 uses no JNI."""
    with twins("H2", folder, "-Xcheck:jni", "-XX:-DisplayVMOutput") as pair:  # its notes are no answers
        compare_samples("H2", pair, folder)
