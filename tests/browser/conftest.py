import harness

import pytest


@pytest.fixture(scope="package")
def browser():
    if not harness.find_chromium():
        pytest.skip("needs Chromium on PATH, or in GREYCARD_CHROMIUM")
    with harness.chromium() as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    """Makes pages, each in a browser profile of its own.

    A script error fails the test, and so does a request to anywhere but this machine.
    """
    contexts, faults = [], []

    def make(**options):
        context = browser.new_context(**{"viewport": {"width": 1366, "height": 650}} | options)
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        context.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        context.on("dialog", lambda dialog: dialog.accept())
        contexts.append(context)
        return context.new_page()

    yield make
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def admin_page(new_page, server, as_admin):
    page = new_page()
    session = as_admin.cookies["greycard_session"].value
    page.context.add_cookies([{"name": "greycard_session", "value": session, "url": server.url}])
    return page
