"""`jplumb push` against a back end of our own. Pyroscope's and the Collector's code decode what it gets."""

import base64
import email.utils
import gzip
import os
import shutil
import ssl
import time
from collections import Counter
from pathlib import Path

import pytest

from back_end import HANG, push, pushing, serving, sum_of
from harness import java, jdks, jplumb, judge, judge_all, run, running, usual_jdk, wait_until

both_protocols = pytest.mark.parametrize("path", ["", "/ingest"], ids=["otlp", "pyroscope"])


@pytest.fixture(scope="module")
def truth(recording):
    return judge(recording).samples


@pytest.fixture
def file(recording):
    Path("out").mkdir()
    return Path(shutil.copy(recording, "out/a.jfr"))


def logged(text):
    wait_until(lambda: text in Path("push.log").read_text(), text)


@both_protocols
def test_each_sample_is_sent_once(server, file, truth, path):
    assert "warning" not in push("--to", server.url + path, file)
    assert server.total() == len(truth)
    assert {post.path for post in server.posts} == {path or "/v1development/profiles"}
    assert "was sent before" in push("--to", server.url + path, file)
    assert server.total() == len(truth)


def test_pyroscope_gets_the_stacks_rate_times_and_labels(server, file, truth):
    push("--to", f"{server.url}/ingest/", "--label", "zone=eu west", file, OTEL_RESOURCE_ATTRIBUTES="a.b=c%26d")
    sent = Counter(tuple(s["frames"]) for post in server.posts for s in post.decoded()["samples"])
    assert sent == Counter(tuple(frame.method for frame in sample.frames) for sample in truth)
    for post in server.posts:
        assert post.query["name"].startswith("shop{a.b=c&d,zone=eu west,jplumb_jvm=")
        assert (post.query["format"], post.query["sampleRate"]) == ("jfr", "1000")
        assert 0 < int(post.query["until"]) - int(post.query["from"]) <= 10_000
        assert abs(int(post.query["from"]) - truth[0].time / 1e6) < 60_000


def test_each_kind_is_sent(server, lock_recording):
    whole = judge(Path(shutil.copy(lock_recording, "all.jfr")))
    push("--to", f"{server.url}/ingest", "all.jfr")
    assert server.total(0) == len(whole.samples)
    assert server.total(1) == whole.weight("profiler.WallClockSample") > 0
    assert server.total(2) == sum(n for name, n in whole.events.items() if "ObjectAllocation" in name) > 0
    assert server.total(3) == whole.events["jdk.JavaMonitorEnter"] + whole.events["jdk.ThreadPark"] > 0
    for post in server.posts:
        has_wall = any(sample["values"][1] for sample in post.decoded()["samples"])
        assert post.query["sampleRate"] == ("200" if has_wall else "100")

    server.accepted.clear()
    push("--to", server.url, "all.jfr")
    shown = server.shown()
    assert len(shown) >= 4
    assert shown["process_cpu:cpu/nanoseconds"] == len(whole.samples) * 10_000_000
    assert shown["wall:wall/nanoseconds"] == whole.weight("profiler.WallClockSample") * 5_000_000


@pytest.mark.long
def test_pyroscope_gets_at_most_16000_samples_at_once(server, jdk):
    with running(java(jdk, "Busy", 2, agent="start,interval=100us,file=many.jfr")) as jvm:
        jvm.wait_for_samples(17000)
        jvm.finish()
    push("--to", f"{server.url}/ingest", "many.jfr")
    assert max(len(post.decoded()["samples"]) for post in server.posts) == 16000


@pytest.fixture(scope="module")
def many_methods(tmp_path_factory):
    """A file whose request is far above the smallest --maxbody, and its number of samples."""
    path = tmp_path_factory.mktemp("shared") / "methods.jfr"
    words = java(
        usual_jdk(), "-Dsteady=false", "ManyStacks", 600, 200, 1, agent=f"start,interval=1ms,file={path}"
    )
    with running(words) as jvm:
        jvm.wait_for_samples(600)
        jplumb("stop", jvm.pid)
    return path, len(judge(path).samples)


@both_protocols
@pytest.mark.parametrize("by", ["option", "413"])
def test_what_is_too_large_is_split(server, many_methods, path, by):
    original, samples = many_methods
    file = shutil.copy(original, "a.jfr")
    push("--to", f"{server.url}/whole{path}", file)
    whole = [len(post.body) for post in server.accepted]
    limit = max(whole) * 3 // 4
    server.accepted.clear()
    server.answer = lambda post: (413, {}, b"") if by == "413" and len(post.body) > limit else None
    push("--to", server.url + path, file, *(["--maxbody", limit] if by == "option" else []))
    assert len(server.accepted) > len(whole)
    assert max(len(post.body) for post in server.accepted) <= limit
    assert server.total() == samples


@pytest.mark.long
@both_protocols
def test_a_busy_back_end_is_tried_again_when_it_says(server, file, truth, path):
    server.answer_in_turn((429, {"Retry-After": 2}, b""), None, (503, {}, b"later"))
    assert "answered 429" in push("--to", server.url + path, file)
    assert server.posts[1].time - server.posts[0].time >= 2
    assert server.posts[1].body == server.posts[0].body
    assert server.total() == len(truth)


@pytest.mark.long
def test_retry_after_may_be_a_date(server, file):
    then = int(time.time()) + 3
    server.answer_in_turn((503, {"Retry-After": email.utils.formatdate(then, usegmt=True)}, b""))
    push("--to", server.url, file)
    assert time.time() >= then - 1


@pytest.mark.long
def test_pyroscope_is_tried_again_after_any_5xx_or_a_hang(server, file, truth):
    server.answer_in_turn((500, {}, b""), None, HANG)
    assert "timed out" in push("--to", f"{server.url}/ingest", file, OTEL_EXPORTER_OTLP_TIMEOUT="1500")
    assert server.total() == len(truth)


@pytest.mark.parametrize(
    ("path", "status"),
    [("", 400), ("", 500), ("", 413), ("", 401), ("/ingest", 422), ("/ingest", 404), ("", 307)],
)
def test_a_refused_file_is_kept_and_can_be_sent_later(server, file, truth, path, status):
    answer = (status, {"Location": "/elsewhere"}, b"not \x1b[31mthis\n")
    server.answer = lambda _: answer if len(server.posts) > 1 else None
    said = push("--to", server.url + path, "--delete", file, status=1)
    assert f"answered {status}: not " in said
    assert "\x1b" not in said
    assert len({post.body for post in server.posts}) == len(server.posts)
    server.answer_in_turn()
    push("--to", server.url + path, "--delete", file)
    assert server.total() == len(truth)
    assert os.listdir("out") == []


def test_a_partial_success_is_told_and_not_sent_again(server, file, truth, jdk_recording):
    server.answer_in_turn((200, {}, b"\x0a\x0b\x08\x01\x12\x07too old"))
    assert "rejected a part: too old" in push("--to", server.url, "--delete", file, status=1)
    assert "was rejected" in push("--to", server.url, "--delete", file, status=1)
    assert server.total() == len(truth)
    shutil.copy(jdk_recording, file)
    push("--to", server.url, "--delete", "--force", file)
    assert not file.exists()


@both_protocols
def test_a_kill_repeats_only_the_request_in_flight(server, file, truth, path):
    server.answer = lambda _: HANG if len(server.posts) % 2 == 0 else None
    kills = 0
    while file.exists():
        kills += 1
        with pushing("--to", server.url + path, "--delete", "out"):
            wait_until(lambda n=2 * kills: len(server.posts) >= n or not file.exists(), "a request to hang")
    assert kills >= 3
    assert server.total() == len(truth)


@pytest.mark.long
def test_rotated_files_are_followed_and_the_live_one_waits(server, jdk):
    Path("out").mkdir()
    words = java(jdk, "Busy", agent="start,interval=1ms,loop=1s,file=out/%n.jfr")
    with pushing("--to", server.url, "out") as pusher, running(words) as jvm:
        logged("sent out/1.jfr")
        jplumb("stop", jvm.pid)
        jplumb("resume", jvm.pid)
        jvm.wait_for_samples(100)
        jvm.process.kill()
        jvm.process.wait()
        pusher.terminate()
        assert pusher.wait() == 0
    assert server.total() == sum(len(each.samples) for each in judge_all(sorted(Path("out").glob("*.jfr"))))


def test_a_file_that_can_be_resumed_is_sent_but_not_deleted(server, jdk):
    with running(java(jdk, "Busy", agent="start,interval=1ms,file=a.jfr")) as jvm:
        for _ in range(2):
            jvm.wait_for_samples(50)
            wait_until(
                lambda: "still being written" in push("--to", server.url, "a.jfr", status=None), "a claim"
            )
            jplumb("stop", jvm.pid)
            push("--to", server.url, "--delete", "a.jfr")
            assert server.total() == len(judge(Path("a.jfr")).samples)
            jplumb("resume", jvm.pid)


@pytest.mark.long
def test_the_folder_stays_within_its_limit_while_the_back_end_is_away(server, file, recording):
    limit = max(file.stat().st_size * 5 // 2, 256 * 1024)
    room = limit // file.stat().st_size
    with pushing("--to", server.url, "--maxsize", limit, "out") as pusher:
        logged("sent out/a.jfr")
        server.answer = lambda _: (503, {"Retry-After": 1}, b"")
        for number in range(room + 1):
            os.rename(shutil.copy(recording, "out/.draft"), f"out/b{number}.jfr")
        logged("deleted out/b0.jfr before")
        logged("trying again")
        server.answer_in_turn()
        logged(f"sent out/b{room}.jfr")
        pusher.terminate()
        assert pusher.wait() == 1
    assert len(list(Path("out").glob("*.jfr"))) == room
    assert "out/a.jfr before" not in Path("push.log").read_text()


def test_a_name_that_is_used_again_is_a_new_file(server, file, truth, jdk_recording):
    push("--to", server.url, "--once", "--statedir", "state", "out")
    shutil.copy(jdk_recording, file)
    push("--to", server.url, "--once", "--statedir", "state", "out")
    assert len({post.decoded()["types"][0] for post in server.posts}) > 1
    assert os.listdir("out") == ["a.jfr"]
    file.unlink()
    push("--to", server.url, "--once", "--statedir", "state", "out")
    assert os.listdir("state") == []


def test_packed_damaged_and_foreign_files_in_a_folder(server, file, truth):
    whole = file.read_bytes()
    Path("out/b.JFR.gz").write_bytes(gzip.compress(whole + whole))
    Path("out/c.jfr").write_text("no recording")
    Path("out/notes.jfr.txt").write_text("no recording")
    Path("out/link.jfr").symlink_to(file.resolve())
    said = push("--to", server.url, "--once", "--delete", "out", status=1)
    assert "out/c.jfr is not a JFR recording" in said
    assert sum_of(server.accepted) == 3 * len(truth)
    assert sum_of(server.compacted()) == 2 * len(truth)  # one of them is a copy of a.jfr
    assert sorted(name for name in os.listdir("out") if name[0] != ".") == [
        "c.jfr",
        "link.jfr",
        "notes.jfr.txt",
    ]


def test_an_unfinished_file_of_another_writer_is_waited_for(server, file, truth):
    whole = file.read_bytes()
    file.write_bytes(whole[:-100])
    assert "unfinished or damaged" in push("--to", server.url, "--delete", file, status=1)
    with pushing("--to", server.url, "out"):
        logged("sending each")
        with file.open("ab") as growing:
            growing.write(whole[-100:])
        logged("sent out/a.jfr")
    assert server.total() == len(truth)


@pytest.mark.parametrize(
    ("variables", "path"),
    [
        ({"ENDPOINT": "/base/"}, "/base/v1development/profiles"),
        ({"ENDPOINT": "/base", "PROFILES_ENDPOINT": "/exact"}, "/exact"),
    ],
)
def test_the_conventions_of_opentelemetry(server, file, truth, variables, path):
    settings = {name: server.url + value for name, value in variables.items()}
    settings |= {"HEADERS": "a=1", "PROFILES_HEADERS": "api-key = x%20y=, b=2", "COMPRESSION": "gzip"}
    push(file, **{f"OTEL_EXPORTER_OTLP_{name}": value for name, value in settings.items()})
    post = server.posts[0]
    assert (post.path, post.headers["Content-Encoding"]) == (path, "gzip")
    assert [post.headers[name] for name in ("api-key", "a", "b")] == ["x y=", None, "2"]
    assert server.total() == len(truth)


def test_a_file_of_headers_is_read_for_each_request(server, file):
    Path("headers").write_bytes(b"\xef\xbb\xbfAuthorization:  Bearer first \r\n\r\n# the tenant\r\nX-Org: a:b")
    server.answer = lambda _: Path("headers").write_text("authorization: Bearer second\n") and None
    push("--to", server.url, "--headers", "headers", file)
    assert [post.headers["Authorization"] for post in server.posts[:2]] == ["Bearer first", "Bearer second"]
    assert server.posts[0].headers["X-Org"] == "a:b"


def test_a_file_of_headers_may_be_empty_for_a_moment(server, file, truth):
    Path("headers").write_text("A: b")
    server.answer = lambda _: Path("headers").write_text("") if len(server.posts) == 1 else None
    with pushing("--to", server.url, "--headers", "headers", file) as pusher:
        logged("headers is empty; trying again")
        Path("headers").write_text("A: c")
        assert pusher.wait() == 0
    assert server.total() == len(truth)


def test_a_file_whose_cpu_samples_pyroscope_cannot_read_is_kept(server, jdk):
    if jdk != jdks().get(25):
        pytest.skip("JDK 25 is missing")
    run(*java(jdk, "-XX:StartFlightRecording=filename=a.jfr,jdk.CPUTimeSample#enabled=true", "Mix", 0.3))
    assert "jdk.CPUTimeSample" in push("--to", f"{server.url}/ingest", "--delete", "a.jfr", status=1)
    assert Path("a.jfr").exists()


def test_secrets_reach_no_log_and_no_other_server(server, file):
    server.answer = lambda post: (401, {}, f"bad {post.headers['Authorization']} {post.query}".encode())
    secrets = {
        "PYROSCOPE_BASIC_AUTH_USER": "user",
        "PYROSCOPE_BASIC_AUTH_PASSWORD": "sesame",
        "PYROSCOPE_TENANT_ID": "tenant",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer%20sesame,other=1",
    }
    login = base64.b64encode(b"user:sesame").decode()
    said = push("--to", f"{server.url}/ingest?key=sesame", file, status=1, **secrets)
    headers = server.posts[0].headers
    assert [headers[name] for name in ("Authorization", "X-Scope-OrgID", "other")] == [
        f"Basic {login}",
        "tenant",
        None,
    ]
    said += push("--to", f"{server.url}?tenant=sesa", file, status=1, **secrets)
    assert "*me" not in said
    said += push("--to", server.url.replace("//", "//user:sesame@"), file, status=2)
    said += push("--to", server.url, file, status=2, OTEL_EXPORTER_OTLP_HEADERS="Bearer sesame")
    assert said.count("answered 401") == 2
    assert "sesame" not in said
    assert login not in said


def test_certificates_are_verified(file, truth):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out own.pem -subj /CN=test"
    run("openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "key.pem")
    with serving(tls) as server:
        assert "certificate" in push("--to", server.url, file, status=1)
        trust = {"OTEL_EXPORTER_OTLP_CERTIFICATE": "own.pem"}
        assert "localhost" in push(
            "--to", server.url.replace("127.0.0.1", "localhost"), file, status=1, **trust
        )
        assert not server.posts
        push("--to", server.url, file, **trust)
        assert server.total() == len(truth)


@pytest.mark.parametrize(
    ("words", "variables", "cause"),
    [
        ("out", {}, "no default destination"),
        ("--to 127.0.0.1:1 out", {}, "http://"),
        ("--to URL out", {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "only http/protobuf"),
        ("--to URL out", {"OTEL_EXPORTER_OTLP_TIMEOUT": "10s"}, "milliseconds"),
        ("--to URL out", {"OTEL_EXPORTER_OTLP_HEADERS": "a=b%0D%0Ac:d"}, "header 1"),
        ("--to URL --label zone out", {}, "KEY=VALUE"),
        ("--to URL --label jplumb_jvm=a out", {}, "sets the label"),
        ("--to URL/ingest --label a=b,c out", {}, "label's value"),
        ("--to URL/ingest --service a{ out", {}, "service's name"),
        ("--to URL --headers none out", {}, "cannot read none"),
        ("--to URL none.jfr", {}, "cannot read none.jfr"),
        ("--to URL -", {}, "no file or folder"),
        ("--to URL --maxsize 1m out/a.jfr", {}, "limits a folder"),
    ],
)
def test_mistakes_are_named_before_anything_is_sent(server, file, words, variables, cause):
    assert cause in push(*words.replace("URL", server.url).split(), status=None, **variables)
    assert not server.posts
