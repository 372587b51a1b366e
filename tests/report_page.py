"""Ways to look at and use the HTML report, for the tests that have it open in a browser."""

import json
import re
from pathlib import Path

LEVEL = 18

# The tables are drawn after the graph has been painted.
SETTLED = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => setTimeout(done))))"

# Cells, buttons and tabs whose text is cut short, and whether the page is wider than its window.
CUT_SHORT = """() => [
    ...[...document.querySelectorAll("th, td:not(:last-child), button:not(.chip), .name > :not(.faint)")]
        .filter((each) => each.checkVisibility() && each.scrollWidth > each.clientWidth + 1)
        .filter((each) => !(each.parentElement.title && each.clientWidth > 160)) // a long name, with a tooltip
        .map((each) => each.textContent),
    ...(document.documentElement.scrollWidth > innerWidth ? ["the page"] : []),
]"""


def place(page, selector, across, y):
    box = page.locator(selector).bounding_box()
    return box["x"] + across * box["width"], box["y"] + y


def status(page):
    return " ".join(page.locator("#status > *").all_text_contents())


def frame_at(page, across, level):
    page.mouse.move(*place(page, "#flame", across, (level + 0.5) * LEVEL))
    return status(page)


def click_frame(page, across, level):
    page.mouse.click(*place(page, "#flame", across, (level + 0.5) * LEVEL))


def methods(page):
    return page.locator("#methods tbody .name")


def chips(page):
    return page.locator("#chips .chip")


def open_tab(page, title):
    page.get_by_role("tab", name=title).click()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def samples_shown(page):
    return int(re.search(r"([\d,]+) samples?", page.locator("#selection").inner_text())[1].replace(",", ""))


def cut_short(page):
    page.evaluate(SETTLED)
    return page.evaluate(CUT_SHORT)


def visit(page, address):
    """As someone does who was sent the link."""
    page.goto("about:blank")
    page.goto(address)


def change_data(page, change):
    """Opens the report again, after `change` has had its first profile's data."""
    before, start, rest = (
        Path("report.html").read_text().partition('<script id="data" type="application/json">')
    )
    text, end, after = rest.partition("</script>")
    data = json.loads(text)
    change(data["profiles"][0])
    Path("changed.html").write_text(before + start + json.dumps(data).replace("<", "\\u003c") + end + after)
    page.goto(Path("changed.html").resolve().as_uri())
