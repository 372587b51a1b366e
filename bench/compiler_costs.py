"""What the agent's compiler settings cost real programs. They are set as flags, so nothing samples.

Two things would drown a difference of 2%. A JVM compiles different code each time, which -Xbatch mostly stops.
And the machine's speed wanders, so the two JVMs of a pair take turns, a round at a time. Rhino now and then
ends up three times slower, with or without the flags, so the figures are medians."""

import math
import statistics
import subprocess
from pathlib import Path

from harness import jdks, printed_numbers, real_program, usual_jdk

ROUNDS = {"javac": (40, 20), "h2": (200, 80), "rhino": (400, 150)}  # to warm up, and to time
PAIRS = 10


def spell_ratio(logarithms: list[float]) -> str:
    """The median as a change, and the values that hold it with 95% confidence, whatever the distribution."""
    ordered, count = sorted(logarithms), len(logarithms)
    skipped = max(n for n in range(count) if sum(math.comb(count, k) for k in range(n + 1)) <= 0.025 * 2**count)
    median, low, high = map(math.expm1, (statistics.median(ordered), ordered[skipped], ordered[-1 - skipped]))
    return f"{median:+.1%} ({low:+.1%} to {high:+.1%})"


def next_line(jvm: subprocess.Popen[bytes], order: bytes) -> str:
    assert jvm.stdin and jvm.stdout
    jvm.stdin.write(order)
    return jvm.stdout.readline().decode()


def run_pair(folder: Path, sides: list[list[str]], rounds: int) -> tuple[float, float]:
    """The logarithms of the second's times over the first's: for a round, and for compiling."""
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(sides[0], stdin=pipe, stdout=pipe, cwd=folder, bufsize=0) as first,
        subprocess.Popen(sides[1], stdin=pipe, stdout=pipe, cwd=folder, bufsize=0) as second,
    ):
        compiling = [printed_numbers(next_line(jvm, b""))["compiling_ms"] for jvm in (first, second)]
        times = [[int(next_line(jvm, b".")) for jvm in (first, second)] for _ in range(rounds)]
    return statistics.median(math.log(b / a) for a, b in times), math.log(compiling[1] / compiling[0])


def compare(folder: Path, jdk: Path, flags: list[str]) -> None:
    results: dict[str, list[list[float]]] = {}
    print("| Program | Time for a round | Time compiling |\n|---|---|---|")
    for name, (warm_up, rounds) in ROUNDS.items():
        sides = [real_program(jdk, name, warm_up, "-Xbatch", *more) for more in ([], flags)]
        results[name] = [
            [order * ratio for ratio in run_pair(folder, sides[::order], rounds)]
            for order in [1, -1] * (PAIRS // 2)
        ]
        print_row(name, results[name])
    print_row("all", [pair for pairs in results.values() for pair in pairs])


def print_row(name: str, pairs: list[list[float]]) -> None:
    print(
        f"| {name} | {' | '.join(spell_ratio(list(column)) for column in zip(*pairs, strict=True))} |",
        flush=True,
    )


def prevention(folder: Path) -> None:
    """The node limits that keep C2 from renumbering, on JDK 8."""
    compare(folder, jdks()[8], ["-XX:NodeLimitFudgeFactor=30000", "-XX:MaxNodeLimit=187000"])


def records(folder: Path) -> None:
    """Debug records between safepoints, on the newest JDK."""
    compare(folder, usual_jdk(), ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"])
