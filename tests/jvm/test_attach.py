"""Controlling a running JVM."""

import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from conditions import descriptors, on_jdks, with_mounts
from harness import (
    BUILD,
    CACHE,
    COMMAND,
    classes,
    java,
    jplumb,
    jplumb_json,
    judge,
    judge_all,
    run,
    running,
    wait_until,
)


@on_jdks()
@pytest.mark.emulated
def test_start_dump_stop_and_resume(jdk):
    with running(java(jdk, "Busy")) as jvm:
        assert jplumb("start", "-i", "1ms", "-f", "a.jfr", jvm.pid).stdout == "Profiling started\n"
        jvm.wait_for_samples(100)
        jplumb("dump", "-f", "early.jfr", jvm.pid)
        jplumb("stop", jvm.pid)
        assert "not active" in jplumb("stop", jvm.pid, status=1).stderr
        stopped = Path("a.jfr").read_bytes()
        jplumb("resume", jvm.pid)
        jvm.wait_for_samples(100)
        jplumb("stop", "-f", "late.collapsed", jvm.pid)
        total = jvm.status()["samples"]
        assert "ctimer" in jplumb("list", jvm.pid).stdout
        assert jvm.finish()[0] == ""
    early, whole = judge_all(["early.jfr", "a.jfr"])
    assert Path("a.jfr").read_bytes().startswith(stopped)
    assert set(early.samples) < set(whole.samples) and len(whole.samples) == total
    assert jplumb_json("top", "late.collapsed")["samples"] == total


def test_a_timed_recording_by_name(jdk, tmp_path):
    name = f"App{os.getpid()}"
    Path(f"{name}.java").write_text(
        f"class {name} {{ public static void main(String[] a) throws Exception {{ Busy.main(a); }} }}"
    )
    run(jdk / "bin/javac", "-cp", classes(), f"{name}.java")
    with running([jdk / "bin/java", "-cp", f"{classes()}:.", name]) as jvm:
        assert [str(jvm.pid), name] in [line.split() for line in jplumb("list").stdout.splitlines()]
        assert "Busy.spin" in jplumb("-d", "300ms", "-i", "1ms", name).stdout
        jplumb("-d", "300ms", "-i", "1ms", "-f", "%p.html", name)
        assert "Busy.spin" in Path(f"{jvm.pid}.html").read_text() and not jvm.status()["running"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_timed_recording_survives_its_command(jdk, ending):
    with running(java(jdk, "Busy")) as jvm:
        ours, theirs = pty.openpty()
        duration = "600" if ending == signal.SIGINT else "2"
        command = subprocess.Popen(
            [COMMAND, "-d", duration, "-i", "1ms", "-f", "a.jfr", str(jvm.pid)], stderr=theirs
        )
        assert b"Ctrl-C" in os.read(ours, 1000)
        jvm.wait_for_samples(50)
        command.send_signal(ending)
        assert command.wait() == (0 if ending == signal.SIGINT else -ending)
        wait_until(lambda: not jvm.status()["running"], "the recording to stop")
    assert len(judge("a.jfr").samples) >= 50


@on_jdks(25, long=(25,))
def test_a_refused_stop_leaves_the_recording_as_it_was(jdk):
    """A recording searches for roots once, at its stop."""
    with running(java(jdk, "HeapLeaks", 0)) as jvm:
        command = subprocess.Popen([COMMAND, "-d", "600", "-f", "a.jfr", str(jvm.pid)], stderr=subprocess.PIPE)
        wait_until(Path("a.jfr").exists, "the file")
        jplumb("stop", jvm.pid)
        jplumb("start", "--live", "--roots", "-f", "b.jfr", jvm.pid)
        command.send_signal(signal.SIGINT)
        assert b"another has been started" in command.communicate()[1]
        jplumb("dump", "-f", "dump.jfr", jvm.pid)
        jplumb("stop", jvm.pid)
    searches = [jplumb_json("info", name)["events"].get("jplumb.RootSearch") for name in ("dump.jfr", "b.jfr")]
    assert searches == [None, 1]


def test_a_jvm_that_exits_ends_a_timed_recording(jdk):
    with running(java(jdk, "Busy")) as jvm:
        command = subprocess.Popen([COMMAND, "-d", "600", "-i", "1ms", "-f", "a.jfr", str(jvm.pid)])
        wait_until(Path("a.jfr").exists, "the file")
        jvm.wait_for_samples(50)
        jvm.finish()
        assert command.wait() == 0
    assert len(judge("a.jfr").samples) >= 50


def test_what_is_no_jvm_gets_no_signal():
    with running(["sh", "-c", "echo READY; read line"]) as shell:
        assert "not a HotSpot JVM" in jplumb("start", shell.pid, status=1).stderr
        shell.finish()
    assert "no process" in jplumb("start", shell.pid, status=1).stderr


def test_a_refused_attach_says_what_to_change(jdk):
    with running(java(jdk, "-XX:+DisableAttachMechanism", "Busy", 0)) as jvm:
        assert "DisableAttachMechanism" in jplumb("start", jvm.pid, status=1).stderr
        assert jvm.finish()[0] == ""


@on_jdks(21, 25)
def test_a_jvm_that_refuses_agents(jdk):
    with running(java(jdk, "-XX:-EnableDynamicAgentLoading", "Busy", 0)) as jvm:
        assert "-XX:+EnableDynamicAgentLoading" in jplumb("start", jvm.pid, status=1).stderr


def in_container(jdk, tmp_options, *flags):
    """As nobody, with its own pids and /tmp, and with no sight of our library or the test's folder."""
    if os.geteuid() != 0:
        pytest.skip("only root can change user")
    home = Path("/", CACHE.parts[1])  # which only its owner can enter
    script = f"""mount -t tmpfs tmpfs /mnt; mkdir /mnt/cache /mnt/classes; mount --bind '{CACHE}' /mnt/cache
        cp '{classes()}'/Busy*.class /mnt/classes
        chmod -R a+rX /mnt/classes; mount -t tmpfs tmpfs '{BUILD}'; mount -t tmpfs tmpfs '{home}'
        mount -t tmpfs tmpfs /tmp; mkdir -p '{CACHE}'; mount --bind /mnt/cache '{CACHE}'
        mount -o remount,{tmp_options} /tmp; cd /"""
    words = [
        "setpriv",
        "--reuid=65534",
        "--regid=65534",
        "--clear-groups",
        "--pdeathsig=KILL",
        jdk / "bin/java",
        *flags,
        "-cp",
        "/mnt/classes",
        "Busy",
    ]
    return with_mounts(script, words, "--pid", "--kill-child", "--mount-proc")


def only_child(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


@on_jdks(8, 25)
@pytest.mark.parametrize("tmp_options", ["rw", "noexec"])
def test_a_jvm_in_a_container(jdk, tmp_options):
    with running(in_container(jdk, tmp_options)) as container:
        pid = only_child(container)
        Path("precious").write_text("untouched")
        os.symlink(Path("precious").resolve(), f"/proc/{pid}/root/tmp/.attach_pid1")
        os.lchown(f"/proc/{pid}/root/tmp/.attach_pid1", 65534, 65534)
        jplumb("-d", "500ms", "-i", "1ms", "-f", "a.jfr", pid)
        jplumb("dump", "-f", "b.jfr", pid)
        for link, owner in [(f"/proc/{pid}/root/tmp/out", 0), ("out", 65534)]:
            os.symlink(Path.cwd(), link)
            os.lchown(link, owner, owner)
            assert "follows none" in jplumb("dump", "-f", f"{link}/precious", pid, status=1).stderr
        jplumb("dump", "-f", f"/proc/{pid}/root/tmp/inside.html", pid)
        for link, owner, target in [("its.txt", 65534, "precious"), ("roots.txt", 0, "wanted.txt")]:
            os.symlink(target, link)
            os.lchown(link, owner, owner)
            jplumb("dump", "-f", link, pid)
            assert os.path.islink(link) == (owner == 0) and "Busy" in Path(link).read_text()
        assert "can't see their folder" in jplumb("start", "--loop", "1s", "-f", "%n.jfr", pid, status=1).stderr
        assert not [
            name for name in os.listdir(f"/proc/{pid}/root/tmp") if "jplumb" in name or "attach" in name
        ]
    first, second = judge_all(["a.jfr", "b.jfr"])
    assert (
        first.of("spinner") and first.samples == second.samples and Path("precious").read_text() == "untouched"
    )


def test_a_container_with_a_read_only_tmp(jdk):
    with running(in_container(jdk, "ro")) as container:
        assert "mount a writable one" in jplumb("start", only_child(container), status=1).stderr


def holdings(jvm):
    """Once the recording's threads have ended. The one that watches the code cache, up to JDK 22, stays."""

    def have_ended():
        return {name for name in jvm.threads().values() if name.startswith("jplumb")} <= {"jplumb cache"}

    wait_until(have_ended, "threads to end")
    process = Path(f"/proc/{jvm.pid}")
    return {
        "descriptors": sum(not name.startswith(("socket:", "/sys/", "/proc/")) for name in descriptors(jvm)),
        "timers": (process / "timers").read_text().count("ID:") if (process / "timers").exists() else 0,
        "perf buffers": (process / "maps").read_text().count("perf_event"),
        "memory": jvm.status()["memory_bytes"],
    }


@pytest.mark.long
@pytest.mark.parametrize("cycles", [20, pytest.param(500, marks=pytest.mark.longest)])
def test_cycles_leak_nothing(jdk, cycles):
    def cycle(number):
        jplumb("start", "-e", ["cpu", "ctimer"][number % 2], "-i", "1ms", "-f", "a.jfr", jvm.pid)
        jplumb("dump", "-f", "b.jfr", jvm.pid)
        jplumb("stop", jvm.pid)

    # New threads take turns among glibc's arenas, each of which keeps what it freed and so hides a leak.
    one_arena = {**os.environ, "MALLOC_ARENA_MAX": "1"}
    with running(java(jdk, "-XX:-UseDynamicNumberOfCompilerThreads", "Busy", 1, 20, 20), env=one_arena) as jvm:
        for number in range(10):
            cycle(number)
        before, resident, open_before = (
            holdings(jvm),
            jvm.resident_megabytes(),
            len(os.listdir(f"/proc/{jvm.pid}/fd")),
        )
        for number in range(cycles):
            cycle(number)
        assert holdings(jvm) == {
            **before,
            "memory": pytest.approx(before["memory"], abs=64),
        }  # a reply's length
        assert len(os.listdir(f"/proc/{jvm.pid}/fd")) <= open_before + 2
        assert jvm.resident_megabytes() < resident + 5
        jvm.finish()


def test_resume_keeps_the_output_and_forgets_a_failure(jdk):
    with running(java(jdk, "Busy", agent="start,interval=1ms,collapsed,file=out.dat")) as jvm:
        jvm.wait_for_samples(20)
        jplumb("stop", jvm.pid)
        first = jplumb_json("top", "out.dat")["samples"]
        jplumb("resume", "--signal", 9, jvm.pid, status=1)
        jplumb("resume", jvm.pid)
        jvm.wait_for_samples(100)
        jvm.finish()
    assert jplumb_json("top", "out.dat")["samples"] >= first + 100


def test_a_failed_dump_leaves_the_earlier_one(jdk):
    with running(java(jdk, "Busy", agent="start,interval=1ms,file=a.jfr")) as jvm:
        jvm.wait_for_samples(500)
        jplumb("stop", "-f", "b.jfr", jvm.pid)
        earlier = Path("b.jfr").read_bytes()
        resource.prlimit(jvm.pid, resource.RLIMIT_FSIZE, (5000, 5000))
        assert "cannot write the dump" in jplumb("dump", "-f", "b.jfr", jvm.pid, status=1).stderr
    assert Path("b.jfr").read_bytes() == earlier and sorted(os.listdir()) == ["a.jfr", "b.jfr"]


def without_status_lines(pid, *words):
    """Runs jplumb where the status of that process is as on gVisor or an old kernel."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines(keepends=True)
    Path("status").write_text("".join(line for line in lines if not line.startswith(("Sig", "NS"))))
    return with_mounts(f"mount --bind status /proc/{pid}/status", [COMMAND, *words, pid])


@on_jdks(8, 25, long=(8,))
@pytest.mark.parametrize("counters", ["-XX:+UsePerfData", "-XX:-UsePerfData"])
def test_a_kernel_that_tells_neither_handlers_nor_inner_pids(jdk, counters):
    with running(in_container(jdk, "rw", counters)) as container:
        pid = only_child(container)
        run(*without_status_lines(pid, "-d", "300ms", "-i", "1ms", "-f", "a.jfr"))
    assert judge("a.jfr").of("spinner")


@pytest.mark.long
def test_on_such_a_kernel_a_jvm_that_does_not_handle_the_signal_gets_none(jdk):
    with running(java(jdk, "-Dlong=" + "x" * 2000, "-Xrs", "Busy")) as jvm:
        os.unlink(f"/tmp/.java_pid{jvm.pid}")
        assert "does not handle SIGQUIT" in run(*without_status_lines(jvm.pid, "start"), status=1).stderr
        jvm.finish()


def test_openj9_gets_no_signal():
    """It too has a libjvm.so."""
    for name in ("libjvm.so", "libj9vm29.so"):
        run("cc", "-shared", "-o", name, "-xc", "-", input="void nothing(void) {}")
    libraries = {"LD_PRELOAD": f"{Path.cwd()}/libjvm.so {Path.cwd()}/libj9vm29.so"}
    with running(["/bin/sh", "-c", "echo READY; read line"], env=libraries) as shell:
        assert "is an OpenJ9 JVM" in jplumb("start", shell.pid, status=1).stderr
        assert str(shell.pid) not in jplumb("list").stdout.split()
        shell.finish()
