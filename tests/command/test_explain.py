"""`explain` on small programs with one fault each, and how `run` and -d end."""

import os
import re
import textwrap
from pathlib import Path

import pytest

from conditions import on_jdks
from findings import blamed, explained, missed, problems, warnings_of_mission_control
from harness import BUILD, ROOT, java, jplumb, jplumb_json, run, running

CORPUS = Path(os.environ.get("JPLUMB_CORPUS", "/nonexistent")).resolve()
PATTERNS = {
    "backtrack": "regex",
    "compileEachTime": "regex",
    "logEachItem": "logging",
    "box": "boxing",
    "lookUp": "reflection",
    "format": "formatting",
    "search": "linear_search",
    "parse": "exceptions",
    "compute": "hot_spot",
}
WAITERS = "holdMonitor+holdLock+borrow+limit"
WAITS = f"{WAITERS}+{WAITERS}+takeForwards+takeBackwards+askSlowServer+pin+awaitJob"
WAITS_FOUND = {
    ("deadlock", "Faults.take"),
    ("lock_contention", "Faults.holdMonitor"),
    ("lock_contention", "Faults.holdLock"),
    ("pool_exhausted", "Faults.borrow"),
    ("pinning", "Faults.sleepPinned"),
}


def recorded(jdk, options, *words):
    run(*java(jdk, *words, agent=f"start,{options},file=a.jfr"))
    return explained("a.jfr")


def finding_of(result, rule):
    return next(each for each in result["findings"] if each["rule"] == rule)


@pytest.mark.long
def test_costly_patterns_are_blamed_on_their_callers(jdk):
    result = recorded(jdk, "interval=1ms,alloc=64k", "Faults", "cpu", 0.4, *PATTERNS, "compute")
    assert blamed(result) >= {(rule, f"Faults.{method}") for method, rule in PATTERNS.items()}
    assert {each["name"] for each in result["hot_methods"]} >= {f"Faults.{method}" for method in PATTERNS}


@pytest.mark.long
@pytest.mark.only_jdks(21, 23)
@on_jdks(21)
def test_each_kind_of_wait_is_told_from_the_others(jdk):
    result = recorded(jdk, "all", "Faults", "wall", 3, f"{WAITS}+fillPool+writeEachByte")
    assert blamed(result, "problem") == WAITS_FOUND
    assert blamed(result, "hint") >= {
        ("pool_exhausted", "Faults.limit"),
        ("thread_pool_exhausted", "Faults.work"),
        ("slow_io", "Faults.askSlowServer"),
        ("slow_io", "Faults.writeEachByte"),
    }
    assert "holder was mostly in Faults.hold" in str(finding_of(result, "lock_contention")["evidence"])
    text = jplumb("explain", "a.jfr").stdout
    assert text.count("\nPROBLEM ") == len(WAITS_FOUND) and max(map(len, text.splitlines())) <= 110
    assert jplumb("explain", "-n", 1, "a.jfr").stdout.count("\nPROBLEM ") == 1


@pytest.mark.long
@pytest.mark.only_jdks(21, 23)
@on_jdks(21)
def test_the_same_waits_in_a_recording_by_the_jdk(jdk):
    recorder = "-XX:StartFlightRecording=settings=profile,jdk.ThreadDump#period=1s,filename=a.jfr"
    run(*java(jdk, recorder, "Faults", "wall", 3, f"{WAITS}+collect"))
    result = explained("a.jfr")
    assert blamed(result) >= WAITS_FOUND | {
        ("slow_io", "Faults.askSlowServer"),
        ("explicit_gc", "Faults.collect"),
    }
    assert result["trust"]["level"] != "high"


@pytest.mark.long
@pytest.mark.parametrize(
    "options, words, rule, method",
    [
        ("event=cpu", "-XX:+UseParallelGC Faults wall 3 spinLong+dumpThreads", "late_safepoint", "spin"),
        ("all", "-Xmx64m -XX:+UseSerialGC Faults wall 3 churn", "gc", "churn"),
        ("live", "-Xmn16m Faults wall 3 leak", "heap_leak", "leak"),
        ("event=cpu", "-Xint Faults cpu 1.5 compute", "jit", "compute"),
        ("wall=5ms", "-XX:+UseSerialGC Faults wall 2.5 collect+collect", "explicit_gc", "collect"),
        ("exceptions", "Faults cpu 0.3 parse", "exceptions", "parse"),
    ],
)
def test_a_fault_of_the_jvm_is_the_first_problem(jdk, options, words, rule, method):
    first = recorded(jdk, options, *words.split())["findings"][0]
    assert (first["severity"], first["rule"], first["method"]) == ("problem", rule, f"Faults.{method}")
    assert first["cost_ns"] + first["cost_bytes"] > 0


@pytest.mark.long
def test_dead_objects_in_the_old_generation_are_no_problem(jdk):
    flags = ["-XX:+UseSerialGC", "-Xms2g", "-Xmn64m", "-XX:MaxTenuringThreshold=0"]
    result = recorded(jdk, "live", *flags, "Faults", "wall", 5, "cache")
    assert "heap_leak" not in {each["rule"] for each in problems(result)}
    assert jplumb_json("top", "--live", "a.jfr")["total"] > 40 << 20


@pytest.mark.long
@on_jdks(25)
def test_the_newest_recorder_thins_exceptions_and_trims_the_stacks_of_sockets(jdk):
    recorder = "-XX:StartFlightRecording=settings=profile,filename=a.jfr"
    run(*java(jdk, recorder, "Faults", "wall", 3, "parse+askSlowServer"))
    result = explained("a.jfr")
    assert ("exceptions", "Faults.parse") in blamed(result, "problem")
    assert ("slow_io", "Faults.askSlowServer") in blamed(result)


def test_what_was_not_recorded_is_not_called_fine(recording):
    result = explained(recording)
    unjudged = {each["topic"]: each["reason"] for each in result["not_judged"]}
    assert "--lock" in unjudged["Lock contention"] and "--live" in unjudged["Heap leaks"]
    fine = {rule for rule, _ in blamed(result, "fine")}
    assert not fine & {"lock_contention", "heap_leak", "native_leak", "allocation", "slow_route", "deadlock"}
    assert "of the process's CPU time" in result["trust"]["notes"][0]


def test_collapsed_stacks_have_shares_and_their_names_stay_text():
    name = "app/Main.\x1b[2Jcheck"
    Path("stacks").write_text(
        f"app/Main.main;{name};java/util/regex/Matcher.find 700\n[truncated];java/util/HashMap.get 300\n"
    )
    result = explained("stacks")
    (problem,) = problems(result)
    assert (problem["rule"], problem["method"]) == ("regex", "app.Main.\x1b[2Jcheck")
    assert (problem["cost"], problem["cost_ns"]) == ("70% of the samples", 0)
    assert any(note.startswith("30% of the stacks") for note in result["trust"]["notes"])
    assert "\x1b" not in jplumb("explain", "stacks").stdout


def test_run_and_a_timed_recording_end_with_the_findings(jdk):
    ending = re.compile(r"HINT +Faults.compute takes.*Your hottest methods[^\n]*\n[^\n]*Faults.compute\n", re.S)
    launched = jplumb("run", "-i", "2ms", "-f", "a.jfr", "--", *java(jdk, "Faults", "cpu", 0.3, "compute"))
    assert ending.search(launched.stderr) and "Self" not in launched.stderr and not launched.stdout
    with running(java(jdk, "Busy")) as jvm:
        printed = jplumb("-d", "0.3", "-i", "1ms", jvm.pid)
        saved = jplumb("-d", "0.3", "-i", "1ms", "-f", "b.html", jvm.pid)
        quiet = jplumb("-d", "0.1", "--quiet", "-f", "b.jfr", jvm.pid)
    assert re.search("Self.*no problem found.*Your hottest methods", printed.stdout, re.S)
    assert "Your hottest methods" in saved.stderr and not saved.stdout
    assert "problem" not in quiet.stderr + quiet.stdout


@pytest.mark.long
@pytest.mark.parametrize("folder", [CORPUS] if CORPUS.exists() else [])
def test_mission_control_warns_of_nothing_more_in_the_public_recordings(folder):
    paths = sorted(map(str, folder.glob("*.jfr*")))
    warnings = warnings_of_mission_control(*paths)
    assert sum(map(len, warnings.values())) >= 15
    assert {path: lacking for path in paths if (lacking := missed(warnings[path], explained(path)))} == {}


@pytest.mark.long
def test_the_manuals_example_runs_as_written(jdk):
    section = (ROOT / "docs/getting-started.md").read_text().split("\n## ")[1]
    Path("Orders.java").write_text(textwrap.dedent(re.search(r"    import.*?\n    }\n", section, re.S)[0]))
    commands = " && ".join(re.findall(r"^    \$ (.*)", section, re.M))
    done = run("sh", "-c", f"PATH='{BUILD}/bin:{jdk}/bin':$PATH; {commands}")
    assert "CPU time goes to searching lists from end to end in Orders.accept" in done.stderr
    assert "Orders.accept:8, in java.util.ArrayList.contains" in done.stdout
    assert re.search(r"-\d+%\* +Orders.accept\n", done.stdout)
