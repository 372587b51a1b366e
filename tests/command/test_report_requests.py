"""The report's routes and single requests: their filters, their causes and a request's timeline."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsers import chromium_only, firefox_outside_ci
from harness import java, jplumb, jplumb_json, run, usual_jdk
from report_page import chips, cut_short, methods, open_tab, place, press, samples_shown, visit

ROUTE = "GET /order"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Each request is handed to a second thread, where one in a hundred makes a slow, traced call."""
    path = tmp_path_factory.mktemp("service") / "a.jfr"
    options = f"start,interval=1ms,wall=5ms,alloc=16k,trace=Service.askDatabase,file={path}"
    run(*java(usual_jdk(), "Service", "pool", "handed", 200, agent=options))
    jplumb("convert", path, path.with_suffix(".html"))
    return path


@pytest.fixture
def routes(page, service):
    visit(page, service.with_suffix(".html").as_uri() + "#view=requests&jvm=true")
    return page


def row(page, table, text):
    return page.locator(f"#requests table.{table} tbody tr", has_text=text).first


def assert_tabs_agree(page, path, span):
    for title, kind in [("CPU", "--cpu"), ("Allocation", "--alloc"), ("Wall clock", "--wall")]:
        open_tab(page, title)
        found = jplumb("top", "--json", "--hide-idle", kind, "--span", span, path, status=None)
        count = 0 if found.returncode else json.loads(found.stdout)["samples"]
        assert not found.returncode or "the filters leave none" in found.stderr
        assert samples_shown(page) == pytest.approx(count, abs=2 if kind == "--wall" else 0), kind
    assert count > 10


@pytest.mark.long
@firefox_outside_ci
def test_a_route_filters_every_tab(routes, service):
    expect(row(routes, "routes", ROUTE).locator("td").nth(1)).to_have_text("200")
    for name in (ROUTE, "Service.askDatabase"):
        open_tab(routes, "Requests")
        row(routes, "routes", name).click()
        expect(chips(routes)).to_have_text([name])
        assert_tabs_agree(routes, service, name)
    open_tab(routes, "Traced calls")
    expect(routes.locator("#selection")).to_contain_text(" in 2 calls")
    open_tab(routes, "Overview")
    expect(routes.locator("[data-chart=latency]")).to_contain_text("2 calls of up to")


@pytest.mark.long
def test_a_cause_opens_its_requests_own_stacks(routes, service):
    row(routes, "routes", ROUTE).click()
    row(routes, "examples", "trace-150").click()
    cause = row(routes, "of-request", "Thread.sleep")
    expect(cause).to_contain_text("Waiting")
    cause.click()
    expect(routes.get_by_role("tab", selected=True)).to_contain_text("Wall clock")
    expect(chips(routes)).to_have_text([ROUTE, re.compile("one request of"), "focus on Service.pause"])
    chips(routes).last.click()
    visit(routes, routes.url)
    expect(routes.locator("#request")).to_contain_text("trace trace-150")
    assert_tabs_agree(routes, service, "trace-150")
    press(routes, "Escape")
    expect(routes.locator("#request")).to_be_hidden()
    expect(chips(routes)).to_have_text([ROUTE])


@pytest.mark.long
@firefox_outside_ci
def test_a_requests_timeline_has_each_thread(routes):
    row(routes, "routes", ROUTE).click()
    row(routes, "examples", "trace-150").click()
    plot, tip = routes.locator("#example-plot"), routes.locator("#requests .one-request .time-tip")
    plot.scroll_into_view_if_needed()
    floor = plot.bounding_box()["height"] - 20
    told = []
    for lanes_up in (1.5, 0.5):
        for across in (0.5, 0.6, 0.7):
            routes.mouse.move(*place(routes, "#example-plot", across, floor - 22 * lanes_up))
            told.append(" ".join(tip.inner_text().split()))
    assert any("Service.serve in java.util.concurrent.FutureTask.get" in text for text in told[:3]), told
    assert any(
        re.search("Sleeping or waiting.*Service.pause in java.lang.Thread.sleep", text) for text in told[3:]
    )
    plot.focus()
    status = routes.locator("#requests .one-request > .time-legend")
    for _ in range(100):
        press(routes, "ArrowRight")
        if "Thread.sleep" in status.inner_text():
            break
    press(routes, "Enter")
    expect(chips(routes).last).to_have_text("focus on Service.pause")
    expect(routes.locator("#request-plot")).to_be_visible()


@pytest.mark.long
@firefox_outside_ci
def test_the_requests_by_keys_in_a_narrow_window(routes, service):
    routes.set_viewport_size({"width": 1024, "height": 768})
    slow = jplumb_json("slow", service)["requests"]
    routes.locator("#requests table.routes tbody tr").first.focus()
    press(routes, *["ArrowDown"] * [each["name"] for each in slow].index(ROUTE), "Enter", "Tab")
    press(routes, *["ArrowDown"] * 10, "Enter")
    expect(routes.locator("#requests .request-heading")).to_contain_text(
        f"This typical request for {ROUTE} took"
    )
    (route,) = [each for each in slow if each["name"] == ROUTE]
    assert routes.evaluate("app.model.requests.examples[app.state.request].duration_ns") == route["median_ns"]
    expect(routes.locator("#requests table.examples tr:focus")).to_contain_text("Typical")
    expect(routes.locator("#requests")).to_contain_text("The slowest 2 took")
    assert not cut_short(routes)
    for _ in range(10):
        press(routes, "Tab")
        if not routes.evaluate("byId('requests').contains(document.activeElement)"):
            break
    else:
        assert routes.evaluate("app.requestViews.inList.root.contains(document.activeElement)")
    routes.go_back()
    expect(chips(routes)).to_have_text([ROUTE])


@pytest.mark.longest
@chromium_only
@pytest.mark.parametrize("jdk", [21], indirect=True)
@pytest.mark.only_jdks(21, 99)
def test_requests_on_virtual_threads_that_are_grouped(show, jdk):
    run(*java(jdk, "Service", "virtual", "span", 1600, agent="start,interval=200us,wall=2ms,file=a.jfr"))
    page = show("convert", "a.jfr")
    open_tab(page, "Requests")
    row(page, "routes", ROUTE).click()
    page.click("#route-stacks")
    page.evaluate("app.change({ jvm: true })")
    assert samples_shown(page) == jplumb_json("top", "--cpu", "--span", ROUTE, "a.jfr")["samples"] > 0
    expect(page.locator("#thread")).to_contain_text("request-*")


@pytest.mark.long
@chromium_only
def test_a_routes_name_stays_text(show, service):
    hostile = "<img\tsrc>x"
    Path("a.jfr").write_bytes(service.read_bytes().replace(ROUTE.encode(), hostile.encode()))
    page = show("convert", "a.jfr")
    open_tab(page, "Requests")
    row(page, "routes", r"<img\x09src>x").click()
    page.click("#route-stacks")
    visit(page, page.url)
    expect(chips(page)).to_have_text([r"<img\x09src>x"])
    expect(methods(page).first).to_be_visible()
    assert page.locator("img").count() == 0
