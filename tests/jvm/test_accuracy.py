"""Time goes to the right inlined method, or is marked as doubtful."""

import contextlib
import functools
import re
import time
from collections import Counter
from pathlib import Path

import pytest

from attribution import (
    LATER_FOUR,
    ORIGINAL_FIVE,
    STEADY_HEAP,
    WORKLOADS,
    main_samples,
    record_late,
    score,
    share,
    time_of_warming,
    true_share,
    two_at_a_time,
    warmed_up,
)
from conditions import on_jdks
from harness import (
    IS_EMULATED,
    LIBRARY,
    SLOWNESS,
    java,
    jplumb,
    jplumb_json,
    judge,
    judge_all,
    real_program,
    run,
    version_of,
)

TOLERANCE = 10 if IS_EMULATED else 7  # qemu signals between blocks, and so not where the time goes
FINE_RECORDS_OFF = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-DebugNonSafepoints"]
STUBS = "arraycopy|updateBytes"


def workload(jdk, name, *flags, options=None, seconds=1.5):
    agent = None if options is None else f"start,interval=1ms,file={name}.jfr{options}"
    return java(jdk, *STEADY_HEAP, *flags, name, 1.5 * SLOWNESS, seconds * SLOWNESS, agent=agent)


def in_one_of_three_runs_if_emulated(test):
    """qemu ends a block at each page's end too. Where a hot loop happens to cross one, it runs slower and is
    signalled elsewhere, by more than the bounds. Another run puts the code at another address."""

    @functools.wraps(test)
    def tries(**given):
        for _ in range(2 if IS_EMULATED else 0):
            with contextlib.suppress(AssertionError):
                return test(**given)
        return test(**given)

    return tries


def innermost_compiler(sample):
    return next((frame.type for frame in sample.frames if frame.is_java and frame.type != "Inlined"), None)


@on_jdks(long=(25,), longest=(8, 11, 17, 21))
@pytest.mark.emulated
@in_one_of_three_runs_if_emulated
def test_the_file_itself_is_right_from_the_start(jdk):
    names = ORIGINAL_FIVE
    starts = two_at_a_time(lambda name: time_of_warming(workload(jdk, name, options="")), names)
    for name, start, recording in zip(
        names, starts, judge_all([Path(f"{name}.jfr") for name in names]), strict=True
    ):
        samples = main_samples(recording, start)
        assert share(samples, *WORKLOADS[name].hot) == pytest.approx(
            true_share(jdk, WORKLOADS[name]), abs=TOLERANCE
        ), name
        # With node limits that were raised wrongly, C2 gives up, and the profile only looks cured.
        assert Counter(map(innermost_compiler, samples))["JIT compiled"] > 0.95 * len(samples), name
        audited = score(f"{name}.jfr", WORKLOADS[name], "--from", str(start // 1_000_000))
        assert audited.hot > share(samples, *WORKLOADS[name].hot) - 2 and audited.doubtful < 5, name
        if name == "TwoLoops":
            assert 2.3 < share(samples, "hotMajor") / share(samples, "hotMinor") < 3.9


@pytest.mark.longest
@on_jdks(8, 25)
def test_other_shapes_are_right_or_marked_from_the_start(jdk):
    """In OtherStubs, G1's barriers can take a third of the time in code that has no records. And on JDK 8 its
    copy, an eighth, can go to an outer caller: docs/accuracy.md has that under what remains."""
    starts = two_at_a_time(lambda name: time_of_warming(workload(jdk, name, options="")), LATER_FOUR)
    for name, start in zip(LATER_FOUR, starts, strict=True):
        found = score(f"{name}.jfr", WORKLOADS[name], "--from", str(start // 1_000_000))
        slack = 20 if name == "OtherStubs" else 12
        assert found.hot > 65 and found.hot + found.doubtful > WORKLOADS[name].truth - slack, name


def scores_when_late(jdk, names, *flags):
    two_at_a_time(lambda name: record_late(workload(jdk, name, *flags), f"{name}.jfr"), names)
    return {name: score(f"{name}.jfr", WORKLOADS[name]) for name in names}


@on_jdks(long=(25,), longest=(8, 11, 17, 21))
@pytest.mark.parametrize("collector", ["Parallel", pytest.param("G1", marks=pytest.mark.longest)])
@pytest.mark.emulated
@in_one_of_three_runs_if_emulated
def test_a_late_attach_is_repaired(jdk, collector):
    for name, found in scores_when_late(jdk, ORIGINAL_FIVE, f"-XX:+Use{collector}GC").items():
        truth = true_share(jdk, WORKLOADS[name], f"-XX:+Use{collector}GC")
        assert found.hot == pytest.approx(truth, abs=10), name
    jplumb("convert", "TwoLoops.jfr", "repaired.jfr")
    samples = main_samples(judge(Path("repaired.jfr")))
    assert 2.3 < share(samples, "hotMajor") / share(samples, "hotMinor") < 3.9


@pytest.mark.longest
@on_jdks(8, 25)
def test_other_shapes_are_repaired_or_marked_after_a_late_attach(jdk):
    for name, found in scores_when_late(jdk, LATER_FOUR, "-XX:+UseParallelGC").items():
        assert found.hot + found.doubtful > WORKLOADS[name].truth - 10, name


@pytest.mark.long
@on_jdks(8, 25, long=(8,))
def test_code_without_records_is_found_and_marked(jdk):
    start = time_of_warming(workload(jdk, "StraightLine", options="", seconds=0.7))
    found = score("StraightLine.jfr", WORKLOADS["StraightLine"], "--from", str(start // 1_000_000))
    assert found.hot > 75 and found.doubtful > 75
    text = jplumb("top", "StraightLine.jfr").stdout
    assert re.search(r"StraightLine.hotDivide  \([\d.]+% is coarse \[1\]\)", text)
    assert "[1] These samples are in code for which the compiler left no records." in text


@on_jdks(8)
def test_scrambled_records_are_found_and_repaired(jdk):
    start = time_of_warming(workload(jdk, "CopyThenAlloc", options=",prevent=no", seconds=0.7))
    window = ["--from", str(start // 1_000_000)]
    assert judge(Path("CopyThenAlloc.jfr")).settings["prevention"] == "off"
    assert score("CopyThenAlloc.jfr", WORKLOADS["CopyThenAlloc"], *window, "--raw").hot < 20
    assert score("CopyThenAlloc.jfr", WORKLOADS["CopyThenAlloc"], *window).hot > 87
    assert jplumb_json("annotate", "CopyThenAlloc.jfr", "hotCopy")["compilations"][0]["basis"] == "scrambled"


@on_jdks(8)
def test_the_users_flags_stand(jdk):
    def settings(number, *flags):
        words = java(jdk, *flags, "Hello", agent=f"start,file={number}.jfr")
        run(*words)
        found = judge(Path(f"{number}.jfr")).settings
        return found["prevention"], found["debugNonSafepoints"]

    assert settings(0) == ("on", "true")
    assert settings(1, "-XX:MaxNodeLimit=90000") == ("user", "true")
    assert settings(2, "-XX:NodeLimitFudgeFactor=3000", *FINE_RECORDS_OFF) == ("user", "false")


def test_without_code_a_doubtful_sample_shows_the_compiled_method(jdk):
    start = time_of_warming(workload(jdk, "SmallLoop", *FINE_RECORDS_OFF, options=",codesize=0", seconds=0.5))
    info = jplumb_json("info", "SmallLoop.jfr")
    assert "jplumb.CompiledCode" not in info["events"] and "jplumb.Bytecode" not in info["events"]
    assert info["unaudited"] == info["marks"]["coarse"] == info["bases"]["records_off"] > 0.5
    found = score("SmallLoop.jfr", WORKLOADS["SmallLoop"], "--from", str(start // 1_000_000))
    assert found.hot < 5 and found.doubtful > 90
    assert "keeps no machine code" in jplumb("annotate", "SmallLoop.jfr", "step", status=1).stderr


@on_jdks(long=(8,), longest=(11, 17, 21, 25))
def test_recompiling_gives_records_to_a_frame_that_never_returns(jdk):
    """The loop in main was compiled while it ran. It must come back to C2, and other code must stay."""
    log = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation", "-XX:LogFile=log"]
    # The service thread discards the code after one or two seconds, and the last samples must come well after.
    with warmed_up(java(jdk, *log, "-XX:+UseParallelGC", "EndlessLoop", 1.5, 4.5)) as pid:
        jplumb("start", "-i", "1ms", "-f", "a.jfr", "--recompile", pid)
        attached = time.time_ns()
    recording = judge(Path("a.jfr"))
    samples = sorted(main_samples(recording, attached))[-500:]
    assert share(samples, "hotChecksum") > 90
    assert Counter(map(innermost_compiler, samples))["JIT compiled"] > 0.95 * len(samples)
    assert recording.settings["prevention"] == ("late" if version_of(jdk) == 8 else "needless")
    text = Path("log").read_text(errors="replace")
    (bystander,) = re.findall(r"<nmethod compile_id='(\d+)'[^>]*level='4'[^>]*EndlessLoop bystander", text)
    assert not re.search(f"<make_not_entrant[^>]* compile_id='{bystander}'", text)


@pytest.mark.long
@on_jdks(8, 25, long=(8,))
def test_a_method_that_is_overridden_takes_no_blame(jdk):
    record_late(workload(jdk, "Overridden", seconds=0.5), "a.jfr")
    rows = {row["name"]: row for row in jplumb_json("top", "-n0", "a.jfr")["methods"]}
    assert "Overridden$Base.work" not in rows
    # A caller that is compiled after the attach has records, and its samples need no doubt.
    right_or_doubted = [
        row["self"] if name.startswith("Overridden$Slow") else sum(row["doubts"].values())
        for name, row in rows.items()
    ]
    assert sum(right_or_doubted) > 0.8 * rows["Overridden.main"]["total"]


@pytest.mark.long
@on_jdks(8)
def test_a_stubs_caller_is_not_exact_where_records_can_be_scrambled(jdk):
    time_of_warming(workload(jdk, "StubCall", options=",prevent=no", seconds=0.5))
    assert jplumb_json("info", "StubCall.jfr")["bases"]["stub_call"] > 0.6


def renumbered_compilations(log):
    """C2's count of nodes only falls when it renumbers them."""
    found = set()
    for task in log.split("<task compile_id='")[1:]:
        counts = [
            int(n) for n in re.findall(r"<phase[^>]* nodes='(\d+)'", task.split("<phase name='matcher'")[0])
        ]
        if counts != sorted(counts):
            found.add(int(task.split("'")[0]))
    return found


def audit_of_javac(jdk):
    """The C2 compilations that were audited, those of them that were condemned, and the compiler's log."""
    agent = f"-agentpath:{LIBRARY}=start,interval=500us,prevent=no,codesize=64m,memlimit=128m,file=a.jfr"
    log = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation", "-XX:LogFile=log"]
    run(*real_program(jdk, "javac", 24, agent, *log), input="")
    found = [
        each for each in jplumb_json("annotate", "-n0", "a.jfr", "*")["compilations"] if each["level"] == 4
    ]
    flagged = {each["compile_id"] for each in found if each["basis"] in ("scrambled", "contradicted")}
    return {each["compile_id"] for each in found}, flagged, Path("log").read_text(errors="replace")


@pytest.mark.longest
@on_jdks(8)
def test_the_audit_agrees_with_the_compilers_log(jdk):
    audited, flagged, log = audit_of_javac(jdk)
    renumbered = renumbered_compilations(log) & audited
    print(f"found {len(flagged & renumbered)} of {len(renumbered)}")
    print(f"flagged {len(flagged - renumbered)} of the other {len(audited - renumbered)}")
    assert len(renumbered) > 30 and len(flagged & renumbered) >= 0.9 * len(renumbered)
    assert len(flagged - renumbered) < 0.01 * len(audited - renumbered)


@pytest.mark.longest
@on_jdks(21, 25)
def test_the_audit_leaves_a_sound_compiler_alone(jdk):
    audited, flagged, _ = audit_of_javac(jdk)
    print(f"flagged {len(flagged)} of {len(audited)}")
    assert len(audited) > 100 and len(flagged) < 0.01 * len(audited)


def callers_of_stubs_in_annotate(path):
    callers = Counter()
    for compilation in jplumb_json("annotate", "-n0", path, "*")["compilations"]:
        for call in compilation["instructions"]:
            if re.search(STUBS, call.get("callee", "")):
                callers[call["frames"][0].split(":")[0].split(".")[-1]] += call["samples_in_call"]
    return callers


@on_jdks(long=(8, 21), longest=(11, 17, 25))
@pytest.mark.parametrize(
    "collector", ["G1", *(pytest.param(name, marks=pytest.mark.longest) for name in ["Serial", "Parallel"])]
)
def test_a_stub_has_its_inlined_caller_in_the_file_itself(jdk, collector):
    """Under G1, JDK 8 itself misplaces one of the two powers, which are no stub calls there.
    `annotate` has only the machine code to go by, and must name the same caller."""
    names, flag = ["StubCall", "OtherStubs"], f"-XX:+Use{collector}GC"
    starts = two_at_a_time(
        lambda name: time_of_warming(workload(jdk, name, flag, options="", seconds=0.7)), names
    )
    for name, start in zip(names, starts, strict=True):
        samples = main_samples(judge(Path(f"{name}.jfr")))
        ever_in_stubs = [s for s in samples if any(re.search(STUBS, f.method) for f in s.frames)]
        in_stubs = [s for s in ever_in_stubs if s.time >= start]
        assert len(in_stubs) > 100 and share(in_stubs, *WORKLOADS[name].hot) > 97, name
        in_the_file = Counter(next(f.method for f in s.frames if f.is_java) for s in ever_in_stubs)
        listed = callers_of_stubs_in_annotate(f"{name}.jfr")
        assert listed.total() > 100 and (listed - in_the_file).total() < 0.02 * listed.total(), name
