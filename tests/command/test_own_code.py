"""Which code is the application's own, and the tables that go by that."""

import shlex
import zipfile
from pathlib import Path

import pytest

from harness import LIBRARY, classes, java, jplumb, jplumb_json, run, usual_jdk

MAIN = "com.acme.billing.Billing"
STACKS = """\
java/lang/Thread.run;org/apache/Valve.invoke;io/github/ann/shop/Cart.add;org/h2/Query.run;java/util/Map.get 60
java/lang/Thread.run;org/apache/Valve.invoke;io/github/ann/shop/Cart.add;io/github/bob/Tax.of 30
java/lang/Thread.run;org/apache/Valve.invoke;io/github/ann/shopping/List.of 6
java/lang/Thread.run;org/apache/Valve.parse 4
"""


def table(*options):
    Path("a.collapsed").write_text(STACKS)
    found = jplumb_json("top", "-n0", *options, "a.collapsed")
    rows = [(row["name"].replace("/", "."), row) for row in found["methods"]]
    return found, {name: row["self_samples"] for name, row in rows if row["self_samples"]}


def test_without_a_main_class_the_outermost_unknown_code_is_the_guess():
    found, rows = table("--by", "mine")
    assert (found["mine"], found["mine_is_guessed"]) == (["io.github.ann"], True)
    assert rows == {
        "io.github.ann.shop.Cart.add": 90,
        "io.github.ann.shopping.List.of": 6,
        "[not in your code]": 4,
    }
    assert found["methods"][0]["callee"].replace("/", ".") == "org.h2.Query.run"
    assert (
        "taken to be io.github.ann, going by the stacks" in jplumb("top", "--by", "mine", "a.collapsed").stdout
    )


@pytest.mark.parametrize(
    "pattern",
    [
        "io.github.ann.shop",
        "io.github.ann.shop.",
        "io.github.ann.shop.*",
        "io/github/ann/shop",
        "*.Cart",
        "*.Cart.add",
    ],
)
@pytest.mark.parametrize("options", [[], ["-s"]])
def test_a_pattern_means_the_same_however_it_is_typed(pattern, options):
    found, rows = table("--by", "mine", "--mine", pattern, *options)
    assert not found["mine_is_guessed"] and not found["warnings"]
    assert [(name.rsplit(".")[-1], count) for name, count in rows.items()] == [
        ("add", 90),
        ("[not in your code]", 10),
    ]


@pytest.mark.parametrize("options", [["org.h2", "--mine", "io.github.bob"], ["org.h2, io.github.bob"]])
def test_several_patterns_add_up(options):
    _, rows = table("--by", "mine", "--mine", *options)
    assert rows == {"org.h2.Query.run": 60, "io.github.bob.Tax.of": 30, "[not in your code]": 10}


def test_a_pattern_that_matches_nothing_is_warned_of():
    found, _ = table("--by", "mine", "--mine", "io.github.an")
    assert "--mine matches no method" in found["warnings"][0]


def test_the_other_tables():
    assert table("--by", "package")[1] == {
        "java.util": 60,
        "io.github.bob": 30,
        "io.github.ann.shopping": 6,
        "org.apache": 4,
    }
    assert [row["total_samples"] for row in table("--by", "total")[0]["methods"]] == [
        100,
        96,
        90,
        60,
        60,
        30,
        6,
        4,
    ]
    assert table("--by", "self") == table()
    assert "package" in jplumb("top", "--by", "class", "a.collapsed", status=2).stderr


@pytest.fixture(scope="module")
def billing(tmp_path_factory):
    """From a plain jar, so that the main class is in its manifest alone."""
    folder = tmp_path_factory.mktemp("billing")
    with zipfile.ZipFile(folder / "app.jar", "w", zipfile.ZIP_DEFLATED) as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\r\nMain-Class: {MAIN}\r\n")
        for file in [*classes().glob("com/acme/**/*.class"), *classes().glob("net/vendor/**/*.class")]:
            jar.write(file, file.relative_to(classes()))
    agent = f"-agentpath:{LIBRARY}=start,wall=5ms,lock=0,live,alloc=16k,chunktime=1s,file={folder}/a.jfr"
    run(usual_jdk() / "bin/java", agent, "-jar", folder / "app.jar", 50, "secret-argument")
    return folder / "a.jfr"


def test_the_main_class_is_read_from_a_jar_and_no_argument_is_kept(billing):
    assert jplumb_json("info", billing)["main_classes"] == [MAIN]
    assert b"secret-argument" not in billing.read_bytes()


def test_a_wait_is_charged_to_the_method_that_waited_and_idle_threads_are_hidden(billing):
    found = jplumb_json("top", "--wall", "-n0", billing)
    assert found["mine"] == ["com.acme"] and sum(row["self"] for row in found["methods"]) == found["total"]
    assert (found["methods"][0]["name"], found["methods"][0]["callee"]) == (
        f"{MAIN}.settle",
        "net.vendor.store.Store.await",
    )
    text = jplumb("top", "--wall", "-n0", billing).stdout
    assert "getTask" not in text and "Finalizer" not in text and "are hidden" in text
    assert "getTask" in jplumb("top", "--wall", "-n0", "--hide-idle=false", billing).stdout
    assert "acme" not in jplumb_json("top", "--wall", "--by", "self", billing)["methods"][0]["name"]


def test_a_lock_holder_is_named_by_its_own_method(billing):
    def first_place(*options):
        place = jplumb_json("top", "--lock", *options, billing)["holders"][0]["methods"][0]
        return place["name"], place["callee"]

    assert first_place() == (f"{MAIN}.settle", "net.vendor.store.Store.await")
    assert first_place("--mine", "net.vendor") == ("net.vendor.store.Store.await", "java.lang.Thread.sleep")


@pytest.mark.long
def test_a_leak_site_is_named_by_its_own_method():
    run(*java(usual_jdk(), MAIN, 300, agent="start,live,alloc=16k,loop=1s,file=%n.jfr"))
    site = jplumb_json("top", "--live", ".")["growing"][0]
    assert (site["method"], site["callee"]) == (f"{MAIN}.remember", "net.vendor.store.Store.keep")


def test_run_names_each_jvm_by_its_main_class():
    script = "; ".join(shlex.join(java(usual_jdk(), *words)) for words in (["Mix", 0.1], [MAIN, 1]))
    said = jplumb("run", "-i", "1ms", "-f", "a.jfr", "sh", "-c", script).stderr
    assert "Mix, JVM " in said and f"{MAIN}, JVM " in said
