import os
import shutil

# As in the command, and in workers under Dask's nanny. Sums by several threads differ in their last bits.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from tests.support import run_folder, secondmark

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The finished `secondmark demo` process, its --out and its run folder."""
    out = tmp_path_factory.mktemp("demo") / "out"
    done = secondmark("demo", "--out", out)
    return done, out, run_folder(done)


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture
def browse(page):
    """Opens a report in Chromium. The test fails if the page logs an error or loads anything but our pages."""
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda request: (
            (request.url.endswith(".html") and request.url.startswith("file:")) or faults.append(request.url)
        ),
    )
    yield lambda file: page.goto(file.as_uri()) and page
    assert faults == []
