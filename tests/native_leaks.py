"""Starts NativeLeaks, for the tests of native memory and locks, and for the benchmark."""

from __future__ import annotations

import contextlib
import functools
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

from harness import (
    BUILD,
    ROOT,
    Jvm,
    classes,
    jars,
    java,
    jplumb,
    printed_numbers,
    run,
    running,
    shared_library,
    tools_jdk,
)

MEGABYTE = 1 << 20
WORKLOADS = ROOT / "tests/workloads"
# What to leak: its size where that can be chosen, how many, and the method that is to blame.
LEAKS = {
    "deflater": (0, 400, "NativeLeaks$Deflaters.open"),
    "direct": (0, 3200, "NativeLeaks$DirectBuffers.open"),
    "malloc": (1000, 100_000, "NativeLeaks.allocate"),
    "WriteBatches": (0, 1600, "WriteBatches.open"),
}


@functools.cache
def class_path() -> str:
    path, folder = f"{classes()}:{jars('rocksdbjni-*')}", BUILD / "rocks"
    source = WORKLOADS / "rocks/WriteBatches.java"
    run(tools_jdk() / "bin/javac", "--release", 11, "-Xlint:all", "-Werror", "-cp", path, "-d", folder, source)
    return f"{path}:{folder}"


@functools.cache
def async_profiler() -> Path:
    with zipfile.ZipFile(jars("async-profiler-*")) as jar:
        return Path(jar.extract("linux-x64/libasyncProfiler.so", BUILD))


@contextlib.contextmanager
def leaking(jdk: Path, *flags: object, agent: str | None = None, preload: object = "") -> Iterator[Jvm]:
    library = shared_library(WORKLOADS / "leaks.c")
    words = java(jdk, "-cp", class_path(), "-Xmx512m", *flags, "NativeLeaks", library, agent=agent)
    with running(words, env=os.environ | {"LD_PRELOAD": str(preload)}) as jvm:
        yield jvm


def ask(jvm: Jvm, *words: object) -> dict[str, int]:
    return printed_numbers(jvm.tell(" ".join(map(str, words))))


def record_leak(jvm: Jvm, what: str, *options: object, milliseconds: int = 0) -> int:
    """Attaches, and records into a.jfr. Returns how much more glibc has handed out."""
    jplumb("start", "--nativemem", *options, "--force", "-f", "a.jfr", jvm.pid)
    held = ask(jvm, "leak", what, *LEAKS[what][:2], milliseconds)["held"]
    jplumb("stop", jvm.pid)
    return held
