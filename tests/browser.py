"""A real browser, at the width of a desktop and of a phone."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 800}}
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Playwright waits in vain for a page that Back takes from the cache.
NO_PAGE_CACHE = {"browser.sessionhistory.max_total_viewers": 0}


def installed(*names):
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, f"these tests need {names[0]} on PATH"
    return program


@pytest.fixture(scope="package")
def browser(request, tmp_path_factory):
    bare = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
    with sync_playwright() as playwright:
        if request.config.getoption("--firefox"):
            # This channel drives an ordinary Firefox, over WebDriver BiDi.
            program = installed("firefox-esr", "firefox")
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program,
                env=bare,
                firefox_user_prefs=NO_PAGE_CACHE,
            )
        else:
            program = installed("chromium", "chromium-browser")
            yield playwright.chromium.launch(executable_path=program, args=OFFLINE, env=bare)


@pytest.fixture(params=SCREENS)
def screen(request):
    return SCREENS[request.param]


@pytest.fixture
def page(browser, screen):
    """A tab that must see no error, no breach of its security policy and no dialog."""
    surprises = []
    page = browser.new_page(viewport=screen)
    page.set_default_timeout(15_000)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: surprises.append(what))
    yield page
    page.context.close()
    assert surprises == []
