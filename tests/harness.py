"""Finds JDKs, starts JVMs and runs jplumb, for the tests and the benchmarks."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import platform
import re
import shutil
import subprocess
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = Path(
    os.environ.get("JPLUMB_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jplumb"
)
# The environment can name another processor, whose JVMs and jplumb then run under qemu, and one JDK to test.
PROCESSOR = os.environ.get("JPLUMB_ARCH") or platform.machine()
IS_EMULATED = PROCESSOR != platform.machine()
CHOSEN_VERSION = int(os.environ.get("JPLUMB_JDK") or 0)
PRODUCT = BUILD / PROCESSOR if IS_EMULATED else BUILD
COMMAND = PRODUCT / ("bin/emulated/jplumb" if IS_EMULATED else "bin/jplumb")
LIBRARY = PRODUCT / "lib/libjplumb.so"
FAULTY = PRODUCT / "lib/libjplumb-faulty.so"
JAR = PRODUCT / "lib/jplumb.jar"
COMPILER = f"{PROCESSOR}-linux-gnu-gcc" if IS_EMULATED else "cc"
VERSIONS = [8, 11, 17, 21, 25]  # those with long-term support
OTHER_VERSIONS = [22, 23, 24, 26, 27]
MILLISECOND = 1_000_000
JEMALLOC, TCMALLOC = "libjemalloc.so.2", "libtcmalloc_minimal.so.4"
# How many times as long a workload must run to get as far. Single-stepped, qemu can signal at any instruction.
SLOWNESS = 1 if not IS_EMULATED else 20 if os.environ.get("QEMU_ONE_INSN_PER_TB") else 4
TIMEOUT = 2400 if IS_EMULATED else 240


def find_jdk(version: int, is_emulated: bool = IS_EMULATED) -> Path | None:
    homes = [
        CACHE / f"jdk{version}/lib/jvm",
        CACHE / f"jdk{version}",
        *Path("/usr/lib/jvm").glob(f"*-{version}-*"),
    ]
    homes = [CACHE / PROCESSOR / f"jdk{version}"] if is_emulated else homes
    return next((home for home in homes if (home / "bin/javac").exists()), None)


@functools.cache
def jdks() -> dict[int, Path]:
    versions = sorted({*VERSIONS, *OTHER_VERSIONS, CHOSEN_VERSION})
    return {version: home for version in versions if (home := find_jdk(version))}


def version_of(jdk: Path) -> int:
    return next(version for version, home in jdks().items() if home == jdk)


def usual_jdk() -> Path:
    """For a test that asks for none in particular."""
    return jdks()[CHOSEN_VERSION or max(set(VERSIONS) & set(jdks()))]


@functools.cache
def tools_jdk() -> Path:
    """For compiling workloads and judging files. It is never emulated."""
    return next(home for version in reversed(VERSIONS) if (home := find_jdk(version, is_emulated=False)))


def run(*words: object, status: int | None = 0, **options: Any) -> subprocess.CompletedProcess[str]:
    options.setdefault("errors", "replace")
    result = subprocess.run([str(word) for word in words], capture_output=True, timeout=TIMEOUT, **options)
    assert status is None or result.returncode == status, (
        f"{words} gave {result.returncode}:\n{result.stdout[-2000:]}\n{result.stderr[-4000:]}"
    )
    return result


def jplumb(*words: object, **options: Any) -> subprocess.CompletedProcess[str]:
    return run(COMMAND, *words, **options)


def jplumb_json(*words: object) -> Any:
    return json.loads(jplumb(*words, "--json").stdout)


def jars(*patterns: str) -> str:
    return ":".join(str(path) for pattern in patterns for path in (CACHE / "jars").glob(pattern))


@functools.cache
def classes() -> Path:
    """The workloads and the JDK's judge, for Java 8."""
    folder = BUILD / "classes"
    folder.mkdir(exist_ok=True)
    sources = [*(ROOT / "tests/workloads").glob("*.java"), ROOT / "tests/judges/JdkJudge.java"]
    run(
        tools_jdk() / "bin/javac",
        "-source",
        8,
        "-target",
        8,
        "-Xlint:all,-options",
        "-Werror",
        "-cp",
        JAR,
        "-d",
        folder,
        *sources,
    )
    return folder


@functools.cache
def shared_library(source: Path) -> Path:
    library, include = PRODUCT / f"lib{source.stem}.so", tools_jdk() / "include"
    flags = ["-shared", "-fPIC", "-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror"]
    run(COMPILER, *flags, f"-I{include}", f"-I{include}/linux", source, "-o", library)
    return library


def natives() -> Path:
    return shared_library(ROOT / "tests/workloads/natives.c")


@functools.cache
def real_sources() -> Path:
    """An argument file for javac that names a few hundred sources of Apache Commons Math."""
    folder = BUILD / "real-sources"
    with zipfile.ZipFile(jars("commons-math3-*-sources.jar")) as archive:
        archive.extractall(folder)
    listing = folder / "arguments"
    sources = [
        f'"{path}"'
        for package in ("linear", "stat", "ode")
        for path in sorted(folder.glob(f"org/*/*/*/{package}/**/*.java"))
    ]
    listing.write_text("\n".join(["-nowarn", "-encoding ISO-8859-1", f'-sourcepath "{folder}"', *sources]))
    return listing


def java(jdk: Path, *words: object, agent: str | None = None) -> list[str]:
    more = os.environ.get("JAVA_FLAGS", "").split() if jdk != tools_jdk() else []
    loading = [] if agent is None else [f"-agentpath:{LIBRARY}={agent}"]
    return [str(word) for word in [jdk / "bin/java", *more, "-cp", f"{classes()}:{JAR}", *loading, *words]]


def one_real_file() -> list[object]:
    """Arguments for javac."""
    sources = real_sources().parent
    one_file = sources / "org/apache/commons/math3/linear/BlockRealMatrix.java"
    return ["-nowarn", "-proc:none", "-encoding", "ISO-8859-1", "-sourcepath", sources, one_file]


def real_program(jdk: Path, name: str, rounds: int, *flags: object) -> list[str]:
    """javac, H2 or Rhino. After the rounds, it times one more for each byte of its input."""
    path = f"{classes()}:{jars('h2-*.jar', 'rhino-*.jar')}:{jdk}/lib/tools.jar"
    return java(jdk, "-cp", path, "-Xms1g", *flags, "RealPrograms", name, rounds, *one_real_file())


def printed_numbers(output: str) -> dict[str, int]:
    return {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", output)}


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60 * SLOWNESS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


class Jvm:
    """A workload that has printed READY."""

    def __init__(self, words: Sequence[object], **options: Any) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [str(word) for word in words], stdin=pipe, stdout=pipe, stderr=pipe, text=True, **options
        )
        self.pid = self.process.pid
        assert self.process.stdout and self.process.stderr
        if (line := self.process.stdout.readline()) != "READY\n":
            self.process.kill()
            raise AssertionError(line + self.process.stderr.read())

    def finish(self, order: str = "exit", status: int | None = 0) -> tuple[str, str]:
        output, errors = self.process.communicate(order + "\n", timeout=TIMEOUT)
        assert status is None or self.process.returncode == status, output + errors
        return output, errors

    def tell(self, order: object) -> str:
        """For a workload that answers each line with one."""
        assert self.process.stdin and self.process.stdout
        print(order, file=self.process.stdin, flush=True)
        answer: str = self.process.stdout.readline()
        assert answer
        return answer

    def status(self) -> Any:
        return jplumb_json("status", self.pid)

    def wait_for_samples(self, more: int) -> None:
        wanted = self.status()["samples"] + more
        wait_until(lambda: self.status()["samples"] >= wanted, f"{more} samples")

    def threads(self) -> dict[int, str]:
        names = {}
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            with contextlib.suppress(OSError):
                names[int(task.name)] = (task / "comm").read_text().strip()
        return names

    def resident_megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


@contextlib.contextmanager
def running(words: Sequence[object], **options: Any) -> Iterator[Jvm]:
    jvm = Jvm(words, **options)
    try:
        yield jvm
    finally:
        jvm.process.kill()
        jvm.process.wait()


class Frame(NamedTuple):
    owner: str
    method: str
    line: int
    type: str

    @property
    def name(self) -> str:
        return f"{self.owner}.{self.method}" if self.is_java else self.method

    @property
    def is_java(self) -> bool:
        return self.type not in ("Native", "C++", "Kernel")


class Sample(NamedTuple):
    time: int
    thread: str
    frames: tuple[Frame, ...]  # leaf first


class Other(NamedTuple):
    """A sample of any kind but CPU time."""

    event: str
    frames: tuple[Frame, ...]
    thread: str
    weight: int  # wall-clock samples, bytes or nanoseconds
    detail: str  # the state or the class
    owner: str


@dataclass
class Recording:
    """A file as the JDK's own reader sees it."""

    samples: list[Sample] = field(default_factory=list)
    others: list[Other] = field(default_factory=list)
    events: Counter[str] = field(default_factory=Counter)
    weights: Counter[str] = field(default_factory=Counter)
    settings: dict[str, str] = field(default_factory=dict)

    def of(self, thread: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.thread.startswith(thread)]

    def weight(self, event: str, method: str = "", **fields: str) -> int:
        """Of the events of a type that have the method on their stack, and these values."""
        return sum(
            other.weight
            for other in self.others
            if other.event == event
            and all(getattr(other, name) == value for name, value in fields.items())
            and (not method or any(frame.method == method for frame in other.frames))
        )


def judge_all(paths: Sequence[Path], jdk: Path | None = None) -> list[Recording]:
    recordings: list[Recording] = []
    stacks: list[tuple[Frame, ...]] = []
    frame = functools.cache(lambda owner, method, line, kind: Frame(owner, method, int(line), kind))
    for line in run(*java(jdk or tools_jdk(), "-XX:TieredStopAtLevel=1", "JdkJudge", *paths)).stdout.split(
        "\n"
    ):
        kind, *words = line.split("\t")
        if kind == "file":
            recordings.append(Recording())
            stacks = []
        elif kind == "stack":
            stacks.append(tuple(map(frame, words[0::4], words[1::4], words[2::4], words[3::4])))
        elif kind == "sample":
            recordings[-1].samples.append(Sample(int(words[0]), words[2], stacks[int(words[1])]))
        elif kind == "other":
            recordings[-1].others.append(
                Other(words[0], stacks[int(words[1])], words[2], int(words[3]), *words[4:])
            )
        elif kind == "setting":
            recordings[-1].settings[words[0]] = words[1]
        elif kind == "events":
            recordings[-1].events[words[0]] = int(words[1])
            recordings[-1].weights[words[0]] = int(words[2])
    return recordings


def judge(path: Path, jdk: Path | None = None) -> Recording:
    return judge_all([path], jdk)[0]


def counted_by_mission_control(path: Path | str, *events: str) -> list[int]:
    parser = jars("common-*", "flightrecorder-*", "lz4-*")
    result = run(tools_jdk() / "bin/java", "-cp", parser, ROOT / "tests/judges/JmcJudge.java", path, *events)
    return [int(line) for line in result.stdout.split()]


def summed_by_converter(path: Path | str, *options: str) -> int:
    """By async-profiler's."""
    run(tools_jdk() / "bin/java", "-jar", jars("jfr-converter-*"), *options, path, "judged.collapsed")
    return sum(int(line.split()[-1]) for line in Path("judged.collapsed").read_text().splitlines())


def chromium() -> str | None:
    """The system's, where Playwright has none of its own."""
    return None if (CACHE / "has-browser").exists() else shutil.which("chromium")


def firefox() -> str | None:
    return shutil.which("firefox-esr") or shutil.which("firefox", path=CACHE / "firefox/bin")
