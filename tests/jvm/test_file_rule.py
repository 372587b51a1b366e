"""No recording is destroyed by another JVM, a restart, a command or a limit, and none is left without bound."""

import contextlib
import gzip
import os
import random
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from back_end import push, serving
from conditions import ANY_THREAD, balanced_ledger, stalled, with_mounts
from harness import (
    LIBRARY,
    MILLISECOND,
    counted_by_mission_control,
    java,
    jplumb,
    jplumb_json,
    judge,
    judge_all,
    run,
    running,
    wait_until,
)

long = pytest.mark.long


def samples_in(path):
    return jplumb_json("info", path)["events"]["jdk.ExecutionSample"]


def test_nobody_replaces_a_live_file(jdk, recording):
    with running(java(jdk, "Busy", agent="start,interval=1ms,file=a.jfr")) as owner:
        with running(java(jdk, "-Dname=other", "Busy", agent="start,interval=1ms,file=a.jfr")) as other:
            other.wait_for_samples(10)
            assert f"a-{other.pid}-2.jfr" in jplumb("stop", "--force", "-f", "a.jfr", other.pid).stderr
            assert f"a-{other.pid}-3.jfr" in jplumb("-d", "50ms", "-i", "1ms", "-f", "a.jfr", other.pid).stderr
            assert f"this one is a-{other.pid}.jfr" in other.finish()[1]
        assert "live recording" in jplumb("convert", "--force", recording, "a.jfr", status=1).stderr
        owner.finish()
    first, *others = judge_all(["a.jfr", *Path().glob("a-*.jfr")])
    assert first.of("spinner") and len(others) == 3 and all(each.of("other") for each in others)


@long
@pytest.mark.parametrize("way", ["agentpath", "command"])
@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.replace(shutil.copy(__file__, "x"), path)])
def test_a_live_file_that_is_deleted_or_replaced_comes_back(jdk, way, harm):
    with running(
        java(jdk, "Busy", agent="start,interval=1ms,file=a.jfr" if way == "agentpath" else None)
    ) as jvm:
        if way == "command":
            jplumb("start", "-i", "1ms", "-f", "a.jfr", jvm.pid)
        jvm.wait_for_samples(100)
        harm("a.jfr")
        assert "saved again" in jplumb("stop", jvm.pid).stderr
        taken = jvm.status()["samples"]
    assert os.listdir() == ["a.jfr"] and len(judge("a.jfr").samples) == taken


@long
def test_stop_fails_if_the_file_cannot_come_back(jdk):
    Path("out").mkdir()
    with running(java(jdk, "Busy", agent="start,interval=1ms,file=out/a.jfr")) as jvm:
        jvm.wait_for_samples(100)
        shutil.rmtree("out")
        assert "jplumb dump" in jplumb("stop", jvm.pid, status=1).stderr
        jplumb("dump", "-f", "a.jfr", jvm.pid)
        assert len(judge("a.jfr").samples) == jvm.status()["samples"]


@long
def test_a_truncated_file_begins_again(jdk):
    with running(java(jdk, "Busy", agent="start,interval=1ms,file=a.jfr")) as jvm:
        jvm.wait_for_samples(100)
        os.truncate("a.jfr", 0)
        wait_until(lambda: jvm.status() and os.path.getsize("a.jfr"), "the file")
        jvm.wait_for_samples(100)
        assert "truncated" in jvm.finish()[1]
    assert all(sample.frames for sample in judge("a.jfr").of("spinner")) and samples_in("a.jfr") >= 100


@pytest.mark.parametrize(
    "options, names",
    [
        ("file=a.jfr", ["a.old-1.jfr", "a.jfr"]),
        pytest.param("loop=10m,file=a-%n.jfr", ["a-0.jfr", "a-1.jfr"], marks=long),
        pytest.param("file=a.html", ["a.html.old-1.jfr", "a.html"], marks=long),
    ],
)
def test_a_restart_keeps_the_recording_of_the_crash(jdk, options, names):
    with running(java(jdk, "Busy", agent=f"start,interval=1ms,{options}")) as jvm:
        jvm.wait_for_samples(100)
    assert "earlier recording" not in run(*java(jdk, "Mix", 0.1, agent=f"start,{options}")).stderr
    assert sorted(os.listdir()) == sorted(names) and samples_in(names[0]) >= 100


@long
def test_two_jvms_with_one_converted_output_both_keep_theirs(jdk):
    with running(java(jdk, "Busy", agent="start,interval=1ms,file=a.collapsed")) as jvm:
        run(*java(jdk, "Mix", 0.2, agent="start,interval=1ms,file=a.collapsed"))
        jvm.finish()
    (other,) = set(os.listdir()) - {"a.collapsed"}
    assert "Busy.spin" in Path("a.collapsed").read_text() and "Mix.first" in Path(other).read_text()


@long
def test_a_command_replaces_only_recordings_of_the_same_jvm(jdk, recording):
    shutil.copy(recording, "a.jfr")
    with running(java(jdk, "Busy")) as jvm:
        for _ in range(3):
            jplumb("-d", "10ms", "-f", "a.jfr", jvm.pid)
            jplumb("dump", "-f", "b.jfr", jvm.pid)
    assert sorted(os.listdir()) == ["a.jfr", "a.old-1.jfr", "b.jfr"]
    assert Path("a.old-1.jfr").read_bytes() == recording.read_bytes()


@long
def test_push_does_not_send_a_recording_again_once_it_is_moved_aside(jdk, recording):
    shutil.copy(recording, "a.jfr")
    with serving() as server:
        push("--to", server.url, "--once", ".")
        posts = len(server.posts)
        run(*java(jdk, "Hello", agent="start,interval=1s,event=ctimer,file=a.jfr"))
        push("--to", server.url, "a.old-1.jfr")
        assert len(server.posts) == posts


@pytest.mark.parametrize("name", ["b.jfr", "b.jfr.gz", "b.html"])
@pytest.mark.parametrize("original", ["recording", "jdk_recording"])
def test_convert_replaces_an_original_only_by_force(request, recording, name, original):
    data = request.getfixturevalue(original).read_bytes()
    data = gzip.compress(data, 1) if name.endswith(".gz") else data
    Path(name).write_bytes(data)
    assert "--force" in jplumb("convert", recording, name, status=1).stderr
    assert os.listdir() == [name] and Path(name).read_bytes() == data
    jplumb("convert", "--force", recording, name)
    jplumb("convert", recording, name)
    assert os.listdir() == [name] and Path(name).read_bytes() != data


@long
def test_what_run_packs_is_an_original_too(jdk, recording):
    jplumb("run", "-f", "a.jfr.gz", *java(jdk, "Mix", 0.1))
    assert "--force" in jplumb("convert", recording, "a.jfr.gz", status=1).stderr
    shutil.copy(recording, "a.html")
    assert "--force" in jplumb("diff", recording, recording, "a.html", status=1).stderr


@long
def test_the_users_link_is_followed_by_every_writer(jdk, recording):
    Path("big").mkdir()
    names = ["agent.jfr", "dump.jfr", "run.html", "convert.txt"]
    for name in names:
        Path(name).symlink_to(f"big/{name}")
    with running(java(jdk, "Busy", agent="start,interval=1ms,file=agent.jfr")) as jvm:
        jplumb("dump", "-f", "dump.jfr", jvm.pid)
    jplumb("run", "-f", "run.html", *java(jdk, "Mix", 0.1))
    jplumb("convert", recording, "convert.txt")
    assert all(Path(name).is_symlink() for name in names) and sorted(os.listdir("big")) == sorted(names)


@pytest.mark.parametrize("name", ["a.jfr", pytest.param("a.collapsed", marks=long)])
def test_the_jvm_that_worked_most_gets_the_name(jdk, name):
    idle, busy = shlex.join(java(jdk, "-version")), shlex.join(java(jdk, "Mix", 0.5))
    said = jplumb("run", "-i", "1ms", "-f", name, "sh", "-c", f"{idle}; {busy}; {idle}").stderr
    assert jplumb_json("top", "-I", "*Mix*", name)["samples"] > 200
    assert len(os.listdir()) + said.count("ended before its first sample") == 3


@long
@pytest.mark.parametrize("name", ["a.html", "a.collapsed", "a.pb.gz"])
def test_a_jvm_without_samples_fails_no_run_that_has_others(jdk, name):
    idle, busy = shlex.join(java(jdk, "-version")), shlex.join(java(jdk, "Mix", 0.1))
    result = jplumb("run", "-e", "Mix.main", "-f", name, "sh", "-c", f"{idle}; {busy}")
    assert os.listdir() == [name] and "ended before its first sample" in result.stderr


@long
@pytest.mark.parametrize(
    "name, live, pause",
    [("a.jfr", "a.jfr", 2.5), ("a.html", "a.html.jplumb-run.jfr", 2.5), ("a.jfr", "a.jfr", 0)],
)
def test_run_names_a_daemon_whose_recording_goes_on(jdk, name, live, pause):
    daemon = shlex.join(java(jdk, "Mix", 100))
    probe = shlex.join(java(jdk, "-version")) if pause else ":"
    script = f"{probe}; nohup {daemon} >/dev/null 2>&1 & echo $!; sleep {pause}"
    result = jplumb("run", "-i", "1ms", "-f", name, "sh", "-c", script)
    pid = int(result.stdout)
    try:
        assert f"JVM {pid} still runs" in result.stderr and Path(name).exists()
        jplumb("stop", pid)
        status = jplumb_json("status", pid)
    finally:
        os.kill(pid, signal.SIGKILL)
    assert status["file"] == str(Path(live).resolve()) and samples_in(live) == status["samples"]


@long
def test_run_waits_for_a_daemon_that_shows_no_environment_yet(jdk):
    """So does any process in the middle of an exec."""
    daemon = shlex.quote(f"sleep 0.1; JAVA_TOOL_OPTIONS=$0 exec {shlex.join(java(jdk, 'Mix', 100))}")
    script = f'env -i sh -c {daemon} "$JAVA_TOOL_OPTIONS" >/dev/null 2>&1 & echo $!; sleep 0.03'
    result = jplumb("run", "-f", "a.jfr", "sh", "-c", script)
    os.kill(int(result.stdout), signal.SIGKILL)
    assert f"JVM {int(result.stdout)} still runs, and keeps recording" in result.stderr


SECRETS = {"variable": b"hunter2xyz", "property": b"propsecret9"}


@long
@pytest.mark.parametrize(
    "jdk, configuration, found",
    [
        (25, "default", set()),
        (8, "profile", set()),
        (17, "copy.jfc", set()),
        (21, "default+jdk.InitialSystemProperty", {"property"}),
        (25, "+jdk.InitialEnvironmentVariable", {"variable"}),
        (25, "own.jfc", {"variable"}),
    ],
    indirect=["jdk"],
)
def test_jfrsync_records_secrets_only_if_asked(jdk, configuration, found):
    """With the copy, a recording of the user's own has those events on meanwhile."""
    shutil.copy(next(jdk.glob("**/default.jfc")), "copy.jfc")
    Path("own.jfc").write_text(
        '<configuration version="2.0"><event name="jdk.InitialEnvironmentVariable">'
        '<setting name="enabled">true</setting></event></configuration>'
    )
    theirs = ["-XX:StartFlightRecording=settings=default", "-Xlog:jfr+startup=off"] * (
        configuration == "copy.jfc"
    )
    words = java(jdk, *theirs, f"-Dkey={SECRETS['property'].decode()}", "Busy", 0)
    with running(words, env=os.environ | {"KEY": SECRETS["variable"].decode()}) as jvm:
        jplumb("-d", "10ms", "--jfrsync", configuration, "-f", "a.jfr", jvm.pid)
    data = Path("a.jfr").read_bytes()
    assert b"jdk.GarbageCollection" in data and {name for name in SECRETS if SECRETS[name] in data} == found


@pytest.mark.longest
def test_an_exit_that_cannot_wait_for_the_report_leaves_the_recording(jdk):
    with running(java(jdk, "ManyStacks", 600, 300, 6, agent="start,interval=100us,file=a.html")) as jvm:
        jvm.wait_for_samples(20_000)
        jvm.process.terminate()
        while not any(name.startswith(".jplumb-") for name in os.listdir()):
            assert jvm.process.poll() is None
        with stalled(jvm, "jplumb exit") as tid:
            wait_until(lambda: os.waitpid(tid, os.WNOHANG | ANY_THREAD)[0], "the JVM to exit")
        assert "jplumb convert" in jvm.finish(status=None)[1]
    assert os.listdir() == ["a.html.jfr"] and samples_in("a.html.jfr") >= 20_000


def dump_in_agent(jdk, jvm, name):
    run(jdk / "bin/jcmd", jvm.pid, "JVMTI.agent_load", LIBRARY, f'"dump,file={Path(name).resolve()}"')


@long
def test_a_report_takes_no_memory_from_the_recording(jdk):
    options = "start,interval=250us,memlimit=6m,chunksize=256k,file=a.jfr"
    with running(java(jdk, "ManyStacks", 600, 300, 6, agent=options)) as jvm:
        for _ in range(6):
            jvm.wait_for_samples(1000)
            dump_in_agent(jdk, jvm, "a.html")
        jplumb("stop", jvm.pid)
    assert balanced_ledger("a.jfr")["memory"] == 0 and samples_in("a.html.jfr") > 1000


@long
def test_a_refused_start_leaves_the_memory_limit_alone(jdk):
    with running(java(jdk, "ManyStacks", 600, 300, 6, agent="start,interval=1ms,file=a.jfr")) as jvm:
        jvm.wait_for_samples(4000)
        jplumb("stop", jvm.pid)
        jplumb("start", "--memlimit", "4m", "--signal", 9, jvm.pid, status=1)
        dump_in_agent(jdk, jvm, "a.html")
    assert Path("a.html").exists()


def folder_size(folder):
    sizes = []
    for entry in os.scandir(folder):
        with contextlib.suppress(FileNotFoundError):
            sizes.append(entry.stat().st_size)
    return sum(sizes)


@pytest.mark.longest
def test_the_docker_recipe_in_a_crash_loop(jdk):
    """Two containers share the folder, and in each the JVM has pid 1."""
    limit, sizes, chance = 2 * 1024 * 1024, [], random.Random(13)
    history = []  # of each restart, the sizes of its files
    Path("profiles").mkdir()
    recipe = f"-agentpath:{LIBRARY}=start,loop=10m,maxsize=2m,file={Path.cwd()}/profiles/%t.jfr"
    words = with_mounts(
        "true", java(jdk, "-XX:-UsePerfData", "ManyStacks", 600, 30, 6), "--pid", "--kill-child", "--mount-proc"
    )
    while len(history) < 50 or sum(sum(each.values()) for each in history) < 2 * limit:
        before = set(os.listdir("profiles"))
        pair = [
            subprocess.Popen(words, env=os.environ | {"JAVA_TOOL_OPTIONS": recipe}, stdout=subprocess.PIPE)
            for _ in range(2)
        ]
        assert all(each.stdout.readline() == b"READY\n" for each in pair)
        for _ in range(chance.randrange(100, 200)):
            sizes.append(folder_size("profiles"))
            time.sleep(0.01)
        for each in pair:
            each.kill()
            each.communicate()
        new = [Path("profiles", name) for name in set(os.listdir("profiles")) - before]
        infos = [jplumb_json("info", path) for path in new]
        assert len(new) == 2 and all(info["events"]["jdk.ExecutionSample"] for info in infos)
        assert not [text for info in infos for text in info["warnings"] if "missing from" not in text]
        history.append({path: path.stat().st_size for path in new})
    assert limit / 2 < max(sizes) <= limit
    kept = {path: path.stat().st_size for path in Path("profiles").iterdir()}
    recent = [each for each in history if each.keys() & kept.keys()]
    assert recent == history[-len(recent) :] and all(each.items() <= kept.items() for each in recent[1:])
    assert len(recent) > 1 and all(each.samples for each in judge_all(list(kept)))


@pytest.mark.longest
def test_maxage_on_a_nearly_full_disk(jdk, tmp_path):
    """The disk has room for what is to be kept, and not for a copy of it."""
    script = "mkdir small; mount -t tmpfs -o size=64m tmpfs small"
    options = "start,interval=1ms,maxage=4s,codesize=0,file=small/a.jfr"
    with running(with_mounts(script, java(jdk, "Busy", 1, 0, agent=options))) as jvm:
        disk = Path(f"/proc/{jvm.pid}/root{tmp_path}/small")
        time.sleep(7)
        kept = (disk / "a.jfr").stat().st_blocks * 512
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - kept // 2))
        inode = (disk / "a.jfr").stat().st_ino
        time.sleep(12)
        asked = time.time_ns()
        jplumb("stop", jvm.pid)
        assert (disk / "a.jfr").stat().st_ino == inode
        shutil.copy(disk / "a.jfr", "a.jfr")
        assert "jplumb:" not in jvm.finish()[1]
    times = sorted(sample.time for sample in judge("a.jfr").samples)
    assert asked - 7000 * MILLISECOND < times[0] < asked - 3500 * MILLISECOND
    assert times[-1] > asked - 500 * MILLISECOND and balanced_ledger("a.jfr")["lost"] == 0
    assert counted_by_mission_control("a.jfr", "jdk.ExecutionSample") == [len(times)]
    assert jplumb_json("info", "a.jfr")["duration_ns"] < 7500 * MILLISECOND
