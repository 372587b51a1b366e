"""`jplumb push` loses nothing: the back end shows our totals after its compaction, or the file is kept."""

import os
import re
import shutil
import struct
import zipfile
from pathlib import Path

import pytest

from back_end import HANG, push, pushing, sum_of
from harness import MILLISECOND, jars, java, jplumb_json, judge, run, usual_jdk, wait_until
from release import promised, unpack

both_protocols = pytest.mark.parametrize("path", ["", "/ingest"], ids=["otlp", "pyroscope"])
TOTALS = promised("totals")
CPU, WALL = "process_cpu:cpu/nanoseconds", "wall:wall/nanoseconds"
HEADER = struct.Struct(">8xq16xqq")  # a chunk's size, start and duration


@pytest.fixture(scope="module")
def by_peer(tmp_path_factory):
    """Records with async-profiler."""
    with zipfile.ZipFile(jars("async-profiler-*.jar")) as archive:
        library = archive.extract("linux-x64/libasyncProfiler.so", tmp_path_factory.mktemp("peer"))

    def record(jdk, options):
        run(*java(jdk, f"-agentpath:{library}=start,{options},file=peer.jfr", "Mix", 0.3))
        return Path("peer.jfr")

    return record


def total_of(name, kind):
    return TOTALS[name]["kinds"][kind]["total"]


def named_in(said):
    return set(re.findall(r"\b(?:jdk|jplumb|profiler)\.[A-Z]\w+", said))


def chunks_of(data):
    while data:
        size = HEADER.unpack_from(data)[0]
        yield bytearray(data[:size])
        data = data[size:]


def with_period(chunk, start, duration):
    struct.pack_into(">qq", chunk, 32, start, duration)
    return chunk


def refuse_larger_than(server, size):
    server.answer = lambda post: (413, {}, b"") if len(post.body) > size else None


def largest_body(server, path, file):
    push("--to", f"{server.url}/whole{path}", file)
    size = max(len(post.body) for post in server.posts)
    server.posts.clear()
    server.accepted.clear()
    return size


@pytest.mark.parametrize(
    ("name", "path", "left_out"),
    [
        *((name, path, "") for name in ("cpu", "wall", "alloc", "lock") for path in ("", "/ingest")),
        *(("jfrsync", path, "jdk.GarbageCollection jdk.GCPhasePause") for path in ("", "/ingest")),
        *(("spans", path, "jplumb.Span jplumb.SpanVisit") for path in ("", "/ingest")),
        ("trace", "", ""),
        ("trace", "/ingest", "jdk.MethodTrace"),
        ("counted", "", ""),
        ("counted", "/ingest", "jdk.ExecutionSample"),
        ("live", "", "jplumb.Survivor"),
        ("live", "/ingest", "jplumb.Survivor profiler.LiveObject"),
    ],
)
def test_a_file_is_deleted_only_if_the_back_end_got_all_of_it(server, name, path, left_out):
    file = unpack(name)
    words = ["--to", server.url + path, "--delete", file]
    assert named_in(push(*words, status=1 if left_out else 0)) == set(left_out.split())
    assert file.exists() == bool(left_out)
    if left_out:
        requests = len(server.posts)
        assert named_in(push(*words, status=1)) == set(left_out.split())
        assert file.exists()
        push(*words, "--force")
        assert len(server.posts) == requests
    assert os.listdir() == []


def test_what_is_left_out_is_remembered_from_a_push_without_delete(server):
    file = unpack("jfrsync")
    assert "jdk.GarbageCollection" in push("--to", server.url, file)
    assert "is kept" in push("--to", server.url, "--delete", file, status=1)
    assert file.exists()


def test_force_deletes_nothing_that_was_refused(server):
    file = unpack("jfrsync")
    server.answer = lambda _: (400, {}, b"")
    push("--to", server.url, "--delete", "--force", file, status=1)
    assert file.exists()


@both_protocols
def test_native_memory_samples_of_another_profiler_are_kept(server, by_peer, jdk, path):
    file = by_peer(jdk, "event=itimer,nativemem=64k")
    # OTLP takes the allocations, but has no place for the frees.
    unsent = "profiler.Malloc" if "ingest" in path else "profiler.Free"
    assert unsent in push("--to", server.url + path, "--delete", file, status=1)
    assert file.exists()


@both_protocols
def test_a_followed_folder_keeps_such_a_file_and_says_so_once(server, path):
    os.mkdir("out")
    unpack("jfrsync").rename("out/a.jfr")
    with pushing("--to", server.url + path, "--delete", "out") as pusher:
        wait_until(lambda: "is kept" in Path("push.log").read_text(), "a message")
        unpack("cpu").rename("out/b.jfr")
        pusher.terminate()
        assert pusher.wait() == 1
    assert Path("push.log").read_text().count("is kept") == 1
    assert [file.name for file in Path("out").glob("*.jfr")] == ["a.jfr"]


@pytest.mark.parametrize("was_sent", [False, True])
def test_maxsize_deletes_such_a_file_last_and_warns(server, was_sent):
    os.mkdir("out")
    older, newer = unpack("jfrsync").rename("out/a.jfr"), unpack("chunks").rename("out/b.jfr")
    older.write_bytes(older.read_bytes() * 2)
    os.utime(newer)
    size = older.stat().st_size
    words = ["--to", server.url, "--once", "out"]
    if was_sent:
        push(*words)
    assert "deleted" not in push(*words, "--maxsize", size)
    assert (older.exists(), newer.exists()) == (True, False)
    assert "deleted out/a.jfr before" in push(*words, "--maxsize", size - 1, status=1)


@pytest.mark.parametrize(
    ("name", "by_otlp", "by_ingest"),
    [
        ("cpu", {CPU: "cpu"}, {CPU: "cpu"}),
        ("alloc", {"space:alloc_space/bytes": "alloc"}, {"memory:alloc_sample_bytes/bytes": "alloc"}),
        (
            "live",
            {"space:alloc_space/bytes": "alloc", "space:inuse_space/bytes": "live"},
            {"memory:alloc_sample_bytes/bytes": "alloc"},
        ),
        ("trace", {WALL: "wall", "calls:duration/nanoseconds": "trace"}, {WALL: "wall"}),
        ("counted", {"events:samples/count": "event"}, {}),
    ],
)
def test_the_back_end_shows_our_totals_and_no_others(server, name, by_otlp, by_ingest):
    for path, expected in [("", by_otlp), ("/ingest", by_ingest)]:
        server.accepted.clear()
        push("--to", server.url + path, "--force", unpack(name))
        shown = server.shown()
        del shown["memory:alloc_sample_objects/count"]
        if name == "trace":  # Pyroscope also lists the running part of a wall-clock recording as CPU time
            del shown[CPU]
        assert shown == {profile: total_of(name, kind) for profile, kind in expected.items()}


@both_protocols
def test_the_back_end_shows_our_time_in_locks(server, path):
    push("--to", server.url + path, unpack("lock"))
    delay = sum(total for name, total in server.shown().items() if name.endswith(":delay/nanoseconds"))
    assert delay == total_of("lock", "lock")


@both_protocols
def test_wall_clock_samples_in_execution_samples_keep_their_rate(server, by_peer, jdk, path):
    file = by_peer(jdk, "event=wall,interval=50ms,nobatch")
    count = len(judge(file).samples)
    # As in a file that has its settings in the first chunk alone.
    run(jdk / "bin/jfr", "scrub", "--exclude-events", "jdk.ActiveSetting", file, "bare.jfr")
    file.write_bytes(file.read_bytes() + Path("bare.jfr").read_bytes())
    push("--to", server.url + path, file)
    assert server.shown()[WALL] == 2 * count * 50 * MILLISECOND > 0


def test_wall_clock_samples_among_cpu_samples_are_not_shown_as_cpu_time(server, by_peer, jdk):
    file = by_peer(jdk, "event=itimer,wall=10ms,nobatch")
    assert jplumb_json("top", "--wall", file)["samples"]
    assert "jdk.ExecutionSample" in push("--to", f"{server.url}/ingest", "--delete", file, status=1)
    assert server.shown() == {CPU: jplumb_json("top", "--cpu", file)["total"]}


def test_an_interval_that_is_no_whole_rate_keeps_its_total(server, jdk):
    run(*java(jdk, "Mix", 0.5, agent="start,interval=30ms,wall=300ms,file=a.jfr"))
    whole = judge(Path("a.jfr"))
    assert "warning" not in push("--to", f"{server.url}/ingest", "a.jfr")
    assert server.shown() == {
        CPU: pytest.approx(len(whole.samples) * 30 * MILLISECOND, rel=0.005),
        WALL: pytest.approx(whole.weight("profiler.WallClockSample") * 300 * MILLISECOND, rel=0.005),
    }


@both_protocols
def test_split_chunks_of_a_millisecond_survive_compaction(server, path):
    """The last of one file, and the first of the next."""
    first, second, *_ = chunks_of(unpack("chunks").read_bytes())
    start = HEADER.unpack_from(first)[1]
    os.mkdir("out")
    Path("out/a.jfr").write_bytes(with_period(first, start, MILLISECOND) * 2)
    Path("out/b.jfr").write_bytes(with_period(second, start + MILLISECOND, 1000 * MILLISECOND))
    refuse_larger_than(server, largest_body(server, path, "out/a.jfr") * 9 // 10)
    push("--to", server.url + path, "--once", "out")
    assert len(server.posts) > len(server.accepted) > 6
    assert len({post.labels()["jplumb_jvm"] for post in server.accepted}) == 1
    assert server.shown()[CPU] == sum(jplumb_json("top", f"out/{name}.jfr")["total"] for name in "ab")


@both_protocols
def test_a_lost_answer_is_repeated_with_its_items_and_time(server, path):
    """The back end keeps a part of a split lane, and takes whole lanes after push was killed."""
    file = unpack("cpu")
    limit = largest_body(server, path, file) * 9 // 10

    def answer(post):
        if len(post.body) > limit:
            return 413, {}, b""
        server.accepted.append(post)
        return HANG

    server.answer = answer
    with pushing("--to", server.url + path, file):
        wait_until(lambda: server.accepted, "a request to hang")
    server.answer_in_turn()
    push("--to", server.url + path, file)
    kept, repeated, _ = server.accepted
    assert (repeated.body, repeated.query) == (kept.body, kept.query)
    assert sum_of(server.compacted()) == TOTALS["cpu"]["kinds"]["cpu"]["samples"]


@both_protocols
def test_a_lane_that_is_split_anew_meets_no_accepted_part(server, path):
    file = unpack("chunks")
    limit = largest_body(server, path, file) * 9 // 10
    for size, most in [(limit, 2), (limit * 9 // 10, 5), (10 * limit, 1000)]:
        server.answer = lambda post, size=size, most=most: (
            (413, {}, b"")
            if len(post.body) > size
            else (400, {}, b"")
            if len(server.accepted) >= most
            else None
        )
        push("--to", server.url + path, file, status=0 if most == 1000 else 1)
    assert server.shown() == {CPU: total_of("chunks", "cpu"), WALL: total_of("chunks", "wall")}


@both_protocols
@pytest.mark.parametrize("twin", ["by pid", "by instance", "unnamed"])
def test_jvms_that_start_together_have_labels_of_their_own(server, recording, path, twin):
    one = next(chunks_of((unpack("cpu") if twin == "by pid" else recording).read_bytes()))
    start, duration = HEADER.unpack_from(one)[1:]
    if twin == "by pid":
        other = with_period(next(chunks_of(unpack("killed").read_bytes())), start, duration)
    elif twin == "by instance":  # as in two containers
        other = re.sub(rb"(instance..)(\d)", lambda m: m[1] + bytes([m[2][0] ^ 1]), one, flags=re.DOTALL)
    else:
        one = one.replace(b"jdk.JVMInformation", b"jdk.XYZInformation")
        other = with_period(one.copy(), start // MILLISECOND * MILLISECOND, duration)
    assert other != one
    Path("a.jfr").write_bytes(one)
    Path("b.jfr").write_bytes(other)
    push("--to", server.url + path, "a.jfr", "b.jfr")
    assert len({post.millisecond() for post in server.accepted}) == 1
    assert server.shown()[CPU] == sum(jplumb_json("top", f"{name}.jfr")["total"] for name in "ab")


@pytest.mark.long
def test_a_jvm_keeps_its_label_through_its_files_and_the_chunks_of_jfrsync(server, jdk):
    os.mkdir("out")
    options = "start,jfrsync=+jdk.JVMInformation+jdk.ObjectAllocationSample,loop=1s,file=out/%n.jfr"
    run(*java(jdk, "-Devents=true", "Mix", 1.2, agent=options))
    push("--to", server.url, "--once", "out")
    assert len(list(Path("out").glob("*.jfr"))) > 1
    assert server.shown().keys() == {CPU, "space:alloc_space/bytes"}
    assert len({post.labels()["jplumb_jvm"] for post in server.accepted}) == 1


def test_the_most_labels_leave_room_for_those_of_pyroscope(server):
    file = unpack("cpu")
    labels = [f"--label=k{number}=v" for number in range(24)]
    assert "over 23 labels" in push("--to", f"{server.url}/ingest", *labels, file, status=2)
    push("--to", f"{server.url}/ingest", *labels[1:], file)
    assert len(server.accepted[0].labels()) + len(["__name__", "__delta__", "jfr_event", "pyroscope_spy"]) <= 30


@pytest.fixture(scope="module")
def two_sources(tmp_path_factory):
    """One JVM's allocation, by the agent and by the JDK's recorder. The latter's events have no stacks."""
    folder = tmp_path_factory.mktemp("sources")
    event = "+jdk.ObjectAllocationInNewTLAB"
    settings = f"settings=none,{event}#enabled=true,{event}#stackTrace=false,+jdk.JVMInformation#enabled=true"
    recorder = f"-XX:StartFlightRecording={settings},filename={folder}/jdk.jfr"
    run(*java(usual_jdk(), recorder, "Allocations", "weights", 20, agent=f"start,alloc,file={folder}/own.jfr"))
    return folder


def test_samples_that_pyroscope_would_drop_for_want_of_a_stack_keep_their_file(server, two_sources):
    file = Path(shutil.copy(two_sources / "jdk.jfr", "a.jfr"))
    said = push("--to", f"{server.url}/ingest", "--delete", file, status=1)
    assert named_in(said) == {"jdk.ObjectAllocationInNewTLAB"}
    assert file.exists() and not server.posts


def test_two_sources_for_the_same_time_are_not_added(server, two_sources):
    Path("a.jfr").write_bytes(b"".join((two_sources / name).read_bytes() for name in ("jdk.jfr", "own.jfr")))
    assert named_in(push("--to", server.url, "a.jfr")) == {"jdk.ObjectAllocationSample"}
    assert server.shown() == {"space:alloc_space/bytes": jplumb_json("top", "--alloc", "a.jfr")["total"]}
