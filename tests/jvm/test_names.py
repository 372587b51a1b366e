"""Threads and native functions keep their right names, whatever happens to those meanwhile."""

import os
import shutil
from pathlib import Path

import pytest

from conditions import drop_capabilities, on_jdks
from harness import ROOT, java, jplumb, jplumb_json, judge, natives, run, running, shared_library


@on_jdks(long=(8, 11, 17, 21))
def test_a_sample_has_the_name_that_its_thread_had_then(jdk):
    run(*java(jdk, "Jobs", agent="start,quiet,all,interval=1ms,wall=2ms,file=a.jfr"))
    recording = judge(Path("a.jfr"))
    for samples in (
        recording.samples,
        [other for other in recording.others if other.event != "profiler.LiveObject"],
    ):
        for job, name in [
            ("importing", "import of a customer's file with a name that is rather long, n"),
            ("exporting", "export-"),
        ]:
            threads = [s.thread for s in samples if any(frame.method == job for frame in s.frames)]
            assert len(threads) > 50 and sum(thread.startswith(name) for thread in threads) > 0.9 * len(threads)
    stacks = jplumb("convert", "-t", "-I", "Jobs.exporting", "a.jfr", "-").stdout.splitlines()
    assert all(stack.startswith("[export-\u0416\U0001f600 tid=") for stack in stacks)


def record_unpacked(jdk, name, *mode, **options):
    library = shutil.copy(shared_library(ROOT / "tests/workloads/unpacked.c"), Path.cwd() / f"{name}.so")
    with running(java(jdk, "Unpacked", library, *mode), **options) as jvm:
        jplumb("-d", "300ms", "-i", "1ms", "-f", f"{name}.jfr", jvm.pid)
    return [row["name"] for row in jplumb_json("top", "-I", "Unpacked.squeeze", f"{name}.jfr")["methods"]]


@pytest.mark.long
def test_a_deleted_library_keeps_all_its_names_where_the_file_can_be_reached(jdk):
    assert record_unpacked(jdk, "open", "open", preexec_fn=drop_capabilities)[0] == "match_privately"
    if os.geteuid() == 0:
        assert record_unpacked(jdk, "mapped", "deleted")[0] == "match_privately"


@pytest.mark.long
def test_else_it_keeps_the_exported_ones_and_its_random_name_splits_no_difference(jdk):
    before = record_unpacked(jdk, "libcodec8812345", "deleted", preexec_fn=drop_capabilities)
    after = record_unpacked(jdk, "libcodec90c1-77e3", "replaced", natives(), preexec_fn=drop_capabilities)
    assert "Java_Unpacked_squeeze" in before and "Java_Unpacked_squeeze" in after
    assert before[0].startswith("libcodec8812345.so+0x") and after[0].startswith("libcodec90c1-77e3.so+0x")
    changes = jplumb_json("diff", "-n0", "libcodec8812345.jfr", "libcodec90c1-77e3.jfr")["methods"]
    hottest = max(changes, key=lambda change: change["self"]["before"])
    assert "+0x" in hottest["name"] and hottest["self"]["after"] == pytest.approx(
        hottest["self"]["before"], rel=0.6
    )


@pytest.mark.long
def test_a_method_beyond_the_basic_plane_can_be_traced(jdk):
    name = "\U0001d4b3mas"
    Path("Wide.java").write_text(
        "public class Wide { static void \\ud835\\udcb3mas() { }"
        "public static void main(String[] args) { for (int i = 0; i < 7; i++) \\ud835\\udcb3mas(); } }"
    )
    run(jdk / "bin/javac", "Wide.java")
    for pattern in (f"Wide.{name}", f"Wide.*{name[0]}*"):
        run(*java(jdk, "-cp", ".", "Wide", agent=f"start,trace={pattern},file=a.jfr"))
        assert [(call["name"], call["count"]) for call in jplumb_json("top", "--trace", "a.jfr")["calls"]] == [
            (f"Wide.{name}", 7)
        ]
