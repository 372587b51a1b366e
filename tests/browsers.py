"""Fixtures that run a test of the report's page in Chromium and in Firefox.

conftest.py registers them, so a test only has to ask for `show`, `page` or `browser`, and its module must not
start Playwright itself. Firefox's runs are marked `long`. To run a test in Chromium alone, mark it with
`chromium_only`. `-k chromium` does that for a whole run.

Firefox is a stock build, which Playwright drives by WebDriver BiDi. What differs there:
- `emulate_media` and `color_scheme=` have no effect. Choose a theme with the page's own control.
- Playwright's `go_back` and `go_forward` never return within one document. The `page` fixture replaces both.
- `reload` and `goto` return no response.
- Playwright 1.65 and 1.66 can't open a page in Firefox up to 157, which lacks a command that they send. So
  requirements.txt has 1.64, whose `page.on` takes a lambda but no built-in method such as `list.append`.
"""

from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from harness import chromium, firefox, jplumb

STACKS = """main;app/Load.read;app/Load.parse 30
main;app/Work.run;app/Work.hash 50
main;app/Work.run;app/Load.parse 20
"""

# Firefox must ask no server for anything. Playwright's own preferences turn off the rest.
OFFLINE = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.prefetch-next": False,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}

STEP_IN_HISTORY = """steps => new Promise(done => {
    addEventListener("popstate", () => setTimeout(done), { once: true });
    history.go(steps);
})"""

chromium_only = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
firefox_outside_ci = pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox", marks=pytest.mark.longest)], indirect=True
)


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as each:
        yield each


@pytest.fixture(scope="session")
def chromium_browser(playwright):
    return playwright.chromium.launch(executable_path=chromium())


@pytest.fixture(scope="session")
def firefox_browser(playwright):
    if not firefox():
        pytest.skip("Firefox is missing")
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=firefox(), firefox_user_prefs=OFFLINE
    )


@pytest.fixture(params=["chromium", pytest.param("firefox", marks=pytest.mark.long)])
def browser(request):
    """Each is launched once, when a test first needs it."""
    return request.getfixturevalue(f"{request.param}_browser")


@pytest.fixture
def page(browser):
    """A window of 1200 by 900. What it opens must raise no error, show no dialog and fetch nothing."""
    page = browser.new_page(viewport={"width": 1200, "height": 900})
    if browser.browser_type.name == "firefox":
        page.go_back = lambda: page.evaluate(STEP_IN_HISTORY, -1)
        page.go_forward = lambda: page.evaluate(STEP_IN_HISTORY, 1)
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
    yield page
    page.close()
    assert not trouble


@pytest.fixture
def show(page):
    """Opens the report that jplumb makes with these arguments. The file `stacks` holds STACKS."""

    def open_report(*words):
        jplumb(*words, "report.html")
        page.goto(Path("report.html").resolve().as_uri())
        return page

    Path("stacks").write_text(STACKS)
    return open_report
