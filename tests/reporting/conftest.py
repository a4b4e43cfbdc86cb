import os
import shutil

import pytest
from selenium import webdriver

QUIET = "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"


def start_chromium(width=1440, height=900):
    """Both paths are given, so Selenium downloads nothing."""
    browser, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver on PATH: apt install chromium chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in "--headless", "--hide-scrollbars", "--disable-gpu", f"--window-size={width},{height}", *QUIET.split():
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # it does not start as root otherwise
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


@pytest.fixture(scope="session")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def opened(chromium):
    """Opens a report. An error in the page fails the test, and so does any request, which the page's policy logs."""

    def open_report(path):
        chromium.get(path.resolve().as_uri())
        return chromium

    yield open_report
    assert [entry for entry in chromium.get_log("browser") if entry["level"] == "SEVERE"] == []
