"""Runs plans until the time is up, and keeps the folder of each that fails."""

import argparse
import random
import shutil
import sys
import time
import traceback
from pathlib import Path

from soak.plans import choose_plan
from soak.programs import FOLDER, PROGRAMS
from soak.trial import carry_out


def try_seed(seed: int, seconds: float, programs: list[str]) -> int | None:
    plan, folder = choose_plan(seed, seconds, programs), Path(FOLDER / f"seed-{seed}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "plan").write_text(f"{plan}\n")
    print(f"seed {seed}: {plan.program} on JDK {plan.version}, {' '.join(plan.flags[1:])}", flush=True)
    try:
        samples = carry_out(plan, folder)
    except Exception:
        (folder / "failure").write_text(traceback.format_exc())
        print(f"seed {seed} FAILED; see {folder}", flush=True)
        return None
    shutil.rmtree(folder)
    return samples


def main() -> int:
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=120, help="0 runs the one seed")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9), help="of the first run")
    parser.add_argument("--seconds", type=float, default=15, help="of recording in each run")
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    given = parser.parse_args()
    start = time.monotonic()
    results: list[int | None] = []
    while not results or time.monotonic() - start < given.minutes * 60:
        results.append(try_seed(given.seed + len(results), given.seconds, given.programs))
    minutes, samples = (time.monotonic() - start) / 60, sum(filter(None, results))
    print(f"{len(results)} runs in {minutes:.0f} minutes, {samples:,} samples, {results.count(None)} failed")
    return int(None in results)


sys.exit(main())
