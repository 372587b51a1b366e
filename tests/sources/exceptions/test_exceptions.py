"""Exceptions: exact while they are few, within 10% in a storm, from any writer, and in every output."""

from collections import Counter
from pathlib import Path

import pytest

from back_end import push, sum_of
from conditions import decoded, on_jdks
from harness import (
    counted_by_mission_control,
    java,
    jplumb,
    jplumb_json,
    judge,
    printed_numbers,
    run,
    running,
    usual_jdk,
    version_of,
)

THROW, SKIPPED = "jdk.JavaExceptionThrow", "jplumb.SkippedExceptions"

# What one round of `each` creates, and where.
SITES = [
    ("Throwers.checked", "Throwers$Plain"),
    ("Throwers.error", "java.lang.AssertionError"),
    ("Throwers$Fussy.<init>", "java.lang.IllegalArgumentException"),
    ("Throwers$Fussy.<init>", "java.lang.IllegalStateException"),
    ("Throwers.implicit", "java.lang.NullPointerException"),
    ("Throwers.rethrown", "java.lang.UnsupportedOperationException"),
]


def by_site(*words):
    """The workload's own exceptions, by the method that created them and their class."""
    counts = Counter()
    for line in jplumb("convert", "--exceptions", "--dot", *words, "-").stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        if "Throwers.survive;" in stack:
            counts[tuple(stack.split(";")[-2:])] += int(count)
    return counts


@pytest.fixture(scope="module")
def storm(tmp_path_factory):
    path = tmp_path_factory.mktemp("storm") / "storm.jfr"
    words = java(usual_jdk(), "Throwers", "storm", 6000, 0, agent=f"start,event=cpu,exceptions,file={path}")
    return path, printed_numbers(run(*words).stdout)


@on_jdks(long=(11, 17, 21))
@pytest.mark.emulated
def test_each_is_counted_once_with_its_class_and_stack(jdk):
    checks = ["-Xcheck:jni", "-Xverify:all"] if version_of(jdk) >= 25 else []
    result = run(*java(jdk, *checks, "Throwers", "each", 100, agent="start,exceptions,file=a.jfr"))
    assert by_site("a.jfr") == dict.fromkeys(SITES, 100) and "WARNING" not in result.stdout
    theirs = [each for each in judge(Path("a.jfr")).others if each.event == THROW]
    plain = [each for each in theirs if each.detail == "Throwers$Plain"]
    assert len(plain) == 100 and {each.thread for each in plain} == {"main"}
    assert [frame.name for frame in plain[0].frames[:5]] == [
        "java.lang.Throwable.<init>",
        "java.lang.Exception.<init>",
        "Throwers$Plain.<init>",
        "Throwers$Plain.<init>",
        "Throwers.checked",
    ]
    assert b"made by another constructor" not in Path("a.jfr").read_bytes()


def check_storm(path, truth, most_recorded):
    found, ledger = by_site(path), jplumb_json("info", path)["exceptions"]
    for site in ("often", "seldom"):
        assert found[f"Throwers.{site}", "Throwers$Stackless"] == pytest.approx(truth[site], rel=0.1)
    assert ledger["offered"] == pytest.approx(sum(truth.values()), abs=100) and truth["often"] > 100_000
    # 2,000 a second, or twice that with shallow stacks, and 1,000 for each doubling of the weights.
    assert ledger["offered"] - ledger["thinned"] < most_recorded
    assert ledger["lost_events"] < 0.001 * ledger["offered"]
    return found, ledger


@pytest.mark.long
def test_a_storm_is_sampled_and_hides_no_other_class(storm):
    path, truth = storm
    found, ledger = check_storm(path, truth, 30_000)
    assert found["Throwers.checked", "Throwers$Plain"] == truth["rare"]
    theirs = judge(path)
    assert theirs.events[THROW] + theirs.weights[SKIPPED] == ledger["recorded_events"]
    top = jplumb_json("top", "--exceptions", path)
    assert (top["samples"], top["total"]) == (theirs.events[THROW], ledger["recorded_events"])


@pytest.mark.long
@on_jdks(longest=(8, 11, 17, 21))
def test_a_storm_with_deep_stacks_after_an_attach(jdk):
    with running(java(jdk, "Throwers")) as jvm:
        jvm.tell("storm 500 120")
        jplumb("start", "--exceptions", "-f", "a.jfr", jvm.pid)
        truth = printed_numbers(jvm.tell("storm 5000 120"))
        jplumb("stop", jvm.pid)
    check_storm("a.jfr", truth, 25_000)


@on_jdks(8, 25, long=(8,))
def test_they_can_be_added_and_stopped_and_resumed(jdk):
    with running(java(jdk, "Throwers", agent="start,file=a.jfr")) as jvm:
        assert "exceptions" in jplumb("list", jvm.pid).stdout
        for command, rounds in [(["start", "-e", "exceptions"], 1), (["stop"], 10), (["resume"], 100)]:
            jplumb(*command, jvm.pid)
            jvm.tell(f"each {rounds}")
        jplumb("stop", jvm.pid)
        jplumb("start", "-f", "b.jfr", jvm.pid)
        jvm.tell("each 5")
        jvm.finish()
    assert by_site("a.jfr") == dict.fromkeys(SITES, 101) and THROW not in judge(Path("b.jfr")).events
    assert "takes no 'interval'" in jplumb("run", "-e", "exceptions", "-i", "5ms", "true", status=None).stderr


@pytest.mark.long
@on_jdks(longest=(11, 17))
def test_the_jdks_own_events_give_the_same_counts(jdk):
    settings = f"""<configuration version="2.0"><event name="{THROW}"><setting name="enabled">true</setting>
        <setting name="stackTrace">true</setting><setting name="throttle">off</setting></event>
        </configuration>"""
    Path("throws.jfc").write_text(settings)
    run(*java(jdk, "-XX:StartFlightRecording=settings=throws.jfc,filename=a.jfr", "Throwers", "each", 100))
    assert by_site("a.jfr") == dict.fromkeys(SITES, 100)


@pytest.mark.long
@on_jdks(11, 17, 21, 25, longest=(11, 21))
def test_jfrsync_and_tracing_the_constructors_double_nothing(jdk):
    options = f"start,exceptions,jfrsync=profile+{THROW},trace=java.lang.Throwable.<init>,file=a.jfr"
    run(*java(jdk, "Throwers", "each", 50, agent=options))
    assert by_site("a.jfr") == dict.fromkeys(SITES, 50)
    assert jplumb_json("top", "--trace", "-I", "Throwers.survive", "a.jfr")["samples"] == 50 * len(SITES)


@pytest.mark.long
@on_jdks(longest=(11, 21))
def test_the_jdks_recorder_does_not_keep_throwable_from_being_rewritten_again(jdk):
    """Before JDK 20, a class that another agent has changed is left alone. That holds for traced ones too."""
    with running(java(jdk, "Throwers")) as jvm:
        for name, more in [("a.jfr", []), ("b.jfr", ["--jfrsync"]), ("c.jfr", [])]:
            words = ["--exceptions", *more, "--trace", "java.lang.Error.<init>", "-f", name]
            assert "skipped" not in jplumb("start", *words, jvm.pid).stderr
            jvm.tell("each 20")
            jplumb("stop", jvm.pid)
            assert by_site(name) == dict.fromkeys(SITES, 20)
            assert jplumb_json("top", "--trace", "-I", "Throwers.survive", name)["samples"] == 20


@pytest.mark.long
def test_very_deep_stacks_are_sampled_more_sparsely(jdk):
    result = run(*java(jdk, "Throwers", "storm", 3000, 1500, agent="start,exceptions,file=a.jfr"))
    ledger, truth = jplumb_json("info", "a.jfr")["exceptions"], printed_numbers(result.stdout)
    assert ledger["offered"] - ledger["thinned"] < 4000
    assert ledger["recorded_events"] == pytest.approx(sum(truth.values()), rel=0.25)


@pytest.mark.long
@on_jdks(8, 25)
def test_reused_exceptions_get_a_warning_that_names_the_cure(jdk):
    flag, options = "-XX:-OmitStackTraceInFastThrow", "start,exceptions,file=a.jfr"
    assert flag in run(*java(jdk, "Throwers", "implicit", 200_000, agent=options)).stderr
    assert flag not in run(*java(jdk, flag, "Throwers", "implicit", 200_000, agent=f"{options},force")).stderr
    assert by_site("a.jfr").total() == pytest.approx(200_000, rel=0.1)


@pytest.mark.long
@on_jdks(8, 25)
def test_a_nearly_full_stack_does_no_harm(jdk):
    result = run(*java(jdk, "-Xss256k", "Throwers", "brink", 20, agent="start,exceptions,file=a.jfr"))
    assert result.stdout == "foreign=0\n" and jplumb_json("info", "a.jfr")["exceptions"]["offered"] > 20_000


@pytest.mark.long
def test_every_output_has_the_true_counts(storm, server):
    path, _ = storm
    total = jplumb_json("top", "--exceptions", path)["total"]
    for form, name, column in [("pprof", "a.pb.gz", 1), ("otlp", "a.otlp", 0)]:
        jplumb("convert", "--exceptions", path, name)
        profile = decoded(form, name)
        assert profile["types"][column] == "exceptions/count"
        assert sum(sample["values"][column] for sample in profile["samples"]) == total
    for form in ("flat", "traces", "tree"):
        assert "Throwers.seldom" in jplumb("convert", "--exceptions", "-o", form, path, "-").stdout
    jplumb("convert", path, "copy.jfr")
    assert by_site("copy.jfr") == by_site(path)
    assert jplumb_json("diff", "--exceptions", path, "copy.jfr")["unit"].startswith("exceptions")
    push("--to", server.url, "--statedir", ".", path)
    assert sum_of(post for post in server.posts if post.decoded()["types"] == ["exceptions/count"]) == total


@pytest.mark.long
def test_mission_control_reads_the_standard_event(storm):
    """It leaves out the errors by which the JDK links a lambda."""
    path, _ = storm
    kept = [e for e in judge(path).others if e.event == THROW and e.detail != "java/lang/NoSuchMethodError"]
    assert counted_by_mission_control(path, THROW) == [len(kept)]
