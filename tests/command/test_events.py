"""`jplumb events`, `--source`, and the kinds that only the JDK records."""

import csv
import gzip
import io
import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import COMMAND, MILLISECOND, java, jplumb, jplumb_json, run, running, usual_jdk
from synthetic import write_recording

IO = ["SocketRead", "SocketWrite", "FileRead", "FileWrite", "FileForce"]
TEXTS = ["=1+1", " @SUM(A1)", "-2", 'a,"b"\r\nc;d', "\x1b[31m\x9b\u202e", "café 😀", "", None]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    run(*java(usual_jdk(), "-XX:TieredStopAtLevel=1", "EveryEvent", "own.jfr", "own"), cwd=folder)
    return folder / "own.jfr"


def events(*words, **options):
    return [json.loads(line) for line in jplumb("events", "--json", *words, **options).stdout.split("\n")[:-1]]


def csv_rows(*words):
    text = jplumb("events", "--csv", *words, errors=None).stdout.decode()
    assert text.endswith("\r\n")
    return list(csv.reader(io.StringIO(text, newline=""), strict=True))


def total_duration(path, *types):
    return sum(event["duration"] for event in events(path, ",".join(types)))


def test_the_types_are_listed(own, recording):
    assert re.search(r"^ +8  shop\.Order +yes +An Order$", jplumb("events", own).stdout, re.M)
    listed = events(recording)
    assert {each["eventType"]: each["count"] for each in listed} == jplumb_json("info", recording)["events"]
    assert [each["count"] for each in listed] == sorted((each["count"] for each in listed), reverse=True)
    has_stacks = {each["eventType"] for each in listed if each["stacks"]}
    assert "jdk.ExecutionSample" in has_stacks and "jplumb.Ledger" not in has_stacks
    assert ["8", "shop.Order", "true", "An Order"] in csv_rows(own)


def test_json_has_every_field(own):
    orders = events(own, "shop.Order")
    assert [order["text"] for order in orders] == TEXTS
    expected = dict(
        tiny=-3, small=-300, number=-1, large=1 - 2**63, unsigned=2**32 - 1, letter="ß", isPaid=True
    )
    expected |= dict(share=0.1, price=-1e-7 / 3, unknown=None, owner=None, patience=1500 * MILLISECOND)
    expected |= dict(due="1969-12-31T23:59:59.999000000Z", eventType="shop.Order")
    assert {key: orders[1][key] for key in expected} == expected
    methods = [frame["method"]["name"] for frame in orders[0]["stackTrace"]["frames"]]
    assert methods == ["order", "slowOrder", "work", "main"]
    assert len(events(own, "shop.Order", "--depth", 2)[0]["stackTrace"]["frames"]) == 2
    assert events(own, "archive.Click")[0]["page"] == "x" * 100_000


def test_csv_is_quoted_and_has_no_formula(own):
    heading, *rows = csv_rows(own, "shop.Order")
    orders = [dict(zip(heading, row, strict=True)) for row in rows]
    safe = ["'=1+1", "' @SUM(A1)", "'-2", TEXTS[3], r"\x1b[31m\x9b\u202e", TEXTS[5], "", ""]
    assert [order["text"] for order in orders] == safe
    assert [orders[2][key] for key in ("number", "eventThread", "isPaid")] == ["-2", "main", "true"]
    assert re.fullmatch(r"EveryEvent.order:\d+;EveryEvent.work:\d+;EveryEvent.main:\d+", rows[1][-1])
    assert [int(order["duration"]) for order in orders] == [each["duration"] for each in events(own, "Order")]


def test_a_table_is_aligned_and_has_no_control_character(own):
    lines = jplumb("events", own, "order").stdout.split("\n")[:-1]
    assert len(lines) == 9 and not re.search("[\x00-\x1f\x7f-\x9f\u202e]", "".join(lines))
    assert {line.index("EveryEvent.order") for line in lines[1:]} == {lines[0].index("stackTrace")}
    assert "1.50 s" in lines[1]


def test_columns_stay_the_same_across_writers(recording, jdk_recording):
    """A struct has a column for each member. The JDK's settings have more fields than ours."""
    assert "heapSpace.committedSize" in csv_rows(jdk_recording, "GCHeapSummary")[0]
    for paths in [(recording, jdk_recording), (jdk_recording, recording)]:
        heading, *rows = csv_rows(*paths, "JVMInformation")
        assert [row[heading.index("pid")] for row in rows] == [
            str(each["pid"]) for each in events(*paths, "JVMInformation")
        ]
        assert heading == csv_rows(paths[0], "JVMInformation")[0] and {len(row) for row in rows} == {
            len(heading)
        }


def test_names_can_be_short_and_wrong_ones_get_suggestions(own):
    assert events(own, "SHOP.order") == events(own, "ord*") == events(own, "shop.Order")
    assert "did you mean jdk.SocketRead?" in jplumb("events", own, "SoketRead", status=1).stderr
    assert "lists them" in jplumb("events", own, "zzzzzz", status=1).stderr
    assert {event["eventType"] for event in events(own, "Click")} == {"shop.Click", "archive.Click"}
    assert "for those of archive.Click, give that name in full" in jplumb("events", own, "Click").stderr
    assert "add --json" in jplumb("events", own, "File*", status=2).stderr
    assert "give one of them" in jplumb("events", "--csv", "--json", own, status=2).stderr


def test_a_type_without_events_is_no_error(own):
    result = jplumb("events", own, "CPULoad")
    assert result.stdout == "" and "has no CPULoad events" in result.stderr
    assert csv_rows(own, "CPULoad") == [["startTime", "jvmUser", "jvmSystem", "machineTotal"]]


def test_inputs_ranges_and_limits(own):
    orders = events(own, "Order")
    Path("folder").mkdir()
    Path("folder/a.jfr.gz").write_bytes(gzip.compress(own.read_bytes()))
    Path("folder/b.jfr").write_bytes(own.read_bytes() + own.read_bytes()[:100])
    assert events("folder", "Order") == orders * 2
    assert events("folder", own, "Order", "-n", 10) == (orders * 2)[:10]
    with open("folder/a.jfr.gz") as stdin:
        assert events("-", "Order", "--from", "0s", stdin=stdin) == orders
    second = orders[1]["startTime"][:-4] + "Z"  # the first order lasts for 60 ms
    assert events(own, "Order", "--from", second) == orders[1:]
    assert (
        events(own, "Order", "--to", second)[0] == orders[0] and len(events(own, "Order", "--to", second)) <= 2
    )
    Path("stacks").write_text("a;b 1\n")
    assert "not a JFR recording" in jplumb("events", "stacks", status=1).stderr
    assert "cannot read gone.jfr" in jplumb("events", own, "gone.jfr", status=1).stderr


def test_it_streams_and_a_closed_pipe_ends_it_quietly(recording):
    words = [COMMAND, "events", "--json", *[recording] * 2000, "ExecutionSample"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        for _ in range(200):
            assert len(process.stdout.read(2**20)) == 2**20
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0) and int(peak[1]) < 60_000
    with open("/dev/full", "w") as full:
        failed = subprocess.run(words[:4], stdout=full, stderr=subprocess.PIPE, text=True)
    assert failed.returncode == 1 and "No space left" in failed.stderr


def test_constants_that_hold_themselves_or_multiply_are_cut():
    types = {"Node": {"left": "Node*", "right": "Node*"}, "a.Event": {"startTime": "long", "node": "Node*"}}
    write_recording("circle.jfr", types, {"Node": [(2, 0), (1, 2)]}, [("a.Event", 0, 1)])
    assert events("circle.jfr", "Event")[0]["node"] == {"left": {"left": None, "right": None}, "right": None}
    write_recording("tree.jfr", types, {"Node": [(key, key) for key in range(2, 100)]}, [("a.Event", 0, 1)])
    result = jplumb("events", "--json", "tree.jfr", "Event")
    assert len(result.stdout) < 65 * 2**20 and result.stdout.endswith("}\n") and "cut short" in result.stderr


def test_io_and_pinning_are_kinds(own):
    io_kind, pinned = jplumb_json("top", "--io", "-n0", own), jplumb_json("top", "--pinned", own)
    assert {event["eventType"] for event in events(own, ",".join(IO))} == {f"jdk.{name}" for name in IO}
    assert (io_kind["kind"], io_kind["total"]) == ("io", pytest.approx(total_duration(own, *IO), abs=1000))
    assert pinned["total"] == pytest.approx(total_duration(own, "VirtualThreadPinned"), abs=10)
    assert "EveryEvent$Pinning.<clinit>" in jplumb("top", "--pinned", own).stdout


def test_errors_are_read_as_exceptions(own):
    stacks = jplumb("convert", "--exceptions", own, "-").stdout
    assert "EveryEvent.fail;java/lang/AssertionError 1\n" in stacks and "IllegalState" not in stacks


@pytest.mark.parametrize("name", ["shop.Order", "threadsleep", "FileWrite", "ThreadPark", "JavaMonitorEnter"])
def test_any_type_with_stacks_is_a_source(own, name):
    top, listed = jplumb_json("top", "--source", name, own), events(own, name)
    assert (top["source"], top["samples"], top["unit"]) == (listed[0]["eventType"], len(listed), "nanoseconds")
    assert top["total"] == pytest.approx(total_duration(own, name), abs=len(listed))


def test_a_source_is_weighted_by_duration_or_else_counted(own):
    weights = dict(
        line.split() for line in jplumb("convert", "--total", "--source", "Order", own, "-").stdout.splitlines()
    )
    slow = weights["EveryEvent.main;EveryEvent.work;EveryEvent.slowOrder;EveryEvent.order"]
    assert int(slow) == pytest.approx(events(own, "Order")[0]["duration"], abs=1)
    clicks = jplumb_json("top", "--source", "shop.Click", own)
    assert (clicks["unit"], clicks["samples"], clicks["methods"][0]["name"]) == (
        "samples",
        7,
        "EveryEvent.click",
    )
    for name in ["shop.Order", "shop.Click"]:
        assert jplumb("diff", "--source", name, own, own).stdout.count(f"from {name}") == 2
        for output in ["a.html", "a.pb.gz", "a.otlp"]:
            jplumb("convert", "--source", name, own, output)


def test_a_source_that_cannot_be_shown_is_refused(recording, own):
    assert "have no stacks" in jplumb("top", "--source", "jplumb.Ledger", recording, status=1).stderr
    assert "did you mean shop.Order?" in jplumb("top", "--source", "shop.Ordre", own, status=1).stderr


def test_a_live_heap_says_why_it_is_empty(jdk):
    """The interval is so long that nothing is sampled."""
    with running(
        java(jdk, "-Xmn1m", "-XX:+UseSerialGC", "Chores", agent="start,live,alloc=1g,file=a.jfr")
    ) as jvm:
        jvm.tell("chore")
        jvm.finish()
    assert "No sampled object survived" in jplumb("top", "--live", "a.jfr", status=1).stderr
    run(*java(jdk, "Hello", agent="start,live,alloc=1k,file=b.jfr"))
    assert "there was no garbage collection" in jplumb("top", "--live", "b.jfr", status=1).stderr
