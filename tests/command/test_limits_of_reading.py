"""What a window, the JDK's settings or a lack of memory leave out is cut off exactly, or is said."""

import json
import os
import resource
from pathlib import Path

import pytest

from harness import jplumb, jplumb_json
from synthetic import write_events

MS, SECOND = 10**6, 10**9
WORK = {"stackTrace": "app/Main.main;app/Main.work", "eventThread": "main"}


@pytest.mark.parametrize(
    "kind, event", [("--lock", "JavaMonitorEnter"), ("--io", "SocketRead"), ("--pinned", "VirtualThreadPinned")]
)
def test_a_wait_counts_with_its_part_in_the_window(kind, event):
    write_events("a.jfr", [(f"jdk.{event}", WORK | {"startTime": SECOND, "duration": 4 * SECOND})], 10 * SECOND)
    for window, seconds in [("--to 2s", 1), ("--from 2s --to 4s", 2), ("--from 2s", 3), ("--from 500ms", 4)]:
        assert jplumb_json("top", kind, *window.split(), "a.jfr")["total"] == seconds * SECOND
    assert "the filters leave none" in jplumb("top", kind, "--from", "6s", "a.jfr", status=1).stderr


@pytest.mark.parametrize(
    "event, name, value, said",
    [
        ("SocketRead", "threshold", "20 ms", "The JDK left out those that took under 20 ms."),
        ("SocketRead", "throttle", "100/s", "The JDK limited their rate"),
        ("JavaExceptionThrow", "throttle", "100/s", "The JDK limited their rate"),
        ("SocketRead", "throttle", "off", None),
        ("SocketRead", "threshold", "0 ns", None),
        ("ObjectAllocationSample", "throttle", "150/s", None),
    ],
)
def test_a_table_says_what_the_jdk_left_out(event, name, value, said):
    first_event_id = 108
    events = [(f"jdk.{event}", WORK | {"duration": 30 * MS, "weight": 100})]
    write_events(
        "a.jfr", [*events, ("jdk.ActiveSetting", {"id": first_event_id, "name": name, "value": value})]
    )
    table = jplumb("top", "a.jfr").stdout
    assert said in table if said else "The JDK l" not in table


def test_a_page_is_written_though_no_thread_was_late():
    write_events("a.jfr", [("jdk.ExecutionSample", WORK)])
    assert "the page shows all the samples" in jplumb("convert", "--ttsp", "a.jfr", "a.html").stderr
    assert "app.Main.work" in Path("a.html").read_text()


def capped(megabytes, limit=resource.RLIMIT_DATA):
    return lambda: resource.setrlimit(limit, (megabytes << 20, megabytes << 20))


SPAN, CALL = ("jplumb.Span", {"name": "GET /"}), ("jdk.MethodTrace", WORK | {"method": "app/Main.serve"})


def write_spans(thousands, kind=SPAN):
    event, fields = kind[0], kind[1] | {"duration": MS, "eventThread": "main"}
    events = [(event, fields | {"startTime": 1 + i * MS}) for i in range(1000)]
    write_events("one.jfr", [*events, ("jdk.ExecutionSample", WORK)])
    Path("a.jfr").write_bytes(thousands * Path("one.jfr").read_bytes())


@pytest.mark.parametrize("words, megabytes", [("slow a.jfr", 80), ("convert a.jfr a.html", 128)])
def test_requests_that_fit_in_the_memory_are_all_kept(words, megabytes):
    write_spans(thousands=400)  # 32 MB in memory
    assert "memory allows" not in jplumb(*words.split(), preexec_fn=capped(megabytes)).stderr


@pytest.mark.long
@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
@pytest.mark.parametrize("words", ["slow a.jfr", "explain a.jfr"])
def test_requests_never_make_the_memory_run_out(words, limit):
    write_spans(thousands=1000)
    for megabytes in 80, 100, 120:
        assert "memory allows only" in jplumb(*words.split(), preexec_fn=capped(megabytes, limit)).stderr


@pytest.mark.long
def test_traced_calls_never_make_the_memory_run_out():
    write_spans(thousands=2000, kind=CALL)
    for megabytes in 160, 192, 224:
        assert "memory allows only" in jplumb("slow", "a.jfr", preexec_fn=capped(megabytes)).stderr


@pytest.mark.parametrize("words", ["slow a.jfr", "convert a.jfr a.html"])
def test_a_few_requests_are_kept_in_very_little_memory(words):
    write_spans(thousands=1)
    assert "memory allows" not in jplumb(*words.split(), preexec_fn=capped(24)).stderr


@pytest.mark.parametrize("megabytes", [10, 16, 22, 34])
def test_many_threads_read_what_one_can_in_the_same_memory(megabytes):
    write_spans(thousands=300)
    one, many = (
        jplumb("slow", "a.jfr", env=os.environ | {"JPLUMB_THREADS": threads}, preexec_fn=capped(megabytes))
        for threads in ("1", "16")
    )
    assert "memory allows only" in one.stderr and (many.stdout, many.stderr) == (one.stdout, one.stderr)


def test_a_census_counts_once_though_several_files_have_it():
    kept = WORK | {"objectClass": "[B", "allocationSize": 1 << 20}
    events = []
    for second in range(1, 9):
        time = {"startTime": second * SECOND}
        events += [("profiler.LiveObject", kept | time)] * 40 * second
        events += [("jplumb.Census", time | {"objects": 40 * second})]
    write_events("a.jfr", events, 10 * SECOND)
    for files in ["a.jfr"], ["a.jfr", "a.jfr"]:
        assert jplumb_json("top", "--live", *files)["censuses"] == 8


@pytest.mark.long
def test_requests_beyond_the_memory_are_left_out_with_a_warning():
    write_spans(thousands=2000)
    result = jplumb("convert", "a.jfr", "a.html", preexec_fn=capped(128, resource.RLIMIT_AS))
    assert "memory allows only the requests" in result.stderr and "GET /" in Path("a.html").read_text()
    assert jplumb_json("slow", "a.jfr")["requests"][0]["count"] == 2_000_000


@pytest.mark.long
def test_a_window_finds_the_requests_that_memory_left_out():
    samples = [
        (
            "jdk.ExecutionSample",
            {"sampledThread": "main", "stackTrace": WORK["stackTrace"], "startTime": 1 + i * 400_000},
        )
        for i in range(150_000)
    ]
    span = {"startTime": 55 * SECOND, "duration": 4 * SECOND, "name": "job", "eventThread": "main"}
    setting = ("jdk.ActiveSetting", {"id": 0, "name": "event", "value": "cpu"})
    write_events("a.jfr", [setting, *samples, ("jplumb.Span", span)], 60 * SECOND)
    assert "memory allows only" in jplumb("slow", "a.jfr", preexec_fn=capped(32)).stderr
    window = jplumb("slow", "--from", "58s", "--json", "a.jfr", preexec_fn=capped(32))
    request = json.loads(window.stdout)["requests"][0]
    assert not window.stderr and request["samples"] == 10_000


@pytest.mark.parametrize("pattern", ["a" + 26 * "+", ")" + 26 * "+", "((a{99}){99}){999}", "a{9000}"])
def test_a_pattern_that_would_fill_the_memory_is_refused(pattern):
    Path("stacks").write_text("a.B.c 1\n")
    assert "repeats too much" in jplumb("top", "-X", pattern, "stacks", status=1).stderr
    assert "repeats too much" in jplumb("top", "--mine", pattern, "stacks").stderr


def test_diff_counts_every_span_in_little_memory():
    write_spans(thousands=300)
    limited = jplumb("diff", "--json", "a.jfr", "one.jfr", preexec_fn=capped(48)).stdout
    assert "300000" in limited and json.loads(limited) == jplumb_json("diff", "a.jfr", "one.jfr")
