import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    """For a module only, as Playwright keeps an event loop of its own running meanwhile."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium: install your system's package `chromium`")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, "--no-proxy-server"])


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser profile of its own. A script error or a policy breach fails the test."""
    contexts, problems = [], []

    def open_page(**options):
        contexts.append(context := browser.new_context(**{"locale": "en-US", "timezone_id": "UTC", **options}))
        context.on("weberror", lambda error: problems.append(error.error.stack))
        context.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def audit(node_packages):
    """Fails for anything serious that axe-core finds in a page."""
    source = (node_packages / "node_modules/axe-core/axe.min.js").read_text()

    def run(page):
        page.evaluate(source)
        found = page.evaluate("axe.run({ iframes: false, preload: false })")["violations"]
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        assert [(one["id"], [node["html"][:200] for node in one["nodes"][:3]]) for one in serious] == []

    return run
