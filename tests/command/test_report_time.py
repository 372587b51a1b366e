"""The report's views of time: the heat map, the threads' lanes, comparisons and the overview's charts."""

import functools
import re
import struct
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsers import chromium_only, firefox_outside_ci
from harness import MILLISECOND, ROOT, java, jplumb, jplumb_json, judge, run, running, usual_jdk
from report_page import chips, cut_short, frame_at, methods, open_tab, place, press, samples_shown, visit
from synthetic import write_events

HOUR = 3_600_000
PHASE = 1300

from_both_recorders = pytest.mark.parametrize(
    ("browser", "name"),
    [
        ("chromium", "own"),
        pytest.param("chromium", "jdk", marks=pytest.mark.long),
        pytest.param("firefox", "own", marks=pytest.mark.long),
    ],
    indirect=["browser"],
)

DISTINCT_COLOURS = """(canvas) => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One run of Phases as both recorders saw it, and their pages."""
    folder = tmp_path_factory.mktemp("phases")
    options = f"start,all,interval=2ms,wall=10ms,alloc=1024m,chunktime=1s,file={folder}/own.jfr"
    recorder = f"-XX:StartFlightRecording=settings=profile,filename={folder}/jdk.jfr"
    run(*java(usual_jdk(), recorder, "Phases", PHASE, agent=options))
    for name in ("own", "jdk"):
        jplumb("convert", folder / f"{name}.jfr", folder / f"{name}.html")
    return folder


@functools.cache
def judged(path):
    """The start of the first chunk, and the CPU samples as the JDK's reader has them."""
    return struct.unpack_from(">q", path.read_bytes(), 32)[0], judge(path)


def phases_of(path):
    """A range within each phase, in milliseconds."""
    start, recording = judged(path)
    samples = recording.of("main")
    ranges = []
    for method in ("early", "late"):
        times = [each.time - start for each in samples if any(frame.method == method for frame in each.frames)]
        ranges.append((min(times) // MILLISECOND + 300, max(times) // MILLISECOND - 300))
    return ranges


@pytest.fixture(scope="module")
def phases(folder):
    return phases_of(folder / "own.jfr")


@pytest.fixture
def open_page(page, folder):
    def at(address="view=stacks&jvm=true", name="own"):
        visit(page, f"{(folder / f'{name}.html').as_uri()}#{address}")
        return page

    return at


def chosen_range(page):
    return tuple(page.evaluate("[app.state.from, app.state.to]"))


def top(path, chosen, *words):
    """`--to` includes its instant, and a range of the page does not."""
    return jplumb_json(
        "top", "-n0", "--from", f"{chosen[0]}ms", "--to", f"{chosen[1] * MILLISECOND - 1}ns", *words, path
    )


def point_at(page, time, y):
    x = page.evaluate("(time) => app.stacks.timeViews.plot.figure.scale.xOf(time)", time)
    left, top_edge = place(page, "#timeline", 0, y)
    return left + x, top_edge


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def type_range(page, start, end):
    for field, text in [("#time-from", start), ("#time-to", end)]:
        page.fill(field, text)
        page.press(field, "Enter")


def an_hour_later(data):
    """The same chunks with later starts, from which their events' times count."""
    later, at = bytearray(data), 0
    while at < len(data):
        size, _, _, start = struct.unpack_from(">4q", data, at + 8)
        struct.pack_into(">q", later, at + 32, start + HOUR * MILLISECOND)
        at += size
    return bytes(later)


def test_a_cell_is_20_ms_of_an_hour(show, folder, phases):
    data = (folder / "own.jfr").read_bytes()
    Path("hour.jfr").write_bytes(data + an_hour_later(data))
    start, recording = judged(folder / "own.jfr")
    cells = Counter((each.time - start) // (20 * MILLISECOND) for each in recording.samples)
    cell = max(range(phases[1][0] // 20, phases[1][1] // 20), key=cells.__getitem__)
    wanted = (HOUR + 20 * cell, HOUR + 20 * cell + 20)
    page = show("convert", "--cpu", "hour.jfr")
    page.click("#jvm")
    page.click("#time-heat")
    expect(page.locator(".cell-size")).not_to_have_text("A cell is 20 ms")
    type_range(page, "1:00:00", "1:00:02")
    expect(chips(page)).to_have_text(["from 1:00:00 to 1:00:02"])
    page.click("#zoom-finest")
    expect(page.locator(".cell-size")).to_have_text("A cell is 20 ms")
    point = point_at(page, wanted[0] // 1000 * 1000 + 500, 8 + 4 * (wanted[0] % 1000 // 20) + 2)
    page.mouse.move(*point)
    expect(page.locator("#time .time-tip")).to_contain_text(f"CPU: {2 * cells[cell]} ms")
    page.mouse.click(*point)
    assert chosen_range(page) == wanted
    assert samples_shown(page) == cells[cell] == top("hour.jfr", wanted)["samples"] > 0
    visit(page, page.url)
    expect(page.locator(".cell-size")).to_have_text("A cell is 20 ms")
    assert samples_shown(page) == cells[cell]


@pytest.mark.long
@firefox_outside_ci
def test_the_heat_map_by_keys(open_page, folder):
    page = open_page("view=stacks&jvm=true&timeView=heat")
    page.focus("#timeline")
    press(page, "ArrowDown")
    assert chosen_range(page) == (0, 20)
    press(page, "ArrowUp", *["ArrowRight"] * 5, "ArrowDown", "Shift+ArrowDown", "Shift+ArrowRight")
    assert chosen_range(page) == (1020, 1260)
    assert samples_shown(page) == top(folder / "own.jfr", (1020, 1260))["samples"]
    press(page, "+")
    expect(page.locator("#time-position")).to_be_visible()
    press(page, "-", "Escape")
    expect(page.locator("#time-position")).to_be_hidden()
    expect(chips(page)).to_have_count(0)
    page.go_back()
    expect(chips(page)).to_have_text(["from 1.02 s to 1.26 s"])
    press(page, "Tab")
    expect(page.locator("#timeline")).not_to_be_focused()


@pytest.mark.long
@chromium_only
def test_totals_and_the_thread_menu_follow_a_range(open_page, folder, phases):
    page = open_page()
    drag(page, *(point_at(page, time, 30) for time in phases[0]))
    chosen = chosen_range(page)
    cpu, wall = (top(folder / "own.jfr", chosen, "-t", kind) for kind in ("--cpu", "--wall"))
    assert abs(chosen[0] - phases[0][0]) < 50 and samples_shown(page) == cpu["samples"]
    total = page.evaluate("(total) => formatAmount(total, 'nanoseconds')", cpu["total"])
    expect(page.get_by_role("tab", name="CPU")).to_contain_text(total)
    of_main = sum(row["self_samples"] for row in cpu["methods"] if row["thread"].startswith("main "))
    share = page.evaluate("(share) => percent(share, 1)", of_main / cpu["samples"])
    expect(page.locator("#thread option[value='[main]']")).to_have_text(f"main, {share}")
    open_tab(page, "Wall clock")
    # The page has a run's ends to a millisecond, so one sample of each thread can fall on the other side.
    assert abs(samples_shown(page) - wall["samples"]) <= 2 * len({row["thread"] for row in wall["methods"]})
    assert wall["samples"] > 500


@from_both_recorders
def test_a_time_inside_a_wait_shows_its_part(open_page, folder, name):
    page = open_page("view=stacks&thread=[blocked]", name)
    open_tab(page, "Locks")
    expect(page.locator("#selection")).to_contain_text(" in 1 wait")
    early, late = phases_of(folder / f"{name}.jfr")
    for start, length, words in [(late[0], 250, "250 ms"), (early[0], 1500, "1.5 s")]:
        type_range(page, str(start / 1000), str((start + length) / 1000))
        expect(page.locator("#selection")).to_have_text(f"{words} in 1 wait")


@pytest.mark.long
@chromium_only
def test_a_time_that_makes_no_sense_is_refused(open_page):
    page = open_page("view=stacks&from=900&to=200&viewFrom=5&viewTo=-3&timeView=x&request=7&route=none")
    expect(chips(page)).to_have_count(0)
    whole = samples_shown(page)
    for text in ("soon", "99:00"):
        page.fill("#time-from", text)
        page.press("#time-from", "Enter")
        expect(page.locator("#time-from")).to_have_attribute("aria-invalid", "true")
        assert samples_shown(page) == whole > 0


@from_both_recorders
def test_each_thread_has_a_lane_with_its_states(open_page, folder, name):
    early, late = phases_of(folder / f"{name}.jfr")
    page = open_page(f"view=stacks&timeView=lanes&viewFrom={early[0]}&viewTo={late[1]}", name)
    states = {
        "blocked": "Lock",
        "reader": "Socket",
        "sleeper": "Sleeping or waiting",
        "idler": "Idle",
        "main": "Running",
    }
    for thread, state in states.items():
        page.evaluate("(thread) => app.change({ thread })", f"[{thread}]")
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        shares = lane_shares(page, thread)
        assert max(shares, key=shares.get) == state and sum(shares.values()) < 100.5, (thread, shares)
        assert shares[state] > 70 or (name, thread) == ("jdk", "main")  # which has only its CPU time
    expect(page.locator("#time .time-legend")).to_contain_text("JVM paused")


def lane_label(page, thread):
    row = page.evaluate(
        """(name) => {
            const { lanes, firstLane } = app.stacks.timeViews;
            return lanes.all.findIndex((lane) => lane.name === name) - firstLane;
        }""",
        f"[{thread}]",
    )
    return place(page, "#timeline", 0.03, 18 * (row + 1.5))


def lane_shares(page, thread):
    """Over all the time in view, from the tooltip of the lane's name."""
    page.mouse.move(0, 0)
    page.mouse.move(*lane_label(page, thread))
    tip = page.locator("#time .time-tip")
    expect(tip.locator("b").first).to_have_text(thread)
    return {state: float(share) for state, share in re.findall(r"([A-Za-z ]+)\n([\d.]+)%", tip.inner_text())}


@pytest.mark.long
@firefox_outside_ci
def test_a_lane_chooses_its_thread(open_page, folder):
    page = open_page("view=stacks&timeView=lanes")
    rows = jplumb_json("top", "-t", "-n0", folder / "own.jfr")["methods"]
    page.mouse.click(*lane_label(page, "main"))
    page.evaluate("app.change({ jvm: true })")
    assert samples_shown(page) == sum(row["self_samples"] for row in rows if row["thread"].startswith("main "))
    page.focus("#timeline")
    press(page, "ArrowDown")
    expect(chips(page)).not_to_have_text(["thread main"])
    press(page, "ArrowUp")
    expect(chips(page)).to_have_text(["thread main"])
    press(page, *["ArrowDown"] * 14)
    assert page.evaluate("app.stacks.timeViews.scroller.scrollTop") > 0


@chromium_only
def test_the_keys_reach_each_lane_though_some_have_one_name(show):
    sample_counts = {("twin", 1): 400, ("a", 2): 300, ("b", 3): 200, ("twin", 4): 2, ("c", 5): 1}
    samples = [
        (
            "jdk.ExecutionSample",
            {"sampledThread": thread, "stackTrace": "app/A.b", "startTime": 1 + i * MILLISECOND},
        )
        for thread, count in sample_counts.items()
        for i in range(count)
    ]
    write_events("a.jfr", samples)
    page = show("convert", "a.jfr")
    visit(page, f"{Path('report.html').resolve().as_uri()}#view=stacks&timeView=lanes")
    page.focus("#timeline")
    for key, names in ("ArrowDown", "twin a b c c"), ("ArrowUp", "b a twin"):
        for name in names.split():
            press(page, key)
            expect(chips(page)).to_have_text([f"thread {name}"])


@pytest.mark.long
def test_two_ranges_are_compared(open_page, folder, phases):
    page = open_page("view=stacks&jvm=true&thread=[main]")
    drag(page, *(point_at(page, time, 30) for time in phases[1]))
    page.click("#compare")
    drag(page, *(point_at(page, time, 30) for time in phases[0]))
    sides = [tuple(page.evaluate("[app.state.baseFrom, app.state.baseTo]")), chosen_range(page)]
    rates = []
    for side in sides:
        rows = top(folder / "own.jfr", side, "-t")["methods"]
        count = sum(row["self_samples"] for row in rows if row["thread"].startswith("main "))
        rates.append(count * 2 * MILLISECOND * 1000 / (side[1] - side[0]))
    words = page.evaluate("(rates) => rates.map((rate) => formatAmount(rate, 'nanoseconds'))", rates)
    expect(page.locator("#selection")).to_have_text(f"{words[0]}/s → {words[1]}/s")
    row_of = page.locator("#methods tbody tr").filter
    expect(row_of(has_text="Phases.late")).to_contain_text("new")
    expect(row_of(has_text="Phases.early")).to_contain_text("−100%")
    page.click("#swap")
    expect(row_of(has_text="Phases.early")).to_contain_text("new")
    page.click("#compare")
    assert chosen_range(page) == sides[0]
    expect(methods(page).filter(has_text="Phases.late")).to_have_count(0)


@from_both_recorders
@pytest.mark.long
def test_the_overview_has_charts_on_one_axis(open_page, folder, name):
    page = open_page("", name)
    path = folder / f"{name}.jfr"
    titles = page.locator("#charts [data-chart] b").all_text_contents()
    assert {"Heap", "JVM pauses"} <= set(titles) and "Latency" not in titles
    assert ("CPU" in titles) == (judged(path)[1].events["jdk.CPULoad"] > 1)
    assert ("Resident memory" in titles) == (judged(path)[1].events["jdk.ResidentSetSize"] > 1)
    pauses = jplumb_json("info", path)["pauses"]["count"]
    expect(page.locator("[data-chart=pauses]")).to_contain_text(f"{pauses} pauses")
    page.locator("#overview-plot").scroll_into_view_if_needed()
    page.mouse.move(*place(page, "#overview-plot", 0.6, 60))
    expect(page.locator("#charts .time-tip")).to_contain_text(re.compile(r"Heap, used[\d.]+ [KM]B"))
    drag(page, *(place(page, "#overview-plot", across, 60) for across in (0.6, 0.9)))
    page.click("#range-stacks")
    page.evaluate("app.change({ jvm: true })")
    assert samples_shown(page) == top(path, chosen_range(page))["samples"] > 0


@pytest.mark.long
@firefox_outside_ci
def test_the_views_fit_a_narrow_window_in_both_themes(open_page):
    page = open_page("view=stacks&from=1500&to=2000&baseFrom=500&baseTo=1000")
    page.set_viewport_size({"width": 1024, "height": 768})
    picture = page.locator("#time .plot canvas").first
    for view in ("chart", "heat", "lanes"):
        page.click(f"#time-{view}")
        seen = set()
        for _ in range(2):
            page.click("#theme")
            assert not cut_short(page) and picture.evaluate(DISTINCT_COLOURS) > 5
            seen.add(picture.evaluate("(canvas) => canvas.toDataURL()"))
        assert len(seen) == 2 and page.locator(".time-bar").bounding_box()["height"] < 40


@pytest.mark.long
@chromium_only
def test_a_live_heap_with_no_survivor_keeps_its_tab(open_page):
    page = open_page()
    open_tab(page, "Live heap")
    expect(page.locator("#empty")).to_contain_text("No sampled object survived")


@pytest.mark.long
@chromium_only
def test_the_agent_thins_the_times_to_fit_its_memory(page, jdk):
    with running(java(jdk, "Busy", 2, agent="start,interval=100us,memlimit=4m,file=a.html")) as jvm:
        jvm.wait_for_samples(25_000)
        least = jvm.status()["samples"]
        jvm.finish()
    visit(page, Path("a.html").resolve().as_uri() + "#view=stacks&jvm=true")
    expect(page.locator("#time-note")).to_contain_text("figures are estimates")
    whole = samples_shown(page)
    type_range(page, "0.001", "999")
    assert whole >= least and samples_shown(page) == pytest.approx(whole, rel=0.05)


@chromium_only
def test_stacks_with_no_times_have_no_view_of_time(show):
    page = show("convert", "stacks")
    visit(page, page.url + "#from=5&to=9&timeView=heat")
    expect(page.locator("#time")).to_be_hidden()
    assert frame_at(page, 0.5, 1).startswith("main 100.0%")


def test_no_two_scripts_define_one_function():
    """They share one scope, in which the later would silently replace the earlier."""
    scripts = [path.read_text() for path in (ROOT / "viewer").glob("*.js")]
    names = Counter(name for script in scripts for name in re.findall(r"^function (\w+)", script, re.MULTILINE))
    assert names and max(names.values()) == 1, names.most_common(1)
