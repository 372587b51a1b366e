"""`roots` names what holds each leak, within its budget."""

from pathlib import Path

import pytest

from harness import java, jplumb, jplumb_json, judge, run, running

long = pytest.mark.long
EXPECTED = {
    "HeapLeaks.logIn": [
        "class HeapLeaks",
        "static HeapLeaks.SESSIONS",
        "the contents of a java.util.HashMap",
        "HeapLeaks$Session.cart",
    ],
    "HeapLeaks.show": [
        "class HeapLeaks",
        "static HeapLeaks.BUS",
        "HeapLeaks$Bus.listeners",
        "the contents of a java.util.concurrent.CopyOnWriteArrayList",
        "HeapLeaks$Screen.pixels",
    ],
    "HeapLeaks.serve": [
        "thread worker",
        "java.lang.Thread.threadLocals",
        "the contents of a java.lang.ThreadLocal$ThreadLocalMap",
        "its value for the ThreadLocal HeapLeaks.CONTEXT",
        "the contents of a java.util.LinkedList",
    ],
    "HeapLeaks$Plugin.run": [
        "class HeapLeaks",
        "static HeapLeaks.PLUGINS",
        "the contents of a java.util.ArrayList",
        "the class of a HeapLeaks$Plugin, and its loader, a java.net.URLClassLoader",
        "static HeapLeaks$Plugin.TABLES",
        "the contents of a java.util.ArrayList",
    ],
    "HeapLeaks.collect": ["local variable in HeapLeaks.main", "the contents of a java.util.ArrayList"],
}


def chains_in(path):
    """The search, and the main chain of each site."""
    roots = jplumb_json("top", "--live", path)["roots"]
    return roots, {
        site["method"]: [first["root"], *(link["text"] for link in first["references"])]
        for site in roots["sites"]
        for first in site["paths"][:1]
    }


@pytest.mark.emulated
@pytest.mark.parametrize(
    "jdk, flags",
    [
        pytest.param(25, "-XX:+UseG1GC", marks=pytest.mark.slice),
        *(
            pytest.param(*case, marks=long)
            for case in [
                (11, "-XX:+UseG1GC -Xcheck:jni"),
                (17, "-XX:+UseParallelGC -XX:-UseCompressedOops"),
                (21, "-XX:+UseZGC"),
                (25, "-XX:+UseZGC"),
                (25, "-XX:+UseShenandoahGC -XX:+UseCompactObjectHeaders"),
            ]
        ),
    ],
    indirect=["jdk"],
)
def test_each_leak_has_its_root_and_field(jdk, flags):
    with running(java(jdk, "-Xmx512m", *flags.split(), "HeapLeaks", 0)) as jvm:
        jplumb("start", "--live", "--alloc", "128k", "-f", "a.jfr", jvm.pid)
        jvm.tell(12)
        jplumb("dump", "--roots", "30s", "-f", "dump.jfr", jvm.pid)
        jplumb("stop", jvm.pid)
        assert "in native method" not in "".join(jvm.finish())
    roots, chains = chains_in("dump.jfr")
    assert chains == EXPECTED and roots["finished"]
    assert b"no file may hold" not in Path("dump.jfr").read_bytes()
    assert judge(Path("a.jfr")).events["jplumb.RootSearch"] == 1


@long
def test_it_searches_once_at_the_stop_and_only_if_asked(jdk):
    run(*java(jdk, "HeapLeaks", 0, agent="start,live,alloc=128k,roots=30s,file=exit.jfr"), input="12\n")
    assert chains_in("exit.jfr")[1]["HeapLeaks.logIn"] == EXPECTED["HeapLeaks.logIn"]
    with running(java(jdk, "HeapLeaks", 0)) as jvm:
        jplumb("-d", "200ms", "--live", "--roots", "-f", "timed.jfr", jvm.pid)
        jplumb("-d", "200ms", "--all", "-f", "unasked.jfr", jvm.pid)
        jplumb("start", jvm.pid)
        assert "needs a recording with 'live'" in jplumb("stop", "--roots", jvm.pid, status=1).stderr
        jplumb("stop", jvm.pid)
        jplumb("start", "--live", "--alloc", "128k", jvm.pid)
        jvm.tell(12)
        assert "-> static HeapLeaks.SESSIONS" in jplumb("stop", "--roots", "-o", "flat", jvm.pid).stdout
    searches = [
        jplumb_json("info", f"{name}.jfr")["events"].get("jplumb.RootSearch") for name in ("timed", "unasked")
    ]
    assert searches == [1, None]


@long
def test_a_large_heap_does_not_hide_the_leaks_and_a_short_search_says_so(jdk):
    with running(java(jdk, "-Xmx1g", "-XX:+UseParallelGC", "HeapLeaks", 384)) as jvm:
        jplumb("start", "--live", "--alloc", "128k", jvm.pid)
        jvm.tell(12)
        run(jdk / "bin/jcmd", jvm.pid, "GC.run")
        jplumb("dump", "--roots", "10ms", "-f", "short.jfr", jvm.pid)
        jplumb("stop", "--roots", "1s", "-f", "a.jfr", jvm.pid)
    short, (whole, chains) = chains_in("short.jfr")[0], chains_in("a.jfr")
    assert not short["finished"] and short["objects_visited"] < whole["objects_visited"]
    assert "did not finish" in jplumb("top", "--live", "short.jfr").stdout
    assert chains == EXPECTED


@long
@pytest.mark.parametrize("jdk", [11, 25], indirect=True)
def test_the_jdks_own_paths_are_shown(jdk):
    """The JDK samples at a new TLAB, and shows only what a collection has seen. Either can hide a site."""
    with running(java(jdk, "-Xmx512m", "-XX:-UseTLAB", "HeapLeaks", 0)) as jvm:
        run(jdk / "bin/jcmd", jvm.pid, "JFR.start", "settings=profile")
        jvm.tell(30)
        run(jdk / "bin/jcmd", jvm.pid, "GC.run")
        run(jdk / "bin/jcmd", jvm.pid, "JFR.dump", "path-to-gc-roots=true", "filename=a.jfr")
    top = jplumb_json("top", "--live", "a.jfr")
    assert top["source"] == "jdk.OldObjectSample"
    assert top["samples"] == judge(Path("a.jfr")).events["jdk.OldObjectSample"]
    chains = chains_in("a.jfr")[1]
    assert chains["HeapLeaks.show"][-4:] == EXPECTED["HeapLeaks.show"][-4:]
