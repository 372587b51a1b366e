"""A JVM that differs from what the agent assumes is refused by name. See tests/faults/wrong_constants.c."""

import os
import re
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import FAULTY, ROOT, java, jplumb, jplumb_json, run

# The constant that is made wrong, the check that must notice, and the flags under which it matters.
REFUSALS = [
    ("flag.origin_mask", "JVM flags"),
    ("code_heap.segment_map", "the code cache"),
    ("blob.name", "blob names"),
    ("nmethod.metadata.distances[1].offset", "debug records", "-Xbatch", "-XX:CompileThresholdScaling=0.01"),
    ("interpreter.codelet_opcode", "private opcodes"),
    ("zgc.allocator", "ZGC", "-XX:+UseZGC"),
    (
        "oops.compact_class_shift",
        "object headers",
        "-XX:+UnlockExperimentalVMOptions",
        "-XX:+UseCompactObjectHeaders",
    ),
    ("symbol.hash", "symbol hashes"),
    ("virtual.cont_entry", "virtual threads"),
    ("field_id_shift", "field ids"),
    ("thread.object_is_handle", "thread objects"),
    ("oops.shift", "strings", "-Xmx5g"),
    ("klass.method_ids", "method ids"),
    ("unsigned5_bias", "line numbers", "-Xint"),
    ("interpreter.bcp_slot", "interpreted frames"),
    ("anchor.wrapper_slot", "entry frames"),
    ("cp_cache.pool_index", "constant pools"),
]
FOR_LOCK = [("method.native_function", "native methods"), ("monitor.object_is_handle", "monitors")]


def with_wrong(jdk, constant, options, *words):
    agent = f"-agentpath:{FAULTY}=start,{options},file=a.jfr"
    return run(*java(jdk, agent, *words), env=os.environ | {"JPLUMB_WRONG": constant}).stderr


def test_every_check_has_a_wrong_constant():
    checks = set()
    for path in (ROOT / "src/agent").rglob("*.c"):
        text = path.read_text()
        checks |= set(re.findall(r'fail_self_check\(&?error, "(.+?)"', text))
        checks |= set(re.findall(r'\? "(.+?)"', text)) if path.stem in ("checks", "self_check") else set()
    assert checks == {row[1] for row in REFUSALS + FOR_LOCK} | {"stub names"}


@on_jdks(25)
@pytest.mark.parametrize("row", REFUSALS, ids=lambda row: row[1])
def test_a_wrong_constant_refuses_the_recording(jdk, row):
    constant, check, *flags = row
    errors = with_wrong(jdk, constant, "all", *flags, "Hello")
    assert re.search(f"self-check of {check} failed .* the application runs on unprofiled", errors), errors
    assert not Path("a.jfr").exists()


@on_jdks(25)
@pytest.mark.parametrize("constant, check", FOR_LOCK)
def test_a_kind_that_cannot_start_does_not_stop_the_others(jdk, constant, check):
    cause = f"the self-check of {check} failed"
    assert f"'lock' can't start: {cause}" in with_wrong(jdk, constant, "event=cpu,lock", "Hello")
    assert not Path("a.jfr").exists()
    for options in ("all", "event=cpu,wall,alloc=64k,lock,jfrsync"):
        errors = with_wrong(jdk, constant, f"{options},interval=1ms,force", "Mix", 0.2)
        assert f"recording without 'lock': {cause}" in errors and "heap" not in errors
        events = jplumb_json("info", "a.jfr")["events"]
        assert events["jdk.ExecutionSample"] > 50 and events["profiler.WallClockSample"]


@on_jdks(25)
def test_a_trace_that_cannot_start_is_an_error(jdk):
    errors = with_wrong(jdk, "method.native_function", "event=cpu,trace=Hello.main", "Hello")
    assert "can't start: the self-check of native methods failed" in errors and not Path("a.jfr").exists()


@on_jdks(25)
def test_a_wrong_list_of_stubs_costs_only_their_names(jdk):
    errors = with_wrong(jdk, "stub_name", "interval=1ms", "StubCall", 0, 0.5)
    assert errors.count("self-check of stub names failed") == 1
    assert re.search(r";(StubRoutines|final)[^;]* \d+$", jplumb("convert", "a.jfr", "-").stdout, re.M)


def test_a_jdk_that_is_newer_than_those_tested_says_so_once(jdk):
    assert (
        with_wrong(jdk, "version", "loop=1s,force", "Mix", 0.1).count("the last that jplumb was tested on") == 1
    )
    assert "tested" not in with_wrong(jdk, "", "force", "Hello")


@on_jdks(long=(11, 17, 21))
@pytest.mark.parametrize(
    "flags",
    [
        "-Xint -Xcheck:jni -XX:+UseSerialGC",
        "-XX:-UseCompressedOops -XX:+IgnoreUnrecognizedVMOptions -XX:-UseCompressedClassPointers -Xshare:off",
        "-Xcomp -XX:TieredStopAtLevel=1 -XX:+UseParallelGC",
    ],
)
def test_the_checks_pass_under_unusual_flags(jdk, flags):
    result = run(*java(jdk, *flags.split(), "Hello", agent="start,lock,file=a.jfr"))
    assert "jplumb" not in result.stderr and "WARNING" not in result.stdout and Path("a.jfr").exists()
