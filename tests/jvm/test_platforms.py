"""What must be alike on every JDK and processor."""

import json
import re

import pytest

from attribution import record_late
from conditions import on_jdks
from harness import BUILD, COMMAND, PROCESSOR, SLOWNESS, find_jdk, java, judge, run
from release import unpack


@pytest.mark.emulated
@on_jdks(long=(8, 25), longest=(11, 17, 21))
@pytest.mark.slice
def test_stubs_have_plain_names(jdk):
    run(*java(jdk, "-XX:TieredStopAtLevel=1", "Edges", SLOWNESS, agent="start,interval=100us,file=a.jfr"))
    names = {frame.method for sample in judge("a.jfr").of("main") for frame in sample.frames}
    assert [name for name in names if re.search(r"Runtime1 | Runtime |Generator | runtime\)|gen\)", name)] == []
    # Debian strips JDK 8's libjvm, so that it has only the names of blobs.
    assert "updateBytesCRC32" in names or "StubRoutines (1)" in names


@pytest.mark.long
@pytest.mark.emulated
@pytest.mark.slice
def test_the_command_of_either_processor_audits_the_code_of_both(jdk):
    record_late(java(jdk, "-XX:+UseParallelGC", "SmallLoop", SLOWNESS, 0.5 * SLOWNESS), "a.jfr")
    assert judge("a.jfr").settings["processor"] == PROCESSOR
    for path, method, processor in [("a.jfr", "hotChecksum", PROCESSOR), (unpack("cpu"), "first", "x86_64")]:
        ours, hosts = (
            run(each, "annotate", "--json", path, method).stdout for each in (COMMAND, BUILD / "bin/jplumb")
        )
        assert ours == hosts and json.loads(ours)["compilations"]
        assert re.search({"x86_64": r'"\w+ [er]\w+, ', "aarch64": r'"\w+ [wx]\d+, '}[processor], ours)


@pytest.mark.longest
def test_jdk_28_is_recorded_with_a_warning_but_not_with_value_classes():
    if not (jdk := find_jdk(28)):
        pytest.skip("JDK 28 is missing")
    errors = run(*java(jdk, "Mix", 0.3, agent="start,all,file=a.jfr")).stderr
    assert errors.count("JDK 28 is newer than 27") == 1 and judge("a.jfr").samples
    errors = run(*java(jdk, "--enable-preview", "Hello", agent="start,file=b.jfr")).stderr
    assert "value classes are not supported" in errors
