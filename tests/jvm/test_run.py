"""`jplumb run` and the agent at start-up: their files, their messages, and the application's peace."""

import gzip
import json
import os
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import (
    COMMAND,
    LIBRARY,
    counted_by_mission_control,
    java,
    jplumb,
    jplumb_json,
    judge,
    judge_all,
    natives,
    run,
    running,
    summed_by_converter,
)


@on_jdks()
def test_every_jdk_is_profiled_and_reads_our_files(jdk, recording):
    result = jplumb("run", "-i", "1ms", "-f", "a.jfr", "--", *java(jdk, "Mix", 0.6))
    assert result.stdout == "" and "Mix.first" in result.stderr and result.stderr.endswith("a.jfr\n")
    for path, judged in zip(["a.jfr", recording], judge_all(["a.jfr", recording], jdk), strict=True):
        assert judged.events == jplumb_json("info", path)["events"] and len(judged.of("main")) > 100


@on_jdks(25)
def test_the_jfr_tool_reads_our_files(jdk, recording):
    count = jplumb_json("info", recording)["events"]["jdk.ExecutionSample"]
    assert ["jdk.ExecutionSample", str(count)] in [
        line.split()[:2] for line in run(jdk / "bin/jfr", "summary", recording).stdout.splitlines()
    ]
    assert run(jdk / "bin/jfr", "print", recording).stdout.count("jdk.ExecutionSample {") == count
    assert "Mix.first(long, int)" in run(jdk / "bin/jfr", "view", "hot-methods", recording).stdout


def test_mission_control_and_async_profilers_converter_read_our_files(jdk, recording):
    count = jplumb_json("info", recording)["events"]["jdk.ExecutionSample"]
    assert counted_by_mission_control(recording, "jdk.ExecutionSample") == [count]
    assert summed_by_converter(recording, "--cpu") == count


def test_settings_are_recorded_and_secrets_are_not(jdk):
    environment = {**os.environ, "TOKEN": "hunter2"}
    run(
        *java(jdk, "-Dpassword=hunter2", "Mix", 1.2, agent="start,interval=1234567ns,file=a.jfr"),
        env=environment,
    )
    recording = judge("a.jfr")
    assert recording.settings["interval"] == "1234567" and recording.settings["debugNonSafepoints"] == "true"
    assert recording.events["jdk.CPULoad"] and recording.events["jdk.JVMInformation"]
    assert b"hunter2" not in Path("a.jfr").read_bytes()


@pytest.mark.parametrize("name", ["a.jfr", "a.collapsed"])
def test_a_script_gets_one_file_for_each_jvm(jdk, name, tmp_path):
    once = shlex.join(java(jdk, "Mix", 0.2))
    result = jplumb(
        "run", "-i", "1ms", "-f", name, "sh", "-c", f"cd /; {once} & {once}; wait; exit 7", status=7
    )
    files = list(tmp_path.iterdir())
    assert len(files) == 2 and tmp_path / name in files
    assert all(str(path) in result.stderr and jplumb_json("top", path)["samples"] for path in files)


def test_odd_file_names_stay_text(jdk, tmp_path):
    folder = tmp_path / "a b,c='d\" 100%"
    folder.mkdir()
    jplumb("run", "-f", "é $x,y.jfr", "--", *java(jdk, "Hello"), cwd=folder)
    assert os.listdir(folder) == ["é $x,y.jfr"]


def test_signals_are_passed_on_both_ways(jdk):
    with running([COMMAND, "run", "-f", "a.jfr", *java(jdk, "Busy")]) as launcher:
        launcher.process.terminate()
        assert launcher.process.wait() == 128 + signal.SIGTERM
    assert judge("a.jfr").events["jplumb.Ledger"]
    jplumb("run", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)
    assert "cannot run" in jplumb("run", "no-such-program", status=127).stderr


@pytest.mark.parametrize("name", ["missing/a.jfr", "missing/a.html", ".", "/proc/a.jfr"])
def test_an_unwritable_file_is_refused_first(jdk, name):
    result = jplumb("run", "-f", name, "--", *java(jdk, "Hello"), status=1)
    assert result.stdout == "" and "cannot write" in result.stderr
    result = run(*java(jdk, "Hello", agent=f"start,file={name}"))
    assert result.stdout == "hello\n" and "cannot write" in result.stderr and "unprofiled" in result.stderr


@pytest.mark.parametrize(
    "options,message",
    [
        ("start,intervall=1ms", "did you mean 'interval'"),
        ("start,begin=malloc", "'begin' is not supported"),
        ("start,event=proc", "'proc' is not supported"),
        ("start,interval=10", "is the unit missing"),
        ("start,signal=11", "belongs to the JVM"),
    ],
)
def test_bad_options_leave_the_application_running(jdk, options, message):
    result = run(*java(jdk, "Hello", agent=options))
    assert result.stdout == "hello\n" and message in result.stderr


@on_jdks(8, 25)
def test_an_unknown_layout_is_refused_by_its_field(jdk):
    result = run(
        *java(jdk, f"-agentpath:{natives()}=_last_Java_pc", f"-agentpath:{LIBRARY}=start,file=a.jfr", "Hello")
    )
    assert result.stdout == "hello\n" and "JavaFrameAnchor::_last_Java_pc" in result.stderr
    assert not Path("a.jfr").exists()


@pytest.mark.parametrize(
    "options,sign",
    [
        ("file=out.html", "<canvas"),
        ("collapsed,threads,file=out", "];Mix.main;Mix.first "),
        ("flat,file=out", "  Mix.first\n"),
        ("traces,file=out", "[ 0] Mix.first\n"),
    ],
)
def test_the_agent_writes_other_formats(jdk, options, sign, tmp_path):
    run(*java(jdk, "Mix", 0.3, agent=f"start,interval=1ms,{options}"))
    (path,) = tmp_path.iterdir()
    assert sign in path.read_text()


def test_a_second_copy_leaves_the_first_recording_alone(jdk, tmp_path):
    copy = shutil.copy(LIBRARY, tmp_path / "libother.so")
    with running(
        java(jdk, f"-agentpath:{copy}=start,file=b.jfr", "Busy", agent="start,interval=1ms,file=a.jfr")
    ) as jvm:
        run(
            jdk / "bin/jcmd",
            jvm.pid,
            "JVMTI.agent_load",
            shutil.copy(LIBRARY, tmp_path / "libthird.so"),
            '"start,file=c.jfr"',
        )
        assert "already started" in jplumb("start", "-f", "d.jfr", jvm.pid, status=1).stderr
        jvm.wait_for_samples(100)
        _, errors = jvm.finish()
    assert "already loaded" in errors and "already started" in errors
    assert [path.name for path in tmp_path.glob("*jfr*")] == ["a.jfr"] and judge("a.jfr").of("spinner")


def test_stray_signals_are_passed_on_and_not_counted(jdk):
    owner = f"-agentpath:{natives()}={signal.SIGPROF.value}"
    ours = f"-agentpath:{LIBRARY}=start,signal={signal.SIGPROF.value},interval=3600ms,file=a.jfr"
    with running(java(jdk, owner, ours, "Natives", natives(), "owner")) as jvm:
        for command in ["status"] * 10 + ["stop"] + ["status"] * 10:
            os.kill(jvm.pid, signal.SIGPROF)
            jplumb(command, jvm.pid)
        assert jvm.finish()[0] == "seen=21\n"
    assert len(judge("a.jfr").samples) <= 3


def test_signals_that_nobody_owns_are_not_fatal(jdk):
    with running(java(jdk, "Busy", agent="start,file=a.jfr")) as jvm:
        caught = next(
            line
            for line in Path(f"/proc/{jvm.pid}/status").read_text().splitlines()
            if line.startswith("SigCgt")
        )
        assert not int(caught.split()[1], 16) >> (signal.SIGPROF - 1) & 1
        for command in ["stop", "status"]:
            os.kill(jvm.pid, signal.SIGSTKFLT)
            jplumb(command, jvm.pid)
        jvm.finish()


@on_jdks(25)
@pytest.mark.parametrize("first", ["ours", pytest.param("theirs", marks=pytest.mark.long)])
@pytest.mark.only_jdks(25, 99)
def test_the_jdks_cpu_time_sampler_works_beside_us(jdk, first):
    sampler = "jdk.CPUTimeSample#enabled=true,jdk.CPUTimeSample#throttle=10ms"
    recorder = f"-XX:StartFlightRecording=filename=jdk.jfr,{sampler}"
    words = java(
        jdk, recorder, "-Xlog:jfr+startup=off", "Busy", agent="start,file=a.jfr" if first == "ours" else None
    )
    with running(words) as jvm:
        if first == "theirs":
            jplumb("start", "-f", "a.jfr", jvm.pid)
        jvm.wait_for_samples(100)
        jvm.finish()
    theirs, ours = judge_all(["jdk.jfr", "a.jfr"])
    assert theirs.events["jdk.CPUTimeSample"] > len(ours.of("spinner")) / 2 > 10
    top = json.loads(jplumb("top", "jdk.jfr", "--json").stdout)
    assert (top["source"], top["total"]) == (
        "jdk.CPUTimeSample",
        pytest.approx(theirs.weights["jdk.CPUTimeSample"], rel=1e-3),
    )


@pytest.mark.parametrize("name", ["a.html", "a.pb.gz", "a.otlp", "a.txt", "a.jfr.gz"])
def test_run_writes_every_format(jdk, name):
    jplumb("run", "-i", "1ms", "-f", name, *java(jdk, "Mix", 0.1))
    data = Path(name).read_bytes()
    assert os.listdir() == [name] and b"first" in (gzip.decompress(data) if name.endswith(".gz") else data)


def test_a_real_time_signal_gets_timers(jdk):
    run(*java(jdk, "Mix", 0.2, agent=f"start,signal={signal.SIGRTMIN + 5},interval=1ms,file=a.jfr"))
    recording = judge("a.jfr")
    assert recording.settings["engine"] == "ctimer" and recording.of("main")


def test_percent_signs_in_a_value_or_a_folder_change_nothing(jdk, monkeypatch):
    Path("50%, then").mkdir()
    monkeypatch.chdir("50%, then")
    options = ["--wall", "10ms", "--filter", "main;100%", "--log", "100%%.log", "-f", "a.jfr"]
    jplumb("run", *options, *java(jdk, "Mix", 0.1))
    assert sorted(os.listdir()) == ["100%.log", "a.jfr"]
