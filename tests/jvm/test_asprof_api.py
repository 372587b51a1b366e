"""What the clients of async-profiler send, and what they expect back."""

import base64
import contextlib
import re
import zipfile
from pathlib import Path

import pytest

from conditions import on_jdks
from harness import LIBRARY, ROOT, classes, jars, java, jplumb, judge, run, running, wait_until

THEIRS = "one.profiler.AsyncProfiler"


class Client:
    """Their Java class, in a JVM."""

    def __init__(self, jvm):
        self.jvm = jvm

    def call(self, *words, outcome="ok"):
        got, _, answer = self.jvm.tell("\t".join(map(str, words))).strip().partition(" ")
        text = base64.b64decode(answer).decode(errors="surrogateescape")
        assert got == outcome, text
        return text

    def execute(self, command, outcome="ok"):
        return self.call("execute", command, outcome=outcome)

    def wait_for_samples(self, more):
        wanted = int(self.call("getSamples")) + more
        wait_until(lambda: int(self.call("getSamples")) >= wanted, f"{more} samples")


@contextlib.contextmanager
def client_of(jdk, *words, jar=None, agent=None):
    path = f"{classes()}:{jar or jars('async-profiler-*')}"
    with running(java(jdk, "-cp", path, *words, agent=agent)) as jvm:
        yield Client(jvm)


@pytest.fixture
def client(jdk):
    with client_of(jdk, f"-Done.profiler.libraryPath={LIBRARY}", "Client", THEIRS) as each:
        yield each


@on_jdks(long=(11, 17, 21))
def test_their_jar_starts_dumps_and_stops(client):
    assert client.call("getVersion") == jplumb("--version").stdout.split()[-1]
    client.call("start", "cpu", 1_000_000)
    assert "jplumb writer" in client.jvm.threads().values()
    client.wait_for_samples(100)
    assert "Client.spin" in client.call("dumpCollapsed", "SAMPLES")
    assert "Client.spin" in client.call("dumpFlat", 10)
    client.call("stop")
    counted = int(client.call("getSamples"))
    stacks = client.call("dumpCollapsed", "SAMPLES").splitlines()
    assert sum(int(line.split()[-1]) for line in stacks) == counted
    assert "Client.spin" in client.call("dumpTraces", 3)
    client.call("resume", "cpu", 1_000_000)
    client.wait_for_samples(10)
    client.execute("stop,file=whole.jfr")
    assert len(judge(Path("whole.jfr")).samples) == int(client.call("getSamples")) > counted


def test_a_shaded_copy_gets_the_natives(jdk):
    """Renamed as a shading tool would, to a package of the same length."""
    with zipfile.ZipFile(jars("async-profiler-*")) as theirs, zipfile.ZipFile("shaded.jar", "w") as shaded:
        for name in (name for name in theirs.namelist() if name.endswith(".class")):
            code = theirs.read(name).replace(b"one/profiler", b"our/vendored")
            shaded.writestr(name.replace("one/profiler", "our/vendored"), code)
    with client_of(jdk, "Client", "our.vendored.AsyncProfiler", LIBRARY, jar="shaded.jar") as client:
        assert client.execute("start,event=cpu,interval=1ms") == "Profiling started\n"
        client.wait_for_samples(20)
        assert "Client.spin" in client.execute("stop,collapsed")


def test_their_class_finds_a_library_that_is_loaded_as_an_agent(jdk):
    with client_of(jdk, "Client", THEIRS, agent="start,interval=1ms,file=early.jfr") as client:
        client.wait_for_samples(20)
        client.call("stop")
        assert len(judge(Path("early.jfr")).samples) == int(client.call("getSamples"))


def test_replies_and_exceptions(client):
    state, argument = "IllegalStateException", "IllegalArgumentException"
    assert client.execute("status") == "Profiler is not active\n"
    assert client.execute("stop", state) == client.call("stop", outcome=state) == "Profiler is not active"
    assert client.execute("collapsed", state) == "Profiler has not started"
    assert "'sched'" in client.execute("start,sched", argument)
    assert "banana" in client.execute("start,interval=banana", argument)
    assert client.execute("start") == "Profiling started\n"
    assert client.execute("start", state) == "Profiler already started"
    assert re.fullmatch(r"Profiling is running for \d+ seconds\n", client.execute("status"))
    assert client.execute("dump", state) == "No output format selected"
    assert "no/such" in client.execute("dump,file=no/such/folder.html", "IOException")
    assert re.fullmatch(r"Profiling stopped after \d+ seconds. No dump .*\n", client.execute("stop"))


@pytest.mark.parametrize("event", ["cpu", "wall", "alloc", "lock", "itimer"])
def test_flink(client, event):
    assert client.execute(f"start,event={event}") == "Profiling started\n"
    client.wait_for_samples(0 if event == "lock" else 5)
    assert client.execute("stop,file=flink.html") == "OK"
    assert ("no samples" if event == "lock" else "Client.spin") in Path("flink.html").read_text()


def test_spark_copies_the_growing_file_by_offset(client):
    options = "event=wall,interval=10ms,alloc=2m,lock=10ms,chunktime=300s,file=spark.jfr"
    copy = b""
    for action in ("start", "resume", "resume"):
        client.execute(f"{action},{options}")
        client.wait_for_samples(50)
        client.execute(f"stop,{options}")
        client.execute(f"dump,{options}")
        copy += Path("spark.jfr").read_bytes()[len(copy) :]
        assert copy == Path("spark.jfr").read_bytes()
    recording = judge(Path("spark.jfr"))
    assert recording.weight("profiler.WallClockSample", thread="sleeper") > 0


def test_pyroscope_reads_the_file_after_each_round(client):
    for _ in range(2):
        client.execute("start,event=itimer,interval=1000000,file=round.jfr,timeout=11,jstackdepth=2048")
        client.wait_for_samples(30)
        client.call("stop")
        assert len(judge(Path("round.jfr")).samples) == int(client.call("getSamples"))
        Path("round.jfr").unlink()


def test_arthas(client):
    assert re.match(r"Basic events:\n  cpu", client.execute("list"))
    assert re.fullmatch(r"\d+\.\d+\.\d+", client.execute("version=full"))
    client.execute("start,event=cpu,interval=1000000,")
    client.wait_for_samples(20)
    assert client.execute("stop,file=arthas.html,") == "OK"
    assert "Client.spin" in Path("arthas.html").read_text()


def test_threads_are_added_to_the_filter_from_java(client):
    client.call("addThread", "sleeper")
    client.execute("start,event=wall,interval=5ms,filter")
    client.wait_for_samples(20)
    assert {line.split()[0] for line in client.execute("stop,collapsed,threads").splitlines()} == {"[sleeper"}


def test_intellij(jdk):
    options = "version,jfr,event=wall,interval=10ms,cstack=no,file=idea.jfr,log=idea.log,logLevel=DEBUG"
    with client_of(jdk, "Client", THEIRS, agent=options) as client:
        assert re.fullmatch(r"\d+\.\d+\.\d+", Path("idea.jfr").read_text())
        client.execute(options.replace("version", "start"))
        client.wait_for_samples(50)
        assert client.jvm.finish() == ("", "")
    assert judge(Path("idea.jfr")).weight("profiler.WallClockSample", "spin") > 0


def test_alloy(client):
    pid, path = client.jvm.pid, Path("alloy.jfr").resolve()
    kinds = ["-e", "itimer", "-i", 1_000_000, "--alloc", "512k", "--lock", "10ms"]
    for _ in range(2):
        jplumb("-f", path, "-o", "jfr", *kinds, "start", "--timeout", 60, pid)
        client.jvm.wait_for_samples(50)
        jplumb("stop", "-o", "jfr", pid)
        assert len(judge(path).samples) >= 50
        path.unlink()


@pytest.mark.long
@on_jdks(8, 25, longest=(8,))
def test_jmh(jdk):
    path = jars("jmh-*", "jopt-simple-*", "commons-math3-3.6.1.jar")
    source = ROOT / "tests/workloads/jmh/Hashing.java"
    run(jdk / "bin/javac", "-processorpath", path, "-cp", path, "-d", ".", source)
    profiler = f"async:libPath={LIBRARY};interval=1000000;dir=results;output="
    plan = ["-f", 1, "-wi", 1, "-w", "200ms", "-i", 2, "-r", "300ms"]
    jmh = [jdk / "bin/java", "-Djmh.ignoreLock=true", "-cp", f".:{path}", "org.openjdk.jmh.Main", *plan]
    output = run(*jmh, "-prof", f"{profiler}text,flamegraph,collapsed,tree;width=900;allkernel=true").stdout
    assert "jmh.Hashing.mix" in output.split("Secondary result")[1]
    run(*jmh, "-prof", f"{profiler}jfr")
    results = {path.name: path for path in Path("results").glob("*/*")}
    for name in ("summary-cpu.txt", "flame-cpu-forward.html", "flame-cpu-reverse.html", "tree-cpu.html"):
        assert "Hashing.mix" in results[name].read_text()
    samples = judge(results["jfr-cpu.jfr"]).of("jmh.Hashing")
    assert sum(sample.frames[0].method == "mix" for sample in samples) > 0.8 * len(samples) > 50


def options_on_the_page(heading):
    section = (ROOT / "docs/async-profiler.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = [line.split("|")[1] for line in section.splitlines() if line.startswith("| `")]
    return [option for row in rows for option in re.findall(r"`([^`]+)`", row)]


def test_the_page_is_right_about_each_option(client):
    ignored, refused = options_on_the_page("Accepted and ignored"), options_on_the_page("Refused")
    table, dialect = (
        (ROOT / f"src/options/{name}.c").read_text() for name in ("option_table", "asprof_compat")
    )
    assert {option.split("=")[0] for option in ignored} == set(re.findall(r'IGNORED\("(\w+)', table))
    assert set(refused) == set(re.findall(r"[\w-]+", re.search(r"unsupported\[\] =(.*?);", dialect, re.S)[1]))
    for option in refused:
        assert f"'{option}'" in client.execute(f"start,{option}", "IllegalArgumentException")
    client.execute(f"start,{','.join(ignored)}")
    assert client.jvm.finish()[1].count("jplumb: ") == len(ignored)
