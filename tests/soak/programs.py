"""The programs of the soak, and the words that start each."""

import functools
import os
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import (
    COMPILER,
    IS_EMULATED,
    JAR,
    JEMALLOC,
    PRODUCT,
    ROOT,
    TCMALLOC,
    classes,
    jars,
    one_real_file,
    run,
    shared_library,
    tools_jdk,
)

SOURCES = ROOT / "tests/workloads"
FOLDER = PRODUCT / "soak"  # one for each processor, so that two soaks can run at once


@functools.cache
def compiled(release: int) -> Path:
    sources = {
        8: [*SOURCES.glob("soak/*.java"), ROOT / "tests/judges/ReferenceJudge.java"],
        17: [*SOURCES.glob("jetty/*.java")],
        23: [*SOURCES.glob("soak/foreign/*.java")],
    }
    folder, path = FOLDER / f"classes-{release}", f"{classes()}:{JAR}:{jars('jetty-*', 'slf4j-*')}"
    flags = ["-source", release, "-target", release, "-Xlint:all,-options", "-Werror", "-proc:none"]
    run(tools_jdk() / "bin/javac", *flags, "-cp", path, "-d", folder, *sources[release])
    return folder


@functools.cache
def redefining_agent() -> Path:
    path = compiled(8).parent / "redefining.jar"
    with zipfile.ZipFile(path, "w") as jar:
        abilities = "Can-Redefine-Classes: true\nCan-Retransform-Classes: true\n"
        jar.writestr("META-INF/MANIFEST.MF", f"Premain-Class: Redefining\n{abilities}")
    return path


@functools.cache
def libraries(count: int) -> list[Path]:
    first = shared_library(SOURCES / "soak/upcalls.c")
    FOLDER.mkdir(exist_ok=True)
    return [first, *(Path(shutil.copy(first, FOLDER / f"libcopy{count}-{n}.so")) for n in range(count))]


def leaks() -> list[object]:
    """The child of a fork can hang in qemu's own locks."""
    return [shared_library(SOURCES / "leaks.c"), "no-fork" if IS_EMULATED else "fork"]


def reporter() -> list[Path]:
    return [shared_library(SOURCES / "soak/reporter.c")]


@functools.cache
def reporter_and_go() -> list[Path]:
    library = FOLDER / "libgo.so"
    run(
        "go",
        "-C",
        SOURCES / "soak/golibrary",
        "build",
        "-buildvcs=false",
        "-buildmode=c-shared",
        "-o",
        library,
        ".",
        env=os.environ | ({"GOARCH": "arm64", "CGO_ENABLED": "1", "CC": COMPILER} if IS_EMULATED else {}),
    )
    return [*reporter(), library]


def for_scalac() -> list[object]:
    return ["-nowarn", "-classpath", jars("scala-library-*"), SOURCES / "soak/Orders.scala"]


@dataclass(frozen=True)
class Program:
    round: str  # the class
    method: str  # one that is worth tracing
    arguments: Callable[[], list[object] | list[Path]] = list
    needs: tuple[str, ...] = ()  # jars
    oldest: int = 8
    heaps: tuple[str, ...] = ("96m", "96m", "1g", "40g")  # the last turns compressed pointers off
    small_code_cache: str = "8m"  # a JVM that fills it while it still links lambdas fails, with no agent too
    chains_signals: bool = False  # by the JDK's libjsig
    allocator: str = ""  # to preload

    def variables(self, jdk: Path) -> dict[str, str]:
        if self.allocator:
            return {"LD_PRELOAD": self.allocator}
        if not self.chains_signals:
            return {}
        library = min((jdk / "lib").resolve().parent.glob("**/libjsig.so"))
        return {"QEMU_SET_ENV": f"LD_PRELOAD={library}"} if IS_EMULATED else {"LD_PRELOAD": str(library)}

    def words(self, jdk: Path) -> list[object]:
        path = [compiled(8), compiled(self.oldest), classes(), JAR, jars(*self.needs), jdk / "lib/tools.jar"]
        agent = [f"-javaagent:{redefining_agent()}"] if self.round == "Redefining" else []
        return ["-cp", ":".join(filter(None, map(str, path))), *agent, "Soak", self.round, *self.arguments()]


ROOMY = {"heaps": ("256m", "1g", "40g"), "small_code_cache": "32m"}
NEIGHBOURS = {
    "jna": Program("Neighbours$Jna", "Hostile.mix", reporter, ("jna-*",), chains_signals=True),
    "go": Program("Neighbours$Go", "Hostile.mix", reporter_and_go),
    "reporter": Program("Neighbours$Reporter", "Hostile.mix", reporter),
    "chained-reporter": Program("Neighbours$Reporter", "Hostile.mix", reporter, chains_signals=True),
}
NATIVE = {
    name: Program("Upcalls$Memory", "NativeLeaks.contend", leaks, allocator=allocator)
    for name, allocator in [("malloc", ""), ("jemalloc", JEMALLOC), ("tcmalloc", TCMALLOC)]
    if not (allocator and IS_EMULATED)
}
PROGRAMS = {
    "javac": Program("Real$Javac", "com.sun.tools.javac.comp.Attr.visit*", one_real_file, **ROOMY),
    "scalac": Program("Real$Scalac", "scala.tools.nsc.Global*.apply*", for_scalac, ("scala-*",), **ROOMY),
    "h2": Program("Real$H2", "org.h2.command.Command.execute*", needs=("h2-*",)),
    "rhino": Program("Real$Rhino", "org.mozilla.javascript.Parser.*", needs=("rhino-*",), oldest=17),
    "jetty": Program("Shoppers", "Shop.handle", needs=("jetty-*", "slf4j-*"), oldest=17),
    "serving": Program("Serving", "Serving.handle"),
    "deoptimizing": Program("Hostile$Deoptimizing", "Hostile.mix"),
    "redefining": Program("Redefining", "Hostile.mix"),
    "overflowing": Program("Hostile$Overflowing", "Hostile.mix"),
    "exhausting": Program("Hostile$Exhausting", "Hostile$Exhausting.fill", heaps=("64m",)),
    "threads": Program("Hostile$ThreadStorm", "Hostile$ThreadStorm.work"),
    "unloading": Program("Hostile$Unloading", "Hostile$Unloading$Loader.plugin"),
    "megamorphic": Program("Hostile$Megamorphic", "Hostile$Megamorphic.call"),
    "collecting": Program("Hostile$Collecting", "Hostile$Collecting.call"),
    "jni": Program("Upcalls$Jni", "Hostile.mix", lambda: libraries(0)),
    "libraries": Program("Upcalls$Libraries", "Hostile.beside", lambda: libraries(502)),
    "foreign": Program("Sorting", "Sorting.compare", oldest=23),  # 22.0.1 crashes with no agent too
    **NEIGHBOURS,
    **NATIVE,
}
if IS_EMULATED:
    del PROGRAMS["scalac"]  # one round would take minutes
