"""What the kinds other than CPU time cost."""

import time
from pathlib import Path

from harness import COMMAND, java, run, running, usual_jdk
from peers import cpu_time

SPELL = 10  # seconds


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
