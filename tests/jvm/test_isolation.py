"""The application's threads, signals, streams and classes stay its own."""

import fcntl
import os
import signal
import subprocess

import pytest

from conditions import balanced_ledger, on_jdks
from harness import LIBRARY, ROOT, java, jplumb, judge, run, running, shared_library
from soak.programs import compiled, redefining_agent


def acting(jdk, what, options="interval=100us"):
    library = shared_library(ROOT / "tests/workloads/guest.c")
    return java(jdk, "Guest", library, what, agent=f"start,{options},file=a.jfr")


@on_jdks(8, 25, long=(8,))
def test_a_program_stays_alone_in_its_thread_group(jdk):
    assert run(*java(jdk, "Guest", "alone", agent="start,file=a.jfr")).stdout == "threads=1\n"


@pytest.mark.parametrize("options", ["interval=100us", "event=ctimer,interval=1ms", "wall=100us"])
def test_a_program_survives_its_own_exec(jdk, options):
    assert run(*acting(jdk, "exec", options)).stdout == "well\n"


@pytest.mark.long
@pytest.mark.parametrize("what, runs", [("exec", 30), ("exec-after-moving", 6)])
def test_no_late_signal_ends_the_new_program(jdk, what, runs):
    """After moving, the signals are ones that would, if they were not a timer's."""
    for _ in range(runs):
        assert run(*acting(jdk, what, "event=cpu,interval=100us,wall=100us,force")).stdout == "well\n"


@pytest.mark.long
@pytest.mark.parametrize("event", ["cpu", "ctimer"])
@pytest.mark.parametrize("what, spins", [("keep-signals", 3), ("reset-signals", 1)])
def test_sampling_gets_another_signal_when_its_own_is_taken(jdk, event, what, spins):
    assert run(*acting(jdk, what, f"event={event},interval=1ms,wall=1ms")).stdout == "well\n"
    recording = judge("a.jfr")
    assert sum(sample.frames[0].method == "spin" for sample in recording.samples) > 0.5 * spins * 500
    assert recording.weight("profiler.WallClockSample", "spin") > 0.3 * spins * 500
    assert balanced_ledger("a.jfr")["unsampled"] < 0.1


def test_a_signal_that_the_program_waits_for_reaches_it(jdk):
    def block():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])

    assert run(*acting(jdk, "sigwait"), preexec_fn=block).stdout == "well\n"


@pytest.mark.parametrize(
    "what, frame",
    [
        ("altstack", "spin"),
        ("chained", "Guest.act"),
        pytest.param("borrowed", "Guest.act", marks=pytest.mark.emulated),
        ("full-stack", "spin"),
        pytest.param("late-filter", "spin", marks=pytest.mark.long),
    ],
)
def test_a_misled_walk_is_safe_on_any_stack_and_in_any_handler(jdk, what, frame):
    assert run(*acting(jdk, what, "interval=1ms")).stdout == "well\n"
    stacks = [[each.name for each in sample.frames] for sample in judge("a.jfr").samples]
    assert sum(stack[0] == "spin" and frame in stack for stack in stacks) > 100


@pytest.mark.long
def test_no_signal_of_a_counter_ends_the_new_program(jdk):
    result = run(*acting(jdk, "exec-after-moving", "event=context-switches,interval=2"))
    assert result.stdout == "well\n" and "counting has ended" in result.stderr


def test_counters_refuse_a_signal_that_can_pile_up(jdk):
    result = run(*java(jdk, "Hello", agent=f"start,event=page-faults,signal={signal.SIGRTMIN + 5},file=a.jfr"))
    assert "real-time" in result.stderr


def test_a_log_that_nobody_reads_blocks_nothing(jdk):
    reading, writing = os.pipe()
    os.write(writing, b"x" * fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ))
    words = java(jdk, f"-agentpath:{LIBRARY}=start,loglevel=info,event=Missing.method,file=a.jfr", "Hello")
    assert subprocess.run(words, stderr=writing, stdout=subprocess.DEVNULL, timeout=60).returncode == 0
    assert judge("a.jfr").settings
    os.close(reading)
    os.close(writing)


TRACE_PATIENT = ("--trace", "HotFix$Patient.version", "-f", "a.jfr")


def with_another_agent(jdk):
    return running([jdk / "bin/java", "-cp", compiled(8), f"-javaagent:{redefining_agent()}", "HotFix"])


@on_jdks(8, 17, 21, long=(8, 21))
@pytest.mark.parametrize("moment", ["during", "between"])
def test_a_trace_does_not_undo_another_agents_fix(jdk, moment):
    with with_another_agent(jdk) as jvm:
        jplumb("start", *TRACE_PATIENT, jvm.pid)
        assert jvm.tell("fix" if moment == "during" else "ask")
        jplumb("stop", jvm.pid)
        assert jvm.tell("fix" if moment == "between" else "ask") == "mended\n"
        jplumb("start", *TRACE_PATIENT, jvm.pid)
        assert jvm.tell("ask") == "mended\n"
        jplumb("stop", jvm.pid)
        assert jvm.tell("ask") == "mended\n"


@pytest.mark.long
@on_jdks(21, 25)
def test_short_traces_never_fail_another_agents_retransform(jdk):
    """The JVM can free a class's first bytes for one thread while the next is waiting to read them."""
    with with_another_agent(jdk) as jvm:
        for _ in range(3):
            jvm.tell("meddle")
        for _ in range(30):
            assert "refuses" not in jplumb("-d", "5ms", *TRACE_PATIENT, jvm.pid).stderr
        jvm.finish()


@pytest.mark.long
@on_jdks(8, 17)
def test_a_trace_can_start_while_its_class_is_being_linked(jdk, tmp_path):
    """Linking changes the bytecode in place, and the JVM copies it for a rewrite without waiting."""
    methods = (f"static void method{number}() {{ {'count++;' * 500} }}" for number in range(60))
    (tmp_path / "Big.java").write_text(f"class Big {{ static int count; {' '.join(methods)} }}")
    run(jdk / "bin/javac", "Big.java")
    assert "jplumb:" not in run(*java(jdk, "-Xverify:none", "Linking", tmp_path, 60)).stderr


@pytest.mark.long
def test_calls_in_flight_stay_out_of_the_next_recording(jdk):
    with running(java(jdk, "Busy", 8)) as jvm:
        for _ in range(20):
            jplumb("-d", "5ms", "-e", "Busy.*", "-f", "calls.jfr", jvm.pid)
            jplumb("-d", "5ms", "-i", "1ms", "-f", "cpu.jfr", jvm.pid)
            assert os.path.getsize("cpu.jfr") < 1_000_000
        jvm.finish()


@pytest.mark.long
@on_jdks(17, 25, longest=(25,))
@pytest.mark.parametrize("kind", ["--lock", "--trace=FullHeap.fill"])
def test_a_kind_that_a_full_heap_refuses_works_later(jdk, kind):
    with running(java(jdk, "-Xmx16m", "-XX:+UseSerialGC", "FullHeap")) as jvm:
        jplumb("-d", "1ms", "-f", "a.jfr", jvm.pid)  # the JVM needs room to begin listening
        jvm.tell("")
        assert "heap" in jplumb("start", kind, "-f", "a.jfr", jvm.pid, status=1).stderr
        jvm.tell("")
        jplumb("start", kind, "-f", "a.jfr", jvm.pid)
        jplumb("stop", jvm.pid)


@on_jdks(8, 25, long=(8, 25))
@pytest.mark.parametrize("stack_limit", ["8192", pytest.param("unlimited", marks=pytest.mark.longest)])
def test_the_jdks_debugger_still_finds_the_libraries(jdk, stack_limit):
    words = java(jdk, "Busy", agent="start,interval=1ms,file=a.jfr")
    with running(["sh", "-c", f'ulimit -s {stack_limit}; exec "$@"', "sh", *words]) as jvm:
        jvm.wait_for_samples(100)
        tool = [jdk / "bin/jhsdb", "jmap", "--heap", "--pid"]
        summary = run(*(tool if tool[0].exists() else [jdk / "bin/jmap", "-heap"]), jvm.pid).stdout
        jvm.finish()
    assert "MaxHeapSize" in summary
