"""Real programs that work in rounds of some 25 ms, each when it is told to."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compiler_costs import next_line
from harness import ROOT, jars, java, real_program, usual_jdk
from services import shop_jar, spring_settings

FLAGS = ["-Xms1g", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC", "-Xmn16m", "-XX:+EnableDynamicAgentLoading"]
FLAGS += ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]  # or an agent would change the code
FLAGS += ["-XX:-UseDynamicNumberOfCompilerThreads"]


class Program:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process, self.pid = process, process.pid
        self.first_line = next_line(process, b"")
        self.latencies: list[float] = []

    def do_round(self) -> None:
        """A line of the JVM's own, if taken for the answer, would put the turns out of step."""
        line = next_line(self.process, b".")
        while not re.fullmatch(r"(\d+|done)\n", line):
            assert line, "the JVM has ended"
            print(line, end="", file=sys.stderr)
            line = next_line(self.process, b"")


class Service(Program):
    """Its client is this process, over one connection."""

    paths: Sequence[str]
    last_bytes: bytes  # of each answer

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        super().__init__(process)
        port = next_line(process, b"") if self.first_line == "READY\n" else self.first_line
        self.connection = socket.create_connection(("127.0.0.1", int(port)))

    def ask(self, path: str) -> None:
        self.connection.sendall(f"GET {path} HTTP/1.1\r\nHost: shop\r\n\r\n".encode())
        answer = b""
        while not answer.endswith(self.last_bytes):
            more = self.connection.recv(65536)
            assert more, answer
            answer += more
        assert answer.startswith(b"HTTP/1.1 200"), answer

    def do_round(self) -> None:
        for path in self.paths:
            start = time.perf_counter()
            self.ask(path)
            self.latencies.append(time.perf_counter() - start)


class Jetty(Service):
    paths = tuple(f"/?basket={number}" for number in range(200))
    last_bytes = b"}\n"


class SpringBoot(Service):
    """The routes that neither sleep nor call another service, with numbers that have no planted fault."""

    paths = tuple(f"/{route}/{2 * number}" for number in range(60) for route in ("orders", "stock", "search"))
    last_bytes = b"\r\n0\r\n\r\n"


def command_of(name: str, flags: Sequence[str]) -> list[str]:
    jdk = usual_jdk()
    if name == "Jetty":
        return java(jdk, *flags, "-cp", jars("jetty-*", "slf4j-*"), ROOT / "tests/workloads/jetty/Shop.java")
    if name == "Spring Boot":
        lasting = ["--server.tomcat.max-keep-alive-requests=-1", "--server.tomcat.keep-alive-timeout=-1"]
        return java(jdk, *flags, "-jar", shop_jar("tomcat"), *spring_settings(remote=0), *lasting)
    if name == "HandOver":
        return java(jdk, *flags, name, 500)
    return real_program(jdk, name.lower(), 0, *flags)


@contextlib.contextmanager
def started(name: str, folder: Path, *flags: str, user: int | None = None) -> Iterator[Program]:
    # The profilers share a JVM. Without signal chaining, the peer's SIGSEGV handler would slow jplumb down.
    chaining = os.environ | {"LD_PRELOAD": str(usual_jdk() / "lib/libjsig.so")}
    with subprocess.Popen(
        command_of(name, [*FLAGS, *flags]),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        bufsize=0,
        env=chaining,
        user=user,
    ) as process:
        # A killed JVM with the same pid may have left its socket, which another user's JVM can't remove.
        Path(f"/tmp/.java_pid{process.pid}").unlink(missing_ok=True)
        try:
            yield {"Jetty": Jetty, "Spring Boot": SpringBoot}.get(name, Program)(process)
        finally:
            process.terminate()


def keep_working(programs: Sequence[Program], seconds: float) -> None:
    """All at the same time."""
    end = time.monotonic() + seconds

    def work(program: Program) -> None:
        while time.monotonic() < end:
            program.do_round()
        program.latencies.clear()

    with ThreadPoolExecutor(len(programs)) as pool:
        list(pool.map(work, programs))


@contextlib.contextmanager
def twins(
    name: str, folder: Path, *flags: str, warm_up: float = 30, user: int | None = None
) -> Iterator[list[Program]]:
    with started(name, folder, *flags, user=user) as first, started(name, folder, *flags, user=user) as second:
        keep_working([first, second], warm_up)
        yield [first, second]
