"""The CPU clock is fair to work that keeps time with the kernel's tick, and cuts no wait short."""

import contextlib
import os
import time
from pathlib import Path

import pytest

from conditions import (
    NOT_PERMITTED,
    deny_perf,
    filter_calls,
    in_ci,
    keep_to_one_cpu,
    let_run,
    perf_clocks,
    stalled,
)
from harness import (
    PROCESSOR,
    ROOT,
    java,
    jplumb,
    jplumb_json,
    judge,
    printed_numbers,
    run,
    running,
    shared_library,
)
from periodic import JOBS, Job, contended, halves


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


def check_halves(jdk, job, *settings, **options):
    assert halves(jdk, job, Path("a.jfr"), *settings, **options) == pytest.approx([1, 1], rel=0.15)


@pytest.mark.long
def test_a_job_at_the_rate_of_the_tick(jdk):
    check_halves(jdk, JOBS[0], "cpu", preexec_fn=deny_perf)
    settings = judge("a.jfr").settings
    assert settings["engine"] == "ctimer" and settings["polling"] == "true"


@pytest.mark.long
@pytest.mark.parametrize("job", in_ci(JOBS[1:], 0, 3), ids=lambda job: job.period_ms)
def test_jobs_at_a_fixed_rate(jdk, job):
    check_halves(jdk, job)


@pytest.mark.long
@pytest.mark.parametrize("job", in_ci(JOBS, 0, 3), ids=lambda job: job.period_ms)
def test_jobs_on_contended_cores(jdk, job):
    with contended():
        check_halves(jdk, job)


@pytest.mark.long
def test_a_job_on_the_only_cpu(jdk):
    check_halves(jdk, JOBS[0], preexec_fn=keep_to_one_cpu)


@pytest.mark.long
def test_a_job_under_a_quota(jdk):
    with quota(40) as enter:
        check_halves(jdk, Job(4, 1500, 2, 5), preexec_fn=enter)


@pytest.mark.long
@pytest.mark.parametrize("event", in_ci(["cpu", "ctimer"], 0))
def test_work_that_keeps_step_with_the_interval(jdk, event):
    check_halves(jdk, Job(0, 4000, 1, 6), event, 4000)


@pytest.mark.longest
def test_brief_threads_on_contended_cores_are_counted(jdk):
    with contended():
        result = run(*java(jdk, "CpuAccounting", agent="start,event=ctimer,interval=5ms,file=a.jfr"))
    recording = judge("a.jfr")
    for name, used in printed_numbers(result.stdout).items():
        assert 5 * len(recording.of(name.removesuffix("_cpu_ms") + "-")) == pytest.approx(used, rel=0.1), name


@pytest.mark.long
def test_brief_threads_that_polls_miss_are_counted(jdk):
    """On one CPU no thread runs during a poll, and with so many none is looked for."""
    agent = "start,event=ctimer,interval=2ms,file=a.jfr"
    used = printed_numbers(run(*java(jdk, "Yielders", 5, agent=agent), preexec_fn=keep_to_one_cpu).stdout)
    assert 2 * len(judge("a.jfr").of("yielder")) == pytest.approx(used["cpu_ms"], rel=0.15)


@pytest.mark.long
def test_threads_that_end_as_they_leave_perf_lose_nothing(jdk):
    """The poller gives such a thread its timer a moment after it has asked, and it may have gone by then."""
    with running(java(jdk, "Yielders", 600, agent="start,interval=1ms,file=a.jfr")) as jvm:
        for _ in range(10):
            time.sleep(0.03)
            with stalled(jvm, "jplumb poller"):
                time.sleep(0.15)
        jplumb("stop", jvm.pid)
    cpu = jplumb_json("info", "a.jfr")["cpu"]
    assert cpu["lost_ns"] == 0 < cpu["recorded_ns"]


def hand_over(jdk, **options):
    """Returns how many threads have no perf clock, and the last samples of one that switches often."""
    with running(java(jdk, "HandOver", 10**9, agent="start,interval=1ms,file=a.jfr"), **options) as jvm:
        jvm.process.stdin.write("\n")
        jvm.process.stdin.flush()
        let_run(jvm, 3)
        clocks = []
        for _ in range(20):  # such a thread has one now and then, for its kernel frames
            clocks.append(perf_clocks(jvm))
            time.sleep(0.01)
        without_perf = len(jvm.threads()) - min(clocks)
        jplumb("stop", jvm.pid)
    late = sorted(judge("a.jfr").of("partner"))[-1000:]
    assert len(late) == 1000
    return without_perf, late


@pytest.mark.long
def test_threads_that_switch_often_leave_perf_and_keep_some_kernel_frames(jdk):
    without_perf, late = hand_over(jdk)
    assert without_perf >= 2 and any(sample.frames[0].type == "Kernel" for sample in late)


@pytest.mark.long
def test_they_stay_on_perf_in_a_process_that_seldom_switches(jdk):
    with running(java(jdk, "HandOver", 2)) as jvm:
        jplumb("start", "-i", "1ms", "-f", "a.jfr", jvm.pid)
        timers = []
        for _ in range(100):
            jvm.tell("")
            time.sleep(0.02)
            timers.append(Path(f"/proc/{jvm.pid}/timers").read_text().count("signal/tid"))
        assert perf_clocks(jvm) and not any(timers)


@pytest.mark.long
def test_they_stay_on_perf_where_there_are_no_timers(jdk):
    without_perf, _ = hand_over(jdk, preexec_fn=filter_calls(NOT_PERMITTED, "timer_create"))
    assert without_perf == 0 and jplumb_json("info", "a.jfr")["cpu"]["lost_ns"] == 0


def wait_in(jdk, call, seconds, event, **options):
    library = shared_library(ROOT / "tests/workloads/waits.c")
    agent = f"start,quiet,event={event},interval=1ms,file=a.jfr"
    return printed_numbers(run(*java(jdk, "Waits", library, call, seconds, agent=agent), **options).stdout)


@pytest.mark.long
@pytest.mark.parametrize("call", ["sleep", "poll", "epoll", "select", "receive"])
@pytest.mark.emulated
def test_no_blocking_call_is_cut_short(jdk, call):
    counts = wait_in(jdk, call, 2, "ctimer")
    assert counts["calls"] > 100 and counts["cut_short"] == 0


@pytest.mark.long
@pytest.mark.skipif(PROCESSOR != "x86_64", reason="the stub is in x86-64's assembly")
@pytest.mark.parametrize("call", ["sleep", "poll"])
def test_nor_where_the_c_library_makes_them_all_through_one_stub(jdk, call):
    preloaded = os.environ | {"LD_PRELOAD": str(shared_library(ROOT / "tests/workloads/one_stub.c"))}
    counts = wait_in(jdk, call, 2, "ctimer", env=preloaded)
    assert counts["calls"] > 100 and counts["cut_short"] == 0


@pytest.mark.long
def test_the_applications_own_signal_still_ends_its_wait(jdk):
    counts = wait_in(jdk, "alarm", 3, "ctimer")
    assert counts["cut_short"] == counts["calls"] > 1000
