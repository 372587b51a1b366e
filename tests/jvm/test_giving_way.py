"""When the application or its sandbox wants what jplumb takes, jplumb gives way."""

import os
import resource
import shlex
import shutil
from pathlib import Path

import pytest

from conditions import (
    KILL_PROCESS,
    KILL_THREAD,
    SYSTEM_CALLS,
    TRAP,
    balanced_ledger,
    filter_calls,
    on_jdks,
    perf_clocks,
)
from harness import (
    COMPILER,
    LIBRARY,
    PROCESSOR,
    classes,
    java,
    jplumb,
    jplumb_json,
    judge,
    one_real_file,
    printed_numbers,
    run,
    running,
    wait_until,
)

long = pytest.mark.long


def test_perf_is_the_engine_where_it_is_allowed(jdk):
    """Also under a filter that forbids something else."""
    if os.geteuid() != 0 and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 1:
        pytest.skip("perf is denied")
    for name, before in [("a.jfr", None), ("b.jfr", filter_calls(KILL_PROCESS, "ptrace"))]:
        assert run(*java(jdk, "Hello", agent=f"start,file={name}"), preexec_fn=before).stderr == ""
        assert judge(name).settings["engine"] == "perf"


def with_core_dumps(before):
    def both():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)
        before()

    return both


@pytest.mark.parametrize(
    "action", [KILL_PROCESS, pytest.param(KILL_THREAD, marks=long), pytest.param(TRAP, marks=long)]
)
def test_a_filter_that_kills_on_perf_does_not_kill_the_jvm(jdk, action):
    before = with_core_dumps(filter_calls(action, *SYSTEM_CALLS.keys() - {"timer_create"}))
    with running(java(jdk, "Busy", agent="start,interval=1ms,file=a.jfr"), preexec_fn=before) as jvm:
        jvm.wait_for_samples(100)
        jplumb("stop", jvm.pid)
        assert "denied" in jplumb("list", jvm.pid).stdout
        assert "denied" in jplumb("start", "-e", "page-faults", jvm.pid, status=1).stderr
        assert Path(f"/proc/{jvm.pid}/task/{jvm.pid}/children").read_text() == ""
        jvm.finish()
    assert os.listdir() == ["a.jfr"] and len(judge("a.jfr").of("spinner")) >= 50


@long
def test_a_filter_that_kills_on_timers_too_costs_only_the_samples(jdk):
    before = filter_calls(KILL_PROCESS, *SYSTEM_CALLS)
    result = run(*java(jdk, "Mix", 0.5, agent="start,wall=5ms,event=cpu,file=a.jfr"), preexec_fn=before)
    assert "seccomp" in result.stderr and judge("a.jfr").events["profiler.WallClockSample"]


@long
@pytest.mark.parametrize("limit", [1024, 4096, 20_000])
def test_the_application_can_open_what_it_could_without_us(jdk, limit):
    """But for the recording itself, and a file of /proc that is being read."""
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < limit:
        pytest.skip("the limit of descriptors is too low")

    def opened(agent):
        def set_limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

        with running(java(jdk, "Host", "descriptors", agent=agent), preexec_fn=set_limit) as jvm:
            held = perf_clocks(jvm)
            return printed_numbers(jvm.finish()[0])["opened"], held

    (alone, _), (beside_us, held) = opened(None), opened("start,interval=1ms,file=a.jfr")
    assert beside_us >= alone - 4
    assert (held > 100) == (judge("a.jfr").settings["engine"] == "perf")
    assert balanced_ledger("a.jfr")["unsampled"] < 0.1


@long
def test_descriptors_are_given_back_when_the_limit_is_lowered(jdk):
    with running(java(jdk, "Busy", 1, 0, 50, agent="start,interval=1ms,file=a.jfr")) as jvm:
        resource.prlimit(jvm.pid, resource.RLIMIT_NOFILE, (1024, 1024))
        wait_until(lambda: perf_clocks(jvm) == 0, "the descriptors")
        jvm.wait_for_samples(1000)
        jvm.finish()
    assert balanced_ledger("a.jfr")["unsampled"] < 0.05


@long
def test_half_of_the_users_pending_signals_stay_free(jdk):
    def limit():
        resource.setrlimit(resource.RLIMIT_SIGPENDING, (100, 100))

    words = java(jdk, "Busy", 0, 0, 200, agent="start,event=ctimer,file=a.jfr")
    with running(words, preexec_fn=limit) as jvm:
        assert 10 < Path(f"/proc/{jvm.pid}/timers").read_text().count("signal:") <= 51


def compile_within(jdk, cache, agent):
    """Returns how much of the code cache was used, in KB."""
    flags = ["-XX:TieredStopAtLevel=1", f"-XX:ReservedCodeCacheSize={cache}m", "-XX:+PrintCodeCache"]
    words = java(jdk, *flags, "com.sun.tools.javac.Main", "-d", ".", *one_real_file(), agent=agent)
    return printed_numbers(run(*words).stdout)["max_used"]


@long
@on_jdks(17, 21, longest=(17,))
@pytest.mark.only_jdks(8, 22)
@pytest.mark.parametrize("cache, marks", [(15, {"coarse"}), (18, {"coarse", "recorded"})])
def test_debug_records_stop_before_the_code_cache_is_short(jdk, cache, marks):
    """Up to 16 MB there are none, and else only for what is beyond that."""
    alone, with_records = compile_within(jdk, cache, None), compile_within(jdk, 100, "")
    used = compile_within(jdk, cache, "start,interval=1ms,file=a.jfr")
    assert used - alone < 0.7 * (with_records - alone)
    shares = jplumb_json("info", "--raw", "a.jfr")["marks"]
    assert {mark for mark in ("coarse", "recorded") if shares[mark]} == marks


@long
@on_jdks(21)
@pytest.mark.only_jdks(8, 22)
def test_the_code_cache_is_watched_between_recordings_too(jdk):
    flags = ["-XX:ReservedCodeCacheSize=18m", "-XX:TieredStopAtLevel=1"]
    with running(java(jdk, *flags, "ManyStacks", 600, 300, 6, agent="")) as jvm:
        wait_until(lambda: "jplumb cache" not in jvm.threads().values(), "the code cache to fill")
        jplumb("-d", "100ms", "-f", "a.jfr", jvm.pid)
    assert judge("a.jfr").settings["debugNonSafepoints"] == "ended"


def library_of(symbols, is_exported):
    """The linker leaves exported symbols in the order of their hashes."""
    loop, call, before, after = {
        "x86_64": ("mov $20000,%ecx;1:dec %ecx;jnz 1b;", "call", "", ""),
        "aarch64": ("mov x9,20000;1:subs x9,x9,1;b.ne 1b;", "bl", "mov x10,x30\n", "mov x30,x10\n"),
    }[PROCESSOR]
    with open("huge.s", "w") as source:
        for number in range(symbols):
            work = loop * (number % 400 == 0)
            export = f".protected f{number};.globl f{number};" * is_exported
            source.write(f"{export}.type f{number},@function;f{number}:{work}ret;.size f{number},.-f{number}\n")
        calls = "".join(f"{call} f{number}\n" for number in range(0, symbols, 400))
        source.write(f".globl Java_Host_callFunctions\nJava_Host_callFunctions:\n{before}{calls}{after}ret\n")
    run(COMPILER, "-shared", "-Wl,-z,noexecstack", "-o", "huge.so", "huge.s")
    return Path("huge.so").resolve()


@pytest.mark.longest
@pytest.mark.parametrize("is_exported", [False, True])
def test_a_library_of_over_a_million_functions_is_cheap_to_name(jdk, is_exported):
    run(*java(jdk, "Host", "library", library_of(1_200_000, is_exported), 8, agent="start,file=a.jfr"))
    info = jplumb_json("info", "a.jfr")
    ours = sum(thread["cpu_ns"] for thread in info["threads"] if thread["name"].startswith("jplumb"))
    assert ours < 0.05 * info["cpu"]["process_ns"]
    leaves = [sample.frames[0].method for sample in judge("a.jfr").of("main")]
    assert sum(
        name[0] == "f" and name[1:].isdigit() and int(name[1:]) % 400 == 0 for name in leaves
    ) > 0.9 * len(leaves)


REFUSAL = "-XX:+DisableAttachMechanism"


@pytest.mark.parametrize(
    "flags",
    [
        ["@arguments"],
        *(
            pytest.param(["-XX:-UsePerfData", flag], marks=long)
            for flag in ["@arguments", "-XX:Flags=flags", "-XX:VMOptionsFile=arguments"]
        ),
    ],
)
def test_a_jvm_that_refuses_attaching_gets_no_signal(jdk, flags):
    Path("arguments").write_text(f'-Dx=1\n"{REFUSAL}"\n')
    Path("flags").write_text("+DisableAttachMechanism\n")
    with running(java(jdk, *flags, "Busy", 0)) as jvm:
        assert REFUSAL in jplumb("start", jvm.pid, status=1).stderr
        assert jvm.finish()[0] == ""


@long
@pytest.mark.parametrize("counters", ["-XX:+UsePerfData", "-XX:-UsePerfData"])
def test_a_refusal_that_is_taken_back_is_none(jdk, counters):
    with running(java(jdk, counters, REFUSAL, "-XX:-DisableAttachMechanism", "Busy", 0)) as jvm:
        jplumb("start", jvm.pid)


@long
@pytest.mark.parametrize(
    "jdk, flags, place",
    [
        (21, "-XX:+AutoCreateSharedArchive -XX:SharedArchiveFile=a.jsa", "words"),
        (17, "-XX:ArchiveClassesAtExit=a.jsa", "script"),
        (25, "-XX:ArchiveClassesAtExit=a.jsa -XX:-UsePerfData", "file"),
        pytest.param(25, "-XX:AOTCacheOutput=a.jsa", "variable", marks=pytest.mark.only_jdks(25, 99)),
    ],
    indirect=["jdk"],
)
def test_run_profiles_a_jvm_that_writes_a_cds_archive(jdk, flags, place):
    run(jdk / "bin/jar", "cf", "app.jar", "-C", classes(), "Mix.class")
    launcher, program = str(jdk / "bin/java"), ["-cp", "app.jar", "Mix", "1.5"]
    Path("bin").mkdir()
    Path("bin/settings").write_text(flags * (place == "script"))
    Path("start").write_text(f'CONF=bin; {launcher} $(cat "$CONF/settings") {shlex.join(program)}')
    Path("arguments").write_text(flags)
    words = {"words": [launcher, *flags.split(), *program], "file": [launcher, "@arguments", *program]}
    variables = {"JDK_JAVA_OPTIONS": flags} if place == "variable" else {}
    jplumb("run", "-f", "a.jfr", "--", *words.get(place, ["sh", "start"]), env=os.environ | variables)
    assert Path("a.jsa").exists() and len(judge("a.jfr").of("main")) > 50


@long
def test_run_attaches_only_where_it_must_or_is_told_to(jdk):
    Path("start").write_text(f"# -Xshare:dump\n{shlex.join(java(jdk, 'Mix', 1))}")
    for words, is_late in [([], False), (["--attach", "yes"], True)]:
        jplumb("run", *words, "--force", "-f", "a.jfr", "sh", "start")
        assert (judge("a.jfr").settings["debugNonSafepoints"] == "late") == is_late


@on_jdks(8, 25, long=(8,))
@pytest.mark.parametrize("command", ["status", pytest.param("stop", marks=long)])
def test_a_thread_that_holds_a_class_loader_can_call_the_profiler(jdk, command):
    run(*java(jdk, "Host", "loader", command))
    assert judge("a.jfr").events["jdk.MethodTrace"] == (command == "status")


@long
def test_the_jni_checks_find_no_handler_of_ours(jdk):
    assert "handler" not in run(*java(jdk, "-Xcheck:jni", "Mix", 0.3, agent="start,file=a.jfr")).stdout


@on_jdks(8, 25, long=(8, 25))
def test_an_agent_whose_file_has_gone_can_be_stopped(jdk, tmp_path):
    for release in ["v1", "v2"]:
        Path(release).mkdir()
        shutil.copy(LIBRARY, release)
    Path("current").symlink_to("v1")
    with running(java(jdk, f"-agentpath:{tmp_path}/current/libjplumb.so=start,file=a.jfr", "Busy")) as jvm:
        Path("current").unlink()
        Path("current").symlink_to("v2")
        shutil.rmtree("v1")
        jvm.wait_for_samples(10)
        jplumb("dump", "-f", "b.jfr", jvm.pid)
        jplumb("stop", jvm.pid)
        assert str(LIBRARY) not in Path(f"/proc/{jvm.pid}/maps").read_text()
    assert judge("b.jfr").of("spinner")
