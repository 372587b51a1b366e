"""Filters and formats, judged by the JDK's reader and by pprof's and OpenTelemetry's own."""

import datetime
from collections import Counter
from pathlib import Path

import pytest

from conditions import decoded, on_jdks
from harness import MILLISECOND, java, jplumb, jplumb_json, judge, judge_all, run, running

HOSTILE = "</script><b>;\n\x1b[31m😀"


def stacks(*words):
    lines = jplumb("convert", *words, "-").stdout.splitlines()
    return Counter({tuple(line.rsplit(" ", 1)[0].split(";")): int(line.rsplit(" ", 1)[1]) for line in lines})


def test_collapsed_stacks_and_top_agree_with_the_jdk(recording):
    samples = judge(recording).of("main")
    truth = Counter(
        tuple(frame.method for frame in reversed(s.frames))
        for s in samples
        if s.frames[-1].name == "Mix.main" and s.frames[0].name == "Mix.first"
    )
    assert stacks(recording)["Mix.main", "Mix.first"] == truth["main", "first"] > 100
    assert (
        stacks("--reverse", "--total", recording)["Mix.first", "Mix.main"]
        == truth["main", "first"] * MILLISECOND
    )
    methods = {method["name"]: method for method in jplumb_json("top", "-t", "-n0", recording)["methods"]}
    assert methods["Mix.main"]["total_samples"] == sum(
        "Mix.main" in [frame.name for frame in s.frames] for s in samples
    )
    assert methods["Mix.main"]["thread"].startswith("main tid=")


def test_names_are_respelt_and_matched():
    Path("in").write_text(
        "a/b/C$$Lambda$12/0x0007f.run;java/util/Map.get 1\n"
        "a/b/C$$Lambda/0x0008a.run;java/util/Map.get 2\na/b/C.other;malloc 4\n"
    )
    assert stacks("--norm", "--simple", "in") == {("C$$Lambda.run", "Map.get"): 3, ("C.other", "malloc"): 4}
    assert ("a.b.C$$Lambda/0x0008a.run", "java.util.Map.get") in stacks("--dot", "in")
    for pattern in ["*Map*", "java/util/*", "java.util.Map.get", r".*\.(get|put)", r".*Lambda.*\d.*"]:
        assert stacks("-I", pattern, "in").total() == 3 and stacks("-X", pattern, "in").total() == 4
    assert stacks("-I", "malloc", "-I", "*get", "-X", "*$12*", "in").total() == 6
    assert "the filters leave none" in jplumb("top", "-I", "Map", "in", status=1).stderr


def test_a_missing_kind_lists_those_there_are(recording, jdk_recording):
    assert "no alloc samples; it has cpu" in jplumb("convert", "--alloc", recording, "a.html", status=1).stderr
    assert not Path("a.html").exists()
    assert "using the cpu samples" in jplumb("top", jdk_recording).stderr


def test_mixed_writers_and_clocks_are_cut_and_merged(recording, jdk_recording):
    Path("mixed.jfr").write_bytes(jdk_recording.read_bytes() + recording.read_bytes())
    truth = [sample for each in judge_all([recording, jdk_recording]) for sample in each.samples]
    info = jplumb_json("info", "mixed.jfr")
    times = sorted(sample.time for sample in truth)
    start, end = times[len(times) // 100] // MILLISECOND, times[-len(times) // 100] // MILLISECOND
    inside = sum(start * MILLISECOND <= time <= end * MILLISECOND for time in times)
    iso = datetime.datetime.fromtimestamp(end / 1000, datetime.UTC).isoformat(timespec="milliseconds")
    for bounds in [[start, end], [f"{start * MILLISECOND - info['start_ns']}ns", iso]]:
        assert stacks("--from", bounds[0], "--to", bounds[1], "mixed.jfr").total() == inside
    assert stacks("--from", "-100000s", "mixed.jfr").total() == len(truth)
    assert "leave nothing" in jplumb("top", "--from", "1d", "mixed.jfr", status=1).stderr

    jplumb("convert", recording, jdk_recording, recording, "merged.jfr")
    jplumb("convert", "--from", start, "--to", end, "mixed.jfr", "cut.jfr")
    merged, cut, again = judge_all(["merged.jfr", "cut.jfr", recording])
    assert len(cut.samples) == inside
    for ours, theirs in zip(sorted(merged.samples), sorted(truth + again.samples), strict=True):
        assert ours[1:] == theirs[1:] and abs(ours.time - theirs.time) < 1000


@on_jdks(25)
def test_traced_calls_and_latency(jdk):
    recorder = "-XX:StartFlightRecording=settings=profile,method-trace=Mix::allocateAndContend,filename=a.jfr"
    run(*java(jdk, recorder, "-Devents=true", "Mix", 1.5))
    assert stacks("--trace", "a.jfr") == {("Mix.main", "Mix.allocateAndContend"): 1}
    within = stacks("--alloc", "--latency", "100", "a.jfr")
    assert (
        sum(count for stack, count in within.items() if "Mix.allocateAndContend" in stack)
        >= 0.9 * within.total()
    )
    assert "no span or traced call" in jplumb("top", "--latency", "1h", "a.jfr", status=1).stderr


@pytest.mark.parametrize(
    "kind,total_type",
    [("--cpu", "cpu/nanoseconds"), ("--alloc", "alloc_space/bytes"), ("--lock", "delay/nanoseconds")],
)
def test_pprof_and_otlp_give_the_same_totals(jdk_recording, kind, total_type):
    expected = [stacks("--dot", kind, jdk_recording), stacks("--dot", "--total", kind, jdk_recording)]
    jplumb("convert", kind, jdk_recording, "a.pb.gz")
    jplumb("convert", kind, "--total", jdk_recording, "a.otlp")
    assert Path("a.pb.gz").read_bytes()[:2] == b"\x1f\x8b"
    pprof, otlp = decoded("pprof", "a.pb.gz"), decoded("otlp", "a.otlp")
    assert pprof["types"][1] == otlp["types"][0] == total_type
    for profile, column, truth in [(pprof, 0, expected[0]), (pprof, 1, expected[1]), (otlp, 0, expected[1])]:
        found = Counter()
        for sample in profile["samples"]:
            found[tuple(reversed(sample["frames"]))] += sample["values"][column]
        assert found == truth


def test_otlp_counts_cpu_samples_with_their_period(recording):
    jplumb("convert", recording, "a.otlp")
    otlp = decoded("otlp", "a.otlp")
    assert (otlp["types"], otlp["period"]) == (["samples/count"], MILLISECOND)
    assert sum(sample["values"][0] for sample in otlp["samples"]) == stacks(recording).total()


def test_otlp_gives_nanoseconds_where_intervals_differ(jdk, recording):
    run(*java(jdk, "Mix", 0.4, agent="start,interval=10ms,file=coarse.jfr"))
    jplumb("convert", recording, "coarse.jfr", "a.otlp")
    otlp, found = decoded("otlp", "a.otlp"), Counter()
    for sample in otlp["samples"]:
        found[tuple(reversed(sample["frames"]))] += sample["values"][0]
    assert otlp["types"] == ["cpu/nanoseconds"] and found == stacks("--dot", "--total", recording, "coarse.jfr")


def test_hostile_names_stay_text(jdk, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    with running(java(jdk, f"-Dname={HOSTILE}", "Busy", agent="start,interval=1ms,file=a.jfr")) as jvm:
        jvm.wait_for_samples(300)
        jvm.finish()
    assert jplumb_json("top", "-t", "a.jfr")["methods"][0]["thread"].startswith(HOSTILE)
    assert HOSTILE in [thread["name"] for thread in jplumb_json("info", "a.jfr")["threads"]]
    for words in [("top", "-t"), ("info",), ("convert", "-t", "-o", "traces", "a.jfr")]:
        assert r"</script><b>;\x0a\x1b[31m😀" in jplumb(*words, "-" if "-o" in words else "a.jfr").stdout
    assert stacks("-t", "a.jfr").most_common(1)[0][0][0].startswith(r"[</script><b>\x3b\x0a\x1b[31m😀 tid=")
    for form, name in [("pprof", "a.pb.gz"), ("otlp", "a.otlp")]:
        jplumb("convert", "-t", "a.jfr", name)
        assert HOSTILE in {sample["thread"] for sample in decoded(form, name)["samples"]}


def test_a_failed_write_is_an_error(recording):
    assert "No space left" in jplumb("convert", "-o", "collapsed", recording, "/dev/full", status=1).stderr
