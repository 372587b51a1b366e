"""How fast recordings are read, beside async-profiler's converter."""

import subprocess
from pathlib import Path

from compiler_costs import next_line
from costs import time_and_memory
from harness import BUILD, COMMAND, jars, real_program, usual_jdk
from peers import Profiler, cpu_time, print_row, profilers

INTERVAL = 100e-6  # seconds
RUNS = 7


def million_samples(profiler: Profiler, folder: Path) -> Path:
    """Of javac. It takes a minute or two to make, so it is kept."""
    path = BUILD / "peer" / f"{profiler.name}.jfr"
    if not path.exists():
        words = real_program(usual_jdk(), "javac", 0, *profiler.flags("100us", folder / "a.jfr"))
        with subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder, bufsize=0
        ) as jvm:
            while cpu_time(jvm.pid) < 1e6 * INTERVAL:
                next_line(jvm, b".")
        path.write_bytes((folder / "a.jfr").read_bytes())
    return path


def convert(words: list[object], source: Path, output: Path) -> tuple[float, float]:
    """Collapsed stacks are most of a gigabyte, and neither program should pay for dropping the last run's."""
    figures = time_and_memory([*words, source, output])
    output.unlink()
    return figures


def reading(folder: Path) -> None:
    """A million samples of javac, as each profiler records them. In its own, jplumb also audits the code."""
    converter = [usual_jdk() / "bin/java", "-jar", jars("jfr-converter-*")]
    for profiler in profilers()[1::-1]:
        source = million_samples(profiler, folder)
        for form in ("collapsed", "html"):
            sides: list[list[object]] = [[COMMAND, "convert"], [*converter]]
            runs = [[convert(side, source, folder / f"out.{form}") for side in sides] for _ in range(RUNS)]
            what = f"{profiler.name}'s {source.stat().st_size >> 20} MB to {form}"
            for figure, unit in enumerate(["s", "MB"]):
                print_row(f"{what}, {unit}", [[run[side][figure] for run in runs] for side in range(2)])
