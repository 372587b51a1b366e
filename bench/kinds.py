"""What the kinds other than CPU time cost."""

import math
import statistics
import subprocess
import time
from pathlib import Path

from compiler_costs import next_line, spell_ratio
from harness import COMMAND, java, jdks, real_program, run, running, usual_jdk
from peers import cpu_time

SPELL = 10  # seconds
PAIRS = 30


def idle_threads(folder: Path) -> None:
    """The whole process's CPU time with 5,000 idle threads, as a share of one core."""
    with running(java(usual_jdk(), "-Xss256k", "Sleepers", "pool", 5000)) as jvm:
        for options in ([], ["--wall", "50ms"]):
            if options:
                run(COMMAND, "start", *options, "-f", folder / "a.jfr", jvm.pid)
                time.sleep(SPELL)  # the first look at each thread costs about half a second in all
            shares = []
            for _ in range(6):
                before = cpu_time(jvm.pid)
                time.sleep(SPELL)
                shares.append((cpu_time(jvm.pid) - before) / SPELL)
            print(f"{' '.join(options) or 'no agent'}: {', '.join(f'{share:.2%}' for share in shares)}")
        print(f"{(folder / 'a.jfr').stat().st_size / 7 / SPELL / 1024:.1f} KB of file a second")


def agents_cpu_time(pid: int) -> float:
    """Of the agent's own threads, in seconds."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    ours = [task for task in tasks if (task / "comm").read_text().startswith("jplumb")]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in ours) / 1e9


def take_turns(first: subprocess.Popen[bytes], second: subprocess.Popen[bytes]) -> float:
    """The median logarithm of the second's time for a round over the first's. The machine's speed wanders."""
    ratios, end = [], time.monotonic() + 2
    while time.monotonic() < end:
        before, after = (int(next_line(jvm, b".")) for jvm in (first, second))
        ratios.append(math.log(after / before))
    return statistics.median(ratios)


def share_of_agents_threads(jvm: subprocess.Popen[bytes]) -> float:
    own, whole, end = agents_cpu_time(jvm.pid), cpu_time(jvm.pid), time.monotonic() + SPELL
    while time.monotonic() < end:
        next_line(jvm, b".")
    own = agents_cpu_time(jvm.pid) - own
    return own / (cpu_time(jvm.pid) - whole - own)


def all_kinds(folder: Path) -> None:
    """The CPU time that --all adds to a real program: on its own thread, beside a twin, and on the agent's."""
    print("| Program | JDK | On its own thread | On the agent's threads |\n|---|---|---|---|")
    for name, warm_up, version in [("h2", 400, 25)]:
        pipe, words = subprocess.PIPE, real_program(jdks()[version], name, warm_up, "-XX:+AlwaysPreTouch")
        with (
            subprocess.Popen(words, stdin=pipe, stdout=pipe, cwd=folder, bufsize=0) as twin,
            subprocess.Popen(
                words, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=folder, bufsize=0
            ) as jvm,
        ):
            next_line(twin, b""), next_line(jvm, b"")
            ratios = []
            for _ in range(PAIRS):
                plain = take_turns(twin, jvm)
                run(COMMAND, "start", "--all", "-f", folder / "a.jfr", jvm.pid)
                take_turns(twin, jvm)  # the writer reads symbols and names at first
                ratios.append(take_turns(twin, jvm) - plain)
                run(COMMAND, "stop", jvm.pid)
            run(COMMAND, "start", "--all", "-f", folder / "a.jfr", jvm.pid)
            _warming, steady = share_of_agents_threads(jvm), share_of_agents_threads(jvm)
        print(f"| {name} | {version} | {spell_ratio(ratios)} | {steady:+.1%} |", flush=True)
