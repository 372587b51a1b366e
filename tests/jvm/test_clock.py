"""The CPU clock is fair to work that keeps time with the kernel's tick, and cuts no wait short."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, java, jplumb, judge, printed_numbers, run, running, shared_library
from scenes import deny_perf, let_run


@contextlib.contextmanager
def contended():
    """Another program for each core."""
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


@contextlib.contextmanager
def quota(percent):
    """Gives a `preexec_fn` that enters a control group with so much of a CPU."""
    unified = Path("/sys/fs/cgroup/cgroup.controllers").exists()
    group = Path("/sys/fs/cgroup" if unified else "/sys/fs/cgroup/cpu") / f"jplumb-test-{os.getpid()}"
    try:
        group.mkdir()
    except OSError:
        pytest.skip("control groups can't be made")
    try:
        (group / ("cpu.max" if unified else "cpu.cfs_quota_us")).write_text(str(percent * 1000))
        yield lambda: (group / "cgroup.procs").write_text("0")
    finally:
        group.rmdir()


def check_halves(jdk, job, event="ctimer", interval=1000, **options):
    """Each half gets some 600 samples, so that 15% is over four standard deviations."""
    agent = f"start,quiet,event={event},interval={interval}us,file=a.jfr"
    used = printed_numbers(run(*java(jdk, "Periodic", *job, agent=agent), **options).stdout)
    recording = judge("a.jfr")
    recorded = {
        f"{half}_us": interval
        * sum(any(f.name == f"Periodic.{half}" for f in s.frames) for s in recording.samples)
        for half in ("first", "second")
    }
    assert recorded == pytest.approx(used, rel=0.15)
    return recording


# The period in ms, the burst in us, threads and seconds.
JOBS = [
    (4, 1500, 1, 4),
    (10, 2000, 2, 4),
    (16, 2000, 3, 4),
    (20, 1500, 5, 4),
    (100, 3000, 10, 5),
    (1000, 3000, 50, 9),
]


def test_a_job_at_the_rate_of_the_tick(jdk):
    recording = check_halves(jdk, JOBS[0], "cpu", preexec_fn=deny_perf)
    assert recording.settings["engine"] == "ctimer" and recording.settings["polling"] == "true"


@pytest.mark.long
@pytest.mark.parametrize("job", JOBS[1:], ids=str)
def test_jobs_at_a_fixed_rate(jdk, job):
    check_halves(jdk, job)


@pytest.mark.long
@pytest.mark.parametrize("job", JOBS, ids=str)
def test_jobs_on_contended_cores(jdk, job):
    with contended():
        check_halves(jdk, job)


@pytest.mark.long
def test_a_job_on_the_only_cpu(jdk):
    check_halves(jdk, JOBS[0], preexec_fn=lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}))


@pytest.mark.long
def test_a_job_under_a_quota(jdk):
    with quota(40) as enter:
        check_halves(jdk, (4, 1500, 2, 5), preexec_fn=enter)


@pytest.mark.long
@pytest.mark.parametrize("event", ["cpu", "ctimer"])
def test_work_that_keeps_step_with_the_interval(jdk, event):
    check_halves(jdk, (0, 4000, 1, 5), event, interval=4000)


@pytest.mark.long
def test_brief_threads_on_contended_cores_are_counted(jdk):
    with contended():
        result = run(*java(jdk, "CpuAccounting", agent="start,event=ctimer,interval=5ms,file=a.jfr"))
    recording = judge("a.jfr")
    for name, used in printed_numbers(result.stdout).items():
        assert 5 * len(recording.of(name.removesuffix("_cpu_ms") + "-")) == pytest.approx(used, rel=0.1), name


def perf_clocks(jvm):
    links = []
    for descriptor in Path(f"/proc/{jvm.pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            links.append(os.readlink(descriptor))
    return links.count("anon_inode:[perf_event]")


def test_threads_that_switch_often_leave_perf_and_keep_some_kernel_frames(jdk):
    with running(java(jdk, "HandOver", 10**9, agent="start,interval=2ms,file=a.jfr")) as jvm:
        jvm.process.stdin.write("\n")
        jvm.process.stdin.flush()
        let_run(jvm, 2)
        assert min(perf_clocks(jvm) for _ in range(20)) <= len(jvm.threads()) - 2
        jplumb("stop", jvm.pid)
    late = sorted(judge("a.jfr").of("partner"))[-400:]
    assert len(late) == 400 and any(sample.frames[0].type == "Kernel" for sample in late)


def wait_in(jdk, call, seconds, event):
    library = shared_library(ROOT / "tests/workloads/waits.c")
    agent = f"start,quiet,event={event},interval=1ms,file=a.jfr"
    return printed_numbers(run(*java(jdk, "Waits", library, call, seconds, agent=agent)).stdout)


@pytest.mark.parametrize(
    "call",
    ["sleep", *(pytest.param(call, marks=pytest.mark.long) for call in ["poll", "epoll", "select", "receive"])],
)
def test_no_blocking_call_is_cut_short(jdk, call):
    counts = wait_in(jdk, call, 2, "ctimer")
    assert counts["calls"] > 100 and counts["cut_short"] == 0


@pytest.mark.long
def test_the_applications_own_signal_still_ends_its_wait(jdk):
    counts = wait_in(jdk, "alarm", 3, "ctimer")
    assert counts["cut_short"] == counts["calls"] > 1000
