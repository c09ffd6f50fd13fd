import shutil

import pytest

BROWSERS = {"chromium": "chromium", "firefox": "firefox-esr"}
# Firefox as it is shipped cannot be told to emulate these.
AS_IT_IS = dict.fromkeys(("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null")


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    pytest.importorskip("jinja2")
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which(BROWSERS[request.param])):
        pytest.skip(f"{BROWSERS[request.param]} is not on PATH")
    options = {"channel": "moz-firefox"} if request.param == "firefox" else {}
    with playwright.sync_playwright() as driver:
        running = getattr(driver, request.param).launch(executable_path=program, **options)
        yield running
        running.close()


@pytest.fixture
def open_page(browser, tmp_path):
    """Open what ``to_file`` writes, as a file. It must log no error and stay off the network."""
    faults, pages = [], []

    def opened(saved, width=1000, touch=False, **options):
        saved.to_file(tmp_path / "page.html", **options)
        size = {"width": width, "height": 900}
        pages.append(page := browser.new_page(viewport=size, has_touch=touch, **AS_IT_IS))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        if "basemap" not in options:
            page.on("request", lambda r: r.url.startswith("http") and faults.append(r.url))
        page.goto((tmp_path / "page.html").as_uri())
        page.evaluate("typeof ready === 'undefined' || ready.then(() => true)")
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []
