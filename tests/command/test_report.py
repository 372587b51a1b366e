"""The HTML report of each kind of sample, in Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness import java, jplumb, jplumb_json, judge, run, running
from native_leaks import leaking, record_leak
from report_page import LEVEL, chips, frame_at, methods, open_tab, place, samples_shown

pytestmark = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


def test_zoom_is_kept_in_the_address(show):
    page = show("convert", "stacks")
    assert frame_at(page, 0.1, 2).startswith("app.Load.read 30.0%")
    page.mouse.click(*place(page, "#flame", 0.9, 2.5 * LEVEL))
    assert frame_at(page, 0.1, 2).startswith("app.Work.run 70.0%")
    page.reload()
    assert frame_at(page, 0.2, 3).startswith("app.Load.parse 20.0%")
    page.go_back()
    expect(page.locator("#reset")).to_be_disabled()
    assert frame_at(page, 0.1, 2).startswith("app.Load.read")


def test_search(show):
    page = show("convert", "stacks")
    picture = page.locator("#flame").screenshot()
    page.keyboard.press("/")
    page.keyboard.type("load.pa")
    expect(page.locator("#matches")).to_have_text("50.0% match")
    expect(methods(page)).to_have_text(["app.Load.parse"])
    assert page.locator("#flame").screenshot() != picture
    for query, result in [("app/Work", "70.0% match"), ("(", "No match")]:
        page.fill("#search", query)
        expect(page.locator("#matches")).to_have_text(result)
    page.keyboard.press("Escape")
    expect(methods(page)).to_have_count(5)


def test_keys_inversion_and_themes(show):
    page = show("convert", "stacks")
    page.focus("#flame")
    for key in ["ArrowDown", "ArrowDown", "ArrowLeft", "Enter"]:
        page.keyboard.press(key)
    assert frame_at(page, 0.9, 2).startswith("app.Load.read")
    page.keyboard.press("i")
    assert frame_at(page, 0.1, 1).startswith("app.Load.parse 50.0%")
    page.keyboard.press("d")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.locator("#inverted")).to_have_attribute("aria-pressed", "true")


def test_the_table_sorts_and_explains(show):
    page = show("convert", "stacks")
    page.get_by_role("button", name="Total").click()
    expect(methods(page).first).to_have_text("main")
    page.get_by_role("button", name="Method").click()
    expect(methods(page).first).to_have_text("app.Load.parse")
    methods(page).first.click()
    expect(page.locator(".callers tr")).to_have_text(["30.0%30app.Load.read", "20.0%20app.Work.run"])


def test_time_and_thread_selection(show, recording):
    page = show("convert", "--cpu", recording)
    expect(page.locator("#completeness")).to_contain_text("none was lost")
    expect(page.locator("#details .lines tr").first).to_contain_text("line ")
    whole = jplumb_json("top", recording)["samples"]
    assert 0 < samples_shown(page) < whole
    page.click("#jvm")
    assert samples_shown(page) == whole
    page.mouse.move(*place(page, "#timeline", 0.25, 10))
    page.mouse.down()
    page.mouse.move(*place(page, "#timeline", 0.75, 10), steps=3)
    page.mouse.up()
    start, end = page.evaluate("[app.state.from, app.state.to]")
    chosen = ["--from", f"{start}ms", "--to", f"{end * 1_000_000 - 1}ns", recording]
    assert 0 < start < end and samples_shown(page) == jplumb_json("top", *chosen)["samples"]
    page.select_option("#thread", "[main]")
    page.reload()
    rows = jplumb_json("top", "-t", "-n0", *chosen)["methods"]
    assert samples_shown(page) == sum(row["self_samples"] for row in rows if row["thread"].startswith("main "))
    page.click("#grouped")
    assert frame_at(page, 0.5, 1).startswith("[main] 100.0%")


def test_a_tab_for_each_kind(show, jdk_recording):
    page = show("convert", jdk_recording)
    expect(page.locator("#completeness")).to_contain_text("no ledger")
    page.get_by_role("tab", name="Allocation").click()
    expect(methods(page).get_by_text("byte[]", exact=True)).to_be_visible()
    assert samples_shown(page) == jplumb_json("top", "--alloc", jdk_recording)["samples"]
    titles = page.get_by_role("tab").all_text_contents()
    page.keyboard.press(str(1 + [title.startswith("Locks") for title in titles].index(True)))
    expect(page.locator("#selection")).to_contain_text("wait")


def test_exceptions_have_a_tab_that_shows_their_number(show, jdk):
    run(*java(jdk, "Throwers", "each", 70, agent="start,event=cpu,exceptions,file=a.jfr"))
    page = show("convert", "a.jfr")
    page.get_by_role("tab", name="Exceptions").click()
    expect(page.locator("#methods tbody tr").filter(has_text="Throwers$Plain")).to_contain_text("70")
    total = jplumb_json("top", "--exceptions", "a.jfr")["total"]
    expect(page.locator("#selection")).to_contain_text(f"{total} exceptions")


def test_hostile_names_stay_text(show):
    names = [
        "</script><script>alert(1)</script>",
        "<!--<img src=x onerror=alert(1)>",
        '\x1b[31m😀\u2028\\"',
        "__proto__",
    ]
    Path("hostile").write_text("".join(f"{name} {9 - rank}\n" for rank, name in enumerate(names)))
    page = show("convert", "--title", "</title><b>&amp;", "hostile")
    expect(methods(page)).to_have_text([*names[:2], r"\x1b[31m😀\u2028" + '\\"', names[3]])
    assert page.title() == page.inner_text("h1") == "</title><b>&amp;"
    assert names[0] in [frame_at(page, across / 10, 1).split(" ")[0] for across in range(1, 10)]


def test_a_mangled_address_shows_the_whole(show):
    page = show("convert", "stacks")
    page.goto(page.url + "#view=overview&tab=9&zoom=zz.!&opened=!&method=99999&finding=7&sort=x&from=q")
    assert frame_at(page, 0.5, 1).startswith("main 100.0%")


def test_a_differential_flame_graph(show):
    Path("before").write_text("main;a 5000\nmain;gone 5000\n")
    Path("after").write_text("main;a 20000\n")
    page = show("diff", "before", "after")
    expect(page.locator("#completeness")).to_contain_text("2 methods have changed")
    assert frame_at(page, 0.1, 2).startswith("a 50.0% → 100.0%") and "−100%" in frame_at(page, 0.9, 2)
    expect(page.locator("#methods .slower").first).to_have_text("+100% *")


def test_doubtful_methods_are_flagged(show, late_recording):
    page = show("convert", "--cpu", late_recording)
    expect(methods(page).first).to_have_text("TwoLoops.hotMajor")
    expect(page.locator("#completeness")).to_contain_text("% inferred")
    page = show("convert", "--cpu", "--raw", late_recording)
    expect(methods(page).first.locator(".doubt")).to_have_text("coarse")
    expect(page.locator("#details .doubt")).to_contain_text("Record with --recompile")
    expect(page.locator("#completeness .warning").first).to_contain_text("compiled before jplumb came")


def test_idle_threads_can_be_hidden(show, lock_recording):
    page = show("convert", "--wall", lock_recording)
    hidden = jplumb_json("top", "--wall", "--hide-idle", lock_recording)["samples"]
    expect(page.locator("#completeness")).to_contain_text(
        "No wall-clock, allocation, live-heap or lock sample was lost"
    )
    page.keyboard.press("h")
    expect(page.locator("#selection")).to_contain_text(f"{hidden:,} samples")
    expect(page.locator("#notes")).to_contain_text("and are hidden")


def test_a_deadlock_is_named(show, jdk):
    with running(java(jdk, "Stuck", "platform", 0, agent="start,lock,file=a.jfr")) as jvm:
        jvm.finish()
    page = show("convert", "a.jfr")
    expect(page.locator("#completeness")).to_contain_text("4 threads are deadlocked")
    expect(page.locator("#findings .problem").first).to_contain_text(re.compile("deadlock", re.I))
    open_tab(page, "Locks and parking")
    expect(page.locator("#notes th", has_text="Deadlock")).to_have_count(2)
    expect(page.locator("#notes")).to_contain_text(
        "in Stuck.transfer, waits for a Stuck$Account that is held by pool-1"
    )


@pytest.mark.long
def test_the_report_does_not_grow_with_virtual_threads(show, jdk):
    run(*java(jdk, "Crowd", 200_000, agent="start,quiet,wall=1ms,file=a.jfr"))
    page = show("convert", "--wall", "a.jfr")
    assert len(judge("a.jfr").others) > 3000 and jplumb_json("slow", "a.jfr")["requests"][0]["count"] > 100_000
    text = Path("report.html").read_text()
    assert len(page.locator("#data").text_content()) < 800_000
    assert text.count("virtual thread #") < 1100 and text.count("trace-") < 100
    expect(page.locator("#thread")).to_contain_text("virtual thread #*")
    assert jplumb("convert", "--wall", "-t", "a.jfr", "-").stdout.count("[virtual thread #") > 3000


@pytest.mark.long
def test_a_live_heap_without_survivors_says_so(show, jdk):
    run(*java(jdk, "Mix", 0.2, agent="start,event=cpu,live,alloc=1g,file=a.jfr"))
    page = show("convert", "a.jfr")
    open_tab(page, "Live heap")
    expect(page.locator("#empty")).to_contain_text("No sampled object survived")


def test_a_locks_holder_leads_to_its_stacks(show, lock_recording):
    page = show("convert", "--lock", lock_recording)
    expect(page.locator("#idle")).to_be_hidden()
    page.locator("#notes tr", has_text="in Contention.napWithMonitor").click()
    expect(page.locator("[aria-selected=true]").first).to_contain_text("Lock holders")
    expect(page.locator("#thread")).to_have_value("[main]")


@pytest.mark.long
def test_growing_sites_are_listed(show, leak_recording):
    page = show("convert", "--live", leak_recording)
    page.locator("#notes tr", has_text="long[] from Allocations.leak").click()
    expect(page.locator("#search")).to_have_value("Allocations.leak")
    expect(page.locator("#notes")).not_to_contain_text("Allocations.cache")


@pytest.mark.long
def test_requests_are_explained_down_to_one(show, jdk):
    run(
        *java(jdk, "Service", "pool", "span", 200, agent="start,wall=10ms,trace=Service.askDatabase,file=a.jfr")
    )
    page = show("convert", "a.jfr")
    open_tab(page, "Requests")
    requests = page.locator("#requests")
    requests.locator("tr", has_text="GET /order").click()
    expect(requests.locator(".lengths i").first).to_be_visible()
    requests.locator(".examples tr[tabindex]").first.click()
    page.reload()
    expect(requests).to_contain_text("slow=true")
    expect(requests.locator(".causes tr", has_text="in Thread.sleep").first).to_contain_text("Waiting")
    expect(chips(page)).to_contain_text(["GET /order", "one request"])
    page.keyboard.press("Escape")
    expect(chips(page)).to_have_text(["GET /order"])


def test_the_timeline_shows_the_collectors_pauses(show, jdk, recording):
    with running(java(jdk, "Chores", agent="start,jfrsync=+jdk.GCPhasePause,file=pauses.jfr")) as jvm:
        for _ in range(4):
            jvm.tell("chore")
        jvm.finish()
    pauses = judge(Path("pauses.jfr")).events["jdk.GCPhasePause"]
    page = show("convert", "--cpu", "pauses.jfr")
    line = page.locator("#pauses").inner_text()
    assert int(line.split(" JVM pauses, ")[0]) >= pauses  # safepoints for other operations count too
    strip = "canvas => canvas.getContext('2d').getImageData(0, 1, canvas.width, 1).data.filter(Boolean).length"
    assert pauses >= 4 and page.locator("#time .plot canvas").first.evaluate(strip) >= 4 * 4
    # The first pause comes before these samples, and so before the timeline begins.
    later = show("convert", "--cpu", "pauses.jfr", "--include", "Chores.spin")
    expect(later.locator("#pauses")).to_have_text(line)
    expect(show("convert", "--cpu", recording).locator("#pauses")).to_be_hidden()


@pytest.mark.long
def test_a_native_leak_has_a_tab_and_a_ledger(show, jdk):
    with leaking(jdk) as jvm:
        record_leak(jvm, "deflater", milliseconds=2000)
    page = show("convert", "--leak", "a.jfr")
    expect(page.locator("#memory summary")).to_contain_text("Sampled native memory: +")
    expect(page.locator("#memory polygon")).to_have_count(9)
    expect(page.locator("#notes tr").nth(1)).to_contain_text("malloc from NativeLeaks$Deflaters.open")
    expect(page.get_by_role("tab")).to_have_text(
        [re.compile("Overview"), re.compile("Native memory held"), re.compile("Native allocation")]
    )


@pytest.mark.long
def test_the_live_heap_shows_its_roots(show, jdk):
    run(*java(jdk, "HeapLeaks", 0, agent="start,live,alloc=128k,roots=30s,file=a.jfr"), input="12\n")
    page = show("convert", "--live", "a.jfr")
    expect(page.locator("#notes")).to_contain_text("static HeapLeaks.BUS  →  HeapLeaks$Bus.listeners")
    page.locator("#notes tr", has_text="HeapLeaks.BUS").click()
    expect(page.locator("#search")).to_have_value("HeapLeaks.show")
