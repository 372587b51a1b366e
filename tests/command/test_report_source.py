"""Source and machine code in the report."""

import json
import re
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness import ROOT, jdks, jplumb, jplumb_json
from synthetic import write_samples

CART = """package com.shop;
// class Comment {
public class Cart {
    String secret = "far from any sample";
    String brace = "{", quote = "\\"";
    char other = '{';




    int total() {
\tint sum = 0; // größer </script><img src=x onerror=alert(1)>
        items.forEach(item -> add(item));
        return sum;
    }

    class Line {
        int price() {
            return 7;
        }
    }
}
final class Helper {
    static void help() { work(); }
}
"""
STACKS = """com/shop/Cart.total:12 30
com/shop/Cart.total:13;com/shop/Cart.lambda$total$0:13;com/shop/Cart$Line.price:19 10
com/shop/Helper.help:24 5
"""


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def member_of_page(name):
    before, key, rest = Path("a.html").read_text().rpartition(f'"{name}": ')
    return json.JSONDecoder().raw_decode(rest)[0] if key else None


def excerpts(stacks, *roots):
    """For each method, its lines by number."""
    write_samples("a.jfr", stacks)
    jplumb("convert", *(f"--sources={root}" for root in roots), "a.jfr", "a.html")
    return {
        each["name"]: {
            part["first"] + i: line for part in each["parts"] for i, line in enumerate(part["lines"])
        }
        for each in member_of_page("sources")
    }


def test_only_the_lines_near_samples_go_in_and_only_when_asked():
    write("app/core/src/main/java/com/shop/Cart.java", CART)
    write("app/api/src/main/java/com/other/Cart.java", CART.replace("com.shop", "com.other").replace("7", "8"))
    found = excerpts(STACKS, "app")
    names = ["Cart.total", "Cart.lambda$total$0", "Cart$Line.price", "Helper.help"]
    assert set(found) == {f"com.shop.{name}" for name in names}
    assert all(
        CART.split("\n")[number - 1] == line for lines in found.values() for number, line in lines.items()
    )
    assert (
        list(found["com.shop.Cart.total"]) == [11, 12, 13, 14, 15] and 19 in found["com.shop.Cart$Line.price"]
    )
    assert "far from any sample" not in Path("a.html").read_text()
    jplumb("convert", "--sources", "app", "--simple", "a.jfr", "a.html")
    assert {each["name"] for each in member_of_page("sources")} == set(names)
    jplumb("convert", "--sources", "app", "-X", "*Helper*", "a.jfr", "a.html")
    assert "work();" not in Path("a.html").read_text() and "items.forEach(item" in Path("a.html").read_text()
    jplumb("convert", "a.jfr", "a.html")
    assert member_of_page("sources") is None and "items.forEach(item" not in Path("a.html").read_text()


@pytest.mark.parametrize(
    "content",
    [
        CART.replace("\n", " \t\r\n").encode("utf-8-sig"),
        CART.replace("\n", "\r").rstrip().encode("latin-1"),
        CART.encode("utf-16"),
        b"\xfe\xff" + CART.replace("\n", "\r\n").encode("utf-16-be"),
    ],
    ids=["bom-crlf", "latin-1-cr", "utf-16le", "utf-16be"],
)
def test_encodings_and_line_ends_make_no_difference(content):
    write("plain/Cart.java", CART)
    write("other/Cart.java", content)
    assert excerpts(STACKS, "other") == excerpts(STACKS, "plain") != {}


def test_jars_and_the_first_path_that_has_a_class():
    with zipfile.ZipFile("a-sources.jar", "w", zipfile.ZIP_DEFLATED) as jar:
        jar.writestr("com/shop/Cart.java", CART.replace("7", "8"))
        jar.writestr("größe/Maß.java", "package größe;\nclass Maß { void m() {} }")
    write("src/Cart.java", CART)
    assert "return 8" in excerpts(STACKS, "a-sources.jar", "src")["com.shop.Cart$Line.price"][19]
    assert "return 7" in excerpts(STACKS, "src/Cart.java", "a-sources.jar")["com.shop.Cart$Line.price"][19]
    assert list(excerpts("größe/Maß.m:2 1\n", "a-sources.jar")) == ["größe.Maß.m"]


@pytest.mark.long
def test_the_jdks_sources():
    archive = next(path for home in jdks().values() if (path := home / "lib/src.zip").exists())
    with zipfile.ZipFile(archive) as sources:
        lines = sources.read("java.base/java/util/HashMap.java").decode().split("\n")
    number = next(i for i, line in enumerate(lines, 1) if "final V putVal(" in line) + 2
    found = excerpts(f"java/util/HashMap.putVal:{number} 1\n", archive)
    assert found["java.util.HashMap.putVal"][number] == lines[number - 1]


def test_kotlin_and_scala_files_are_found_by_what_they_declare():
    write(
        "src/money.kt",
        "package com.shop.`in`\nfun round() = 1\ndata class Price(val a: Int) {\n fun add() = 2 }",
    )
    write("src/text.kt", '@file:JvmName("Strings")\npackage com.shop\nfun trim() = 3\n')
    write(
        "src/all.scala",
        "package com\npackage shop\nobject Tax {\n def rate = 4 }\npackage object util { def f = 5 }",
    )
    methods = {
        "in.MoneyKt.round": 2,
        "in.Price.add": 4,
        "Strings.trim": 3,
        "Tax$.rate": 4,
        "util.package$.f": 5,
    }
    found = excerpts("".join(f"com.shop.{name}:{line} 1\n" for name, line in methods.items()), "src")
    assert [re.search(r"= (\d)", found[f"com.shop.{name}"][line])[1] for name, line in methods.items()] == list(
        "12345"
    )


def test_nothing_leads_outside_the_folder():
    write("outside/Secret.java", "class Secret { int password; }\n")
    write("src/Other.java", "class Other {}\n")
    Path("src/Secret.java").symlink_to("../outside/Secret.java")
    Path("src/link").symlink_to("../outside")
    Path("src/loop").symlink_to(".")
    names = ["Secret", "../outside/Secret", "link/Secret", Path("outside/Secret").resolve()]
    stacks = "".join(f"{name}.m:1 1\n" for name in names)
    assert excerpts(stacks, "src") == {} and "password" not in Path("a.html").read_text()
    assert list(excerpts(stacks, "outside")) == ["Secret.m"]


def test_the_size_is_bounded_and_the_hottest_stay():
    write("src/Big.java", "class Big {\n" + ("é" * 400 + "\n") * 3000)
    write_samples(
        "a.jfr", "".join(f"Big.m{line}:{line} {9 if line == 2999 else 1}\n" for line in range(2, 3000))
    )
    assert "more did not fit" in jplumb("convert", "--sources", "src", "a.jfr", "a.html").stderr
    sources = member_of_page("sources")
    assert sources[0]["name"] == "Big.m2999" and sources[0]["parts"][0]["lines"][0] == "é" * 150 + "…"
    assert 10**6 < len(json.dumps(sources, ensure_ascii=False).encode()) <= 2**21 + len("[]")


def test_mistakes_are_named():
    write_samples("a.jfr", STACKS)
    write("empty/notes.txt", "not a jar")
    for root, output, words in [
        ("gone", "a.html", "cannot read gone: No such file"),
        ("empty/notes.txt", "a.html", "is not a folder, a jar"),
        ("empty", "a.txt", "ends in .html"),
    ]:
        assert words in jplumb("convert", "--sources", root, "a.jfr", output, status=2).stderr
    assert "cannot read gone" in jplumb("run", "--sources", "gone", "-f", "a.html", "true", status=2).stderr
    assert "has no .java" in jplumb("convert", "--sources", "empty", "a.jfr", "a.html").stderr


def test_the_page_has_the_machine_code_that_annotate_shows(late_recording):
    with open(late_recording) as stdin:
        jplumb("convert", "-o", "flamegraph", "-", "a.html", stdin=stdin)
    code, annotated = member_of_page("machineCode"), jplumb_json("annotate", late_recording, "hotMajor")
    ours, theirs = code["compilations"][0], annotated["compilations"][0]
    assert (code["samples"], ours["id"]) == (annotated["samples"], theirs["compile_id"])
    assert (
        sum(each[1] for each in ours["instructions"])
        == ours["samples"]
        == pytest.approx(theirs["samples"], rel=0.02)
    )
    hottest = max(theirs["instructions"], key=lambda each: each["samples"])
    assert (hottest["offset"], hottest["text"]) in {
        (each[0], code["strings"][each[2]]) for each in ours["instructions"] if each[2:]
    }
    jplumb("convert", "--to", "1s", late_recording, "a.html")
    assert (
        member_of_page("machineCode")["samples"] == jplumb_json("top", "--to", "1s", late_recording)["samples"]
    )


def test_lines_are_shown_beside_their_source(show):
    write("src/Cart.java", CART)
    write_samples("a.jfr", STACKS + "com/shop/Helper.help:99 1\n")
    page = show("convert", "--sources", "src", "a.jfr")
    page.get_by_role("tab", name="CPU").click()
    expect(page.locator(".source .sampled .share")).to_have_text(["75.0%", "25.0%"])
    expect(page.locator(".source .sampled").first).to_contain_text("größer </script><img src=x")
    page.locator("#methods").get_by_text("Helper.help").click()
    expect(page.locator(".source .doubt")).to_contain_text("another version")
    expect(page.locator(".source .sampled").last).to_contain_text("99not in this page")


@pytest.mark.long
def test_machine_code_opens_by_keyboard(show, late_recording):
    page = show("convert", "--sources", ROOT / "tests/workloads", late_recording)
    page.get_by_role("tab", name="CPU").click()
    expect(page.locator(".source")).to_contain_text("sum = (sum ^ bytes[i]) * 16777619;")
    page.locator(".machine-code summary").first.press("Enter")
    expect(page.locator(".machine-code .place").filter(has_text="TwoLoops.hotMajor").first).to_be_attached()
    assert page.locator(".machine-code .sampled:not(.other)").count() > 3
    page.keyboard.press("Tab")
    expect(page.locator(".machine-code .listing")).to_be_focused()
