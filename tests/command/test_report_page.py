"""The report as a whole: the overview and its findings, tabs, filters, the keyboard, and small windows."""

import pytest
from playwright.sync_api import expect

from harness import jplumb_json
from report_page import SETTLED, change_data, chips, cut_short, methods, open_tab, press, visit

HOSTILE = "</script><img src=x onerror=alert(1)>\u202e"
NO_VIEW = {"kind": "", "method": "", "route": "", "from_ms": 0, "to_ms": 0, "chart": ""}


def finding(title, severity="problem", stack=(), **view):
    texts = dict.fromkeys(["rule", "title", "cost", "method", "advice"], title)
    return {**texts, "severity": severity, "evidence": [title], "stack": list(stack), "view": NO_VIEW | view}


def test_each_finding_leads_to_its_stacks(show, lock_recording):
    page = show("convert", lock_recording)
    found = [each for each in jplumb_json("explain", lock_recording)["findings"] if each["severity"] != "fine"]
    with_stacks = [(rank, each) for rank, each in enumerate(found) if each["view"]["kind"]]
    expect(page.locator("h1")).to_have_text("Contention")
    expect(page.locator("#findings h3")).to_have_text([each["title"] for each in found])
    assert "lock" in [each["view"]["kind"] for _, each in with_stacks]
    for rank, each in with_stacks:
        card = page.locator("#findings .finding").nth(rank)
        if not card.locator(".go").is_visible():
            card.locator("summary").click()
        card.locator(".go").click()
        expect(page.locator("#reason")).to_contain_text(each["title"])
        shown = "[seriesOf(app.model)[app.state.tab].kind, app.state.focus, app.flame.boxes.length > 0]"
        assert page.evaluate(shown) == [each["view"]["kind"], each["view"]["method"], True]
        page.go_back()
        expect(page.locator("#overview")).to_be_visible()


@pytest.mark.long
def test_findings_of_every_shape_stay_text_and_can_be_shared(show, lock_recording):
    page = show("convert", lock_recording)
    findings = [
        finding("A range", kind="wall", method="Contention.napWithMonitor", from_ms=1, to_ms=9000),
        finding(HOSTILE, stack=[HOSTILE, "Contention.main"], chart="cpu"),
        finding("Nowhere", "hint", kind="absent"),
        finding("The fourth", "hint", chart="cpu"),
        {"rule": "x", "severity": "fine", "title": HOSTILE},
    ]
    hot = [{"name": HOSTILE, "share": 0.1, "total_ns": 1, "callee": HOSTILE}] * 8
    unjudged = [{"topic": HOSTILE, "reason": HOSTILE}]
    trust = {"level": "low", "notes": [HOSTILE]}

    def plant(data):
        data.update(findings=findings, hot_methods=hot, not_judged=unjudged, trust=trust)
        for gauge in data["gauges"]:
            gauge["points"] = "ABCB"  # a chart needs two readings, which so short a recording can lack

    change_data(page, plant)
    text = HOSTILE.replace("\u202e", "\\u202e")
    for part in ["#findings", "#hot", "#fine", "#unjudged", "#trust summary"]:
        expect(page.locator(part)).to_contain_text(text)
    expect(page.locator("#verdict h2")).to_have_text("2 problems and 2 hints")
    expect(page.locator("#trust summary")).to_contain_text("can mislead")
    expect(page.locator("#completeness")).to_be_hidden()
    expect(page.locator("#findings .go:visible")).to_have_text(
        ["Show the stacks", "Show the stack", "Show the chart of CPU"]
    )
    page.get_by_role("button", name="and 2 more").click()
    expect(page.locator("#hot tr")).to_have_count(8)
    page.locator("#findings .go").nth(1).click()
    expect(page.locator(".stack:visible li")).to_have_text([text, "Contention.main"])
    expect(page.locator("#charts .chosen")).to_contain_text("CPU")
    visit(page, page.locator("#findings .go").first.evaluate("(link) => link.href"))
    expect(page.locator("#reason h3")).to_have_text("A range")
    expect(page.get_by_role("tab", selected=True)).to_contain_text("Wall clock")
    expect(chips(page).last).to_have_text("focus on Contention.napWithMonitor")
    assert page.evaluate("[app.state.from, app.state.to]") == [1, 9000]
    change_data(page, lambda data: data.update(findings=findings[-1:]))
    expect(page.locator("#verdict h2")).to_have_text("No problem found")


@pytest.mark.long
def test_filters_hold_across_tabs_and_each_is_undone(show, lock_recording):
    page = show("convert", "--wall", lock_recording)
    expect(page.get_by_role("tab", selected=True)).to_contain_text("Wall clock")
    total = page.get_by_role("tab", name="Wall clock").locator("span")
    expect(total).not_to_be_empty()
    whole = total.inner_text()
    press(page, "t", "/")
    page.keyboard.type("[main]")
    expect(page.locator("#match-number")).to_have_text("1 of 1 place")
    press(page, "Escape", "h")
    page.click("#reset")
    expect(page.locator("#idle")).to_have_attribute("aria-pressed", "false")
    page.select_option("#thread", "[main]")
    expect(total).not_to_have_text(whole)
    open_tab(page, "Locks and parking")
    expect(page.locator("#thread")).to_have_value("[main]")
    expect(page.locator("#notes")).to_contain_text("In the whole recording, whatever the filters")
    press(page, "Escape")
    expect(total).to_have_text(whole)
    expect(page.locator("#methods th").last).to_have_text("Method or class")
    expect(methods(page).first).to_be_visible()
    end = page.evaluate("app.model.page.profiles[0].end")
    visit(page, page.url.split("#")[0] + f"#from={end // 2}&to={end}&baseFrom=0&baseTo={end // 2}")
    expect(page.locator("#selection")).to_contain_text("/s → ")
    expect(page.locator("#methods th").first).to_have_text("Self was")
    expect(page.locator("#legend")).to_contain_text("Within noise")


# Presses of Tab must reach each of these. Of a table's rows and of the tabs, one is a stop.
STOPS = """() => {
    const all = [...document.querySelectorAll("a, button, input, select, summary, [tabindex]")];
    const stops = all.filter((each) => each.checkVisibility() && each.tabIndex >= 0 && !each.disabled);
    return (window.unvisited = new Set(stops)).size;
}"""


@pytest.mark.long
def test_the_whole_page_by_keyboard_at_1024_pixels(show, lock_recording):
    page = show("convert", lock_recording)
    page.set_viewport_size({"width": 1024, "height": 768})
    page.evaluate("addEventListener('focusin', ({target}) => window.unvisited?.delete(target))")
    tabs = page.get_by_role("tab")
    for title in ["Overview", "Locks and parking"]:
        page.get_by_role("tab", selected=True).focus()
        for _ in range(tabs.count()):
            if title not in page.get_by_role("tab", selected=True).inner_text():
                assert cut_short(page) == []
                press(page, "ArrowRight")
        expect(page.get_by_role("tab", name=title)).to_be_focused()
        press(page, "d")
        page.evaluate(SETTLED)
        stops = page.evaluate(STOPS)
        page.focus("#theme")
        for _ in range(2 * stops):
            if page.evaluate("unvisited.size"):
                press(page, "Tab")
        assert stops > 5 and page.evaluate("[...unvisited].map((each) => each.outerHTML)") == []
    page.locator("#notes tr[tabindex='0']").focus()
    press(page, "Enter")
    expect(page.get_by_role("tab", selected=True)).to_contain_text("Lock holders")


# The least contrast, as WCAG defines it, of pairs of the style sheet's variables.
CONTRAST = """(pairs) => Math.min(...pairs.map((pair) => {
    const [dark, light] = pair.map((name) => {
        const context = new OffscreenCanvas(1, 1).getContext("2d");
        context.fillStyle = colour(name);
        const [r, g, b] = context.fillStyle.match(/\\w\\w/g)
            .map((hex) => ((parseInt(hex, 16) / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    }).sort((a, b) => a - b);
    return light / dark;
}))"""


@pytest.mark.long
def test_text_is_readable_in_both_themes(show):
    page = show("convert", "stacks")
    pairs = [["frame-ink", fill] for fill in "own library jdk system label match slower faster quiet".split()]
    pairs += [[ink, "panel"] for ink in "ink faint accent good bad warn".split()]
    pairs += [["faint", "folded"], ["faint", "page"], ["bad", "bad-wash"], ["warn", "warn-wash"]]
    for theme in ["light", "dark"]:
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        assert page.evaluate(CONTRAST, pairs) >= 4.5
        page.click("#theme")
