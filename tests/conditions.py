"""Hard conditions for a JVM that a test has started, and checks that several tests make."""

import contextlib
import ctypes
import json
import os
import platform
import struct
import subprocess
from pathlib import Path

import pytest

from harness import CACHE, VERSIONS, jplumb_json, run, wait_until

libc = ctypes.CDLL(None, use_errno=True)
ANY_THREAD = 0x40000000  # for waitpid


def on_jdks(*versions, long=(), longest=()):
    """Runs the test on these JDKs, or on all of VERSIONS. On those in `long` and `longest` it has that mark."""
    marks = {v: pytest.mark.long for v in long} | {v: pytest.mark.longest for v in longest}
    marked = [pytest.param(v, marks=marks.get(v, ())) for v in versions or VERSIONS]
    return pytest.mark.parametrize("jdk", marked, indirect=True)


def in_ci(values, *chosen):
    """Parameters, of which all but those at these positions are marked `longest`."""
    return [
        pytest.param(value, marks=() if position in chosen else pytest.mark.longest)
        for position, value in enumerate(values)
    ]


SYSTEM_CALLS = {
    "x86_64": {
        "perf_event_open": 298,
        "process_vm_readv": 310,
        "ptrace": 101,
        "timer_create": 222,
        "mincore": 27,
    },
    "aarch64": {
        "perf_event_open": 241,
        "process_vm_readv": 270,
        "ptrace": 117,
        "timer_create": 107,
        "mincore": 232,
    },
}[platform.machine()]
KILL_PROCESS, KILL_THREAD, TRAP, NOT_PERMITTED = 0x80000000, 0, 0x30000, 0x50001


def filter_calls(action, *names):
    """Returns a `preexec_fn` that installs a seccomp filter."""
    load_number, if_equal, answer, allow = 0x20, 0x15, 0x06, 0x7FFF0000
    steps = [(load_number, 0, 0, 0)]
    for name in names:
        steps += [(if_equal, 0, 1, SYSTEM_CALLS[name]), (answer, 0, 0, action)]
    steps.append((answer, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))

    def install():
        set_no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        assert libc.prctl(set_no_new_privileges, 1, 0, 0, 0) == 0
        assert libc.prctl(set_seccomp, filter_mode, program, 0, 0) == 0

    return install


deny_perf = filter_calls(NOT_PERMITTED, "perf_event_open")  # as a container's profile does


@contextlib.contextmanager
def stalled(jvm, name):
    """Holds one of the JVM's threads still."""
    seize, interrupt, detach = 0x4206, 0x4207, 17
    (tid,) = [tid for tid, each in jvm.threads().items() if each == name]
    if libc.ptrace(seize, tid, None, None) != 0:
        pytest.skip("ptrace is not allowed")
    libc.ptrace(interrupt, tid, None, None)
    _, status = os.waitpid(tid, ANY_THREAD)
    is_signal = status >> 16 == 0
    try:
        yield tid
    finally:
        libc.ptrace(detach, tid, None, ctypes.c_void_p(os.WSTOPSIG(status) if is_signal else 0))


def with_mounts(script, words, *flags):
    """The words, to run after a script in a mount namespace of their own."""
    unshare = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"]), *flags]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("namespaces are not allowed")
    return [*unshare, "sh", "-ec", f'{script}; exec "$@"', "sh", *words]


def go_first():
    """Keeps other programs off the cores of a process that is about to start, where that is allowed."""
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(1))


def keep_to_one_cpu():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def descriptors(jvm):
    """What each leads to."""
    links = []
    for descriptor in Path(f"/proc/{jvm.pid}/fd").iterdir():
        with contextlib.suppress(OSError):  # it was closed meanwhile
            links.append(os.readlink(descriptor))
    return links


def perf_clocks(jvm):
    return descriptors(jvm).count("anon_inode:[perf_event]")


def let_run(jvm, seconds_of_cpu):
    before = cpu_seconds(jvm.pid)
    wait_until(lambda: cpu_seconds(jvm.pid) > before + seconds_of_cpu, "the application to run on")


def cpu_seconds(pid):
    with open(f"/proc/{pid}/stat") as file:
        fields = file.read().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def balanced_ledger(*paths):
    """Checks that the ledger's parts add up and match the samples. Returns its shares."""
    info = jplumb_json("info", *paths)
    cpu = info["cpu"]
    assert cpu["recorded_ns"] == info["events"]["jdk.ExecutionSample"] * info["interval_ns"]
    assert cpu["recorded_ns"] + cpu["lost_ns"] + cpu["unsampled_ns"] == pytest.approx(
        cpu["process_ns"], rel=0.02
    )
    parts = {"lost": cpu["lost_ns"], "unsampled": cpu["unsampled_ns"], **cpu["lost_ns_by_reason"]}
    return {name: time / cpu["process_ns"] for name, time in parts.items()}


def decoded(form, path):
    """By the Go library of those who made the format, or who read it."""
    if not (CACHE / "go/profilejudge").exists():
        pytest.skip("Go is missing")
    return json.loads(run(CACHE / "go/profilejudge", form, path).stdout)


def drop_capabilities():
    """For a process that is about to start, so that root can do no more than any user."""
    drop_from_bounding_set, highest_capability = 24, 63
    for capability in range(highest_capability + 1):
        libc.prctl(drop_from_bounding_set, capability, 0, 0, 0)
