import pytest

from tests.browser import browser, page, screen  # noqa: F401


@pytest.fixture
def page_of(cli, project, page):  # noqa: F811
    """Opens what a command writes. The page may ask for nothing else."""
    requests = []
    page.on("request", lambda sent: sent.is_navigation_request() or requests.append(sent))

    def open_page(*arguments, at=""):
        cli(*arguments, "--format", "html", "-o", "page.html")
        page.goto("about:blank")
        page.goto((project / "page.html").as_uri() + at)
        return page

    yield open_page
    assert requests == []
