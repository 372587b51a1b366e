"""Each server's requests become spans, with the right names and lengths, and nothing else of theirs."""

import os
import threading
import time
from pathlib import Path

import pytest

from conditions import decoded, on_jdks
from harness import LIBRARY, java, jplumb, jplumb_json, judge, run, tools_jdk
from services import counts_of, first_cause, plain_server, routes_in, serving

LONG, LONGEST = pytest.mark.long, pytest.mark.longest
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
HEADERS = {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01", "Authorization": "Bearer hunter2-header"}


def command_for(jdk, server):
    return plain_server(jdk, server, "-XX:TieredStopAtLevel=1", "-Xverify:all")


def load(client):
    client.together(*[lambda: client.ask("/orders/{id}", range(100), query="?token=hunter2-query")] * 3)
    client.ask("/orders/{id}", [7], headers=HEADERS)
    client.ask("/orders/{id}", range(5), query="?pool")
    client.ask("/later/{id}", range(10))
    client.ask("/broken/{id}", range(10))
    client.ask("/filtered/{id}", range(5), query="?filter")
    time.sleep(0.3)  # a span ends a moment after its client has the answer
    return dict(client.answers)


@pytest.mark.parametrize(
    "jdk,server,attaches",
    [
        (25, "jdk", True),
        pytest.param(8, "jdk", False, marks=LONG),
        pytest.param(8, "tomcat", True, marks=LONG),
        pytest.param(11, "jetty", True, marks=LONG),
        pytest.param(17, "jetty12", False, marks=LONG),
        pytest.param(21, "netty", True, marks=LONG),
        pytest.param(17, "tomcat", False, marks=LONGEST),
        pytest.param(25, "jetty12", True, marks=LONGEST),
        pytest.param(25, "netty", False, marks=LONGEST),
    ],
    indirect=["jdk"],
)
def test_the_counts_equal_the_clients_and_a_span_lasts_as_long_as_its_response(jdk, server, attaches):
    words = command_for(jdk, server)
    words[1:1] = [] if attaches else [f"-agentpath:{LIBRARY}=start,requests,file=a.jfr"]
    with serving(words) as client:
        if attaches:
            unprofiled = load(client)
            client.reset()
            assert jplumb("start", "--requests", "-f", "a.jfr", client.jvm.pid).stderr.count("warning") == 0
        answers, counts = load(client), dict(client.counts)
        assert "skips" not in jplumb("stop", client.jvm.pid).stderr
        if not attaches:
            client.reset()
            unprofiled = load(client)
    assert answers == unprofiled
    routes, info = routes_in("a.jfr"), jplumb_json("info", "a.jfr")
    assert counts_of(routes) == counts and not info["span"]["lost_events"]
    assert routes["GET /later/{id}"]["median_ns"] >= 30e6
    assert server == "netty" or routes["GET /filtered/{id}"]["median_ns"] >= 30e6
    assert counts_of(routes_in("a.jfr", "--span", TRACE)) == {"GET /orders/{id}": 1}
    assert (
        b"hunter2" not in Path("a.jfr").read_bytes() and b"00f067aa0ba902b7" not in Path("a.jfr").read_bytes()
    )
    recording = judge("a.jfr")
    assert recording.events["jplumb.Span"] == sum(counts.values())
    assert {"cpu": recording.settings["event"], **recording.settings}.keys() >= {"wall", "lock", "requests"}


def test_ids_are_folded_and_the_names_are_bounded(jdk):
    named = {
        "/": "/",
        "//v1/oauth2//h2-console/": "/v1/oauth2/h2-console",
        "/users/7/posts/550e8400-e29b-41d4-a716-446655440000": "/users/{id}/posts/{id}",
        "/users/ORD-12345;jsessionid=hunter2": "/users/{id}",
        "/mail/hunter2@example.com": "/mail/{id}",
        "/mail/hunter2%20text#hunter2": "/mail/{id}",
        "/cart;jsessionid=hunter2?hunter2": "/cart",
        "/x" * 40: "/x" * 12 + "/**",
    }
    words = [a + b + c for a in "abcdefghijklm" for b in "abcdefghijklm" for c in "abcdefghijklm"]
    with serving(java(jdk, "PlainServer", agent="start,requests,file=a.jfr")) as client:
        for target in named:
            client.ask(target.replace("//v1", "/v1"), [0])
        client.ask(
            "/odd", [0], method="HUNTER2", headers={"traceparent": "00-hunter2" + "0" * 25 + "-" + "1" * 19}
        )
        client.ask("/people/{id}", words[:200])
        client.ask("/flood/{id}", [f"{word[0]}/{word[1]}/{word[2]}" for word in words])
        time.sleep(0.3)
        jplumb("stop", client.jvm.pid)
    counts = counts_of(routes_in("a.jfr"))
    assert {f"GET {name}" for name in named.values()} | {"OTHER /odd"} <= counts.keys()
    assert counts["GET /people/{id}"] == 150 and len(counts) <= 1100
    assert sum(counts.values()) == sum(client.counts.values())
    assert b"hunter2" not in Path("a.jfr").read_bytes().lower()


@pytest.mark.parametrize(
    "members,reason",
    [
        ("public void serve() {}", "it has no org.eclipse.jetty.server.Server.handle"),
        ("public void serve() { handle(new Request()); } void handle(Request r) {}", "has no getComponents"),
    ],
)
def test_an_unknown_version_is_skipped_by_name(jdk, members, reason):
    main = 'public static void main(String[] a) { new Server().serve(); System.out.print("served"); }'
    Path("Server.java").write_text(
        f"package org.eclipse.jetty.server; class Request {{}} public class Server {{ {members} {main} }}"
    )
    run(tools_jdk() / "bin/javac", "--release", 8, "-d", ".", "Server.java")
    result = run(*java(jdk, "-cp", ".", "org.eclipse.jetty.server.Server", agent="start,requests,file=a.jfr"))
    assert result.stdout == "served" and "skips Jetty, whose version is unknown" in result.stderr
    assert reason in result.stderr and "--requests" in jplumb("slow", "a.jfr", status=1).stderr


def feed_pipe(times):
    for _ in range(times):
        with open("pipe", "w") as pipe:
            time.sleep(0.2)
            pipe.write("x")


@pytest.fixture(scope="module")
def plain_recording(tmp_path_factory):
    """Slow requests of several sorts, with a traced method inside one."""
    folder = tmp_path_factory.mktemp("plain")
    options = f"start,requests,wall=10ms,trace=PlainServer.lookUp,file={folder}/a.jfr"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        os.mkfifo("pipe")
        threading.Thread(target=feed_pipe, args=(2,), daemon=True).start()
        with serving(java(tools_jdk(), "-XX:TieredStopAtLevel=1", "PlainServer", agent=options)) as client:
            client.ask("/warm/{id}", range(20))
            for route in ("/file/{id}", "/many/{id}", "/aside/{id}", "/failing/{id}"):
                client.ask(route, range(100), headers=HEADERS if route == "/many/{id}" else None)
            client.ask("/filtered/{id}", range(10), query="?filter")
            time.sleep(0.3)
            jplumb("stop", client.jvm.pid)
    return folder / "a.jfr"


def test_a_file_and_a_task_on_the_side_are_told_from_other_waits(plain_recording):
    routes = routes_in(plain_recording)
    assert first_cause(routes["GET /file/{id}"]) == ("file", "PlainServer.readSettings")
    aside = routes["GET /aside/{id}"]["causes"][0]
    assert "PlainServer.askStore" in [aside["method"], *aside["callers"]] and aside["share"] > 0.7
    assert first_cause(routes["GET /failing/{id}"]) == ("waiting", "PlainServer.pause")
    steady = routes["GET /filtered/{id}"]
    assert first_cause({"causes": steady["typical_causes"]}) == ("waiting", "PlainServer.pause")


def test_nested_traced_calls_are_counted(plain_recording):
    counts = routes_in(plain_recording)["GET /many/{id}"]["counts"]
    assert counts == [{"name": "PlainServer.lookUp", "slow": 3001, "typical": 6}]
    assert (
        "3,001 calls of PlainServer.lookUp, where typical requests make 6"
        in jplumb("slow", plain_recording).stdout
    )


@pytest.mark.parametrize("form,path", [("pprof", "a.pb.gz"), ("otlp", "a.otlp")])
def test_other_formats_carry_the_spans(plain_recording, form, path):
    jplumb("convert", "--wall", plain_recording, path)
    samples = decoded(form, path)["samples"]
    total = jplumb_json("top", "--wall", plain_recording)["samples"]
    assert sum(each["values"][0] for each in samples) == total

    def labels_of(method):
        return {(each["span"], each["trace"]) for each in samples if f"PlainServer.{method}" in each["frames"]}

    assert labels_of("readSettings") == {("GET /file/{id}", "")} and labels_of("main") == {("", "")}
    assert ("GET /many/{id}", TRACE) in labels_of("lookUp")


@LONG
def test_the_time_of_our_probes_is_ours(jdk):
    Path("Tiny.java").write_text(
        """public class Tiny { static int sink; static void step() { sink++; }
           static void serve(int steps) { for (int i = 0; i < steps; i++) step(); }
           public static void main(String[] a) {
               for (int i = 0; i < 200; i++) serve(i % 50 == 49 ? 100_000 : 6); } }"""
    )
    run(tools_jdk() / "bin/javac", "--release", 8, "Tiny.java")
    run(*java(jdk, "-cp", ".", "Tiny", agent="start,interval=1ms,wall=2ms,trace=Tiny.s*,file=a.jfr"))
    first = routes_in("a.jfr")["Tiny.serve"]["causes"][0]
    assert (first["activity"], first["method"]) == ("jplumb", "")


@LONG
def test_diff_goes_by_the_request(jdk):
    with serving(java(jdk, "-XX:TieredStopAtLevel=1", "PlainServer")) as client:
        client.ask("/busy/{id}", range(100))
        for name, pause, query in [("a.jfr", 0.01, ""), ("b.jfr", 0, ""), ("c.jfr", 0, "?filter")]:
            jplumb("start", "--requests", "-i", "1ms", "-f", name, client.jvm.pid)
            client.ask("/busy/{id}", range(20 if query else 200), pause=pause, query=query)
            time.sleep(0.1)
            jplumb("stop", client.jvm.pid)
    alike = jplumb_json("diff", "-n0", "a.jfr", "b.jfr")
    (cost,) = [row["total"] for row in alike["methods"] if row["name"] == "PlainServer.lookUp"]
    assert alike["unit"] == "nanoseconds/request" and alike["spans"] == {"before": 200, "after": 200}
    for side, name in {"before": "a.jfr", "after": "b.jfr"}.items():
        (row,) = [
            row for row in jplumb_json("top", "-n0", name)["methods"] if row["name"] == "PlainServer.lookUp"
        ]
        assert cost[side] == pytest.approx(row["total"] / 200, rel=1e-4)
    (route,) = jplumb_json("diff", "b.jfr", "c.jfr")["requests"]
    assert route["count"] == {"before": 200, "after": 20} and route["median_ns"]["after"] >= 30e6
    assert route["p99_ns"]["before"] == routes_in("b.jfr")["GET /busy/{id}"]["p99_ns"]
    assert "Median before" in jplumb("diff", "b.jfr", "c.jfr").stdout
    jplumb("diff", "b.jfr", "c.jfr", "d.html")


@LONG
@LONG
@on_jdks(17)
def test_the_jdks_own_events_explain_a_request(jdk):
    os.mkfifo("pipe")
    threading.Thread(target=feed_pipe, args=(2,), daemon=True).start()
    options = "start,requests,wall=10s,jfrsync=profile,file=a.jfr"
    with serving(java(jdk, "-XX:TieredStopAtLevel=1", "PlainServer", agent=options)) as client:
        client.ask("/warm/{id}", range(20))
        client.ask("/file/{id}", range(100))
        jplumb("stop", client.jvm.pid)
    route = routes_in("a.jfr")["GET /file/{id}"]
    assert first_cause(route) == ("file", "PlainServer.readSettings") and route["causes"][0]["share"] > 0.7


def test_a_running_recording_takes_requests_and_gives_them_up(jdk):
    with serving(java(jdk, "PlainServer")) as client:
        jplumb("start", "-f", "a.jfr", client.jvm.pid)
        client.ask("/before/{id}", range(5))
        client.reset()
        jplumb("start", "--requests", client.jvm.pid)
        client.ask("/during/{id}", range(5))
        client.reset()
        jplumb("stop", client.jvm.pid)
        jplumb("start", "-f", "b.jfr", client.jvm.pid)
        client.ask("/after/{id}", range(5))
        jplumb("stop", client.jvm.pid)
    assert counts_of(routes_in("a.jfr")) == {"GET /during/{id}": 5}
    assert "jplumb.Span" not in jplumb_json("info", "b.jfr")["events"]
