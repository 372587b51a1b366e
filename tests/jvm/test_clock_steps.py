"""A recording follows the time of day when that is set, or when the machine was suspended."""

import contextlib
import os
import struct
import time
from pathlib import Path

import pytest

from conditions import balanced_ledger
from harness import ROOT, java, jplumb, jplumb_json, judge_all, running, shared_library, wait_until

HOUR = 3600 * 10**9


@contextlib.contextmanager
def stepped(jdk, options, step):
    """A JVM whose clock steps after its first samples. It must warn of a step back, and of nothing else."""
    word = Path("clock-step")
    word.write_bytes(bytes(8))
    library = shared_library(ROOT / "tests/workloads/stepped_clock.c")
    variables = {**os.environ, "LD_PRELOAD": str(library)}
    with running(java(jdk, "Busy", agent=f"start,interval=1ms,{options}"), env=variables) as jvm:
        jvm.wait_for_samples(100)
        with word.open("r+b") as file:
            file.write(struct.pack("q", step))
        yield jvm
        errors = jvm.finish()[1]
    assert errors.count("jplumb") == errors.count("times are 3600 s ahead") == (step < 0)


def hours_ahead(moment):
    return round((moment - time.time_ns()) / HOUR)


def hours_of(recording):
    return {hours_ahead(sample.time) for sample in recording.samples}


@pytest.mark.long
@pytest.mark.parametrize("hours", [1, -1])
def test_later_files_follow_a_step_forward_and_stay_in_order(jdk, hours, tmp_path):
    with stepped(jdk, "loop=1s,file=%n.jfr", hours * HOUR) as jvm:
        number = len(list(tmp_path.glob("*.jfr")))
        wait_until(Path(f"{number + 1}.jfr").exists, "two more files")
        jvm.wait_for_samples(100)
    first, later = judge_all(["0.jfr", f"{number + 1}.jfr"])
    assert hours_ahead(min(first.samples).time) == 0 and hours_of(later) == {max(hours, 0)}
    assert balanced_ledger(tmp_path)["lost"] == 0


@pytest.mark.long
def test_a_step_forward_begins_a_chunk_and_expires_nothing(jdk):
    with stepped(jdk, "jfrsync=+jdk.CPULoad#period=50ms,maxage=10m,file=a.jfr", HOUR) as jvm:
        for _ in range(2):
            jvm.wait_for_samples(600)
            jplumb("dump", "-f", "dump.jfr", jvm.pid)
    jplumb("convert", "a.jfr", "one-clock.jfr")
    original, converted = judge_all(["a.jfr", "one-clock.jfr"])
    assert hours_of(converted) == {0, 1} and len(converted.samples) == len(original.samples)
    assert converted.events["jdk.CPULoad"] == original.events["jdk.CPULoad"] > 5
    assert balanced_ledger("a.jfr")["lost"] == 0
    assert jplumb_json("info", "a.jfr")["duration_ns"] < HOUR / 2


@pytest.mark.long
def test_a_step_cuts_no_wait_short(jdk):
    """To the kernel, each deadline of this JVM has passed, as after a step forward during the wait."""
    with stepped(jdk, "file=a.html", -HOUR) as jvm:
        jvm.wait_for_samples(100)
    assert Path("a.html").exists() and not Path("a.html.jfr").exists()
